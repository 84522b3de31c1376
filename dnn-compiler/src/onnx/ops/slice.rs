//! Operators that cut and join along an axis.

use std::iter;

use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::integer::Integer;
use crate::builder::shape::{Shape, size};
use crate::builder::tensor::{Tensor, Type};
use crate::builder::{Padding, TensorBuilder};
use crate::error::Refusal;
use crate::onnx::node::{OnnxNode, required};

pub fn concat(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let mut parts = node.inputs()?;
    if parts.iter().any(|part| part.shape.rank() > 1) {
        // PyTorch lets `torch.tensor([])` join tensors of any rank.
        parts.retain(|part| part.shape.dims != [0]);
    }
    b.concat(&parts, parts[0].shape.axis(node.required_int("axis")?)?)
}

pub fn slice(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let mut x = node.input(0)?.clone();
    let bounds = |name, position| -> Result<Vec<Integer>> {
        Ok(match node.opset {
            ..10 => node.required_ints(name)?.iter().map(|&bound| bound.into()).collect(),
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

/// tf2onnx writes a plain reversal so.
pub fn reverse_sequence(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let axes = x.shape.axes(&[node.int("time_axis", 0)?, node.int("batch_axis", 1)?])?;
    require_whole_lengths(node.input(1)?, b.sizes(&x.shape)[axes[0]])?;
    b.reversed(x, axes[0])
}

/// Refuses `sequence_lens` unless they are all of the `steps`.
pub fn require_whole_lengths(lengths: &Tensor, steps: Integer) -> Result<()> {
    if lengths.sizes().is_ok_and(|all| all.iter().all(|&length| length == steps)) {
        return Ok(());
    }
    let help = "export the model without packed sequences or masks";
    Err(Refusal::new("its `sequence_lens` may end a sequence early", help))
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
    let axes = axes.map_or(Ok(x.shape.all_axes()), |axes| x.shape.axes(&axes.ints()?))?;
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
