//! Causal convolutions: dense layers on a value's history.

use super::contract::Operand;
use super::fault::{Result, invalid};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::Tensor;
use crate::error::Refusal;
use crate::graph::{Layer, Reduction, Taps};

/// A convolution's numbers.
#[derive(Clone, Copy)]
pub struct Filters<'a> {
    /// `[outputs, channels / groups, taps]`, as PyTorch has them. The last tap is the latest.
    pub weights: &'a Tensor,
    pub bias: Option<&'a Tensor>,
    pub groups: usize,
}

impl Filters<'_> {
    pub(super) fn require_fit(self, channels: usize) -> Result<()> {
        let Self { weights, bias, groups } = self;
        match weights.shape.dims[..] {
            [outputs, inputs, ..]
                if weights.shape.len() > 0
                    && inputs.checked_mul(groups) == Some(channels)
                    && outputs.is_multiple_of(groups)
                    && bias.is_none_or(|bias| bias.shape.len() == outputs) =>
            {
                Ok(())
            }
            _ => Err(misfit(&weights.shape.dims, channels, groups)),
        }
    }
}

impl TensorBuilder {
    /// Applies a layer whose inputs are the taps of `x`, one after another from the oldest. Before
    /// the first step, `x` was zeros.
    pub fn convolve(&self, x: &Tensor, taps: Taps, layer: Layer) -> Result<Tensor> {
        self.dense(&self.history_as(Shape::of([layer.inputs]), x, taps, None)?, layer)
    }

    /// The outputs for each run of `[taps, channels]` in `patches`, all in one vector.
    pub fn filter(&self, patches: &Tensor, channels: usize, filters: Filters) -> Result<Tensor> {
        let Filters { weights, bias, groups } = filters;
        filters.require_fit(channels)?;
        let [outputs, inputs, count] = weights.shape.dims[..] else {
            return Err(misfit(&weights.shape.dims, channels, groups));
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
        let sums = self.with_bias(&sums.with_shape(Shape::of([rows, outputs])), bias)?;
        Ok(sums.with_shape(Shape::of([rows * outputs])))
    }

    pub(super) fn with_bias(&self, sums: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let Some(bias) = bias else { return Ok(sums.clone()) };
        self.add(sums, &bias.with_shape(Shape::of([bias.shape.len()])))
    }
}

pub(super) fn misfit(weights: &[usize], channels: usize, groups: usize) -> Refusal {
    invalid(format!(
        "its weights {weights:?} or its bias do not fit {channels} channels in {groups} groups"
    ))
}
