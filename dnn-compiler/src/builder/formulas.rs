//! Arithmetic that is more than one of the graph's operations.

use super::fault::{Result, inexact_integers, unsupported};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use crate::graph::{Binary, Unary};

impl TensorBuilder {
    pub fn power(&self, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        let exponent = self.cast(y, Type::Float)?;
        let one = Tensor::float(1.0);
        let base = || Ok(self.broadcast([x, y])?[0].clone());
        let square = |x: &Tensor| self.mul(x, x);
        match exponent.uniform() {
            Some(1.0) => base(),
            Some(2.0) => square(&base()?),
            Some(3.0) => self.mul(&square(&base()?)?, x),
            Some(4.0) => square(&square(&base()?)?),
            _ if x.kind.is_whole() && y.kind.is_whole() => self.binary(Binary::Pow, x, y),
            _ if x.kind.is_whole() => Err(unsupported("it raises integers to a float's power")),
            Some(0.5) => self.unary(Unary::Sqrt, &base()?),
            Some(-0.5) => self.div(&one, &self.unary(Unary::Sqrt, &base()?)?),
            Some(-1.0) => self.div(&one, &base()?),
            // The parity of a rounded exponent, and with it the sign of the result, may be wrong.
            _ if !self.is_exact(y) => Err(inexact_integers()),
            _ => self.binary(Binary::Pow, x, &exponent),
        }
    }

    /// The remainder of integers that has the divisor's sign.
    pub fn modulo(&self, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        let remainder = self.remainder(x, y)?;
        // The product is a float, as only its sign matters.
        let signs = self.mul(&self.cast(&remainder, Type::Float)?, &self.cast(y, Type::Float)?)?;
        self.add(&remainder, &self.select(&self.less(&signs, &Tensor::float(0.0))?, y, &y.like(0))?)
    }

    pub fn sign(&self, x: &Tensor) -> Result<Tensor> {
        let not_positive = self.select(&self.less(x, &x.like(0))?, &x.like(-1), x)?;
        let sign = self.select(&self.less(&x.like(0), x)?, &x.like(1), &not_positive)?;
        if x.kind.is_whole() { self.truncate(&sign, x.kind, (-1.0, 1.0)) } else { Ok(sign) }
    }

    /// The numbers from `start` up to `limit`. All three operands are constants.
    pub fn range(&self, start: &Tensor, limit: &Tensor, step: &Tensor) -> Result<Tensor> {
        let number = |x: &Tensor| match (&x.data, x.shape.len()) {
            (Data::Floats(number), 1) => Ok(f64::from(number[0])),
            _ => x.int().map(|number| number as f64),
        };
        let span = self.sub(limit, start)?;
        let count = (number(&span)? / number(step)?).ceil();
        if !count.is_finite() {
            return Err(unsupported("its range has no end"));
        }
        let shape = Shape::of([count as usize]);
        self.reserve(&shape)?;
        let steps = self.cast(&Tensor::integers(0..shape.len() as i64), start.kind)?;
        self.add(start, &self.mul(&steps, step)?)
    }

    /// A cumulative sum that may leave out each entry itself, and may run from the end.
    pub fn running_sum(
        &self,
        x: &Tensor,
        axis: usize,
        exclusive: bool,
        reverse: bool,
    ) -> Result<Tensor> {
        let oriented = |x: &Tensor| if reverse { self.reversed(x, axis) } else { Ok(x.clone()) };
        let mut terms = oriented(x)?;
        if let (true, Some(all_but_one)) = (exclusive, x.shape.dims[axis].checked_sub(1)) {
            let zero = self.fill(&x.like(0), x.shape.with_size(axis, 1))?;
            terms = self.concat(&[zero, self.slice(&terms, axis, 0..all_but_one)?], axis)?;
        }
        oriented(&self.cumulative_sum(&terms, axis)?)
    }
}
