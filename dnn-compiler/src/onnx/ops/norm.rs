//! Normalisation layers.

use super::reduce;
use super::refused::training_mode;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::graph::{RowFunction, Unary};
use crate::onnx::node::{OnnxNode, required};
use crate::onnx::store::decode_type;

/// `parameter`, shaped to broadcast from axis 1 of `x`.
pub fn per_channel(parameter: &Tensor, x: &Tensor) -> Tensor {
    let rank = parameter.shape.rank();
    parameter.with_shape(parameter.shape.with_ones(rank, x.shape.rank().saturating_sub(1 + rank)))
}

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
    let parameter = |position| node.weight(position).map(|parameter| per_channel(parameter, x));
    let variance = b.add(&parameter(4)?, &Tensor::float(epsilon(node)?))?;
    let factor = b.div(&parameter(1)?, &b.unary(Unary::Sqrt, &variance)?)?;
    if factor.find_flaw("").is_some() {
        return Err(invalid("it has a variance that is not positive"));
    }
    b.add(&b.mul(&b.sub(x, &parameter(3)?)?, &factor)?, &parameter(2)?)
}

fn normalize(
    b: &TensorBuilder,
    node: &OnnxNode,
    x: &Tensor,
    axes: &[usize],
    centered: bool,
) -> Result<Tensor> {
    let epsilon = epsilon(node)?;
    b.along(x, axes, RowFunction::Normalize { epsilon, centered })
}

fn trailing_axes(node: &OnnxNode, x: &Tensor) -> Result<Vec<usize>> {
    Ok((x.shape.axis(node.int("axis", -1)?)?..x.shape.rank()).collect())
}

pub fn layer(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    let x = node.input(0)?;
    let axes = trailing_axes(node, x)?;
    let scaled = b.mul(&normalize(b, node, x, &axes, true)?, node.weight(1)?)?;
    let y = node.optional_bias(2)?.map_or(Ok(scaled.clone()), |bias| b.add(&scaled, bias))?;
    if !node.has_further_outputs() {
        return Ok(vec![y]);
    }
    let mean = reduce::mean(b, x, &axes)?;
    let deviation = b.sub(x, &mean)?;
    let variance = reduce::mean(b, &b.mul(&deviation, &deviation)?, &axes)?;
    let spread = b.unary(Unary::Sqrt, &b.add(&variance, &Tensor::float(epsilon(node)?))?)?;
    Ok(vec![y, mean, b.div(&Tensor::float(1.0), &spread)?])
}

pub fn rms(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    b.mul(&normalize(b, node, x, &trailing_axes(node, x)?, false)?, node.weight(1)?)
}

pub fn instance(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let shape = &node.input(0)?.shape;
    grouped(b, node, shape.dims[shape.axis(1)?])
}

pub fn group(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    if node.opset < 21 {
        return Err(unsupported("its definition before opset 21 was withdrawn"));
    }
    grouped(b, node, size(required("num_groups", node.optional_int("num_groups")?)?)?)
}

fn grouped(b: &TensorBuilder, node: &OnnxNode, groups: usize) -> Result<Tensor> {
    let x = node.input(0)?;
    let channels = x.shape.dims[x.shape.axis(1)?];
    if groups == 0 || channels == 0 || !channels.is_multiple_of(groups) {
        return Err(invalid(format!("it divides {channels} channels into {groups} groups")));
    }
    let split = x.shape.with_size(1, channels / groups).with_ones(1, 1).with_size(1, groups);
    let axes: Vec<usize> = (2..split.rank()).collect();
    let y = normalize(b, node, &x.with_shape(split), &axes, true)?.with_shape(x.shape.clone());
    b.add(&b.mul(&y, &per_channel(node.weight(1)?, x))?, &per_channel(node.weight(2)?, x))
}

pub fn lp(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let axes = x.shape.axes(&[node.int("axis", -1)?])?;
    match node.int("p", 2)? {
        1 => divide_unless_zero(b, x, &reduce::l1(b, x, &axes)?),
        2 => divide_unless_zero(b, x, &reduce::l2(b, x, &axes)?),
        p => Err(invalid(format!("its `p` is {p}"))),
    }
}

pub fn divide_unless_zero(b: &TensorBuilder, x: &Tensor, norm: &Tensor) -> Result<Tensor> {
    b.div(x, &b.select(&b.not(norm)?, &Tensor::float(1.0), norm)?)
}
