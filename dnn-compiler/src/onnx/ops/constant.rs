//! Operators whose results are known without the input's numbers.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, mixes_rows, unsupported};
use crate::builder::integer::Integer;
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::onnx::node::{OnnxNode, required};
use crate::onnx::proto::Attribute;

fn value(node: &OnnxNode) -> Result<Option<Tensor>> {
    Ok(node.attribute("value", Attribute::TENSOR)?.and(node.value.clone()))
}

pub fn constant(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let forms = [
        value(node)?,
        node.optional_float("value_float")?.map(Tensor::float),
        node.floats("value_floats")?.map(Tensor::floats),
        node.optional_int("value_int")?.map(Tensor::integer),
        node.ints("value_ints")?.map(|numbers| Tensor::integers(numbers.iter().copied())),
    ];
    node.finish()?;
    let constant = required("value", forms.into_iter().flatten().next())?;
    if node.value.is_none() {
        b.allow_for(&constant);
    }
    Ok(constant)
}

pub fn of_shape(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let value = value(node)?.unwrap_or_else(|| Tensor::float(0.0));
    if value.shape.len() != 1 {
        return Err(invalid("its `value` is not one number"));
    }
    b.fill(&value, b.shape_from(node.input(0)?.sizes()?)?)
}

pub fn shape(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let sizes = match node.interleaved(0) {
        Some(matrix) => matrix.sizes(b),
        None => b.sizes(&node.input(0)?.shape),
    };
    let rank = sizes.len() as i64;
    let bound = |name, default| {
        node.int(name, default)
            .map(|at| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize)
    };
    let part = sizes.get(bound("start", 0)?..bound("end", rank)?).unwrap_or_default();
    Ok(Tensor::integers(part.iter().copied()))
}

pub fn size(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let count = Integer::product(&b.sizes(&node.input(0)?.shape)).ok_or_else(mixes_rows)?;
    Ok(Tensor::integers([count]).with_shape(Shape::of([])))
}

/// Before opset 11 brought `Range`, PyTorch wrote `arange` with this.
pub fn non_zero(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    if !x.is_constant() {
        return Err(unsupported("the shape of its result depends on the input"));
    }
    x.shape.refuse_batch()?;
    let flags = b.cast(x, Type::Bool)?.ints()?;
    let found: Vec<usize> = (0..flags.len()).filter(|&at| flags[at] != 0).collect();
    let shape = Shape::of([x.shape.rank(), found.len()]);
    b.reserve(&shape)?;
    let along = |axis| found.iter().map(move |&at| x.shape.index_along(axis, at) as i64);
    Ok(Tensor::integers((0..x.shape.rank()).flat_map(along)).with_shape(shape))
}

pub fn range(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    // It concerns only 16-bit floats, which are refused.
    node.ignore(&["stash_type"]);
    b.range(node.input(0)?, node.input(1)?, node.input(2)?)
}
