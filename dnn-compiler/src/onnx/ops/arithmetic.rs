//! Element-wise arithmetic, comparisons and casts.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::tensor::Tensor;
use crate::graph::{Binary, Unary};
use crate::onnx::node::OnnxNode;
use crate::onnx::store::decode_type;

/// Before opset 7, `axis` said where the second operand's axes begin among the first's.
fn operands(node: &OnnxNode) -> Result<(Tensor, Tensor)> {
    let (x, mut y) = (node.input(0)?.clone(), node.input(1)?.clone());
    if node.opset < 7
        && let (true, Some(axis)) = (node.flag("broadcast", false)?, node.optional_int("axis")?)
    {
        let after = x.shape.rank().checked_sub(x.shape.axis(axis)? + y.shape.rank());
        let after = after.ok_or_else(|| invalid("its second operand has too many axes"))?;
        y = y.with_shape(y.shape.with_ones(y.shape.rank(), after));
    }
    Ok((x, y))
}

pub fn binary(b: &TensorBuilder, node: &OnnxNode, function: Binary) -> Result<Tensor> {
    let (x, y) = operands(node)?;
    for (position, other, own) in [(0, &y, &x), (1, &x, &y)] {
        let is_bias = function == Binary::Add && b.awaits_bias(other);
        // Elsewhere an infinity may be a mask, but nothing stores NaN on purpose.
        if is_bias || function.is_arithmetic() && own.flaw.is_some() && own.has_nan() {
            node.bias(position)?;
        }
    }
    b.binary(function, &x, &y)
}

pub fn swapped(b: &TensorBuilder, node: &OnnxNode, function: Binary) -> Result<Tensor> {
    let (x, y) = operands(node)?;
    b.binary(function, &y, &x)
}

pub fn variadic(b: &TensorBuilder, node: &OnnxNode, function: Binary) -> Result<Tensor> {
    let terms = node.inputs()?;
    terms[1..].iter().try_fold(terms[0].clone(), |so_far, term| b.binary(function, &so_far, term))
}

pub fn mean(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    b.div(&variadic(b, node, Binary::Add)?, &Tensor::float(node.inputs()?.len() as f32))
}

pub fn pow(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, y) = operands(node)?;
    b.power(&x, &y)
}

pub fn modulo(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, y, truncated) = (node.input(0)?, node.input(1)?, node.flag("fmod", false)?);
    if !(x.kind.is_whole() && y.kind.is_whole()) {
        return Err(unsupported("it takes the remainder of floats"));
    }
    if truncated { b.remainder(x, y) } else { b.modulo(x, y) }
}

pub fn tan(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    b.div(&b.unary(Unary::Sin, node.input(0)?)?, &b.unary(Unary::Cos, node.input(0)?)?)
}

pub fn cosh(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    // Halving the exponent keeps every step finite for as long as the result is.
    let half = |factor| {
        let root = b.unary(Unary::Exp, &b.mul(node.input(0)?, &Tensor::float(factor))?)?;
        b.mul(&b.mul(&root, &Tensor::float(0.5))?, &root)
    };
    b.add(&half(0.5)?, &half(-0.5)?)
}

pub fn sinh(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    b.mul(&b.unary(Unary::Tanh, node.input(0)?)?, &cosh(b, node)?)
}

/// ELU is `exp(x) - 1` below zero, and above it `exp(x) - 1 = -exp(x) * (exp(-x) - 1)`.
pub fn expm1(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let mirrored = b.unary(Unary::Elu(-1.0), &b.unary(Unary::Neg, x)?)?;
    let above = b.mul(&b.unary(Unary::Exp, x)?, &mirrored)?;
    b.select(&b.less(x, &x.like(0))?, &b.unary(Unary::Elu(1.0), x)?, &above)
}

/// Near zero, where `1 + x` loses digits, this sums `2 atanh(s)` with `s = x / (2 + x)`.
pub fn log1p(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let s = b.div(x, &b.add(x, &x.like(2))?)?;
    let square = b.mul(&s, &s)?;
    let mut series = Tensor::float(2.0 / 7.0);
    for coefficient in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = b.add(&b.mul(&series, &square)?, &Tensor::float(coefficient))?;
    }
    let near_zero = b.less(&b.unary(Unary::Abs, x)?, &Tensor::float(0.25))?;
    b.select(&near_zero, &b.mul(&s, &series)?, &b.unary(Unary::Log, &b.add(x, &x.like(1))?)?)
}

pub fn is_inf(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    // Nothing equals NaN.
    let detect = |name, infinity| {
        let sought = if node.flag(name, true)? { infinity } else { f32::NAN };
        b.equal(node.input(0)?, &Tensor::float(sought))
    };
    let positive = detect("detect_positive", f32::INFINITY)?;
    b.binary(Binary::Max, &positive, &detect("detect_negative", f32::NEG_INFINITY)?)
}

/// These concern only 8-bit floats, which are refused.
const FLOAT8_ATTRIBUTES: &[&str] = &["round_mode", "saturate"];

pub fn cast_to(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    node.ignore(FLOAT8_ATTRIBUTES);
    b.cast(node.input(0)?, decode_type(node.required_int("to")?)?.0)
}

pub fn cast_like(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    node.ignore(FLOAT8_ATTRIBUTES);
    b.cast(node.input(0)?, node.input(1)?.kind)
}
