//! Exact arithmetic on constant integers, which is mostly arithmetic on shapes.

use crate::graph::Binary;

/// Up to this magnitude, `f32` holds every integer.
pub const EXACT: f64 = (1 << 24) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub value: i64,
    /// Whether the number is `value` times a size that the file leaves open, plus `offset`. That
    /// size is the batch, or the length of a window.
    pub per_row: bool,
    pub offset: i64,
}

impl From<i64> for Integer {
    fn from(value: i64) -> Self {
        Self::linear(0, value)
    }
}

impl Integer {
    /// `slope` times the open size, plus `offset`.
    pub fn linear(slope: i64, offset: i64) -> Self {
        match slope {
            0 => Self { value: offset, per_row: false, offset: 0 },
            _ => Self { value: slope, per_row: true, offset },
        }
    }

    /// The slope and the offset.
    pub fn line(self) -> (i64, i64) {
        if self.per_row { (self.value, self.offset) } else { (0, self.value) }
    }

    /// The number, unless it depends on the open size.
    pub fn fixed(self) -> Option<i64> {
        (!self.per_row).then_some(self.value)
    }

    pub fn product(factors: &[Self]) -> Option<Self> {
        factors.iter().try_fold(Self::from(1), |product, &n| product.apply(Binary::Mul, n))
    }

    /// `None` if the result overflows, is undefined, or is not linear in the open size.
    pub fn apply(self, function: Binary, other: Self) -> Option<Self> {
        let ((m, a), (n, b)) = (self.line(), other.line());
        let either = self.per_row || other.per_row;
        let truth = |holds: bool| Self::from(i64::from(holds));
        let wide = |x: i64, y: i64| i128::from(x) * i128::from(y);
        Some(match function {
            Binary::Add => Self::linear(m.checked_add(n)?, a.checked_add(b)?),
            Binary::Sub => Self::linear(m.checked_sub(n)?, a.checked_sub(b)?),
            Binary::Mul if n == 0 => Self::linear(m.checked_mul(b)?, a.checked_mul(b)?),
            Binary::Mul if m == 0 => other.apply(function, self)?,
            Binary::Div if !either => a.checked_div(b)?.into(),
            Binary::Div if n != 0 && wide(m, b) == wide(n, a) => m.checked_div(n)?.into(),
            Binary::Div if n == 0 && m.checked_rem(b)? == 0 && a.checked_rem(b)? == 0 => {
                Self::linear(m / b, a / b)
            }
            Binary::Pow if !either => a.checked_pow(b.try_into().ok()?)?.into(),
            Binary::Min => [other, self][usize::from(self.is_below_or_at(other)?)],
            Binary::Max => [self, other][usize::from(self.is_below_or_at(other)?)],
            Binary::Less => truth(!other.at_most(self)?),
            Binary::LessOrEqual => truth(self.at_most(other)?),
            Binary::Equal => match (self.at_most(other), other.at_most(self)) {
                (Some(false), _) | (_, Some(false)) => truth(false),
                (below, above) => truth(below? && above?),
            },
            Binary::Mul | Binary::Div | Binary::Pow => return None,
        })
    }

    /// As [`Self::apply`], where a comparison holds if it does once the open size is large.
    pub fn apply_in_the_long_run(self, function: Binary, other: Self) -> Option<Self> {
        let order = self.line().cmp(&other.line());
        let truth = |holds: bool| Some(i64::from(holds).into());
        match function {
            Binary::Min => Some(if order.is_le() { self } else { other }),
            Binary::Max => Some(if order.is_le() { other } else { self }),
            Binary::Less => truth(order.is_lt()),
            Binary::LessOrEqual => truth(order.is_le()),
            Binary::Equal => truth(order.is_eq()),
            Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Pow => {
                self.apply(function, other)
            }
        }
    }

    /// Like [`Self::at_most`], where a tie may go either way.
    fn is_below_or_at(self, other: Self) -> Option<bool> {
        self.at_most(other).or_else(|| other.at_most(self)?.then_some(false))
    }

    /// Whether `self <= other`, if the answer is the same at every open size.
    fn at_most(self, other: Self) -> Option<bool> {
        let ((m, a), (n, b)) = (self.line(), other.line());
        let for_one_row = i128::from(m) + i128::from(a) <= i128::from(n) + i128::from(b);
        (m == n || for_one_row == (m < n)).then_some(for_one_row)
    }
}
