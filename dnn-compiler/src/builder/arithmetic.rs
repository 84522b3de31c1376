//! Element-wise arithmetic.

use super::fault::{Result, needs_floats};
use super::nodes::TensorBuilder;
use super::tensor::{Data, Tensor, Type};
use crate::graph::{Binary, Op, Unary, Value};

impl TensorBuilder {
    pub fn unary(&self, function: Unary, x: &Tensor) -> Result<Tensor> {
        match function {
            _ if !x.kind.is_whole() => {
                self.elementwise(Type::Float, &[x], |x| Op::Unary(function, x[0]))
            }
            Unary::Neg => self.sub(&x.like(0), x),
            Unary::Abs if self.bounds(x).0 >= 0.0 => Ok(x.clone()),
            Unary::Abs => self.binary(Binary::Max, x, &self.unary(Unary::Neg, x)?),
            Unary::Relu => self.binary(Binary::Max, x, &x.like(0)),
            _ => Err(needs_floats()),
        }
    }

    /// Broadcasts its operands.
    pub fn binary(&self, function: Binary, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let whole = a.kind.is_whole() && b.kind.is_whole();
        let kind = match function {
            Binary::Less | Binary::LessOrEqual | Binary::Equal => Type::Bool,
            _ if whole => a.kind,
            _ => Type::Float,
        };
        let [a, b] = self.broadcast([a, b])?;
        if whole {
            return self.whole_binary(function, kind, &a, &b);
        }
        self.elementwise(kind, &[&a, &b], |x| Op::Binary(function, x[0], x[1]))
    }

    pub fn add(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Sub, a, b)
    }

    pub fn mul(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Mul, a, b)
    }

    pub fn div(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Div, a, b)
    }

    pub fn less(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Less, a, b)
    }

    pub fn equal(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Equal, a, b)
    }

    /// True where `x` is zero.
    pub fn not(&self, x: &Tensor) -> Result<Tensor> {
        self.equal(x, &x.like(0))
    }

    /// `a` where `condition` holds, and otherwise `b`.
    pub fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let [condition, a, b] = self.broadcast([condition, a, b])?;
        let shape = a.shape.clone();
        if let (Data::Integers(_), Data::Integers(_)) = (&condition.data, &a.data) {
            // As a rearrangement, it keeps large integers and the batch size as they are.
            let place = |(i, holds)| if holds == 0 { shape.len() + i } else { i };
            let positions = condition.ints()?.into_iter().enumerate().map(place).collect();
            return self.gather(&self.join(&[a, b])?, shape, positions);
        }
        self.elementwise(a.kind, &[&condition, &a, &b], |x| Op::Select(x[0], x[1], x[2]))
    }

    /// The `operands` have one shape.
    fn elementwise(
        &self,
        kind: Type,
        operands: &[&Tensor],
        make: impl FnOnce(&[Value]) -> Op,
    ) -> Result<Tensor> {
        self.with_channels_last(operands, |x, _| self.apply(kind, x[0].shape.clone(), x, make))
    }
}
