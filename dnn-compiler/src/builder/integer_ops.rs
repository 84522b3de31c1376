//! Integers. Constants fold exactly. The rest are computed as `f32`, and only where their bounds
//! show that this gives what integer arithmetic would.

use super::fault::{Result, inexact_integers, mixes_rows, unsupported};
use super::integer::{EXACT, Integer};
use super::nodes::TensorBuilder;
use super::tensor::{Data, Tensor, Type};
use super::value_info::{Bounds, Precision, ValueInfo};
use crate::error::Refusal;
use crate::graph::{Binary, Op, Unary};
use crate::numbers;

const EXACT_RANGE: (f64, f64) = (-EXACT, EXACT);

impl TensorBuilder {
    pub fn cast(&self, x: &Tensor, kind: Type) -> Result<Tensor> {
        let data = match (&x.data, kind.computable()?) {
            _ if x.kind == kind => return Ok(x.clone()),
            (_, Type::Bool) => return self.not(&self.not(&self.cast(x, Type::Float)?)?),
            (Data::Integers(_), Type::Float | Type::Half) => {
                Data::Floats(numbers::map(&x.ints()?, |number| number as f32).into())
            }
            (_, Type::Float | Type::Half) => match self.precision(x) {
                Precision::Exact | Precision::Rounded => x.data.clone(),
                Precision::Guarded => return Err(inexact_integers()),
            },
            (Data::Floats(numbers), Type::Integer { .. }) => {
                Data::Integers(numbers.iter().map(|&n| whole_part(n, kind)).collect::<Result<_>>()?)
            }
            // The standard leaves a float outside the type's range undefined.
            _ if !x.kind.is_whole() => return self.truncate(x, kind, kind.range()),
            _ if self.bounds(x).is_within(kind.range()) => x.data.clone(),
            // These can only become indices, and one that would wrap is outside every table.
            (_, Type::Integer { bits: 32.., signed: true })
                if self.precision(x) == Precision::Guarded =>
            {
                x.data.clone()
            }
            _ => return Err(may_wrap()),
        };
        Ok(Tensor { kind, data, ..x.clone() })
    }

    /// The whole parts of `x`, as integers of type `kind` that are known to lie in `range`.
    pub fn truncate(&self, x: &Tensor, kind: Type, range: (f64, f64)) -> Result<Tensor> {
        let whole = self.apply(kind, x.shape.clone(), &[x], |x| Op::Unary(Unary::Trunc, x[0]))?;
        if let Data::Computed(value) = whole.data {
            let info = &mut self.info.borrow_mut()[value.0];
            info.bounds = info.bounds.clamp(range);
        }
        Ok(whole)
    }

    /// An operation on integers of one shape, with a result of type `kind`.
    pub(super) fn whole_binary(
        &self,
        function: Binary,
        kind: Type,
        a: &Tensor,
        b: &Tensor,
    ) -> Result<Tensor> {
        if let (Data::Integers(left), Data::Integers(right)) = (&a.data, &b.data) {
            let fold = |(&left, &right)| self.fold_integers(function, left, right, kind);
            let numbers = left.iter().zip(right.iter()).map(fold).collect::<Result<_>>()?;
            return Ok(Tensor::new(kind, a.shape.clone(), Data::Integers(numbers)));
        }
        let apply = |a: &Tensor, b: &Tensor| {
            self.apply(kind, a.shape.clone(), &[a, b], |x| Op::Binary(function, x[0], x[1]))
        };
        let exact = self.is_exact(a) && self.is_exact(b);
        match function {
            Binary::Add | Binary::Sub | Binary::Mul => {
                let precision = if exact { Precision::Exact } else { Precision::Guarded };
                self.note_growth(apply(&self.guard(a)?, &self.guard(b)?)?, precision)
            }
            Binary::Pow => Err(unsupported("it raises integers to a power that is not 1 to 4")),
            // Up to 2^24, a quotient never rounds up to the next integer.
            Binary::Div if exact && self.bounds(a).is_within(EXACT_RANGE) => {
                let Bounds(low, high) = self.bounds(a);
                self.truncate(
                    &apply(a, b)?,
                    kind,
                    (low.min(-high).max(kind.range().0), high.max(-low)),
                )
            }
            _ if exact && function != Binary::Div => apply(a, b),
            _ => Err(inexact_integers()),
        }
    }

    fn fold_integers(
        &self,
        function: Binary,
        a: Integer,
        b: Integer,
        kind: Type,
    ) -> Result<Integer> {
        let (low, high) = kind.range();
        // A window of open length is taken to be long.
        let apply = if self.is_window() { Integer::apply_in_the_long_run } else { Integer::apply };
        match apply(a, function, b) {
            Some(result) if (low..=high).contains(&(result.value as f64)) => Ok(result),
            None if a.per_row || b.per_row => Err(mixes_rows()),
            _ => Err(unsupported("its integer arithmetic overflows or divides by zero")),
        }
    }

    /// What is left of the integers `a` after a truncating division by `b`.
    pub fn remainder(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let quotient = self.div(a, b)?;
        if quotient.is_constant() {
            return self.sub(a, &self.mul(&quotient, b)?);
        }
        // The product is no larger than `a`, so it is exact, which bounds alone would not show.
        let left = self.sub(a, &self.mul(&quotient.with_kind(Type::Float), b)?)?;
        let Bounds(low, high) = self.bounds(b);
        let largest = (high.max(-low) - 1.0).max(0.0);
        self.truncate(&left, a.kind, (if self.bounds(a).0 < 0.0 { -largest } else { 0.0 }, largest))
    }

    /// `x`, with NaN for each integer that may have been rounded.
    fn guard(&self, x: &Tensor) -> Result<Tensor> {
        if self.is_exact(x) {
            return Ok(x.clone());
        } else if x.is_constant() {
            return Err(inexact_integers());
        }
        let x = x.clone().with_kind(Type::Float);
        let small = self.less(&self.unary(Unary::Abs, &x)?, &Tensor::float(EXACT as f32))?;
        self.select(&small, &x, &Tensor::float(f32::NAN))
    }

    /// Marks a sum or a product of integers that may have left the exact range.
    pub(super) fn note_growth(&self, result: Tensor, operands: Precision) -> Result<Tensor> {
        if let (Data::Computed(value), Type::Integer { bits, signed }) = (&result.data, result.kind)
        {
            let info = &mut self.info.borrow_mut()[value.0];
            if !info.bounds.is_within(EXACT_RANGE) {
                info.precision = Precision::Rounded;
            }
            if !info.bounds.is_within(result.kind.range()) {
                if bits < 32 || !signed {
                    return Err(may_wrap());
                }
                info.precision = Precision::Guarded;
            }
            info.precision = info.precision.max(operands);
        }
        Ok(result)
    }

    /// False if `x` has integers that `f32` may have rounded.
    pub fn is_exact(&self, x: &Tensor) -> bool {
        self.precision(x) == Precision::Exact
    }

    pub(super) fn bounds(&self, x: &Tensor) -> Bounds {
        match &x.data {
            Data::Computed(value) => self.info.borrow()[value.0].bounds,
            Data::Integers(numbers) => ValueInfo::of_integers(numbers).bounds,
            Data::Floats(_) => Bounds::default(),
        }
    }
}

fn may_wrap() -> Refusal {
    unsupported("its integers may overflow their type and wrap around")
}

fn whole_part(number: f32, kind: Type) -> Result<Integer> {
    let (low, high) = kind.range();
    match f64::from(number.trunc()) {
        // A double past this was rounded when it was loaded.
        whole if whole.abs() > EXACT => Err(inexact_integers()),
        whole if (low..=high).contains(&whole) => Ok(Integer::from(whole as i64)),
        _ => Err(unsupported(format!("it casts {number} to a type that cannot hold it"))),
    }
}
