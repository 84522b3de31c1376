//! Operators that make, reshape, join or look up numbers.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, needs_integers, unsupported};
use crate::builder::integer::Integer;
use crate::builder::reshape::infer_size;
use crate::builder::shape::{Shape, size};
use crate::builder::tensor::Tensor;
use crate::graph::Binary;
use crate::tflite::node::{Node, OptionsType};

pub const CONCATENATION: OptionsType = OptionsType { tag: 10, fields: 2 };
pub const GATHER: OptionsType = OptionsType { tag: 23, fields: 2 };
const ONE_HOT: OptionsType = OptionsType { tag: 61, fields: 1 };
const PACK: OptionsType = OptionsType { tag: 59, fields: 2 };
const RESHAPE: OptionsType = OptionsType { tag: 17, fields: 1 };
const SQUEEZE: OptionsType = OptionsType { tag: 30, fields: 1 };

pub fn reshape(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let sizes = match node.optional(1).filter(|sizes| sizes.shape.rank() == 1) {
        Some(sizes) => sizes.sizes()?.to_vec(),
        None => node.options(RESHAPE)?.ints(0)?.into_iter().map(Integer::from).collect(),
    };
    reshaped(b, node.input(0)?, &sizes)
}

/// One of the `sizes` may be -1.
pub fn reshaped(b: &TensorBuilder, x: &Tensor, sizes: &[Integer]) -> Result<Tensor> {
    let mut sizes = sizes.to_vec();
    infer_size(&mut sizes, &b.sizes(&x.shape))?;
    b.reshape(x, &sizes)
}

pub fn squeeze(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    b.squeeze(node.input(0)?, &node.options(SQUEEZE)?.ints(0)?)
}

/// `x` with a new axis of size 1, and where that is.
pub fn with_axis(x: &Tensor, axis: i64) -> Result<(Tensor, usize)> {
    let axis = x.shape.with_ones(0, 1).axis(axis)?;
    Ok((x.with_shape(x.shape.with_ones(axis, 1)), axis))
}

pub fn transpose(b: &TensorBuilder, x: &Tensor, order: &Tensor) -> Result<Tensor> {
    match x.shape.axes(&order.ints()?)? {
        order if order.len() == x.shape.rank() => b.transpose(x, &order),
        _ => Err(invalid("its permutation leaves out an axis")),
    }
}

pub fn reverse(b: &TensorBuilder, x: &Tensor, axes: &Tensor) -> Result<Tensor> {
    x.shape.axes(&axes.ints()?)?.into_iter().try_fold(x.clone(), |x, axis| b.reversed(&x, axis))
}

pub fn concatenation(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (parts, options) = (node.all()?, node.options(CONCATENATION)?);
    b.concat(&parts, parts[0].shape.axis(options.int(0)?)?)
}

pub fn pack(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let axis = node.options(PACK)?.int(1)?;
    let parts = node.all()?.into_iter().map(|part| with_axis(&part, axis));
    let (parts, axes): (Vec<_>, Vec<_>) = parts.collect::<Result<_>>()?;
    b.concat(&parts, axes[0])
}

pub fn fill(b: &TensorBuilder, sizes: &Tensor, value: &Tensor) -> Result<Tensor> {
    if value.shape.rank() != 0 {
        return Err(invalid("its value is not one number"));
    }
    b.fill(value, b.shape_from(sizes.sizes()?)?)
}

/// The shape that two shapes broadcast to.
pub fn broadcast_args(b: &TensorBuilder, left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let rank = left.shape.len().max(right.shape.len());
    let ones = |x: &Tensor| b.fill(&x.like(1), Shape::of([rank - x.shape.len()]));
    b.binary(
        Binary::Max,
        &b.join(&[ones(left)?, left.clone()])?,
        &b.join(&[ones(right)?, right.clone()])?,
    )
}

/// An index outside the depth, even a negative one, is hot nowhere.
pub fn one_hot(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (indices, axis) = with_axis(node.input(0)?, node.options(ONE_HOT)?.int(0)?)?;
    let depth = node.input(1)?.int()?;
    let run = Shape::line(indices.shape.rank(), axis, size(depth)?);
    b.reserve(&run)?;
    let is_hot = b.equal(&indices, &Tensor::integers(0..depth).with_shape(run))?;
    b.select(&is_hot, node.input(2)?, node.input(3)?)
}

pub fn gather(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let options = node.options(GATHER)?;
    if options.int(1)? != 0 {
        return Err(unsupported("its `batch_dims` is not 0"));
    }
    index(b, node.input(0)?, options.int(0)?, node.input(1)?)
}

pub fn index(b: &TensorBuilder, x: &Tensor, axis: i64, indices: &Tensor) -> Result<Tensor> {
    if !indices.kind.is_whole() {
        return Err(needs_integers());
    }
    b.index(x, axis, indices)
}

/// The last axis of `indices` has a place along each of the first axes of `x`.
pub fn gather_nd(b: &TensorBuilder, x: &Tensor, indices: &Tensor) -> Result<Tensor> {
    let last = indices.shape.axis(-1)?;
    let depth = indices.shape.dims[last];
    if !(1..=x.shape.rank()).contains(&depth) {
        return Err(invalid("its indices do not fit its data"));
    } else if depth > 1 && !indices.is_constant() {
        return Err(unsupported("its indices depend on the input"));
    }
    x.shape.refuse_batch_among(&Vec::from_iter(0..depth))?;
    let along = |axis| b.squeeze(&b.slice(indices, last, axis..axis + 1)?, &[-1]);
    let mut flat = along(0)?;
    for axis in 1..depth {
        let size = Tensor::integer(x.shape.dims[axis] as i64);
        flat = b.add(&b.mul(&flat, &size)?, &along(axis)?)?;
    }
    let rows = x.shape.select(&Vec::from_iter(depth - 1..x.shape.rank()));
    index(b, &x.with_shape(rows.with_size(0, x.shape.dims[..depth].iter().product())), 0, &flat)
}
