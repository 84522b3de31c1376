//! Transposed convolutions, as plain ones.
//!
//! With a stride, each place of the result has a phase, and meets only the taps of that phase.
//! So one convolution with a shorter kernel computes all phases as its channels.

use super::convolution::{Filters, misfit};
use super::fault::{Result, unsupported};
use super::nodes::TensorBuilder;
use super::pad::Padding;
use super::shape::Shape;
use super::tensor::Tensor;
use super::window::changes_rate;
use crate::graph::Slide;

impl TensorBuilder {
    /// A transposed convolution, whose weights are `[channels, outputs / groups, …]`. Its strides
    /// spread the input and its pads crop the result, which is then `extra` longer along each axis.
    pub fn slide_transposed(
        &self,
        x: &Tensor,
        slides: &[Slide],
        extra: &[usize],
        filters: Filters,
    ) -> Result<Tensor> {
        let Filters { weights, groups, bias } = filters;
        let (dims, channels) = (&weights.shape.dims, x.shape.dims[1]);
        weights.shape.refuse_batch()?;
        if dims[0] != channels || channels == 0 || !channels.is_multiple_of(groups) {
            return Err(misfit(dims, channels, groups));
        }
        let inputs = channels / groups;
        let stack =
            weights.with_shape(Shape::of([groups, inputs, dims[1], weights.shape.around(1).1]));
        let shape = weights.shape.with_size(0, groups * dims[1]).with_size(1, inputs);
        let swapped = self.transpose(&stack, &[0, 2, 1, 3])?.with_shape(shape);
        let plain = Filters { weights: &swapped, bias: None, groups };
        self.require_fit(x, Filters { bias, ..plain })?;

        let pending: Vec<_> = slides.iter().copied().zip(extra.iter().copied()).collect();
        let y = self.with_bias(&self.spread_axes(x, &[], &pending, plain)?, bias)?;
        self.conclude_convolution("conv_transpose", x, slides, filters, &y)
    }

    /// The result, with its channels last. The `done` axes are those of a plain convolution already.
    fn spread_axes(
        &self,
        x: &Tensor,
        done: &[Slide],
        pending: &[(Slide, usize)],
        filters: Filters,
    ) -> Result<Tensor> {
        let [(slide, extra), ref later @ ..] = *pending else {
            return self.convolve_axes(x, done, filters);
        };
        let (axis, Slide { taps, stride, pads, .. }) = (2 + done.len(), slide);
        let with = |x: &Tensor, own: Slide, weights: &Tensor| {
            self.spread_axes(x, &[done, &[own]].concat(), later, Filters { weights, ..filters })
        };
        let margins =
            [slide.reach().checked_sub(pads[0]), (slide.reach() + extra).checked_sub(pads[1])];
        let [Some(before), Some(after)] = margins else {
            return Err(unsupported("its `pads` are wider than its kernel"));
        };
        let size = x.shape.dims[axis];
        let length =
            (size.saturating_sub(1) * stride + 1 + before + after).saturating_sub(slide.reach());
        if stride == 1 || slide.dilation > 1 || length == 0 || x.shape.batch == Some(axis) {
            let own = Slide { stride: 1, pads: [before, after], ..slide };
            return with(
                &self.with_gaps(x, axis, stride)?,
                own,
                &self.reversed(filters.weights, axis)?,
            );
        }

        // Each phase has as many taps, of which the last may be zeros.
        let own_taps = taps.div_ceil(stride);
        let skipped = (pads[0] / stride).min(own_taps - 1);
        let after = (pads[0] + length).div_ceil(stride).saturating_sub(size);
        let own = Slide { taps: own_taps, pads: [own_taps - 1 - skipped, after], ..Slide::POINT };
        let y = with(x, own, &self.phases(filters, axis, stride)?)?;

        let (last, axis, outputs) = (y.shape.rank() - 1, axis - 1, filters.weights.shape.dims[0]);
        let split = y.shape.with_ones(last, 2).with_size(last, filters.groups);
        let split = split.with_size(last + 1, stride).with_size(last + 2, outputs / filters.groups);
        let order: Vec<_> =
            (0..=axis).chain([last + 1]).chain(axis + 1..=last).chain([last + 2]).collect();
        let shape = y.shape.with_size(axis, y.shape.dims[axis] * stride).with_size(last, outputs);
        let all = self.transpose(&y.with_shape(split), &order)?.with_shape(shape);
        let first = pads[0] - skipped * stride;
        self.slice(&all, axis, first..first + length)
    }

    /// Weights whose outputs are `[groups, phases, outputs]`, each with the taps of its phase.
    fn phases(&self, filters: Filters, axis: usize, stride: usize) -> Result<Tensor> {
        let (Filters { weights, groups, .. }, zero) = (filters, Tensor::float(0.0));
        let (dims, (outer, inner)) = (&weights.shape.dims, weights.shape.around(axis));
        let taps = dims[axis].div_ceil(stride);
        let missing = (taps * stride - dims[axis]) as i64;
        let whole = self.pad(weights, axis, [0, missing], Padding::Constant, &zero)?;
        let split = whole.with_shape(Shape::of([groups, outer / groups, taps, stride, inner]));
        let shape = weights.shape.with_size(0, dims[0] * stride).with_size(axis, taps);
        self.reversed(&self.transpose(&split, &[0, 3, 1, 2, 4])?.with_shape(shape), axis)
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
        x.shape.refuse_batch_among(&[axis])?;
        let length = x.shape.dims[axis] * stride;
        let all = self.concat(&[entries, gaps], axis + 1)?;
        let all = all.with_shape(x.shape.with_size(axis, length));
        self.slice(&all, axis, 0..length.saturating_sub(stride - 1))
    }
}
