//! Operators that give numbers another shape, or repeat them.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid};
use crate::builder::reshape::{infer_size, product};
use crate::builder::tensor::Tensor;
use crate::onnx::interleaved::Interleaved;
use crate::onnx::node::{Item, OnnxNode, required};

pub fn reshape(b: &TensorBuilder, node: &OnnxNode) -> Result<Item> {
    let (x, old) = match node.interleaved(0) {
        Some(matrix) => (&matrix.0, matrix.sizes(b)),
        None => node.input(0).map(|x| (x, b.sizes(&x.shape)))?,
    };
    let mut new = node.input(1)?.sizes()?.to_vec();
    if !node.flag("allowzero", false)? {
        for (axis, size) in new.iter_mut().enumerate().filter(|(_, size)| size.value == 0) {
            *size =
                *old.get(axis).ok_or_else(|| invalid("it copies an axis that does not exist"))?;
        }
    }
    infer_size(&mut new, &old)?;
    let interleaved =
        |refusal| Interleaved::reshape(b, x, &new).map(Item::Interleaved).ok_or(refusal);
    b.reshape(x, &new).map(Item::Tensor).or_else(interleaved)
}

pub fn flatten(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, axis) = (node.input(0)?, node.int("axis", 1)?);
    let axis = if axis == x.shape.rank() as i64 { x.shape.rank() } else { x.shape.axis(axis)? };
    flatten_at(b, x, axis)
}

pub fn flatten_at(b: &TensorBuilder, x: &Tensor, axis: usize) -> Result<Tensor> {
    let sizes = b.sizes(&x.shape);
    b.reshape(x, &[product(&sizes[..axis])?, product(&sizes[axis..])?])
}

pub fn squeeze(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    b.squeeze(x, &node.list("axes", 1, 13)?.unwrap_or_default())
}

pub fn unsqueeze(_: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, axes) = (node.input(0)?, required("axes", node.list("axes", 1, 13)?)?);
    let grown = x.shape.with_ones(0, axes.len());
    grown.checked_volume()?;
    let mut axes = grown.axes(&axes)?;
    axes.sort_unstable();
    Ok(x.with_shape(axes.iter().fold(x.shape.clone(), |shape, &axis| shape.with_ones(axis, 1))))
}

pub fn transpose(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let order = match node.ints("perm")? {
        Some(order) => x.shape.axes(order)?,
        None => (0..x.shape.rank()).rev().collect(),
    };
    if order.len() != x.shape.rank() {
        return Err(invalid("its `perm` leaves out an axis"));
    }
    b.transpose(x, &order)
}

pub fn expand(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    b.along_window(x, b.expand(x, b.shape_from(node.input(1)?.sizes()?)?)?)
}
