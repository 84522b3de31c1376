//! Activations that are more than one of the graph's functions.

use super::fault::Result;
use super::nodes::TensorBuilder;
use super::tensor::Tensor;
use crate::graph::{Binary, Unary};

impl TensorBuilder {
    /// `x * factor`, which is `x` itself for a factor of 1.
    pub fn scale(&self, x: &Tensor, factor: f32) -> Result<Tensor> {
        if factor == 1.0 { Ok(x.clone()) } else { self.mul(x, &Tensor::float(factor)) }
    }

    /// A hard sigmoid: a line, held between 0 and 1. Frameworks disagree on its slope.
    pub fn ramp(&self, x: &Tensor, slope: f32, at_zero: f32) -> Result<Tensor> {
        let line = self.add(&self.scale(x, slope)?, &Tensor::float(at_zero))?;
        self.unary(Unary::Clip(0.0, 1.0), &line)
    }

    pub fn hard_swish(&self, x: &Tensor) -> Result<Tensor> {
        self.mul(x, &self.ramp(x, 1.0 / 6.0, 0.5)?)
    }

    pub fn softsign(&self, x: &Tensor) -> Result<Tensor> {
        self.div(x, &self.add(&self.unary(Unary::Abs, x)?, &Tensor::float(1.0))?)
    }

    /// `x` where it is above the threshold, and zero elsewhere.
    pub fn thresholded(&self, x: &Tensor, threshold: f32) -> Result<Tensor> {
        self.select(&self.binary(Binary::LessOrEqual, x, &Tensor::float(threshold))?, &x.like(0), x)
    }

    /// The `slope` below zero broadcasts.
    pub fn prelu(&self, x: &Tensor, slope: &Tensor) -> Result<Tensor> {
        match slope.uniform().filter(|_| !self.are_numbers_replaceable()) {
            Some(shared) if slope.shape.len() == 1 => self.unary(Unary::LeakyRelu(shared), x),
            _ => {
                // Zero is on the left side, whose slope is its derivative.
                let is_left = self.binary(Binary::LessOrEqual, x, &x.like(0))?;
                self.select(&is_left, &self.mul(x, slope)?, x)
            }
        }
    }
}
