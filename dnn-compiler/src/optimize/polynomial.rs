//! Multiplies out a little arithmetic, so that one pattern matches every way to bracket it.

use super::rewriter::Rewriter;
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

/// What a polynomial can express.
#[derive(Clone, Copy)]
enum Arithmetic {
    Binary(Binary, Value, Value),
    Negated(Value),
    /// One number for each row, which patterns need not tell from that number itself.
    Stretched(Value),
}

impl Arithmetic {
    fn of(rewriter: &Rewriter, value: Value) -> Option<Self> {
        if let Op::Binary(function, a, b) = *rewriter.op(value) {
            return function.is_arithmetic().then_some(Self::Binary(function, a, b));
        }
        let negated = rewriter.as_unary(Unary::Neg, value).map(Self::Negated);
        negated.or_else(|| rewriter.as_stretched(value).map(Self::Stretched))
    }

    fn operands(self) -> [Value; 2] {
        match self {
            Self::Binary(_, a, b) => [a, b],
            Self::Negated(x) | Self::Stretched(x) => [x, x],
        }
    }
}

/// The nearest values that `value` is arithmetic on, without constants: the possible variables.
pub fn nearby(rewriter: &Rewriter, value: Value) -> Vec<Value> {
    let mut found = vec![value];
    let mut next = 0;
    while next < found.len() && found.len() < MOST_NEARBY {
        for operand in
            Arithmetic::of(rewriter, found[next]).into_iter().flat_map(Arithmetic::operands)
        {
            if !rewriter.is_constant(operand) && !found.contains(&operand) {
                found.push(operand);
            }
        }
        next += 1;
    }
    found
}

/// The last function that `value` is arithmetic on. In a pattern, all else comes before it.
pub fn last_function(rewriter: &Rewriter, value: Value) -> Option<Value> {
    let is_function = |&x: &Value| Arithmetic::of(rewriter, x).is_none();
    nearby(rewriter, value).into_iter().filter(is_function).max()
}

/// Terms with distinct powers.
///
/// Arithmetic in which terms merge or powers cancel has none: `x * x / x` is not `x` at zero.
pub struct Polynomial(Vec<(Powers, f64)>);

impl Polynomial {
    /// `value` in terms of `variables`, if that is the same for every element.
    pub fn of(rewriter: &Rewriter, value: Value, variables: &[Value]) -> Option<Self> {
        Expansion { rewriter, variables, column: None, visits: 0 }.expand(value)
    }

    /// One column of `value`, whose rows are `width` long, in terms of `variables`.
    pub fn at(
        rewriter: &Rewriter,
        value: Value,
        variables: &[Value],
        column: usize,
        width: usize,
    ) -> Option<Self> {
        let column = Some(Column { index: column, width, len: rewriter.len(value) });
        Expansion { rewriter, variables, column, visits: 0 }.expand(value)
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

/// A column of values that have `len` numbers, in rows of `width`.
#[derive(Clone, Copy)]
struct Column {
    index: usize,
    width: usize,
    len: usize,
}

struct Expansion<'a> {
    rewriter: &'a Rewriter,
    variables: &'a [Value],
    column: Option<Column>,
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
        if self.rewriter.is_constant(value) {
            return Polynomial::term(ONE, self.number(value)?.into());
        }
        match Arithmetic::of(self.rewriter, value)? {
            Arithmetic::Stretched(x) => self.expand(x),
            Arithmetic::Negated(x) => self.expand(x)?.negated(),
            Arithmetic::Binary(function, a, b) => {
                let (a, mut b) = (self.expand(a)?, self.expand(b)?);
                if function == Binary::Sub {
                    b = b.negated()?;
                } else if function == Binary::Div {
                    b = b.reciprocal()?;
                }
                if matches!(function, Binary::Add | Binary::Sub) { a.plus(b) } else { a.times(b) }
            }
        }
    }

    fn number(&self, constant: Value) -> Option<f32> {
        self.rewriter.uniform(constant).or_else(|| {
            let Column { index, width, len } = self.column?;
            let row = self.rewriter.repeated(constant)?;
            let is_by_column =
                self.rewriter.len(constant) == len && width.is_multiple_of(row.len());
            is_by_column.then(|| row[index % row.len()])
        })
    }
}
