//! Statistics, which leave their axes with size 1, and the layers that normalise by them.

use super::fault::{Result, invalid};
use super::nodes::TensorBuilder;
use super::tensor::Tensor;
use crate::graph::{Reduction, RowFunction, Unary};

/// What a batch norm has learnt. Each tensor broadcasts against the input.
pub struct BatchNorm<'a> {
    pub weight: Option<&'a Tensor>,
    pub bias: Option<&'a Tensor>,
    pub mean: &'a Tensor,
    pub variance: &'a Tensor,
    pub epsilon: f32,
}

impl Tensor {
    /// These numbers, shaped to broadcast from axis 1 of `x`.
    pub fn per_channel(&self, x: &Self) -> Self {
        let rank = self.shape.rank();
        self.with_shape(self.shape.with_ones(rank, x.shape.rank().saturating_sub(1 + rank)))
    }
}

impl TensorBuilder {
    pub fn max(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.reduce(Reduction::Max, x, axes)
    }

    pub fn mean(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let count = self.cast(&Tensor::integer(x.shape.select(axes).len() as i64), x.kind)?;
        self.div(&self.reduce(Reduction::Sum, x, axes)?, &count)
    }

    pub fn sum_square(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.reduce(Reduction::Sum, &self.mul(x, x)?, axes)
    }

    pub fn l1_norm(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.reduce(Reduction::Sum, &self.unary(Unary::Abs, x)?, axes)
    }

    pub fn l2_norm(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.unary(Unary::Sqrt, &self.sum_square(x, axes)?)
    }

    pub fn log_sum_exp(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        // The shift is kept finite, since infinity minus itself is NaN.
        let shift = self.unary(Unary::Clip(f32::MIN, f32::MAX), &self.max(x, axes)?)?;
        let sum =
            self.reduce(Reduction::Sum, &self.unary(Unary::Exp, &self.sub(x, &shift)?)?, axes)?;
        self.add(&self.unary(Unary::Log, &sum)?, &shift)
    }

    /// `x * weight + bias`, with whichever there are.
    pub fn affine(
        &self,
        x: &Tensor,
        weight: Option<&Tensor>,
        bias: Option<&Tensor>,
    ) -> Result<Tensor> {
        let scaled = weight.map_or(Ok(x.clone()), |weight| self.mul(x, weight))?;
        bias.map_or(Ok(scaled.clone()), |bias| self.add(&scaled, bias))
    }

    pub fn batch_norm(&self, x: &Tensor, norm: &BatchNorm) -> Result<Tensor> {
        let variance = self.add(norm.variance, &Tensor::float(norm.epsilon))?;
        let spread = self.unary(Unary::Sqrt, &variance)?;
        let factor = self.div(norm.weight.unwrap_or(&Tensor::float(1.0)), &spread)?;
        if factor.find_flaw("").is_some() {
            return Err(invalid("it has a variance that is not positive"));
        }
        self.affine(&self.sub(x, norm.mean)?, Some(&factor), norm.bias)
    }

    /// A layer norm or, unless it is `centered`, an RMS norm, before its weight and bias.
    pub fn normalize(
        &self,
        x: &Tensor,
        axes: &[usize],
        epsilon: f32,
        centered: bool,
    ) -> Result<Tensor> {
        if epsilon < 0.0 {
            return Err(invalid("its `epsilon` is negative"));
        }
        self.along(x, axes, RowFunction::Normalize { epsilon, centered })
    }

    /// A group norm of `[rows, channels, …]`, before its weight and bias.
    pub fn normalize_groups(&self, x: &Tensor, groups: usize, epsilon: f32) -> Result<Tensor> {
        let channels = x.shape.dims[x.shape.axis(1)?];
        if groups == 0 || channels == 0 || !channels.is_multiple_of(groups) {
            return Err(invalid(format!("it divides {channels} channels into {groups} groups")));
        }
        let split = x.shape.with_size(1, channels / groups).with_ones(1, 1).with_size(1, groups);
        let axes: Vec<usize> = (2..split.rank()).collect();
        Ok(self.normalize(&x.with_shape(split), &axes, epsilon, true)?.with_shape(x.shape.clone()))
    }

    pub fn divide_unless_zero(&self, x: &Tensor, norm: &Tensor) -> Result<Tensor> {
        self.div(x, &self.select(&self.not(norm)?, &Tensor::float(1.0), norm)?)
    }
}
