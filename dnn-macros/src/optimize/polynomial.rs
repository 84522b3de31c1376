//! Multiplies out a little arithmetic, so that one pattern matches every way to bracket it.

use super::builder::Builder;
use crate::graph::{Binary, Op, Unary, Value};

/// The power of each variable in a term.
pub type Powers = [i8; 3];

/// The powers of the constant term.
pub const ONE: Powers = [0; 3];

// Each is well above what any pattern needs.
const MOST_NEARBY: usize = 24;
const MOST_VISITS: usize = 48;
const MOST_TERMS: usize = 4;

/// Whether `found` is `exact`, but for the rounding of a few `f32` factors.
pub fn close(found: f64, exact: f64) -> bool {
    (found - exact).abs() <= 2.0 * f64::from(f32::EPSILON) * exact.abs()
}

/// The operands of an operation that a polynomial can express.
fn arithmetic_operands(op: &Op) -> Option<[Value; 2]> {
    match *op {
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, a, b) => Some([a, b]),
        Op::Unary(Unary::Neg, x) | Op::Splat(x) => Some([x, x]),
        _ => None,
    }
}

/// The nearest values that `value` is arithmetic on, without constants: the possible variables.
pub fn nearby(builder: &Builder, value: Value) -> Vec<Value> {
    let mut found = vec![value];
    let mut next = 0;
    while next < found.len() && found.len() < MOST_NEARBY {
        for operand in arithmetic_operands(builder.op(found[next])).into_iter().flatten() {
            if builder.numbers(operand).is_none() && !found.contains(&operand) {
                found.push(operand);
            }
        }
        next += 1;
    }
    found
}

/// The last function that `value` is arithmetic on. In a pattern, all else comes before it.
pub fn last_function(builder: &Builder, value: Value) -> Option<Value> {
    let is_function = |&x: &Value| arithmetic_operands(builder.op(x)).is_none();
    nearby(builder, value).into_iter().filter(is_function).max()
}

/// Terms with distinct powers.
///
/// Arithmetic in which terms merge or powers cancel has none: `x * x / x` is not `x` at zero.
pub struct Polynomial(Vec<(Powers, f64)>);

impl Polynomial {
    /// `value` in terms of `variables`, if that is the same for every element.
    pub fn of(builder: &Builder, value: Value, variables: &[Value]) -> Option<Self> {
        Expansion { builder, variables, element: None, visits: 0 }.expand(value)
    }

    /// One element of `value` in terms of `variables`.
    pub fn at(
        builder: &Builder,
        value: Value,
        variables: &[Value],
        element: usize,
    ) -> Option<Self> {
        Expansion { builder, variables, element: Some(element), visits: 0 }.expand(value)
    }

    pub fn coefficient(&self, powers: Powers) -> Option<f64> {
        self.0.iter().find(|term| term.0 == powers).map(|term| term.1)
    }

    /// Whether it has these terms and no other.
    pub fn is(&self, terms: &[(Powers, f64)]) -> bool {
        let has = |&(powers, exact)| self.coefficient(powers).is_some_and(|c| close(c, exact));
        self.0.len() == terms.len() && terms.iter().all(has)
    }

    fn term(powers: Powers, coefficient: f64) -> Option<Self> {
        (coefficient as f32).is_finite().then(|| Self(vec![(powers, coefficient)]))
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        let distinct = other.0.iter().all(|term| self.coefficient(term.0).is_none());
        self.0.extend(other.0);
        (distinct && self.0.len() <= MOST_TERMS).then_some(self)
    }

    fn times(self, other: Self) -> Option<Self> {
        let mut product = Self(Vec::new());
        for (a, first) in self.0 {
            for &(b, second) in &other.0 {
                if (0..a.len()).any(|i| a[i].signum() * b[i].signum() < 0) {
                    return None;
                }
                let powers = std::array::from_fn(|i| a[i] + b[i]);
                product = product.plus(Self::term(powers, first * second)?)?;
            }
        }
        Some(product)
    }

    fn negated(self) -> Option<Self> {
        self.times(Self::term(ONE, -1.0)?)
    }

    fn reciprocal(self) -> Option<Self> {
        let [(powers, coefficient)] = self.0[..] else { return None };
        Self::term(powers.map(|power| -power), 1.0 / coefficient)
    }
}

struct Expansion<'a> {
    builder: &'a Builder,
    variables: &'a [Value],
    element: Option<usize>,
    visits: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, value: Value) -> Option<Polynomial> {
        self.visits += 1;
        if self.visits > MOST_VISITS {
            return None;
        }
        if let Some(variable) = self.variables.iter().position(|&variable| variable == value) {
            return Polynomial::term(std::array::from_fn(|i| (i == variable).into()), 1.0);
        }
        match *self.builder.op(value) {
            Op::Constant(ref numbers) => {
                let number =
                    self.builder.uniform(value).or_else(|| Some(numbers[self.element?]))?;
                Polynomial::term(ONE, number.into())
            }
            Op::Splat(x) => self.expand(x),
            Op::Unary(Unary::Neg, x) => self.expand(x)?.negated(),
            Op::Binary(Binary::Add, a, b) => self.expand(a)?.plus(self.expand(b)?),
            Op::Binary(Binary::Sub, a, b) => self.expand(a)?.plus(self.expand(b)?.negated()?),
            Op::Binary(Binary::Mul, a, b) => self.expand(a)?.times(self.expand(b)?),
            Op::Binary(Binary::Div, a, b) => self.expand(a)?.times(self.expand(b)?.reciprocal()?),
            _ => None,
        }
    }
}
