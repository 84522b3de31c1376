//! Operators that cut and join along an axis.

use std::iter;

use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::integer::Integer;
use crate::builder::shape::{Shape, position, size};
use crate::builder::tensor::{Tensor, Type};
use crate::builder::{Padding, TensorBuilder};
use crate::limits;
use crate::onnx::node::{OnnxNode, required};

pub fn concat(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let mut parts = node.inputs()?;
    if parts.iter().any(|part| part.shape.rank() > 1) {
        // PyTorch lets `torch.tensor([])` join tensors of any rank.
        parts.retain(|part| part.shape.dims != [0]);
    }
    b.concat(&parts, parts[0].shape.axis(required("axis", node.optional_int("axis")?)?)?)
}

pub fn slice(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let mut x = node.input(0)?.clone();
    let bounds = |name, position| -> Result<Vec<Integer>> {
        Ok(match node.opset {
            ..10 => required(name, node.ints(name)?)?.iter().map(|&bound| bound.into()).collect(),
            10.. => node.input(position)?.sizes()?.to_vec(),
        })
    };
    let (starts, ends) = (bounds("starts", 1)?, bounds("ends", 2)?);
    let axes = node.list("axes", 3, 10)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = if node.opset < 10 { None } else { node.optional(4)? };
    let steps = steps.map_or(Ok(vec![1; starts.len()]), Tensor::ints)?;
    if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3] || steps.contains(&0) {
        return Err(invalid("its starts, ends, axes and steps do not match"));
    }
    for (i, axis) in x.shape.axes(&axes)?.into_iter().enumerate() {
        let (start, end, step) = (starts[i], ends[i], steps[i]);
        // The standard makes this slice empty, and ONNX Runtime runs it to the first entry.
        if step < 0 && [i32::MAX.into(), i64::MAX].map(Some).contains(&end.fixed()) {
            return Err(unsupported(
                "it steps back to the largest integer, on which runtimes differ",
            ));
        }
        x = b.slice_between(&x, axis, [start, end], step)?;
    }
    Ok(x)
}

pub fn split(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    let x = node.input(0)?;
    let (axis, count) = (x.shape.axis(node.int("axis", 0)?)?, node.output_count());
    if count > 1 {
        x.shape.refuse_batch_among(&[axis])?;
    }
    let total = x.shape.dims[axis];
    let stated = if node.opset < 18 { None } else { node.optional_int("num_outputs")? };
    let lengths = match node.list("split", 1, 13)? {
        Some(lengths) if !lengths.is_empty() => {
            lengths.into_iter().map(size).collect::<Result<_>>()?
        }
        _ if node.opset < 18 => vec![total / count; count],
        // The last part is what the others leave, which may be nothing.
        _ => {
            let length = total.div_ceil(count);
            let last = total.checked_sub(length * (count - 1));
            iter::repeat_n(length, count - 1).chain(last).collect()
        }
    };
    if lengths.len() != count || stated.is_some_and(|stated| stated != count as i64) {
        return Err(invalid("it has not one part for each output"));
    }
    b.cut(x, axis, &lengths)
}

pub fn split_to_sequence(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    let x = node.input(0)?;
    let (axis, keep) = (x.shape.axis(node.int("axis", 0)?)?, node.flag("keepdims", true)?);
    let total = x.shape.dims[axis];
    let lengths = match node.optional(1)? {
        Some(length) if length.shape.rank() == 0 => chunks(total, size(length.int()?)?),
        Some(lengths) => lengths.ints()?.into_iter().map(size).collect::<Result<_>>()?,
        None => chunks(total, 1),
    };
    let parts = b.cut(x, axis, &lengths)?;
    if keep || node.optional(1)?.is_some() {
        return Ok(parts);
    }
    let others = x.shape.other_axes(&[axis]);
    Ok(parts.iter().map(|part| part.with_shape(part.shape.select(&others))).collect())
}

pub fn sequence_at(_: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let tensors = node.sequence(0)?;
    Ok(tensors[position("item", node.input(1)?.int()?, tensors.len())?].clone())
}

/// Parts of this `length`, of which the last may be shorter. There are none of length 0.
fn chunks(total: usize, length: usize) -> Vec<usize> {
    let starts = (0..total).step_by(length.max(1)).take(limits::NODES + 1);
    starts.map(|start| length.min(total - start)).collect()
}

pub fn pad(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    use Padding::*;
    let mut x = node.input(0)?.clone();
    let modes = [("constant", Constant), ("reflect", Reflect), ("edge", Edge), ("wrap", Wrap)];
    let (mode, pads) = (node.choice("mode", &modes)?, required("pads", node.list("pads", 1, 11)?)?);
    let (value, axes) = match node.opset {
        ..11 => (node.optional_float("value")?.map(Tensor::float), None),
        11.. => (node.optional(2)?.cloned(), node.optional(3)?),
    };
    let value = value.unwrap_or_else(|| x.like(0));
    let axes = axes.map_or(Ok(x.shape.other_axes(&[])), |axes| x.shape.axes(&axes.ints()?))?;
    if pads.len() != 2 * axes.len() || value.shape.len() != 1 {
        return Err(invalid("it needs two pads for each axis, and one value"));
    }
    for (i, &axis) in axes.iter().enumerate() {
        x = b.pad(&x, axis, [pads[i], pads[axes.len() + i]], mode, &value)?;
    }
    Ok(x)
}

/// Zeros on one side of a diagonal, as in a causal mask.
pub fn triangle(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, upper) = (node.input(0)?, node.flag("upper", true)?);
    let diagonal = node.optional(1)?.map_or(Ok(0), Tensor::int)?;
    let [.., rows, columns] = x.shape.dims[..] else {
        return Err(invalid("it is not given a matrix"));
    };
    x.shape.refuse_batch_among(&[x.shape.rank() - 2, x.shape.rank() - 1])?;
    let shape = Shape::of([rows, columns]);
    b.reserve(&shape)?;
    let is_kept = |at: usize| {
        let own = (at % columns) as i64 - (at / columns) as i64;
        i64::from(if upper { own >= diagonal } else { own <= diagonal })
    };
    let kept = Tensor::integers((0..shape.len()).map(is_kept)).with_shape(shape);
    b.select(&kept.with_kind(Type::Bool), x, &x.like(0))
}
