//! Functions of one code, each of which becomes a table, and the softmax.

use std::rc::Rc;

use dnn_layout::fixed_point::{Codomain, LONGEST_SOFTMAX, Multiplier, rounding_shift};

use super::exponential::{self, SIGMOID_BITS};
use super::{encoding, input, multiplier, result};
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, too_large};
use crate::builder::tensor::Tensor;
use crate::graph::quantized::requantize;
use crate::graph::{Quantization, Quantized, Ties};
use crate::tflite::node::Node;
use crate::tflite::ops::arithmetic::{LEAKY_RELU, SOFTMAX};

/// `function` is given each code less the zero point.
fn tabulate(
    b: &TensorBuilder,
    node: &Node,
    from: Quantization,
    function: impl Fn(i32) -> u8,
) -> Result<Tensor> {
    let table = std::array::from_fn(|code| function(code as i32 - i32::from(from.zero_point)));
    b.on_codes(Quantized::Table(Rc::new(table)), &[node.floats(0)?])
}

fn whole_range(to: Quantization) -> Codomain {
    Codomain { zero_point: to.zero_point, low: 0, high: u8::MAX }
}

pub fn quantize(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let to = encoding(node.result()?)?.quantization;
    if node.info(0)?.scales.is_none() {
        return b.quantize(node.floats(0)?, to, Ties::AwayFromZero);
    }
    let from = encoding(node.info(0)?)?.quantization;
    let factor = multiplier(f64::from(from.scale) / f64::from(to.scale))?;
    tabulate(b, node, from, |x| requantize(x, factor, whole_range(to)))
}

pub fn relu(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (from, to) = (input(node, 0)?, result(node)?);
    let factor = multiplier((from.scale / to.scale).into())?;
    tabulate(b, node, from, |x| {
        requantize(x, factor, Codomain { low: to.zero_point, ..whole_range(to) })
    })
}

/// The interpreter only clips the codes, whatever scale the result has.
pub fn relu6(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let from = input(node, 0)?;
    let Codomain { zero_point, low, high } = from.codomain([0.0, 6.0], Ties::AwayFromZero);
    tabulate(b, node, from, |x| ((x + i32::from(zero_point)) as u8).clamp(low, high))
}

pub fn leaky_relu(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (from, to, slope) = (input(node, 0)?, result(node)?, node.options(LEAKY_RELU)?.float(0)?);
    let above = multiplier((from.scale / to.scale).into())?;
    let below = multiplier((from.scale * slope.abs() / to.scale).into())?;
    tabulate(b, node, from, |x| {
        let y = if x >= 0 {
            above.apply(x)
        } else {
            below.apply(x).saturating_mul(slope.signum() as i32)
        };
        y.saturating_add(to.zero_point.into()).clamp(0, 255) as u8
    })
}

pub fn logistic(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    sigmoid(b, node, |x| rounding_shift(exponential::logistic(x), 23))
}

pub fn tanh(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    sigmoid(b, node, |x| rounding_shift(exponential::tanh(x), 24) + 128)
}

/// `code` is given an argument in fixed point. Beyond their range, the function is at its ends.
fn sigmoid(b: &TensorBuilder, node: &Node, code: impl Fn(i32) -> i32) -> Result<Tensor> {
    let from = result(node).and(input(node, 0))?;
    let (factor, radius) = to_fixed_point(from.scale.into(), SIGMOID_BITS)?;
    tabulate(b, node, from, |x| match x {
        _ if x <= -radius => 0,
        _ if x >= radius => u8::MAX,
        _ => code(factor.apply(x)).clamp(0, 255) as u8,
    })
}

/// What takes steps of this `scale` to numbers with so many `bits` after the point, and how many
/// steps surely fit those.
fn to_fixed_point(scale: f64, bits: u32) -> Result<(Multiplier, i32)> {
    let factor = multiplier(scale * f64::from(1 << bits))?;
    Ok((factor, (i32::MAX >> bits << bits) >> factor.left))
}

pub fn softmax(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    const BITS: u32 = 26;
    /// From here on, every score but the largest is out of range.
    const STEEPEST: f64 = 15.9;
    let (x, beta) = (node.floats(0)?, node.options(SOFTMAX)?.float(0)?);
    let last = x.shape.axis(-1)?;
    x.shape.refuse_batch_among(&[last])?;
    let width = x.shape.dims[last];
    if result(node)? != (Quantization { scale: 1.0 / 256.0, zero_point: 0 }) {
        return Err(invalid("its result has not the scale 1/256 and the zero point -128"));
    } else if width > LONGEST_SOFTMAX {
        return Err(too_large(format!(
            "it has more classes than the {LONGEST_SOFTMAX} that 8 bits can add up"
        )));
    }
    let scale = f64::from(beta) * f64::from(input(node, 0)?.scale);
    let (factor, radius) = to_fixed_point(scale.min(STEEPEST), BITS)?;
    let exponentials =
        (0..=radius.min(255)).map(|distance| exponential::exp(factor.apply(-distance), BITS));
    let op = Quantized::Softmax { width, exponentials: exponentials.collect() };
    b.quantized(op, x.shape.clone(), &[x])
}
