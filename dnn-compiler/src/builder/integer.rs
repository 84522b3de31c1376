//! Exact arithmetic on constant integers, which is mostly arithmetic on shapes.

use crate::graph::Binary;

/// Up to this magnitude, `f32` holds every integer.
pub const EXACT: f64 = (1 << 24) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub value: i64,
    /// Whether the number is `value` times a batch size that the file leaves open.
    pub per_row: bool,
}

impl From<i64> for Integer {
    fn from(value: i64) -> Self {
        Self { value, per_row: false }
    }
}

impl Integer {
    pub fn new(value: i64, per_row: bool) -> Self {
        Self { value, per_row: per_row && value != 0 }
    }

    /// The number, unless it depends on the batch size.
    pub fn fixed(self) -> Option<i64> {
        (!self.per_row).then_some(self.value)
    }

    pub fn product(factors: &[Self]) -> Option<Self> {
        factors.iter().try_fold(Self::from(1), |product, &n| product.apply(Binary::Mul, n))
    }

    /// `None` if the result overflows, is undefined, or is neither fixed nor a multiple of the
    /// batch size.
    pub fn apply(self, function: Binary, other: Self) -> Option<Self> {
        let (a, b) = (self.value, other.value);
        let alike = self.per_row == other.per_row || a == 0 || b == 0;
        let either = self.per_row || other.per_row;
        let truth = |holds: bool| Self::from(i64::from(holds));
        Some(match function {
            Binary::Add if alike => Self::new(a.checked_add(b)?, either),
            Binary::Sub if alike => Self::new(a.checked_sub(b)?, either),
            Binary::Mul if !(self.per_row && other.per_row) => Self::new(a.checked_mul(b)?, either),
            Binary::Div if alike => a.checked_div(b)?.into(),
            Binary::Div if self.per_row && a.checked_rem(b)? == 0 => Self::new(a / b, true),
            Binary::Pow if !either => a.checked_pow(b.try_into().ok()?)?.into(),
            Binary::Min => [other, self][usize::from(self.is_below_or_at(other)?)],
            Binary::Max => [self, other][usize::from(self.is_below_or_at(other)?)],
            Binary::Less => truth(!other.at_most(self)?),
            Binary::LessOrEqual => truth(self.at_most(other)?),
            Binary::Equal => match (self.at_most(other), other.at_most(self)) {
                (Some(false), _) | (_, Some(false)) => truth(false),
                (below, above) => truth(below? && above?),
            },
            Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Pow => return None,
        })
    }

    /// Like [`Self::at_most`], where a tie may go either way.
    fn is_below_or_at(self, other: Self) -> Option<bool> {
        self.at_most(other).or_else(|| other.at_most(self)?.then_some(false))
    }

    /// Whether `self <= other`, if the answer is the same at every batch size.
    fn at_most(self, other: Self) -> Option<bool> {
        let for_one_row = self.value <= other.value;
        let slope = |n: Self| if n.per_row { n.value } else { 0 };
        let for_many_rows = slope(self) < slope(other);
        (slope(self) == slope(other) || for_one_row == for_many_rows).then_some(for_one_row)
    }
}
