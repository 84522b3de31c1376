//! Arithmetic that is known beforehand, does nothing, or has a cheaper spelling.
//!
//! `x * 0` and `x - x` stay, since they are NaN for some `x`. So does `log(softmax(x))`, which is
//! minus infinity where a probability underflows. Exporters write `log_softmax` as itself.

use std::collections::HashMap;

use super::rewriter::{Rewriter, SHORT};
use crate::graph::{Binary, Op, Reduction, Unary, Value};
use crate::numbers;

const INFINITY: f32 = f32::INFINITY;

pub fn fold_constants(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let (op, len) = (rewriter.op(value), rewriter.len(value));
    // A broadcast stays a view, which shows its rows and takes no room. A loop or a stencil may
    // take any time, however short its result.
    let is_broadcast = matches!(op, Op::View(view, x) if rewriter.len(*x) < len
        || matches!(rewriter.op(*x), Op::View(inner, _) if view.after(inner).is_some()));
    let stays = matches!(op, Op::Quantized(op, _) if !op.may_fold());
    if len > SHORT || is_broadcast || stays || matches!(op, Op::Scan(..) | Op::Stencil(..)) {
        return None;
    }
    let mut operands = HashMap::new();
    for x in op.operands() {
        operands.insert(x, numbers::map(&rewriter.numbers(x)?, f64::from));
    }
    if operands.is_empty() {
        return None;
    }
    let result = op.evaluate(rewriter.parameters(), &|x| &operands[&x])?;
    Some(rewriter.constant(numbers::map(&result, |number| number as f32)))
}

pub fn simplify(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    match *rewriter.op(value) {
        Op::Unary(Unary::Neg, x) => rewriter.as_unary(Unary::Neg, x),
        Op::Unary(Unary::Clip(f32::NEG_INFINITY, INFINITY), x) => Some(x),
        Op::Unary(Unary::Clip(0.0, INFINITY), x) => Some(rewriter.unary(Unary::Relu, x)),
        Op::Binary(function, x, constant) => {
            with_number(rewriter, function, x, rewriter.uniform(constant)?)
        }
        Op::Select(_, a, b) if a == b => Some(a),
        Op::Select(condition, a, b) => {
            Some(if rewriter.uniform(condition)? != 0.0 { a } else { b })
        }
        Op::Reduce { reduction, length, x, .. } => {
            (length == 1 && reduction != Reduction::ArgMax).then_some(x)
        }
        Op::Input(_)
        | Op::Parameter(_)
        | Op::Dense(..)
        | Op::Transposed(..)
        | Op::Scatter { .. }
        | Op::Quantized(..)
        | Op::Stencil(..)
        | Op::MatMul(..)
        | Op::Unary(..)
        | Op::Rowwise { .. }
        | Op::View(..)
        | Op::Concat { .. }
        | Op::Lookup { .. }
        | Op::Scan(..)
        | Op::Yielded(..)
        | Op::Gate(..)
        | Op::State { .. }
        | Op::History { .. } => None,
    }
}

fn with_number(rewriter: &mut Rewriter, function: Binary, x: Value, number: f32) -> Option<Value> {
    match (function, number) {
        // A bias of zeros is still a layer's bias, and counts among its parameters.
        (Binary::Add, _) if matches!(rewriter.op(x), Op::Dense(layer, _) if layer.bias.is_none()) => {
            None
        }
        (Binary::Add | Binary::Sub, 0.0) | (Binary::Mul | Binary::Div, 1.0) => {
            (!rewriter.parameters().are_replaceable).then_some(x)
        }
        (Binary::Max, low) if !low.is_nan() => Some(clip(rewriter, x, low, INFINITY)),
        (Binary::Min, high) if !high.is_nan() => Some(clip(rewriter, x, -INFINITY, high)),
        _ => None,
    }
}

/// One clip, which takes in a clip just before it.
fn clip(rewriter: &mut Rewriter, x: Value, low: f32, high: f32) -> Value {
    let (x, inner_low, inner_high) = if let Op::Unary(Unary::Clip(low, high), x) = *rewriter.op(x) {
        (x, low, high)
    } else if let Some(x) = rewriter.as_unary(Unary::Relu, x) {
        (x, 0.0, INFINITY)
    } else {
        (x, -INFINITY, INFINITY)
    };
    rewriter.unary(Unary::Clip(inner_low.clamp(low, high), inner_high.clamp(low, high)), x)
}
