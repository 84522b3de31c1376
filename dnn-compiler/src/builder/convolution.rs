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
        let (channels, dims) = (x.shape.len(), &weights.shape.dims);
        let (outputs, inputs, count) = match dims[..] {
            [outputs, inputs, count]
                if inputs.checked_mul(groups) == Some(channels)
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
        let history = self.history(x, Taps { count, dilation, delay }, rest)?;
        let history = history.with_shape(Shape::of([count, groups, 1, inputs]));
        let weights = weights.with_shape(Shape::of([groups, outputs / groups, inputs, count]));
        let sums = if inputs == 1 && groups > 1 {
            // Each output has one channel, so a matrix would be nearly all zeros.
            let products = self.mul(&history, &self.transpose(&weights, &[3, 0, 1, 2])?)?;
            self.reduce(Reduction::Sum, &products, &[0])?
        } else {
            let history = Operand { tensor: &history, axes: vec![2, 0, 1, 3] };
            let weights = Operand { tensor: &weights, axes: vec![0, 1, 3, 2] };
            self.contract(history, weights, 4, 2)?
        };
        let sums = sums.with_shape(Shape::of([outputs]));
        bias.map_or(Ok(sums.clone()), |bias| self.add(&sums, &bias.with_shape(sums.shape.clone())))
    }
}
