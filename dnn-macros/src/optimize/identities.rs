//! Arithmetic that is known beforehand, does nothing, or has a cheaper spelling.
//!
//! `x * 0` and `x - x` stay, since they are NaN for some `x`. So does `log(softmax(x))`, which is
//! minus infinity where a probability underflows, unlike `log_softmax`.

use std::collections::BTreeMap;

use super::builder::Builder;
use crate::graph::{Binary, Op, Reduction, Unary, Value};

const INFINITY: f32 = f32::INFINITY;

pub fn fold_constants(builder: &mut Builder, value: Value) -> Option<Value> {
    let op = builder.op(value);
    let operands = op.operands().into_iter().map(|x| Some((x, builder.numbers(x)?)));
    let operands: BTreeMap<Value, Vec<f64>> = operands
        .collect::<Option<Vec<_>>>()
        .filter(|operands| !operands.is_empty())?
        .into_iter()
        .map(|(x, numbers)| (x, numbers.iter().map(|&n| n.into()).collect()))
        .collect();
    let result = op.evaluate(builder.width(value), |x| &operands[&x])?;
    Some(builder.constant(result.into_iter().map(|n| n as f32).collect()))
}

pub fn simplify(builder: &mut Builder, value: Value) -> Option<Value> {
    match *builder.op(value) {
        Op::Unary(Unary::Neg, x) => builder.as_unary(Unary::Neg, x),
        Op::Unary(Unary::Clip(f32::NEG_INFINITY, INFINITY), x) => Some(x),
        Op::Unary(Unary::Clip(0.0, INFINITY), x) => Some(builder.unary(Unary::Relu, x)),
        Op::Binary(function, x, constant) => {
            with_number(builder, function, x, builder.uniform(constant)?)
        }
        Op::Select(_, a, b) if a == b => Some(a),
        Op::Select(condition, a, b) => Some(if builder.uniform(condition)? != 0.0 { a } else { b }),
        Op::Reduce(reduction, x) if reduction != Reduction::ArgMax && builder.width(x) == 1 => {
            Some(x)
        }
        _ => None,
    }
}

fn with_number(builder: &mut Builder, function: Binary, x: Value, number: f32) -> Option<Value> {
    match (function, number) {
        // A bias of zeros is still a layer's bias, and counts among its parameters.
        (Binary::Add, _) if matches!(builder.op(x), Op::Dense(layer, _) if layer.bias.is_none()) => {
            None
        }
        (Binary::Add | Binary::Sub, 0.0) | (Binary::Mul | Binary::Div, 1.0) => Some(x),
        (Binary::Max, low) if !low.is_nan() => Some(clip(builder, x, low, INFINITY)),
        (Binary::Min, high) if !high.is_nan() => Some(clip(builder, x, -INFINITY, high)),
        _ => None,
    }
}

/// One clip, which takes in a clip just before it.
fn clip(builder: &mut Builder, x: Value, low: f32, high: f32) -> Value {
    let (x, inner_low, inner_high) = match *builder.op(x) {
        Op::Unary(Unary::Clip(low, high), x) => (x, low, high),
        Op::Unary(Unary::Relu, x) => (x, 0.0, INFINITY),
        _ => (x, -INFINITY, INFINITY),
    };
    builder.unary(Unary::Clip(inner_low.clamp(low, high), inner_high.clamp(low, high)), x)
}
