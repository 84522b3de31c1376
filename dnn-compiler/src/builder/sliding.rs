//! Convolutions and pooling along the steps of a [window](super::window).

use super::convolution::Filters;
use super::fault::{Result, invalid, mixes_rows, unsupported};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::Tensor;
use super::window::changes_rate;
use crate::graph::{Reduction, Taps};

/// How a kernel moves along one axis. Its numbers are positive, but for `pads`, and within `i32`.
#[derive(Clone, Copy)]
pub struct Slide {
    pub taps: usize,
    pub dilation: usize,
    pub stride: usize,
    /// Before and after.
    pub pads: [usize; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Max,
    /// Of all taps, padding included.
    Mean,
    MeanWithoutPadding,
}

impl Slide {
    /// From the first tap to the last.
    pub fn reach(self) -> usize {
        (self.taps - 1) * self.dilation
    }

    /// The arguments of a chain's `causal_conv`.
    fn arguments(self) -> String {
        match self.dilation {
            1 => self.taps.to_string(),
            dilation => format!("{}, dilation = {dilation}", self.taps),
        }
    }
}

impl TensorBuilder {
    /// Convolves `x`, which is `[rows, channels, …]` with a slide for each further axis. One of
    /// those is time. The weights are `[outputs, channels / groups, …]`.
    pub fn convolve_steps(
        &self,
        x: &Tensor,
        slides: &[Slide],
        Filters { weights, bias, groups }: Filters,
    ) -> Result<Tensor> {
        weights.shape.refuse_batch()?;
        bias.map_or(Ok(()), |bias| bias.shape.refuse_batch())?;
        let (patches, time) = self.patches(x, slides, 0.0)?;
        let (places, dims) = (&patches.shape.dims[..=slides.len()], &weights.shape.dims);
        let taps = slides.iter().map(|slide| slide.taps).product();
        let flat = weights.with_shape(Shape::of([dims[0], dims[1], taps]));
        let sums =
            self.filter(&patches, x.shape.dims[1], Filters { weights: &flat, bias, groups })?;
        let shape = Shape { dims: [places, &dims[..1]].concat(), ..patches.shape.clone() };
        let y = self.channels_first(&sums.with_shape(shape))?;

        let mut arguments = time.arguments();
        if taps > time.taps {
            arguments += &format!(", kernel = {:?}", &dims[2..]);
        }
        if groups > 1 {
            arguments += &format!(", groups = {groups}");
        }
        let learnt: Vec<&Tensor> = [weights].into_iter().chain(bias).collect();
        self.module(format!("causal_conv({arguments})"), &[x], &learnt, &[&y]);
        self.settled(y)
    }

    /// Pools `x`, which is as [`Self::convolve_steps`] has it.
    pub fn pool_steps(&self, x: &Tensor, slides: &[Slide], pooling: Pooling) -> Result<Tensor> {
        if x.kind.is_whole() {
            return Err(unsupported("it pools integers"));
        }
        let pool = |x: &Tensor, reduction, padding| {
            let (patches, time) = self.patches(x, slides, padding)?;
            let kernel: Vec<usize> = (slides.len() + 1..=2 * slides.len()).collect();
            let pooled = self.reduce(reduction, &patches, &kernel)?;
            let shape = pooled.shape.select(&pooled.shape.other_axes(&kernel));
            Ok((self.channels_first(&pooled.with_shape(shape))?, time))
        };
        let (name, (y, time)) = match pooling {
            Pooling::Max => ("max", pool(x, Reduction::Max, f32::NEG_INFINITY)?),
            Pooling::Mean | Pooling::MeanWithoutPadding => {
                let (sums, time) = pool(x, Reduction::Sum, 0.0)?;
                let is_padded = slides.iter().any(|slide| slide.pads != [0, 0]);
                let count = if pooling == Pooling::MeanWithoutPadding && is_padded {
                    let ones = self.fill(&Tensor::float(1.0), x.shape.with_size(1, 1))?;
                    pool(&ones, Reduction::Sum, 0.0)?.0
                } else {
                    Tensor::float(slides.iter().map(|slide| slide.taps as f32).product())
                };
                ("avg", (self.div(&sums, &count)?, time))
            }
        };
        self.module(format!("causal_{name}_pool({})", time.arguments()), &[x], &[], &[&y]);
        self.settled(y)
    }

    /// What a kernel sees: `[rows, places…, taps…, channels]`. Also gives the slide along time.
    fn patches(&self, x: &Tensor, slides: &[Slide], padding: f32) -> Result<(Tensor, Slide)> {
        let time = self.time_axis(x).filter(|&axis| axis >= 2).ok_or_else(mixes_rows)?;
        let (along_time, padding) = (slides[time - 2], Tensor::float(padding));
        if along_time.stride > 1 {
            return Err(changes_rate());
        }
        let mut x = x.clone();
        for (axis, slide) in (2..).zip(slides).filter(|(_, slide)| slide.pads != [0, 0]) {
            x = if axis == time {
                self.pad_steps(&x, slide.pads.map(|count| count as i64), &padding)?
            } else {
                let margin = |count| self.fill(&padding, x.shape.with_size(axis, count));
                self.concat(&[margin(slide.pads[0])?, x.clone(), margin(slide.pads[1])?], axis)?
            };
        }
        let span = self.respanned(&x, along_time.reach() as i64, 0)?.shape.span;
        let past = self.past(&x, Taps::causal(along_time.taps, along_time.dilation))?;

        // Each axis of the result, as its size and its stride in `past`.
        let strides = x.shape.strides();
        let (mut places, mut taps) = (vec![(x.shape.dims[0], strides[0])], Vec::new());
        for (axis, slide) in (2..).zip(slides) {
            if axis == time {
                places.push((1, 0));
                taps.push((slide.taps, x.shape.len()));
                continue;
            }
            let spare = x.shape.dims[axis].checked_sub(slide.reach() + 1);
            let spare = spare.ok_or_else(|| invalid("its kernel is larger than its input"))?;
            places.push((spare / slide.stride + 1, slide.stride * strides[axis]));
            taps.push((slide.taps, slide.dilation * strides[axis]));
        }
        let axes = places.into_iter().chain(taps).chain([(x.shape.dims[1], strides[1])]);
        let (dims, strides): (Vec<_>, Vec<_>) = axes.unzip();
        let shape = Shape { dims, batch: Some(time - 1), span };
        Ok((self.view(&past, shape, &strides, 0)?, along_time))
    }

    fn channels_first(&self, x: &Tensor) -> Result<Tensor> {
        let last = x.shape.rank() - 1;
        self.transpose(x, &Vec::from_iter([0, last].into_iter().chain(1..last)))
    }
}
