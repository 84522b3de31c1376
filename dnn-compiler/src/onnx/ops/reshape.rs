//! Operators that give numbers another shape, or repeat them.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, mixes_rows};
use crate::builder::integer::Integer;
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::graph::Binary;
use crate::onnx::interleaved::Interleaved;
use crate::onnx::node::{Item, OnnxNode, required};

fn product(sizes: &[Integer]) -> Result<Integer> {
    Integer::product(sizes).ok_or_else(|| invalid("its shape is too large, or has the batch twice"))
}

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
    if let Some(open) = new.iter().position(|size| size.fixed() == Some(-1)) {
        new[open] = 1.into();
        let (all, known) = (product(&old)?, product(&new)?);
        new[open] = match all.apply(Binary::Div, known) {
            Some(rest) => rest,
            None if known.value == 0 => return Err(invalid("its shape has both 0 and -1")),
            None => return Err(mixes_rows()),
        };
    }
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
    let sizes = b.sizes(&x.shape);
    let axes = match node.list("axes", 1, 13)? {
        Some(axes) if !axes.is_empty() => x.shape.axes(&axes)?,
        _ => (0..sizes.len()).filter(|&axis| sizes[axis] == 1.into()).collect(),
    };
    if axes.iter().any(|&axis| b.is_time(x, axis)) {
        return Err(mixes_rows());
    }
    // To name a batch axis of open size is to admit only a batch of one.
    if axes.iter().any(|&axis| sizes[axis].value != 1) {
        return Err(invalid("it removes an axis whose size is not 1"));
    }
    Ok(x.with_shape(x.shape.select(&x.shape.other_axes(&axes))))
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

pub fn tile(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (mut x, repeats) = (node.input(0)?.clone(), node.input(1)?.sizes()?);
    if repeats.len() != x.shape.rank() {
        return Err(invalid("it has not one count for each axis"));
    }
    for (axis, &count) in repeats.iter().enumerate().filter(|(_, count)| **count != 1.into()) {
        x = b.repeat(&x, axis, size(count.value)?)?;
        if count.per_row {
            x.shape.refuse_batch()?;
            x.shape.batch = Some(axis);
            x.shape.span = b.shape_from(&[count])?.span;
        }
    }
    b.along_window(node.input(0)?, x)
}
