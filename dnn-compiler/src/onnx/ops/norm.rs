//! Normalisation layers.

use super::refused::training_mode;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::builder::{BatchNorm, TensorBuilder};
use crate::graph::Unary;
use crate::onnx::node::OnnxNode;
use crate::onnx::store::decode_type;

fn epsilon(node: &OnnxNode) -> Result<f32> {
    decode_type(node.int("stash_type", 1)?)?.0.computable()?;
    match node.float("epsilon", 1e-5)? {
        ..0.0 => Err(invalid("its `epsilon` is negative")),
        epsilon => Ok(epsilon),
    }
}

pub fn batch(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    // Without `spatial`, the parameters have a channel's whole shape, and broadcast as they are.
    node.ignore(&["momentum", "spatial"]);
    let training = match node.opset {
        ..7 => !node.flag("is_test", false)?,
        7..14 => node.has_further_outputs(),
        14.. => node.flag("training_mode", false)?,
    };
    if training {
        return Err(training_mode());
    }
    let x = node.input(0)?;
    let parameter = |position| node.weight(position).map(|parameter| parameter.per_channel(x));
    let (weight, bias) = (&parameter(1)?, &parameter(2)?);
    let (mean, variance) = (&parameter(3)?, &parameter(4)?);
    let epsilon = epsilon(node)?;
    b.batch_norm(x, &BatchNorm { weight: Some(weight), bias: Some(bias), mean, variance, epsilon })
}

fn trailing_axes(node: &OnnxNode, x: &Tensor) -> Result<Vec<usize>> {
    Ok((x.shape.axis(node.int("axis", -1)?)?..x.shape.rank()).collect())
}

pub fn layer(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    let x = node.input(0)?;
    let axes = trailing_axes(node, x)?;
    let normalized = b.normalize(x, &axes, epsilon(node)?, true)?;
    let y = b.affine(&normalized, Some(node.weight(1)?), node.optional_bias(2)?)?;
    if !node.has_further_outputs() {
        return Ok(vec![y]);
    }
    let mean = b.mean(x, &axes)?;
    let deviation = b.sub(x, &mean)?;
    let variance = b.mean(&b.mul(&deviation, &deviation)?, &axes)?;
    let spread = b.unary(Unary::Sqrt, &b.add(&variance, &Tensor::float(epsilon(node)?))?)?;
    Ok(vec![y, mean, b.div(&Tensor::float(1.0), &spread)?])
}

pub fn rms(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    b.mul(&b.normalize(x, &trailing_axes(node, x)?, epsilon(node)?, false)?, node.weight(1)?)
}

pub fn instance(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let shape = &node.input(0)?.shape;
    grouped(b, node, shape.dims[shape.axis(1)?])
}

pub fn group(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    if node.opset < 21 {
        return Err(unsupported("its definition before opset 21 was withdrawn"));
    }
    grouped(b, node, size(node.required_int("num_groups")?)?)
}

fn grouped(b: &TensorBuilder, node: &OnnxNode, groups: usize) -> Result<Tensor> {
    let x = node.input(0)?;
    let (weight, bias) = (node.weight(1)?.per_channel(x), node.weight(2)?.per_channel(x));
    b.affine(&b.normalize_groups(x, groups, epsilon(node)?)?, Some(&weight), Some(&bias))
}

pub fn lp(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let axes = x.shape.axes(&[node.int("axis", -1)?])?;
    match node.int("p", 2)? {
        1 => b.divide_unless_zero(x, &b.l1_norm(x, &axes)?),
        2 => b.divide_unless_zero(x, &b.l2_norm(x, &axes)?),
        p => Err(invalid(format!("its `p` is {p}"))),
    }
}
