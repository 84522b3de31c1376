//! Convolutions and pooling, within a step and along the steps of a [window](super::window).

use super::convolution::{Filters, misfit};
use super::fault::{Result, invalid, unsupported};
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
}

impl TensorBuilder {
    /// Convolves `x`, which is `[rows, channels, …]` with a slide for each further axis. The
    /// weights are `[outputs, channels / groups, …]`.
    pub fn slide_filters(
        &self,
        x: &Tensor,
        slides: &[Slide],
        Filters { weights, bias, groups }: Filters,
    ) -> Result<Tensor> {
        weights.shape.refuse_batch()?;
        bias.map_or(Ok(()), |bias| bias.shape.refuse_batch())?;
        let patches = self.patches(x, slides, 0.0)?;
        let (places, dims) = (&patches.shape.dims[..=slides.len()], &weights.shape.dims);
        let taps = slides.iter().map(|slide| slide.taps).product();
        let flat = weights.with_shape(Shape::of([dims[0], dims[1], taps]));
        let sums =
            self.filter(&patches, x.shape.dims[1], Filters { weights: &flat, bias, groups })?;
        let shape = Shape { dims: [places, &dims[..1]].concat(), ..patches.shape.clone() };
        let y = self.channels_first(&sums.with_shape(shape))?;

        let learnt: Vec<&Tensor> = [weights].into_iter().chain(bias).collect();
        self.module(self.label("conv", x, slides, groups), &[x], &learnt, &[&y]);
        self.settled(y)
    }

    /// A transposed convolution, whose weights are `[channels, outputs / groups, …]`. Its strides
    /// spread the input and its pads crop the result, which is then `extra` longer along each axis.
    pub fn slide_transposed(
        &self,
        x: &Tensor,
        slides: &[Slide],
        extra: &[usize],
        filters: Filters,
    ) -> Result<Tensor> {
        let (mut spread, mut plain) = (x.clone(), Vec::new());
        for ((axis, &slide), extra) in (2..).zip(slides).zip(extra) {
            let margins = [slide.reach(), slide.reach() + extra];
            let pads = [0, 1].map(|end| margins[end].checked_sub(slide.pads[end]));
            let [Some(before), Some(after)] = pads else {
                return Err(unsupported("its `pads` are wider than its kernel"));
            };
            spread = self.with_gaps(&spread, axis, slide.stride)?;
            plain.push(Slide { stride: 1, pads: [before, after], ..slide });
        }

        let Filters { weights, groups, .. } = filters;
        let (dims, channels) = (&weights.shape.dims, x.shape.dims[1]);
        weights.shape.refuse_batch()?;
        if dims[0] != channels || channels == 0 || !channels.is_multiple_of(groups) {
            return Err(misfit(dims, channels, groups));
        }
        let (inputs, taps) = (channels / groups, weights.shape.around(1).1);
        let stack = weights.with_shape(Shape::of([groups, inputs, dims[1], taps]));
        let flipped = self.reversed(&self.transpose(&stack, &[0, 2, 1, 3])?, 3)?;
        let shape = weights.shape.with_size(0, groups * dims[1]).with_size(1, inputs);
        self.slide_filters(
            &spread,
            &plain,
            Filters { weights: &flipped.with_shape(shape), ..filters },
        )
    }

    /// `x` with its entries along `axis` a `stride` apart, and zeros between them.
    fn with_gaps(&self, x: &Tensor, axis: usize, stride: usize) -> Result<Tensor> {
        if stride == 1 {
            return Ok(x.clone());
        } else if self.is_time(x, axis) {
            return Err(changes_rate());
        }
        let entries = x.with_shape(x.shape.with_ones(axis + 1, 1));
        let gaps = self.fill(&Tensor::float(0.0), entries.shape.with_size(axis + 1, stride - 1))?;
        let length = x.shape.dims[axis] * stride;
        let all = self.concat(&[entries, gaps], axis + 1)?;
        let all = all.with_shape(x.shape.with_size(axis, length));
        self.slice(&all, axis, 0..length.saturating_sub(stride - 1))
    }

    /// Pools `x`, which is as [`Self::slide_filters`] has it.
    pub fn pool(&self, x: &Tensor, slides: &[Slide], pooling: Pooling) -> Result<Tensor> {
        if x.kind.is_whole() {
            return Err(unsupported("it pools integers"));
        }
        let pool = |x: &Tensor, reduction, padding| {
            let patches = self.patches(x, slides, padding)?;
            let kernel: Vec<usize> = (slides.len() + 1..=2 * slides.len()).collect();
            let pooled = self.reduce(reduction, &patches, &kernel)?;
            let shape = pooled.shape.select(&pooled.shape.other_axes(&kernel));
            self.channels_first(&pooled.with_shape(shape))
        };
        let (name, y) = match pooling {
            Pooling::Max => ("max_pool", pool(x, Reduction::Max, f32::NEG_INFINITY)?),
            Pooling::Mean | Pooling::MeanWithoutPadding => {
                let sums = pool(x, Reduction::Sum, 0.0)?;
                let is_padded = slides.iter().any(|slide| slide.pads != [0, 0]);
                let count = if pooling == Pooling::MeanWithoutPadding && is_padded {
                    let ones = self.fill(&Tensor::float(1.0), x.shape.with_size(1, 1))?;
                    pool(&ones, Reduction::Sum, 0.0)?
                } else {
                    Tensor::float(slides.iter().map(|slide| slide.taps as f32).product())
                };
                ("avg_pool", self.div(&sums, &count)?)
            }
        };
        self.module(self.label(name, x, slides, 1), &[x], &[], &[&y]);
        self.settled(y)
    }

    /// A layer's name in the table of steps. Along time it is spelt as a chain's `causal_conv` is.
    fn label(&self, kind: &str, x: &Tensor, slides: &[Slide], groups: usize) -> String {
        let time = self.time_axis(x).and_then(|axis| slides.get(axis.checked_sub(2)?));
        let kernel: Vec<usize> = slides.iter().map(|slide| slide.taps).collect();
        let is_wider = time.is_none_or(|time| time.taps < kernel.iter().product());
        let arguments = [
            time.map(|time| time.taps.to_string()),
            time.filter(|time| time.dilation > 1)
                .map(|time| format!("dilation = {}", time.dilation)),
            is_wider.then(|| format!("kernel = {kernel:?}")),
            (groups > 1).then(|| format!("groups = {groups}")),
        ];
        let prefix = if time.is_some() { "causal_" } else { "" };
        format!("{prefix}{kind}({})", Vec::from_iter(arguments.into_iter().flatten()).join(", "))
    }

    /// What a kernel sees: `[rows, places…, taps…, channels]`.
    fn patches(&self, x: &Tensor, slides: &[Slide], padding: f32) -> Result<Tensor> {
        x.shape.refuse_batch_among(&[1])?;
        let (time, padding) = (self.time_axis(x).filter(|&axis| axis >= 2), Tensor::float(padding));
        let mut x = x.clone();
        for (axis, slide) in (2..).zip(slides).filter(|(_, slide)| slide.pads != [0, 0]) {
            x = if Some(axis) == time {
                self.pad_steps(&x, slide.pads.map(|count| count as i64), &padding)?
            } else {
                let margin = |count| self.fill(&padding, x.shape.with_size(axis, count));
                self.concat(&[margin(slide.pads[0])?, x.clone(), margin(slide.pads[1])?], axis)?
            };
        }
        let (past, span) = match time.map(|axis| slides[axis - 2]) {
            None => (x.clone(), x.shape.span.clone()),
            Some(Slide { stride: 2.., .. }) => return Err(changes_rate()),
            Some(slide) => {
                let span = self.respanned(&x, slide.reach() as i64, 0)?.shape.span;
                (self.past(&x, Taps::causal(slide.taps, slide.dilation))?, span)
            }
        };

        // Each axis of the result, as its size and its stride in `past`.
        let strides = x.shape.strides();
        let (mut places, mut taps) = (vec![(x.shape.dims[0], strides[0])], Vec::new());
        for (axis, slide) in (2..).zip(slides) {
            if Some(axis) == time {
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
        let batch = x.shape.batch.map(|axis| axis.saturating_sub(1));
        self.view(&past, Shape { dims, batch, span }, &strides, 0)
    }

    fn channels_first(&self, x: &Tensor) -> Result<Tensor> {
        let last = x.shape.rank() - 1;
        self.transpose(x, &Vec::from_iter([0, last].into_iter().chain(1..last)))
    }
}
