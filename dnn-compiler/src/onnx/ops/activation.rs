//! Activations that are more than one of the graph's functions.

use super::refused::training_mode;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::graph::{Binary, Reduction, RowFunction, Unary};
use crate::onnx::node::OnnxNode;

pub fn celu(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let alpha = node.float("alpha", 1.0)?;
    if alpha <= 0.0 {
        return Err(unsupported("its `alpha` is not positive"));
    }
    b.scale(&b.unary(Unary::Elu(1.0), &b.scale(node.input(0)?, alpha.recip())?)?, alpha)
}

pub fn selu(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let usual = (Unary::SELU_ALPHA as f32, Unary::SELU_SCALE as f32);
    let (alpha, gamma) = (node.float("alpha", usual.0)?, node.float("gamma", usual.1)?);
    if (alpha, gamma) == usual {
        return b.unary(Unary::Selu, node.input(0)?);
    }
    b.scale(&b.unary(Unary::Elu(alpha), node.input(0)?)?, gamma)
}

pub fn gelu(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let function =
        node.choice("approximate", &[("none", Unary::Gelu), ("tanh", Unary::GeluTanh)])?;
    b.unary(function, node.input(0)?)
}

pub fn swish(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    match node.float("alpha", 1.0)? {
        1.0 => b.unary(Unary::Silu, x),
        alpha => b.mul(x, &b.unary(Unary::Sigmoid, &b.scale(x, alpha)?)?),
    }
}

pub fn hard_sigmoid(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    b.ramp(node.input(0)?, node.float("alpha", 0.2)?, node.float("beta", 0.5)?)
}

pub fn shrink(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, threshold) = (node.input(0)?, node.float("lambd", 0.5)?);
    let bias = Tensor::float(node.float("bias", 0.0)?);
    if x.kind.is_whole() {
        return Err(unsupported("it shrinks integers"));
    }
    let below = b.less(x, &Tensor::float(-threshold))?;
    let not_above = b.binary(Binary::LessOrEqual, x, &Tensor::float(threshold))?;
    b.select(&below, &b.add(x, &bias)?, &b.select(&not_above, &x.like(0), &b.sub(x, &bias)?)?)
}

pub fn prelu(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, mut slope) = (node.input(0)?, node.weight(1)?.clone());
    if node.opset < 7 && slope.shape.rank() == 1 {
        // There was no broadcasting yet: each channel has a slope.
        slope = slope.per_channel(x);
    }
    b.prelu(x, &slope)
}

pub fn clip(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let bound = |name, position| -> Result<Option<Tensor>> {
        if node.opset < 11 {
            return Ok(node.optional_float(name)?.map(Tensor::float));
        }
        Ok(node.optional(position)?.cloned())
    };
    let (low, high) = (bound("min", 1)?, bound("max", 2)?);
    let scalar = |bound: &Option<Tensor>, default| match bound {
        None => Some(default),
        Some(bound) => bound.uniform().filter(|_| bound.shape.len() == 1),
    };
    if let (Type::Float, Some(low), Some(high)) =
        (x.kind, scalar(&low, f32::MIN), scalar(&high, f32::MAX))
    {
        // Where the bounds cross, the upper one wins.
        return b.unary(Unary::Clip(low.min(high), high), x);
    }
    let raised = low.map_or(Ok(x.clone()), |low| b.binary(Binary::Max, x, &low))?;
    high.map_or(Ok(raised.clone()), |high| b.binary(Binary::Min, &raised, &high))
}

/// Before opset 13 these operators took `axis` and all later axes as one.
fn softmax_axes(node: &OnnxNode, shape: &Shape) -> Result<Vec<usize>> {
    if node.opset < 13 {
        return Ok((shape.axis(node.int("axis", 1)?)?..shape.rank()).collect());
    }
    shape.axes(&[node.int("axis", -1)?])
}

pub fn softmax(b: &TensorBuilder, node: &OnnxNode, function: RowFunction) -> Result<Tensor> {
    let x = node.input(0)?;
    b.along(x, &softmax_axes(node, &x.shape)?, function)
}

pub fn hardmax(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let axes = softmax_axes(node, &x.shape)?;
    let winners = b.reduce(Reduction::ArgMax, x, &axes)?;
    let size = |axis| if axes.contains(&axis) { x.shape.dims[axis] } else { 1 };
    let run = Shape::of((0..x.shape.rank()).map(size).collect::<Vec<_>>());
    b.reserve(&run)?;
    let positions = Tensor::integers(0..run.len() as i64).with_shape(run);
    b.cast(&b.equal(&winners, &positions)?, x.kind)
}

pub fn dropout(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    node.ignore(&["seed"]);
    let x = node.input(0)?;
    let drops = match node.opset {
        ..7 => !node.flag("is_test", false)? & (node.float("ratio", 0.5)? != 0.0),
        7..12 => node.float("ratio", 0.5).map(|_| false)?,
        12.. => {
            let is_off = |flag: &Tensor| flag.int() == Ok(0);
            let keeps_all = node.optional(1)?.and_then(Tensor::uniform) == Some(0.0);
            !node.optional(2)?.is_none_or(is_off) && !keeps_all
        }
    };
    if drops {
        return Err(training_mode());
    }
    let mut results = vec![x.clone()];
    if node.has_further_outputs() && node.opset >= 12 {
        let kept = Tensor::integer(1).with_kind(Type::Bool);
        results.push(b.fill(&kept, x.shape.clone())?);
    }
    Ok(results)
}
