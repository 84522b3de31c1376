//! Convolutions and pooling: along any axes, of which one may be the time of a [window](super::window).

use super::convolution::Filters;
use super::fault::{Result, invalid, unsupported};
use super::nodes::TensorBuilder;
use super::pad::Padding;
use super::shape::Shape;
use super::tensor::Tensor;
use super::window::changes_rate;
use crate::graph::{Reduction, Slide, Taps};

#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Max,
    /// Of all taps, padding included.
    Mean,
    MeanWithoutPadding,
}

impl TensorBuilder {
    /// Convolves `x`, which is `[rows, channels, …]` with a slide for each further axis. The
    /// weights are `[outputs, channels / groups, …]`.
    pub fn slide_filters(&self, x: &Tensor, slides: &[Slide], filters: Filters) -> Result<Tensor> {
        self.require_fit(x, filters)?;
        let sums = self.convolve_axes(x, slides, Filters { bias: None, ..filters })?;
        self.conclude_convolution("conv", x, slides, filters, &self.with_bias(&sums, filters.bias)?)
    }

    pub(super) fn require_fit(&self, x: &Tensor, filters: Filters) -> Result<()> {
        filters.weights.shape.refuse_batch()?;
        filters.bias.map_or(Ok(()), |bias| bias.shape.refuse_batch())?;
        filters.require_fit(x.shape.dims[1])
    }

    /// The sums, with their channels last. The `filters` fit, and have no bias.
    pub(super) fn convolve_axes(
        &self,
        x: &Tensor,
        slides: &[Slide],
        filters: Filters,
    ) -> Result<Tensor> {
        self.require_room(x, slides)?;
        if let Some(sums) = self.convolve_by_stencils(x, slides, filters)? {
            return Ok(sums);
        }
        let patches = self.patches(x, slides, 0.0)?;
        let (places, dims) = (&patches.shape.dims[..=slides.len()], &filters.weights.shape.dims);
        let flat = Shape::of([dims[0], dims[1], filters.weights.shape.around(1).1]);
        let weights = &filters.weights.with_shape(flat);
        let sums = self.filter(&patches, x.shape.dims[1], Filters { weights, ..filters })?;
        Ok(sums.with_shape(Shape { dims: [places, &dims[..1]].concat(), ..patches.shape.clone() }))
    }

    /// Names the layer that made `y` of `x`, and gives it the axes of `x`.
    pub(super) fn conclude_convolution(
        &self,
        kind: &str,
        x: &Tensor,
        slides: &[Slide],
        Filters { weights, bias, groups }: Filters,
        y: &Tensor,
    ) -> Result<Tensor> {
        let y = self.channels_first(y)?;
        let learnt: Vec<&Tensor> = [weights].into_iter().chain(bias).collect();
        // Outside a stream, a kernel with one place is a dense layer, as a chain has them.
        let is_dense = y.shape.around(1).1 == 1 && groups == 1 && self.time_axis(x).is_none();
        if !is_dense {
            self.module(self.label(kind, x, slides, groups), &[x], &learnt, &[&y]);
        }
        self.settled(y)
    }

    /// Refuses a kernel that has no place, or that reaches from one example to another.
    fn require_room(&self, x: &Tensor, slides: &[Slide]) -> Result<()> {
        x.shape.refuse_batch_among(&[1])?;
        if x.shape.len() == 0 {
            return Err(unsupported("its input is empty"));
        }
        for (axis, slide) in (2..).zip(slides).filter(|&(axis, _)| !self.is_time(x, axis)) {
            if !slide.is_point() {
                x.shape.refuse_batch_among(&[axis])?;
            }
            if slide.places(x.shape.dims[axis]) == 0 {
                return Err(invalid("its kernel is larger than its input"));
            }
        }
        Ok(())
    }

    /// Pools `x`, which is as [`Self::slide_filters`] has it.
    pub fn pool(&self, x: &Tensor, slides: &[Slide], pooling: Pooling) -> Result<Tensor> {
        if x.kind.is_whole() {
            return Err(unsupported("it pools integers"));
        }
        self.require_room(x, slides)?;
        let pool = |x: &Tensor, reduction, padding| {
            if self.fits_stencil(x, slides) {
                return self.channels_first(&self.pool_by_stencil(x, slides, reduction)?);
            }
            let patches = self.patches(x, slides, padding)?;
            let kernel: Vec<usize> = (slides.len() + 1..=2 * slides.len()).collect();
            let pooled = self.reduce(reduction, &patches, &kernel)?;
            self.channels_first(&pooled.without_axes(&kernel))
        };
        let (name, y) = match pooling {
            Pooling::Max => ("max_pool", pool(x, Reduction::Max, f32::NEG_INFINITY)?),
            Pooling::Mean | Pooling::MeanWithoutPadding => {
                let sums = pool(x, Reduction::Sum, 0.0)?;
                let is_padded = |axis: usize| slides[axis - 2].pads != [0, 0];
                let count = if pooling == Pooling::Mean || !(2..x.shape.rank()).any(is_padded) {
                    Tensor::float(slides.iter().map(|slide| slide.taps as f32).product())
                } else if self.time_axis(x).is_some_and(|axis| axis >= 2 && is_padded(axis)) {
                    // The count changes during the first steps.
                    let ones = self.fill(&Tensor::float(1.0), x.shape.with_size(1, 1))?;
                    pool(&ones, Reduction::Sum, 0.0)?
                } else {
                    self.taps_within(x, slides)?
                };
                ("avg_pool", self.div(&sums, &count)?)
            }
        };
        self.module(self.label(name, x, slides, 1), &[x], &[], &[&y]);
        self.settled(y)
    }

    /// For each place, how many taps see `x` and not its padding.
    fn taps_within(&self, x: &Tensor, slides: &[Slide]) -> Result<Tensor> {
        (2..).zip(slides).try_fold(Tensor::float(1.0), |count, (axis, slide)| {
            let size = x.shape.dims[axis];
            if slide.pads == [0, 0] {
                return self.mul(&count, &Tensor::float(slide.taps as f32));
            }
            let line = Shape::line(x.shape.rank(), axis, slide.places(size));
            self.reserve(&line)?;
            let counts = (0..line.len()).map(|place| slide.taps_within(size, place) as f32);
            self.mul(&count, &Tensor::floats(&Vec::from_iter(counts)).with_shape(line))
        })
    }

    /// A layer's name in the table of steps. Along time it is spelt as a chain's `causal_conv` is.
    fn label(&self, kind: &str, x: &Tensor, slides: &[Slide], groups: usize) -> String {
        let time = self.time_axis(x).and_then(|axis| slides.get(axis.checked_sub(2)?));
        let each = |field: fn(&Slide) -> usize| Vec::from_iter(slides.iter().map(field));
        let (kernel, strides) = (each(|slide| slide.taps), each(|slide| slide.stride));
        let dilations = each(|slide| slide.dilation);
        let is_wider = time.is_none_or(|time| time.taps < kernel.iter().product());
        let arguments = [
            time.map(|time| time.taps.to_string()),
            time.filter(|time| time.dilation > 1)
                .map(|time| format!("dilation = {}", time.dilation)),
            is_wider.then(|| format!("kernel = {kernel:?}")),
            strides.iter().any(|&stride| stride > 1).then(|| format!("stride = {strides:?}")),
            (time.is_none() && dilations.iter().any(|&dilation| dilation > 1))
                .then(|| format!("dilation = {dilations:?}")),
            (groups > 1).then(|| format!("groups = {groups}")),
        ];
        let prefix = if time.is_some() { "causal_" } else { "" };
        format!("{prefix}{kind}({})", Vec::from_iter(arguments.into_iter().flatten()).join(", "))
    }

    /// A copy of what a kernel sees, where no stencil can read it in place:
    /// `[rows, places…, taps…, channels]`.
    fn patches(&self, x: &Tensor, slides: &[Slide], padding: f32) -> Result<Tensor> {
        let (time, padding) = (self.time_axis(x).filter(|&axis| axis >= 2), Tensor::float(padding));
        let mut x = x.clone();
        for (axis, slide) in (2..).zip(slides) {
            x = self.pad(
                &x,
                axis,
                slide.pads.map(|count| count as i64),
                Padding::Constant,
                &padding,
            )?;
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
            let spare = x.shape.dims[axis] - slide.reach() - 1;
            places.push((spare / slide.stride + 1, slide.stride * strides[axis]));
            taps.push((slide.taps, slide.dilation * strides[axis]));
        }
        let axes = places.into_iter().chain(taps).chain([(x.shape.dims[1], strides[1])]);
        let (dims, strides): (Vec<_>, Vec<_>) = axes.unzip();
        let batch = x.shape.batch.map(|axis| axis.saturating_sub(1));
        self.view(&past, Shape { dims, batch, span }, &strides, 0)
    }

    /// Moves axis 1 to the end.
    pub fn channels_last(&self, x: &Tensor) -> Result<Tensor> {
        self.transpose(x, &[x.shape.other_axes(&[1]), vec![1]].concat())
    }

    /// Moves the last axis to position 1.
    pub fn channels_first(&self, x: &Tensor) -> Result<Tensor> {
        let last = x.shape.rank() - 1;
        self.transpose(x, &Vec::from_iter([0, last].into_iter().chain(1..last)))
    }
}
