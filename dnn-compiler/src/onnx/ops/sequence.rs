//! Lists of tensors, as PyTorch writes `split`, `unbind`, `append` and `stack`.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::{Shape, position, size};
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::limits;
use crate::onnx::node::{Item, OnnxNode};

pub fn empty(_: &TensorBuilder, node: &OnnxNode) -> Result<Item> {
    // The tensors that it is given have their own.
    node.ignore(&["dtype"]);
    Ok(Item::Sequence([].into()))
}

pub fn insert(b: &TensorBuilder, node: &OnnxNode) -> Result<Item> {
    if node.optional(2)?.is_some() {
        return Err(unsupported("it inserts a tensor, and does not append it"));
    }
    let x = node.input(1)?;
    match node.item(0) {
        Item::Sequence(tensors) => {
            b.reserve(&Shape::of([tensors.len()]))?;
            Ok(Item::Sequence(tensors.iter().chain([x]).cloned().collect()))
        }
        Item::Stacked(rows) => b.concat(&[rows.clone(), as_row(x)], 0).map(Item::Stacked),
        _ => Err(not_a_sequence()),
    }
}

pub fn length(_: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    match node.item(0) {
        Item::Sequence(tensors) => Ok(Tensor::integer(tensors.len() as i64)),
        Item::Stacked(rows) => Ok(Tensor::integer(rows.shape.dims[0] as i64)),
        _ => Err(not_a_sequence()),
    }
}

pub fn at(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let index = node.input(1)?.int()?;
    match node.item(0) {
        Item::Sequence(tensors) => Ok(tensors[position("item", index, tensors.len())?].clone()),
        Item::Stacked(rows) => b.index(rows, 0, &Tensor::integer(index)),
        _ => Err(not_a_sequence()),
    }
}

pub fn split(b: &TensorBuilder, node: &OnnxNode) -> Result<Item> {
    let x = node.input(0)?;
    let (axis, keep) = (x.shape.axis(node.int("axis", 0)?)?, node.flag("keepdims", true)?);
    let total = x.shape.dims[axis];
    let length = match node.optional(1)? {
        Some(lengths) if lengths.shape.rank() > 0 => {
            let lengths = lengths.ints()?.into_iter().map(size).collect::<Result<Vec<_>>>()?;
            return Ok(Item::Sequence(b.cut(x, axis, &lengths)?.into()));
        }
        length => length.map_or(Ok(1), |length| size(length.int()?))?,
    };
    // The standard ignores `keepdims` beside a length, but PyTorch and ONNX Runtime heed it at 1.
    let keep = keep || length != 1;
    if total > length && total.is_multiple_of(length) {
        // As one tensor, so that a loop can step through it.
        x.shape.refuse_batch_among(&[axis])?;
        let mut shape = x.shape.clone();
        if keep {
            shape =
                shape.with_size(axis, length).with_ones(axis, 1).with_size(axis, total / length);
        }
        return with_first(b, &x.with_shape(shape), axis).map(Item::Stacked);
    }
    let starts = (0..total).step_by(length.max(1)).take(limits::NODES + 1);
    let lengths: Vec<usize> = starts.map(|start| length.min(total - start)).collect();
    let shaped = |part: Tensor| if keep { part } else { part.without_axes(&[axis]) };
    Ok(Item::Sequence(b.cut(x, axis, &lengths)?.into_iter().map(shaped).collect()))
}

pub fn concat(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (axis, is_new) = (node.required_int("axis")?, node.flag("new_axis", false)?);
    let rows = match node.item(0) {
        Item::Sequence(tensors) if tensors.is_empty() => {
            return Err(invalid("its sequence is empty"));
        }
        Item::Sequence(tensors) if !is_new => {
            return b.concat(tensors, tensors[0].shape.axis(axis)?);
        }
        Item::Sequence(tensors) => b.concat(&Vec::from_iter(tensors.iter().map(as_row)), 0)?,
        Item::Stacked(rows) => rows.clone(),
        _ => return Err(not_a_sequence()),
    };
    if is_new {
        return from_first(b, &rows, rows.shape.axis(axis)?);
    }
    let entry = rows.shape.without(&[0]);
    let axis = entry.axis(axis)?;
    entry.refuse_batch_among(&[axis])?;
    let shape = entry.with_size(axis, rows.shape.dims[0] * entry.dims[axis]);
    Ok(from_first(b, &rows, axis)?.with_shape(shape))
}

/// `x` as a stack of one.
pub fn as_row(x: &Tensor) -> Tensor {
    x.with_shape(x.shape.with_ones(0, 1))
}

/// `x` with `axis` moved to the front.
pub fn with_first(b: &TensorBuilder, x: &Tensor, axis: usize) -> Result<Tensor> {
    b.transpose(x, &[vec![axis], x.shape.other_axes(&[axis])].concat())
}

/// `x` with its first axis moved to `axis`.
pub fn from_first(b: &TensorBuilder, x: &Tensor, axis: usize) -> Result<Tensor> {
    b.transpose_back(x, &[vec![axis], x.shape.other_axes(&[axis])].concat())
}

fn not_a_sequence() -> Refusal {
    invalid("its input 0 is not a sequence")
}
