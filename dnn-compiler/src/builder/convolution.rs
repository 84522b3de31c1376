//! Causal convolutions: dense layers on a value's history.

use super::contract::Operand;
use super::fault::{Result, invalid};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::Tensor;
use crate::graph::{Layer, Reduction, Taps};

/// A convolution along time, with its numbers.
pub struct CausalConvolution<'a> {
    /// `[outputs, channels / groups, taps]`, as PyTorch has them. The last tap is the latest.
    pub weights: &'a Tensor,
    pub bias: Option<&'a Tensor>,
    pub groups: usize,
    pub dilation: usize,
    /// How many steps ago the last tap was.
    pub delay: usize,
}

/// A convolution's numbers, as [`CausalConvolution`] has them.
#[derive(Clone, Copy)]
pub struct Filters<'a> {
    pub weights: &'a Tensor,
    pub bias: Option<&'a Tensor>,
    pub groups: usize,
}

impl TensorBuilder {
    /// Applies a layer whose inputs are the taps of `x`, one after another from the oldest. Before
    /// the first step, `x` was zeros.
    pub fn convolve(&self, x: &Tensor, taps: Taps, layer: Layer) -> Result<Tensor> {
        self.dense(&self.history_as(Shape::of([layer.inputs]), x, taps, None)?, layer)
    }

    /// Gives a vector of outputs for a vector of channels. Before the first step, `x` was `rest`,
    /// or else zeros.
    pub fn causal_convolution(
        &self,
        x: &Tensor,
        convolution: &CausalConvolution,
        rest: Option<&[f32]>,
    ) -> Result<Tensor> {
        let &CausalConvolution { weights, bias, groups, dilation, delay } = convolution;
        let count = weights.shape.dims.last().copied().unwrap_or(0);
        let history = self.history(x, Taps { count, dilation, delay }, rest)?;
        self.filter(&history, x.shape.len(), Filters { weights, bias, groups })
    }

    /// The outputs for each run of `[taps, channels]` in `patches`, all in one vector.
    pub(super) fn filter(
        &self,
        patches: &Tensor,
        channels: usize,
        filters: Filters,
    ) -> Result<Tensor> {
        let Filters { weights, bias, groups } = filters;
        let dims = &weights.shape.dims;
        let (outputs, inputs, count) = match dims[..] {
            [outputs, inputs, count]
                if weights.shape.len() > 0
                    && inputs.checked_mul(groups) == Some(channels)
                    && outputs.is_multiple_of(groups)
                    && bias.is_none_or(|bias| bias.shape.len() == outputs) =>
            {
                (outputs, inputs, count)
            }
            _ => {
                return Err(invalid(format!(
                    "its weights {dims:?} or its bias do not fit {channels} channels in {groups} groups"
                )));
            }
        };
        let rows = patches.shape.len() / (count * channels);
        let patches = patches.with_shape(Shape::of([rows, count, groups, 1, inputs]));
        let weights = weights.with_shape(Shape::of([groups, outputs / groups, inputs, count]));
        let sums = if inputs == 1 && groups > 1 {
            // Each output has one channel, so a matrix would be nearly all zeros.
            let products = self.mul(&patches, &self.transpose(&weights, &[3, 0, 1, 2])?)?;
            self.reduce(Reduction::Sum, &products, &[1])?
        } else {
            let patches = Operand { tensor: &patches, axes: vec![0, 3, 1, 2, 4] };
            let weights = Operand { tensor: &weights, axes: vec![1, 2, 4, 3] };
            self.contract(patches, weights, 5, 3)?
        };
        let mut sums = sums.with_shape(Shape::of([rows, outputs]));
        if let Some(bias) = bias {
            sums = self.add(&sums, &bias.with_shape(Shape::of([outputs])))?;
        }
        Ok(sums.with_shape(Shape::of([rows * outputs])))
    }
}
