//! Layer norm, RMS norm and softmax, where exporters write them out as arithmetic.

use super::polynomial::{ONE, Polynomial, last_function};
use super::rewriter::{Rewriter, SHORT};
use crate::graph::{Binary, Op, Reduction, RowFunction, Unary, Value};

pub fn recognize(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    if !matches!(rewriter.op(value), Op::Binary(function, ..) if function.is_arithmetic()) {
        return None;
    }
    let len = rewriter.len(value);
    if let Some(op) = softmax(rewriter, value).or_else(|| log_softmax(rewriter, value)) {
        return Some(rewriter.add(op, len));
    }
    let spread = Spread::of(rewriter, last_function(rewriter, value)?)?;
    let (weight, bias) = spread.weight_and_bias(rewriter, value)?;
    let Spread { x, width, sum, epsilon, .. } = spread;
    let function = RowFunction::Normalize { epsilon, centered: sum.is_some() };
    let normal = rewriter.add(Op::Rowwise { function, width, x }, len);
    let (weight, bias) = (rewriter.tiled(weight, len), rewriter.tiled(bias, len));
    let scaled = rewriter.binary(Binary::Mul, normal, weight);
    Some(rewriter.binary(Binary::Add, scaled, bias))
}

/// `sqrt(variance + epsilon)` of each row.
struct Spread {
    value: Value,
    x: Value,
    width: usize,
    /// The sum of `x`, if the variance is about the mean and not about zero.
    sum: Option<Value>,
    epsilon: f32,
}

impl Spread {
    fn of(rewriter: &Rewriter, value: Value) -> Option<Self> {
        let padded = rewriter.as_unary(Unary::Sqrt, value)?;
        let (variance, epsilon) = rewriter.as_binary(Binary::Add, padded)?;
        let epsilon = rewriter.uniform(epsilon).filter(|e| e.is_normal() && *e > 0.0)?;
        // Keras and Flax guard against a variance that rounding has made negative.
        let variance = rewriter.as_unary(Unary::Relu, variance).unwrap_or(variance);

        let (mean_square, mean) = match rewriter.as_binary(Binary::Sub, variance) {
            Some((first, second)) => {
                (first, Some(as_mean(rewriter, as_square(rewriter, second)?)?))
            }
            None => (variance, None),
        };
        let Mean { x: squares, width, .. } = as_mean(rewriter, mean_square)?;
        let deviation = as_square(rewriter, squares)?;
        if mean.is_some_and(|mean| (mean.x, mean.width) != (deviation, width)) {
            return None;
        }
        let mean = as_centered(rewriter, deviation).filter(|mean| mean.width == width).or(mean);
        let x = mean.map_or(deviation, |mean| mean.x);
        Some(Self { value, x, width, sum: mean.map(|mean| mean.sum), epsilon })
    }

    /// The numbers for which `value` is `normalized x * weight + bias`.
    fn weight_and_bias(&self, rewriter: &Rewriter, value: Value) -> Option<(Vec<f32>, Vec<f32>)> {
        let width = self.width;
        if rewriter.len(value) != rewriter.len(self.x) {
            return None;
        }
        let variables: Vec<Value> = [self.value, self.x].into_iter().chain(self.sum).collect();
        let (scaled_x, scaled_sum) = ([-1, 1, 0], [-1, 0, 1]);
        let numbers = |found: Polynomial| {
            let (weight, bias) = (found.coefficient(scaled_x)?, found.coefficient(ONE));
            let mut terms = vec![(scaled_x, weight)];
            terms.extend(self.sum.map(|_| (scaled_sum, -weight / width as f64)));
            terms.extend(bias.map(|bias| (ONE, bias)));
            found.is(&terms).then_some((weight as f32, bias.unwrap_or(0.0) as f32))
        };
        if let Some(everywhere) = Polynomial::of(rewriter, value, &variables) {
            return numbers(everywhere).map(|(weight, bias)| (vec![weight], vec![bias]));
        }
        let column = |column| numbers(Polynomial::at(rewriter, value, &variables, column, width)?);
        (width <= SHORT).then(|| (0..width).map(column).collect())?
    }
}

#[derive(Clone, Copy)]
struct Mean {
    x: Value,
    width: usize,
    sum: Value,
}

fn as_mean(rewriter: &Rewriter, value: Value) -> Option<Mean> {
    let sum = last_function(rewriter, value)?;
    let (x, width) = as_row_reduction(rewriter, Reduction::Sum, sum)?;
    let share = 1.0 / width as f64;
    Polynomial::of(rewriter, value, &[sum])?.is(&[([1, 0, 0], share)]).then_some(Mean {
        x,
        width,
        sum,
    })
}

/// The mean, if `value` is `x - mean(x)`.
fn as_centered(rewriter: &Rewriter, value: Value) -> Option<Mean> {
    let (x, mean) = rewriter.as_binary(Binary::Sub, value)?;
    as_mean(rewriter, mean).filter(|mean| mean.x == x)
}

fn as_square(rewriter: &Rewriter, value: Value) -> Option<Value> {
    rewriter.as_binary(Binary::Mul, value).filter(|(a, b)| a == b).map(|(x, _)| x)
}

fn softmax(rewriter: &Rewriter, value: Value) -> Option<Op> {
    let (powers, total) = rewriter.as_binary(Binary::Div, value)?;
    let (x, width) = as_lowered(rewriter, rewriter.as_unary(Unary::Exp, powers)?)?;
    let summed = as_row_reduction(rewriter, Reduction::Sum, rewriter.as_stretched(total)?)?;
    (summed == (powers, width)).then_some(Op::Rowwise { function: RowFunction::Softmax, width, x })
}

fn log_softmax(rewriter: &Rewriter, value: Value) -> Option<Op> {
    let (lowered, logarithm) = rewriter.as_binary(Binary::Sub, value)?;
    let total = rewriter.as_unary(Unary::Log, rewriter.as_stretched(logarithm)?)?;
    let (powers, summed) = as_row_reduction(rewriter, Reduction::Sum, total)?;
    let (x, width) = as_lowered(rewriter, lowered)?;
    let matches = summed == width && rewriter.as_unary(Unary::Exp, powers)? == lowered;
    matches.then_some(Op::Rowwise { function: RowFunction::LogSoftmax, width, x })
}

/// `x` and the width of its rows, if `value` is `x - max(x)`. Without that step `exp` overflows,
/// and softmax does not.
fn as_lowered(rewriter: &Rewriter, value: Value) -> Option<(Value, usize)> {
    let (x, largest) = rewriter.as_binary(Binary::Sub, value)?;
    as_row_reduction(rewriter, Reduction::Max, rewriter.as_stretched(largest)?)
        .filter(|of| of.0 == x)
}

/// The operand and the width of its rows, if `value` is this reduction of each.
fn as_row_reduction(
    rewriter: &Rewriter,
    wanted: Reduction,
    value: Value,
) -> Option<(Value, usize)> {
    let Op::Reduce { reduction, length, inner: 1, x } = *rewriter.op(value) else { return None };
    (reduction == wanted).then_some((x, length))
}
