//! Operators that read or write at indices.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, mixes_rows, unsupported};
use crate::builder::shape::{Shape, position, positions, size};
use crate::builder::tensor::{Tensor, Type};
use crate::graph::Binary;
use crate::onnx::node::OnnxNode;

/// Operands that correspond element by element, with one batch axis. Nothing broadcasts here, so
/// an operand of one row would stand for the first row alone.
fn in_step(b: &TensorBuilder, tensors: Vec<Tensor>) -> Result<Vec<Tensor>> {
    let aligned = b.align(tensors)?;
    let batch = aligned[0].shape.batch;
    if aligned.iter().all(|x| x.shape.batch == batch) { Ok(aligned) } else { Err(mixes_rows()) }
}

/// The elements of `x` that `indices`, of the same rank, name along `axis`.
fn elements(b: &TensorBuilder, x: &Tensor, axis: usize, indices: &Tensor) -> Result<Tensor> {
    if x.shape.other_axes(&[axis]).iter().any(|&at| indices.shape.dims[at] > x.shape.dims[at]) {
        return Err(invalid("its indices are larger than its data"));
    }
    b.elements(x, axis, indices)
}

/// The axis, and the first `count` inputs.
fn element_operands(node: &OnnxNode, count: usize) -> Result<(usize, Vec<Tensor>)> {
    let inputs = (0..count).map(|at| node.input(at).cloned()).collect::<Result<Vec<_>>>()?;
    if inputs.iter().any(|x| x.shape.rank() != inputs[0].shape.rank()) {
        return Err(invalid("its inputs differ in rank"));
    }
    let axis = inputs[0].shape.axis(node.int("axis", 0)?)?;
    inputs[0].shape.refuse_batch_among(&[axis])?;
    Ok((axis, inputs))
}

pub fn gather_elements(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (axis, mut inputs) = element_operands(node, 2)?;
    // Indices that list rows of a table need no batch axis in that table.
    if inputs[1].shape.batch != Some(axis) || inputs[0].shape.batch.is_some() {
        inputs = in_step(b, inputs)?;
    }
    elements(b, &inputs[0], axis, &inputs[1])
}

pub fn scatter_elements(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (axis, inputs) = element_operands(node, 3)?;
    let inputs = in_step(b, inputs)?;
    let (x, indices, updates) = (&inputs[0], constant(&inputs[1])?, &inputs[2]);
    x.shape.refuse_batch_among(&[axis])?;
    b.reserve(&x.shape)?;
    let places = Tensor::integers(0..x.shape.len() as i64).with_shape(x.shape.clone());
    let targets = elements(b, &places, axis, indices)?.ints()?;
    scatter(b, node, x, (&indices.shape, targets.into_iter().map(|at| at as usize)), updates)
}

/// `x` with `updates` written to `targets`, which have this shape.
fn scatter(
    b: &TensorBuilder,
    node: &OnnxNode,
    x: &Tensor,
    (shape, targets): (&Shape, impl Iterator<Item = usize>),
    updates: &Tensor,
) -> Result<Tensor> {
    node.choice("reduction", &[("none", ())])?;
    if updates.shape.dims != shape.dims {
        return Err(invalid("its updates do not fit its indices"));
    }
    b.reserve(&x.shape)?;
    let mut sources: Vec<usize> = (0..x.shape.len()).collect();
    for (update, target) in targets.enumerate() {
        sources[target] = x.shape.len() + update;
    }
    b.gather(&b.join(&[x.clone(), updates.clone()])?, x.shape.clone(), sources)
}

fn constant(indices: &Tensor) -> Result<&Tensor> {
    indices
        .is_constant()
        .then_some(indices)
        .ok_or_else(|| unsupported("its indices depend on the input"))
}

/// The shape and the positions of the slices of `x` that constant tuples of `indices` name.
fn slices(b: &TensorBuilder, x: &Tensor, indices: &Tensor) -> Result<(Shape, Vec<usize>)> {
    let (&depth, tuples) = (indices.shape.dims.split_last())
        .filter(|(depth, _)| (1..=x.shape.rank()).contains(depth))
        .ok_or_else(|| invalid("its indices do not fit its data"))?;
    constant(indices)?.shape.refuse_batch()?;
    x.shape.refuse_batch_among(&(0..depth).collect::<Vec<_>>())?;
    let slice = x.shape.select(&(depth..x.shape.rank()).collect::<Vec<_>>());
    let dims = [tuples, &slice.dims].concat();
    let shape = Shape {
        dims,
        batch: slice.batch.map(|axis| axis + tuples.len()),
        span: slice.span.clone(),
    };
    b.reserve(&shape)?;

    let (strides, mut found) = (x.shape.strides(), Vec::new());
    for tuple in indices.ints()?.chunks(depth) {
        let offset =
            |axis: usize| Ok(position("index", tuple[axis], x.shape.dims[axis])? * strides[axis]);
        found.extend(positions(&[slice.len()], &[1], (0..depth).map(offset).sum::<Result<_>>()?));
    }
    Ok((shape, found))
}

pub fn gather_nd(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    if node.int("batch_dims", 0)? != 0 {
        return Err(unsupported("its `batch_dims` is not 0"));
    }
    let (x, indices) = (node.input(0)?, node.input(1)?);
    // PyTorch writes `table[step]` with tuples of one index, which may be computed.
    if let [tuples @ .., 1] = &indices.shape.dims[..] {
        indices.shape.refuse_batch_among(&[tuples.len()])?;
        let shape = Shape::of(tuples).with_batch_of([&indices.shape]);
        return b.index(x, 0, &indices.with_shape(shape));
    }
    let (shape, positions) = slices(b, x, indices)?;
    b.gather(x, shape, positions)
}

pub fn scatter_nd(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, mut updates) = (node.input(0)?, node.input(2)?.clone());
    let (shape, targets) = slices(b, x, node.input(1)?)?;
    match shape.batch {
        Some(axis) if updates.shape.batch.is_none() && updates.shape.rank() == shape.rank() => {
            updates = b.one_of_equal_rows(&updates, axis, shape.dims[axis]).unwrap_or(updates);
        }
        batch if updates.shape.batch != batch || updates.shape.span != shape.span => {
            return Err(mixes_rows());
        }
        _ => {}
    }
    scatter(b, node, x, (&shape, targets.into_iter()), &updates)
}

pub fn one_hot(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let indices = b.cast(node.input(0)?, Type::INT64)?;
    let depth = b.cast(node.input(1)?, Type::INT64)?.int()?;
    let values = node.input(2)?;
    let axis = indices.shape.with_ones(0, 1).axis(node.int("axis", -1)?)?;
    let indices = indices.with_shape(indices.shape.with_ones(axis, 1));
    let run = Shape::line(indices.shape.rank(), axis, size(depth)?);
    b.reserve(&run)?;
    let matches = |first: i64| {
        b.equal(&indices, &Tensor::integers(first..first + depth).with_shape(run.clone()))
    };
    let mut hot = matches(0)?;
    if node.opset >= 11 {
        hot = b.binary(Binary::Max, &hot, &matches(-depth)?)?;
    }
    let value = |at| b.index(values, 0, &Tensor::integer(at));
    b.select(&hot, &value(1)?, &value(0)?)
}
