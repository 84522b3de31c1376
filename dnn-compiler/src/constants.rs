//! The user's Rust constants, which only rustc can evaluate, and the checks that are left to it.

use std::fmt::{self, Display};

use dnn_layout::GateLayout;

use crate::error::{Error, Refusal, Site};
use crate::limits;

/// All that one network leaves to rustc.
#[derive(Default)]
pub struct UserConstants {
    /// What each [`Parameter::Expression`](crate::graph::Parameter::Expression) stands for.
    pub arrays: Vec<Array>,
    pub stand_ins: StandIns,
    pub assertions: Vec<Assertion>,
}

/// A constant expression in the user's code. The parser numbers them, and keeps their tokens.
#[derive(Clone, Debug)]
pub struct Expression {
    pub id: usize,
    pub text: String,
}

/// Compares the text, since within one declaration the same text has the same value.
impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// A width, or a number of parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    Known(usize),
    /// A constant of the type `usize`.
    Constant(Expression),
    Sum(Box<[Self; 2]>),
    Product(Box<[Self; 2]>),
    /// [`GateLayout::sums`] for so many gates and cells.
    GateSums(usize, Box<Self>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    /// Finite.
    Literal(f32),
    /// A constant of the type `f32`, with its value if the expression has only literals.
    Constant(Expression, Option<f32>),
}

/// One number for each value of a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Array {
    /// A constant of the type `[f32; N]`.
    Constant(Expression),
    /// A constant that is an `f32` or an array of this length. Only rustc can tell which.
    Factors(Expression, Count),
    Repeated(Number, Count),
}

/// A check on constants.
pub struct Assertion {
    pub condition: Condition,
    pub refusal: Refusal,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Equal(Count, Count),
    /// The count is in this range, which includes both bounds.
    Between(Count, usize, usize),
    /// Neither is NaN, and the first is not the larger.
    Ordered(Number, Number),
    /// The two numbers are equal, and the second is no NaN.
    Is(Number, f32),
    Finite(Array),
    NonZero(Array),
    /// The array has a number in each of these ranges.
    Within(Array, Vec<[f32; 2]>),
    Not(Box<Self>),
    All(Vec<Self>),
    /// The counts add up to at most this.
    SumAtMost(Vec<Count>, usize),
    /// If the first holds, so does the second. Otherwise the second is not evaluated.
    Implies(Box<[Self; 2]>),
}

impl Count {
    pub fn known(&self) -> Option<usize> {
        if let Self::Known(count) = *self { Some(count) } else { None }
    }

    pub fn plus(self, other: Self) -> Self {
        match self.known().zip(other.known()) {
            Some((a, b)) => Self::Known(a.saturating_add(b)),
            None => Self::Sum(Box::new([self, other])),
        }
    }

    pub fn times(self, other: Self) -> Self {
        match self.known().zip(other.known()) {
            Some((a, b)) => Self::Known(a.saturating_mul(b)),
            None => Self::Product(Box::new([self, other])),
        }
    }

    /// So many runs of this length. One run is the very same count, and so has its stand-in.
    pub fn repeated(self, times: usize) -> Self {
        if times == 1 { self } else { Self::Known(times).times(self) }
    }

    /// The outputs of the dense layers in a recurrent layer of this many cells.
    pub fn gate_sums(self, gates: usize) -> Self {
        match self.known() {
            Some(cells) => Self::Known(GateLayout { gates, cells }.sums()),
            None if gates == 1 => self,
            None => Self::GateSums(gates, Box::new(self)),
        }
    }

    /// As messages show it.
    pub fn quoted(&self) -> String {
        self.known().map_or_else(|| format!("`{self}`"), |count| count.to_string())
    }
}

impl From<usize> for Count {
    fn from(count: usize) -> Self {
        Self::Known(count)
    }
}

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operand = |count: &Self| match count.to_string() {
            text if text.contains(' ') => format!("({text})"),
            text => text,
        };
        match self {
            Self::Known(count) => count.fmt(f),
            Self::Constant(expression) => expression.text.fmt(f),
            Self::Sum(terms) => write!(f, "{} + {}", operand(&terms[0]), operand(&terms[1])),
            Self::Product(terms) => write!(f, "{} * {}", operand(&terms[0]), operand(&terms[1])),
            Self::GateSums(gates, cells) => write!(f, "{gates} * {}, padded", operand(cells)),
        }
    }
}

impl Number {
    pub fn value(&self) -> Option<f32> {
        match *self {
            Self::Literal(number) => Some(number),
            Self::Constant(_, number) => number,
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Literal(number) => number.fmt(f),
            Self::Constant(expression, _) => expression.text.fmt(f),
        }
    }
}

/// Requires two widths to be equal: now if both are known, and otherwise by an assertion.
pub fn same_width(
    a: &Count,
    b: &Count,
    refusal: Refusal,
    site: Site,
) -> Result<Option<Assertion>, Error> {
    match (a, b) {
        _ if a == b => Ok(None),
        (Count::Known(_), Count::Known(_)) => Err(refusal.at(site)),
        _ => {
            Ok(Some(Assertion { condition: Condition::Equal(a.clone(), b.clone()), refusal, site }))
        }
    }
}

/// Placeholder lengths for widths that are constants, since the graph needs a number for each.
///
/// Each is past the limit on widths, so that no real width is mistaken for it, and odd, so that no
/// pass takes it for a whole number of SIMD vectors.
#[derive(Default)]
pub struct StandIns(Vec<Count>);

impl StandIns {
    const FIRST: usize = limits::WIDTH + 1;

    /// The width's length in the graph: the width itself if it is known, and else its stand-in.
    pub fn len_of(&mut self, width: &Count) -> usize {
        width.known().unwrap_or_else(|| {
            let position =
                self.0.iter().position(|earlier| earlier == width).unwrap_or_else(|| {
                    self.0.push(width.clone());
                    self.0.len() - 1
                });
            Self::FIRST + 2 * position
        })
    }

    /// The width that a length in the graph stands for.
    pub fn count(&self, len: usize) -> Count {
        let constant = len.checked_sub(Self::FIRST).and_then(|beyond| self.0.get(beyond / 2));
        constant.cloned().unwrap_or(Count::Known(len))
    }

    pub fn widths(&self) -> &[Count] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
