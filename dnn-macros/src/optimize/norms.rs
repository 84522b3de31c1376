//! Layer norm, RMS norm and softmax, where exporters write them out as arithmetic.

use super::builder::Builder;
use super::polynomial::{ONE, Polynomial, last_function};
use crate::graph::{Binary, Op, Reduction, Unary, Value};

pub fn recognize(builder: &mut Builder, value: Value) -> Option<Value> {
    let Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..) = builder.op(value)
    else {
        return None;
    };
    let width = builder.width(value);
    if let Some(op) = softmax(builder, value).or_else(|| log_softmax(builder, value)) {
        return Some(builder.add(op, width));
    }
    let spread = Spread::of(builder, last_function(builder, value)?)?;
    let (weight, bias) = spread.weight_and_bias(builder, value)?;
    let Spread { x: input, sum, epsilon, .. } = spread;
    let normal = builder.add(Op::Normalize { input, epsilon, centered: sum.is_some() }, width);
    let (weight, bias) = (builder.constant(weight), builder.constant(bias));
    let scaled = builder.binary(Binary::Mul, normal, weight);
    Some(builder.binary(Binary::Add, scaled, bias))
}

/// `sqrt(variance + epsilon)` of a vector.
struct Spread {
    value: Value,
    x: Value,
    /// The sum of `x`, if the variance is about the mean and not about zero.
    sum: Option<Value>,
    epsilon: f32,
}

impl Spread {
    fn of(builder: &Builder, value: Value) -> Option<Self> {
        let padded = builder.as_unary(Unary::Sqrt, value)?;
        let (variance, epsilon) = builder.as_binary(Binary::Add, padded)?;
        let epsilon = builder.uniform(epsilon).filter(|e| e.is_normal() && *e > 0.0)?;
        // Keras and Flax guard against a variance that rounding has made negative.
        let variance = builder.as_unary(Unary::Relu, variance).unwrap_or(variance);

        let (mean_square, mean) = match builder.as_binary(Binary::Sub, variance) {
            Some((first, second)) => (first, Some(as_mean(builder, as_square(builder, second)?)?)),
            None => (variance, None),
        };
        let deviation = as_square(builder, as_mean(builder, mean_square)?.x)?;
        if mean.is_some_and(|mean| mean.x != deviation) {
            return None;
        }
        let mean = as_centered(builder, deviation).or(mean);
        let x = mean.map_or(deviation, |mean| mean.x);
        Some(Self { value, x, sum: mean.map(|mean| mean.sum), epsilon })
    }

    /// The numbers for which `value` is `normalized x * weight + bias`.
    fn weight_and_bias(&self, builder: &Builder, value: Value) -> Option<(Vec<f32>, Vec<f32>)> {
        let width = builder.width(value);
        if width != builder.width(self.x) {
            return None;
        }
        let variables: Vec<Value> = [self.value, self.x].into_iter().chain(self.sum).collect();
        let (scaled_x, scaled_sum) = ([-1, 1, 0], [-1, 0, 1]);
        let element = |element| {
            let found = Polynomial::at(builder, value, &variables, element)?;
            let (weight, bias) = (found.coefficient(scaled_x)?, found.coefficient(ONE));
            let mut terms = vec![(scaled_x, weight)];
            terms.extend(self.sum.map(|_| (scaled_sum, -weight / width as f64)));
            terms.extend(bias.map(|bias| (ONE, bias)));
            found.is(&terms).then_some((weight as f32, bias.unwrap_or(0.0) as f32))
        };
        (0..width).map(element).collect()
    }
}

#[derive(Clone, Copy)]
struct Mean {
    x: Value,
    sum: Value,
}

fn as_mean(builder: &Builder, value: Value) -> Option<Mean> {
    let sum = last_function(builder, value)?;
    let Op::Reduce(Reduction::Sum, x) = *builder.op(sum) else { return None };
    let share = 1.0 / builder.width(x) as f64;
    Polynomial::of(builder, value, &[sum])?.is(&[([1, 0, 0], share)]).then_some(Mean { x, sum })
}

/// The mean, if `value` is `x - mean(x)`.
fn as_centered(builder: &Builder, value: Value) -> Option<Mean> {
    let (x, mean) = builder.as_binary(Binary::Sub, value)?;
    as_mean(builder, mean).filter(|mean| mean.x == x)
}

fn as_square(builder: &Builder, value: Value) -> Option<Value> {
    builder.as_binary(Binary::Mul, value).filter(|(a, b)| a == b).map(|(x, _)| x)
}

fn softmax(builder: &Builder, value: Value) -> Option<Op> {
    let (powers, total) = builder.as_binary(Binary::Div, value)?;
    let x = as_lowered(builder, builder.as_unary(Unary::Exp, powers)?)?;
    is_reduction(builder, as_splat(builder, total)?, Reduction::Sum, powers)
        .then_some(Op::Softmax(x))
}

fn log_softmax(builder: &Builder, value: Value) -> Option<Op> {
    let (lowered, logarithm) = builder.as_binary(Binary::Sub, value)?;
    let total = builder.as_unary(Unary::Log, as_splat(builder, logarithm)?)?;
    let Op::Reduce(Reduction::Sum, powers) = *builder.op(total) else { return None };
    let x = as_lowered(builder, lowered)?;
    (builder.as_unary(Unary::Exp, powers)? == lowered).then_some(Op::LogSoftmax(x))
}

/// `x`, if `value` is `x - max(x)`. Without that step `exp` overflows, and softmax does not.
fn as_lowered(builder: &Builder, value: Value) -> Option<Value> {
    let (x, largest) = builder.as_binary(Binary::Sub, value)?;
    is_reduction(builder, as_splat(builder, largest)?, Reduction::Max, x).then_some(x)
}

fn as_splat(builder: &Builder, value: Value) -> Option<Value> {
    match *builder.op(value) {
        Op::Splat(x) => Some(x),
        _ => None,
    }
}

fn is_reduction(builder: &Builder, value: Value, reduction: Reduction, x: Value) -> bool {
    matches!(*builder.op(value), Op::Reduce(found, of) if (found, of) == (reduction, x))
}
