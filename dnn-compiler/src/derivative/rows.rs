//! The derivatives of softmax, of norms and of reductions.

use super::tape::{Along, Tape};
use crate::graph::{Binary, Reduction, RowFunction, Unary, Value};
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Reverse,
}

impl Tape<'_> {
    /// `change` times the Jacobian of `y`, which is a function of each row of `x`.
    pub fn through_rows(
        &mut self,
        (function, width): (RowFunction, usize),
        [x, y]: [Value; 2],
        direction: Direction,
        change: Value,
    ) -> Value {
        let row = Along { length: width, inner: 1 };
        // Where one probability is nearly 1, its difference cancels. Centring again restores the
        // digits, and changes nothing else.
        match (function, direction) {
            (RowFunction::Softmax, _) => {
                let centered =
                    (0..2).fold(change, |change, _| self.less_weighted_sum(row, change, y));
                self.mul(centered, y)
            }
            (RowFunction::LogSoftmax, Direction::Forward) => {
                let probabilities = self.unary(Unary::BoundedExp, y);
                (0..2).fold(change, |change, _| self.less_weighted_sum(row, change, probabilities))
            }
            (RowFunction::LogSoftmax, Direction::Reverse) => {
                let probabilities = self.unary(Unary::BoundedExp, y);
                (0..2)
                    .fold(change, |change, _| self.less_shares(row, change, change, probabilities))
            }
            (RowFunction::Normalize { epsilon, centered }, _) => {
                let center = |tape: &mut Self, x| {
                    let mean = tape.mean(row, x);
                    let mean = tape.broadcast(row, mean);
                    if centered { tape.binary(Binary::Sub, x, mean) } else { x }
                };
                let deviation = (0..2).fold(x, |x, _| center(self, x));
                let square = self.mul(deviation, deviation);
                let variance = self.mean(row, square);
                let padded = self.add(variance, epsilon);
                let spread = self.unary(Unary::Sqrt, padded);
                let scale = self.reciprocal(spread);

                let (share, product) = (self.share(row, self.len(y)), self.mul(change, y));
                let (centered, shares) = (center(self, change), self.mul(y, share));
                let rest = self.less_shares(row, centered, product, shares);
                let scale = self.broadcast(row, scale);
                self.mul(rest, scale)
            }
        }
    }

    /// `x - sum(x · weights)`
    fn less_weighted_sum(&mut self, row: Along, x: Value, weights: Value) -> Value {
        let terms = self.mul(x, weights);
        let sum = self.across(Reduction::Sum, row, terms);
        self.binary(Binary::Sub, x, sum)
    }

    /// `x - sum(terms) · shares`
    fn less_shares(&mut self, row: Along, x: Value, terms: Value, shares: Value) -> Value {
        let sum = self.across(Reduction::Sum, row, terms);
        let part = self.mul(sum, shares);
        self.binary(Binary::Sub, x, part)
    }

    fn mean(&mut self, row: Along, x: Value) -> Value {
        let sum = self.reduce(Reduction::Sum, row, x);
        let share = self.share(row, self.len(sum));
        self.mul(sum, share)
    }

    /// One over the length of a row, `len` times.
    fn share(&mut self, row: Along, len: usize) -> Value {
        if row.length <= limits::WIDTH {
            return self.number(1.0 / row.length as f32, len);
        }
        // The length may stand in for a Rust constant, so the program counts.
        let ones = self.number(1.0, row.length);
        let count = self.reduce(Reduction::Sum, row, ones);
        let share = self.reciprocal(count);
        self.broadcast(Along { length: len, inner: 1 }, share)
    }

    /// `change`, which has a number for each of `x`, times the derivative of their reduction `y`.
    pub fn through_reduction(
        &mut self,
        reduction: Reduction,
        along: Along,
        [x, y]: [Value; 2],
        change: Value,
    ) -> Value {
        let slope = match reduction {
            Reduction::Sum | Reduction::ArgMax => return change,
            // Equal extremes share it evenly.
            Reduction::Min | Reduction::Max => {
                let extreme = self.broadcast(along, y);
                let is_taken = self.binary(Binary::Equal, x, extreme);
                let count = self.across(Reduction::Sum, along, is_taken);
                self.binary(Binary::Div, is_taken, count)
            }
            // The product of the others, which is zero if one of those is.
            Reduction::Product => {
                let is_zero = self.binary(Binary::Equal, x, 0.0);
                let factors = self.select(x, x, 1.0);
                let product = self.across(Reduction::Product, along, factors);
                let zeros = self.across(Reduction::Sum, along, is_zero);
                let has_no_other = self.binary(Binary::Equal, zeros, is_zero);
                let others = self.binary(Binary::Div, product, factors);
                self.select(has_no_other, others, 0.0)
            }
        };
        self.mul(change, slope)
    }
}
