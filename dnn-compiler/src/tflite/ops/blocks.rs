//! Operators that change an image's resolution: by resizing, or by moving blocks of it to the
//! channels or to the batch.

use super::layers::{positive, sized};
use super::slice::margins;
use crate::builder::fault::{Result, invalid};
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::builder::{Padding, TensorBuilder};
use crate::tflite::node::{Node, OptionsType};

const DEPTH_TO_SPACE: OptionsType = OptionsType { tag: 94, fields: 1 };
const RESIZE_BILINEAR: OptionsType = OptionsType { tag: 15, fields: 4 };
const RESIZE_NEAREST: OptionsType = OptionsType { tag: 74, fields: 2 };
const SPACE_TO_DEPTH: OptionsType = OptionsType { tag: 19, fields: 1 };

pub fn resize_bilinear(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let options = node.options(RESIZE_BILINEAR)?;
    let half = if options.flag(3)? { 0.5 } else { 0.0 };
    resize(b, node, options.flag(2)?, |index, scale| (index + half) * scale - half)
}

pub fn resize_nearest(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let options = node.options(RESIZE_NEAREST)?;
    let (aligns_corners, half) = (options.flag(0)?, if options.flag(1)? { 0.5 } else { 0.0 });
    let round = if aligns_corners { f32::round } else { f32::floor };
    resize(b, node, aligns_corners, |index, scale| round((index + half) * scale))
}

/// `source` gives the place in the input, for an index and the ratio of the sizes. Its arithmetic is
/// the kernel's own, in `f32`, so that both pick the same neighbours.
fn resize(
    b: &TensorBuilder,
    node: &Node,
    aligns_corners: bool,
    source: impl Fn(f32, f32) -> f32,
) -> Result<Tensor> {
    let mut x = node.input(0)?.clone();
    let (old, new) = (sized::<4>(&x)?, node.input(1)?.ints()?);
    if new.len() != 2 {
        return Err(invalid("it needs a height and a width"));
    }
    for (axis, count) in (1..).zip(new) {
        let count = positive(count)?;
        let ends = usize::from(aligns_corners && count > 1);
        let scale = (old[axis] - ends) as f32 / (count - ends) as f32;
        x = b.resize(&x, axis, count, |index| source(index as f32, scale))?;
    }
    Ok(x)
}

pub fn space_to_depth(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, block) = (node.input(0)?, positive(node.options(SPACE_TO_DEPTH)?.int(0)?)?);
    let [rows, height, width, channels] = sized(x)?;
    let (height, width) = (height / block, width / block);
    let blocks =
        shuffled(b, x, &[rows, height, block, width, block, channels], &[0, 1, 3, 2, 4, 5])?;
    Ok(blocks.with_shape(Shape {
        dims: vec![rows, height, width, block * block * channels],
        ..x.shape.clone()
    }))
}

pub fn depth_to_space(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, block) = (node.input(0)?, positive(node.options(DEPTH_TO_SPACE)?.int(0)?)?);
    let [rows, height, width, channels] = sized(x)?;
    let channels = channels / block / block;
    let blocks =
        shuffled(b, x, &[rows, height, width, block, block, channels], &[0, 1, 3, 2, 4, 5])?;
    Ok(blocks.with_shape(Shape {
        dims: vec![rows, height * block, width * block, channels],
        ..x.shape.clone()
    }))
}

/// The interpreter puts an example's blocks a whole batch apart. Here they stay together, which
/// makes no difference once [`batch_to_space`] has joined them again.
pub fn space_to_batch(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (mut x, block) = (node.input(0)?.clone(), block(node)?);
    for (axis, pads) in (1..).zip(margins(node.input(2)?, block.len())?) {
        x = b.pad(&x, axis, pads, Padding::Constant, &x.like(0))?;
    }
    let (count, mut shape) = (block.len(), x.shape.clone());
    let mut split = vec![shape.dims[0]];
    for (axis, &size) in (1..).zip(&block) {
        shape.dims[axis] /= size;
        split.extend([shape.dims[axis], size]);
    }
    split.push(shape.around(count).1);
    let (places, within) = ((0..count).map(|at| 2 * at + 1), (0..count).map(|at| 2 * at + 2));
    let order = Vec::from_iter(within.chain([0]).chain(places).chain([2 * count + 1]));
    let blocks = shuffled(b, &x, &split, &order)?;
    Ok(blocks.with_shape(shape.with_size(0, shape.dims[0] * block.iter().product::<usize>())))
}

pub fn batch_to_space(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, block) = (node.input(0)?, block(node)?);
    let (count, dims) = (block.len(), &x.shape.dims);
    let rows = block.iter().fold(dims[0], |rows, size| rows / size);
    let split = [&block[..], &[rows], &dims[1..=count], &[x.shape.around(count).1]].concat();
    let pairs = (0..count).flat_map(|at| [count + 1 + at, at]);
    let blocks = shuffled(
        b,
        x,
        &split,
        &Vec::from_iter([count].into_iter().chain(pairs).chain([2 * count + 1])),
    )?;
    let widen = |shape: Shape, (axis, size)| shape.with_size(axis, dims[axis] * size);
    let mut y = blocks.with_shape((1..).zip(&block).fold(x.shape.with_size(0, rows), widen));
    for (axis, crops) in (1..).zip(margins(node.input(2)?, count)?) {
        y = b.pad(&y, axis, crops.map(|crop| -crop), Padding::Constant, &y.like(0))?;
    }
    Ok(y)
}

/// A block's sizes along the axes after the first.
fn block(node: &Node) -> Result<Vec<usize>> {
    match node.input(1)?.ints()? {
        sizes if sizes.len() < node.input(0)?.shape.rank() => {
            sizes.into_iter().map(positive).collect()
        }
        _ => Err(invalid("its block has too many axes")),
    }
}

/// The numbers of `x`, cut into axes of these `sizes`, which are then put in this `order`.
fn shuffled(b: &TensorBuilder, x: &Tensor, sizes: &[usize], order: &[usize]) -> Result<Tensor> {
    x.shape.refuse_batch_among(&x.shape.other_axes(&[0]))?;
    let split = Shape::of(sizes);
    if x.shape.len() == 0 || split.checked_volume()? != x.shape.len() || split.len() == 0 {
        return Err(invalid(format!("its blocks do not fill the shape {:?}", x.shape.dims)));
    }
    b.transpose(&x.with_shape(split), order)
}
