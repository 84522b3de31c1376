//! Operators that cut an axis, or pad it.

use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::integer::Integer;
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::builder::{Padding, TensorBuilder};
use crate::graph::Binary;
use crate::tflite::node::{Node, OptionsType};

const MIRROR_PAD: OptionsType = OptionsType { tag: 77, fields: 1 };
const STRIDED_SLICE: OptionsType = OptionsType { tag: 32, fields: 6 };
const UNPACK: OptionsType = OptionsType { tag: 64, fields: 2 };

/// Past the end of any axis.
const END: i64 = i32::MAX as i64;

/// A size of -1 reaches the end.
pub fn slice(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let mut x = node.input(0)?.clone();
    let starts = node.input(1)?.sizes()?;
    let sizes = node.input(2)?.sizes()?;
    if [starts.len(), sizes.len()] != [x.shape.rank(); 2] {
        return Err(invalid("it has not a start and a size for each axis"));
    }
    for (axis, (&start, &size)) in starts.iter().zip(sizes).enumerate() {
        let end =
            if size == (-1).into() { Some(END.into()) } else { start.apply(Binary::Add, size) };
        let end = end.filter(|end| start.value >= 0 && end.value >= 0);
        x = b.slice_between(
            &x,
            axis,
            [start, end.ok_or_else(|| invalid("it slices outside its input"))?],
            1,
        )?;
    }
    Ok(x)
}

/// Python's subscripts. Each mask has a bit for each entry of the subscript.
pub fn strided_slice(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (mut x, options) = (node.input(0)?.clone(), node.options(STRIDED_SLICE)?);
    let starts = node.input(1)?.sizes()?;
    let ends = node.input(2)?.sizes()?;
    let steps = node.input(3)?.ints()?;
    let count = starts.len();
    if count > i32::BITS as usize || [ends.len(), steps.len()] != [count; 2] || steps.contains(&0) {
        return Err(invalid("its starts, ends and strides do not match"));
    } else if options.flag(5)? {
        return Err(unsupported("its ends are offsets from its starts"));
    }
    let (open_starts, open_ends) = (options.int(0)?, options.int(1)?);
    let (ellipses, new_axes, indices) = (options.int(2)?, options.int(3)?, options.int(4)?);

    let mut axis = 0;
    for entry in 0..count {
        let (has, step) = (|mask: i64| mask >> entry & 1 == 1, steps[entry]);
        if has(ellipses) {
            let later = (entry + 1..count).filter(|later| new_axes >> later & 1 == 0).count();
            axis = axis.max(x.shape.rank().saturating_sub(later));
            continue;
        } else if has(new_axes) {
            x = x.with_shape(x.shape.with_ones(axis, 1));
            axis += 1;
            continue;
        }
        let length = *b
            .sizes(&x.shape)
            .get(axis)
            .ok_or_else(|| invalid("it slices more axes than there are"))?;
        let [first, last] = if step > 0 { [0, END] } else { [END, -END] }.map(Integer::from);
        let start = if has(open_starts) { first } else { starts[entry] };
        if has(indices) {
            x = b.index(&x, axis as i64, &Tensor::integers([start]).without_axes(&[0]))?;
            continue;
        }
        // A backward slice from before the first entry is empty.
        let is_before = step < 0
            && start.fixed().zip(length.fixed()).is_some_and(|(start, length)| start < -length);
        let end = if has(open_ends) { last } else { ends[entry] };
        x = if is_before {
            b.slice(&x, axis, 0..0)
        } else {
            b.slice_between(&x, axis, [start, end], step)
        }?;
        axis += 1;
    }
    Ok(x)
}

pub fn split(b: &TensorBuilder, node: &Node) -> Result<Vec<Tensor>> {
    let (x, count) = (node.input(1)?, node.operator.outputs.len());
    let axis = node.axis(0, x)?;
    b.cut(x, axis, &vec![x.shape.dims[axis] / count; count])
}

/// One part may have the size -1, for what the others leave.
pub fn split_v(b: &TensorBuilder, node: &Node) -> Result<Vec<Tensor>> {
    let (x, lengths) = (node.input(0)?, node.input(1)?.ints()?);
    let axis = node.axis(2, x)?;
    let rest =
        lengths.iter().fold(x.shape.dims[axis] as i64, |rest, &n| rest.saturating_sub(n.max(0)));
    let lengths = lengths.iter().map(|&length| size(if length == -1 { rest } else { length }));
    b.cut(x, axis, &lengths.collect::<Result<Vec<_>>>()?)
}

pub fn unpack(b: &TensorBuilder, node: &Node) -> Result<Vec<Tensor>> {
    let x = node.input(0)?;
    let axis = x.shape.axis(node.options(UNPACK)?.int(1)?)?;
    let parts = b.cut(x, axis, &vec![1; node.operator.outputs.len()])?;
    Ok(parts.iter().map(|part| part.without_axes(&[axis])).collect())
}

pub fn mirror_pad(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    match node.options(MIRROR_PAD)?.choice(0)? {
        0 => pad(b, node, Padding::Reflect),
        1 => pad(b, node, Padding::Symmetric),
        _ => Err(invalid("its mode is neither REFLECT nor SYMMETRIC")),
    }
}

pub fn pad(b: &TensorBuilder, node: &Node, mode: Padding) -> Result<Tensor> {
    let x = node.input(0)?;
    let value = node.optional(2).cloned().unwrap_or_else(|| x.like(0));
    if value.shape.len() != 1 {
        return Err(invalid("its value is not one number"));
    }
    let pads = margins(node.input(1)?, x.shape.rank())?;
    pads.into_iter()
        .enumerate()
        .try_fold(x.clone(), |x, (axis, pads)| b.pad(&x, axis, pads, mode, &value))
}

/// The counts before and after each of so many `axes`.
pub fn margins(counts: &Tensor, axes: usize) -> Result<Vec<[i64; 2]>> {
    let counts = counts.ints()?;
    if counts.len() != 2 * axes || counts.iter().any(|count| !(0..=END).contains(count)) {
        return Err(invalid("it needs two counts for each axis, which are not negative"));
    }
    Ok(counts.as_chunks().0.to_vec())
}
