//! Reductions.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, unsupported};
use crate::builder::tensor::Tensor;
use crate::graph::Reduction;
use crate::onnx::node::OnnxNode;

pub type Reduce = fn(&TensorBuilder, &Tensor, &[usize]) -> Result<Tensor>;

pub fn by(b: &TensorBuilder, node: &OnnxNode, reduction: Reduction) -> Result<Tensor> {
    with(b, node, |b, x, axes| b.reduce(reduction, x, axes))
}

pub fn with(
    b: &TensorBuilder,
    node: &OnnxNode,
    reduce: impl Fn(&TensorBuilder, &Tensor, &[usize]) -> Result<Tensor>,
) -> Result<Tensor> {
    let x = node.input(0)?;
    let since = if node.operator() == "ReduceSum" { 13 } else { 18 };
    let none_means_none = node.opset >= since && node.flag("noop_with_empty_axes", false)?;
    let mut axes = x.shape.axes(&node.list("axes", 1, since)?.unwrap_or_default())?;
    if axes.is_empty() && !none_means_none {
        axes = x.shape.all_axes();
    }
    axes.sort_unstable();
    keep_or_drop(node, reduce(b, x, &axes)?, &axes)
}

fn keep_or_drop(node: &OnnxNode, reduced: Tensor, axes: &[usize]) -> Result<Tensor> {
    Ok(if node.flag("keepdims", true)? { reduced } else { reduced.without_axes(axes) })
}

pub fn arg_max(b: &TensorBuilder, node: &OnnxNode, x: &Tensor) -> Result<Tensor> {
    let axis = x.shape.axis(node.int("axis", 0)?)?;
    let size = x.shape.dims[axis];
    let position = if node.flag("select_last_index", false)? {
        let from_end = b.reduce(Reduction::ArgMax, &b.reversed(x, axis)?, &[axis])?;
        b.sub(&Tensor::integer(size as i64 - 1), &from_end)?
    } else {
        b.reduce(Reduction::ArgMax, x, &[axis])?
    };
    keep_or_drop(node, position, &[axis])
}

pub fn global(b: &TensorBuilder, node: &OnnxNode, reduce: Reduce) -> Result<Tensor> {
    let x = node.input(0)?;
    reduce(b, x, &x.shape.other_axes(&[0, 1]))
}

pub fn global_lp(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    match node.int("p", 2)? {
        1 => global(b, node, TensorBuilder::l1_norm),
        2 => global(b, node, TensorBuilder::l2_norm),
        p => Err(unsupported(format!("its `p` is {p}, and not 1 or 2"))),
    }
}

pub fn cumulative_sum(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (exclusive, reverse) = (node.flag("exclusive", false)?, node.flag("reverse", false)?);
    let x = node.input(0)?;
    let axis = x.shape.axis(node.input(1)?.int()?)?;
    b.running_sum(x, axis, exclusive, reverse)
}
