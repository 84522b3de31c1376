//! Convolutions and pooling along one or two axes, which read their input where it is.

use super::contract::Operand;
use super::convolution::Filters;
use super::fault::Result;
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use crate::graph::{Filter, Op, Reduction, Slide, Stencil, View};

/// Each group of a convolution is a stencil, unless it has one channel.
const MOST_GROUPS: usize = 64;

impl TensorBuilder {
    /// Whether a stencil can slide over `x`, which is `[rows, channels, …]`.
    pub(super) fn fits_stencil(&self, x: &Tensor, slides: &[Slide]) -> bool {
        !x.is_constant() && x.shape.batch.unwrap_or(0) == 0 && long_axes(x, slides).len() <= 2
    }

    /// The convolution, with its channels last and without its bias, if stencils can compute it.
    /// The `filters` fit `x`.
    pub(super) fn convolve_by_stencils(
        &self,
        x: &Tensor,
        slides: &[Slide],
        Filters { weights, groups, .. }: Filters,
    ) -> Result<Option<Tensor>> {
        let (channels, outputs) = (x.shape.dims[1], weights.shape.dims[0]);
        let Data::Floats(numbers) = &weights.data else { return Ok(None) };
        let is_depthwise = groups == channels && groups > 1;
        if !self.fits_stencil(x, slides) || groups > MOST_GROUPS && !is_depthwise {
            return Ok(None);
        }

        // From here on, the kernel has just the taps that ever see the input.
        let (mut kernel, strides) = (weights.shape.dims.clone(), weights.shape.strides());
        let (mut slides, mut start) = (slides.to_vec(), 0);
        for (axis, slide) in (2..).zip(&mut slides) {
            start += trim(slide, x.shape.dims[axis]) * strides[axis];
            kernel[axis] = slide.taps;
        }
        let spans_input = (2..).zip(&slides).all(|(axis, slide)| {
            *slide == Slide { taps: x.shape.dims[axis], stride: slide.stride, ..Slide::POINT }
        });
        if spans_input && groups == 1 {
            let weights = self.view(weights, Shape::of(kernel), &strides, start)?;
            return self.as_dense(x, &weights).map(Some);
        }

        let layer = |first: usize, count: usize| {
            let order = || [0].into_iter().chain(2..kernel.len()).chain([1]);
            let counts: Vec<_> =
                order().map(|at| if at == 0 { count } else { kernel[at] }).collect();
            let steps: Vec<_> = order().map(|at| strides[at]).collect();
            let view = View::strided(start + first * strides[0], &counts, &steps);
            self.layer_from(numbers, view, count, kernel[1])
        };
        let x = self.channels_last(x)?;
        let last = x.shape.rank() - 1;
        if is_depthwise {
            let x = self.repeat_each(&x, last, outputs / groups)?;
            return self.stencil(&x, &slides, Filter::Depthwise(layer(0, outputs)?)).map(Some);
        }
        let (inputs, outputs) = (channels / groups, outputs / groups);
        let of_group = |group: usize| {
            let x = self.slice(&x, last, group * inputs..(group + 1) * inputs)?;
            self.stencil(&x, &slides, Filter::Full(layer(group * outputs, outputs)?))
        };
        self.concat(&(0..groups).map(of_group).collect::<Result<Vec<_>>>()?, last).map(Some)
    }

    /// The sum or the maximum at each place of `x`, which fits a stencil. Its channels come last.
    pub(super) fn pool_by_stencil(
        &self,
        x: &Tensor,
        slides: &[Slide],
        reduction: Reduction,
    ) -> Result<Tensor> {
        let mut slides = slides.to_vec();
        for (slide, &size) in slides.iter_mut().zip(&x.shape.dims[2..]) {
            trim(slide, size);
        }
        self.stencil(&self.channels_last(x)?, &slides, Filter::Pool(reduction))
    }

    /// A convolution whose kernel has one place.
    fn as_dense(&self, x: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let rank = x.shape.rank();
        let axes = |own: usize| [own].into_iter().chain(rank..2 * rank - 1).collect();
        let x = Operand { tensor: x, axes: axes(0) };
        let weights = Operand { tensor: weights, axes: axes(rank - 1) };
        self.contract(x, weights, 2 * rank - 1, rank)
    }

    /// `x` is `[rows, …, channels]`.
    fn stencil(&self, x: &Tensor, slides: &[Slide], filter: Filter) -> Result<Tensor> {
        let (dims, last) = (&x.shape.dims, x.shape.rank() - 1);
        let mut stencil = Stencil {
            filter,
            images: dims[0],
            sizes: [1, 1],
            channels: dims[last],
            slides: [Slide::POINT; 2],
        };
        let mut shape = x.shape.with_size(last, stencil.outputs());
        let mut padded = x.shape.clone();
        let long = (1..last).zip(slides).filter(|&(axis, slide)| is_long(dims[axis], *slide));
        for ((axis, &slide), own) in long.rev().zip([1, 0]) {
            padded.dims[axis] = slide.padded(dims[axis]);
            // A longer stride has the same one place.
            let slide = Slide { stride: slide.stride.min(padded.dims[axis]), ..slide };
            (stencil.sizes[own], stencil.slides[own]) = (dims[axis], slide);
            shape.dims[axis] = slide.places(dims[axis]);
        }
        // This bounds the margins' memory, and every distance that the kernel must hold in 32 bits.
        padded.checked_volume()?;
        self.apply(Type::Float, shape, &[x], |x| Op::Stencil(stencil, x[0]))
    }
}

fn is_long(size: usize, slide: Slide) -> bool {
    size > 1 || slide.taps > 1 || slide.pads != [0, 0]
}

fn long_axes(x: &Tensor, slides: &[Slide]) -> Vec<usize> {
    (2..x.shape.rank()).filter(|&axis| is_long(x.shape.dims[axis], slides[axis - 2])).collect()
}

/// Leaves out the taps at either end that see only padding, and the padding that no tap sees.
/// Gives the number of taps that were left out at the start.
fn trim(slide: &mut Slide, size: usize) -> usize {
    let Slide { taps, dilation, stride, pads: [before, _] } = *slide;
    let last_place = (slide.places(size) - 1) * stride;
    let skipped =
        (before.saturating_sub(last_place).div_ceil(dilation)).min(before / dilation).min(taps - 1);
    let before = before - skipped * dilation;
    let taps = (taps - skipped).min((before + size).div_ceil(dilation));
    let reach = (taps - 1) * dilation;
    let after = (last_place + reach + 1).saturating_sub(before + size);
    let trimmed = Slide {
        taps,
        dilation: if taps > 1 { dilation } else { 1 },
        stride,
        pads: [before, after],
    };
    // A shorter kernel may find room for more places.
    if trimmed.places(size) != slide.places(size) {
        return 0;
    }
    *slide = trimmed;
    skipped
}
