//! Operations that move numbers.

use serde_json::Value;

use super::first;
use crate::builder::fault::{Result, invalid, too_large, unsupported};
use crate::builder::integer::Integer;
use crate::builder::reshape::infer_size;
use crate::builder::shape::{position, size};
use crate::builder::tensor::Tensor;
use crate::keras::call::Call;
use crate::keras::layers::reshaping;
use crate::keras::settings::{int, items, lacks};
use crate::limits;

/// One entry between the brackets of `x[…]`.
#[derive(Clone, Copy, PartialEq)]
enum Subscript {
    Index(i64),
    Slice { start: i64, stop: i64, step: i64 },
    NewAxis,
    Ellipsis,
}

impl Subscript {
    fn of(value: &Value) -> Option<Self> {
        let slice = match (value, value["class_name"].as_str()) {
            (Value::Null, _) => return Some(Self::NewAxis),
            (Value::Number(_), _) => return int(value).map(Self::Index),
            (_, Some("__ellipsis__")) => return Some(Self::Ellipsis),
            (_, Some("__slice__")) => &value["config"],
            _ => value,
        };
        let part = |key, default| {
            slice.get(key).and_then(|it| if it.is_null() { Some(default) } else { int(it) })
        };
        let step = part("step", 1).filter(|&step| step != 0)?;
        let end = i64::from(i32::MAX);
        let (from, to) = if step > 0 { (0, end) } else { (-1, -end) };
        Some(Self::Slice { start: part("start", from)?, stop: part("stop", to)?, step })
    }
}

pub fn get_item(call: &mut Call) -> Result<Tensor> {
    let (b, mut x) = (call.b, first(call, "key|slice_spec")?);
    call.arguments.refuse("var")?;
    let key = call.arguments.take("key").unwrap_or_default();
    let subscripts: Option<Vec<_>> = items(&key).iter().map(Subscript::of).collect();
    let subscripts = subscripts.ok_or_else(|| unsupported("it indexes with a tensor or a list"))?;
    let takes_axis = |it: &&Subscript| matches!(it, Subscript::Index(_) | Subscript::Slice { .. });
    let skipped = x.shape.rank().checked_sub(subscripts.iter().filter(takes_axis).count());
    let mut skipped = skipped.ok_or_else(|| invalid("it has more indices than axes"))?;
    let mut axis = 0;
    for subscript in subscripts {
        (x, axis) = match subscript {
            Subscript::Ellipsis => (x, axis + std::mem::take(&mut skipped)),
            Subscript::NewAxis => (x.with_shape(x.shape.with_ones(axis, 1)), axis + 1),
            Subscript::Index(index) => (b.index(&x, axis as i64, &Tensor::integer(index))?, axis),
            // Python leaves nothing of a slice that steps back from before the first entry.
            Subscript::Slice { start, step: ..0, .. } if start < -(x.shape.dims[axis] as i64) => {
                return Err(unsupported("its result is empty"));
            }
            Subscript::Slice { start, stop, step } => {
                (b.slice_between(&x, axis, [start, stop].map(Integer::from), step)?, axis + 1)
            }
        };
        x.shape.checked_volume()?;
    }
    Ok(x)
}

/// Concatenates a list along one of its axes, or along a new one.
pub fn join(call: &mut Call, is_new: bool) -> Result<Tensor> {
    call.accept("xs|x axis")?;
    let mut parts = call.tensors("xs")?;
    let rank = parts.first().ok_or_else(|| lacks("xs"))?.shape.rank();
    let axis = position("axis", call.arguments.int("axis", 0)?, rank + usize::from(is_new))?;
    for part in parts.iter_mut().filter(|part| is_new && part.shape.rank() == rank) {
        *part = part.with_shape(part.shape.with_ones(axis, 1));
    }
    if is_new && parts.iter().any(|part| part.shape.dims.get(axis) != Some(&1)) {
        return Err(invalid("it joins tensors whose shapes differ"));
    }
    call.b.concat(&parts, axis)
}

/// A list gives the parts' lengths to TensorFlow, and the places between them to Keras.
pub fn split(call: &mut Call, are_lengths: bool) -> Result<Vec<Tensor>> {
    let x = first(call, "parts|indices_or_sections|num_or_size_splits axis")?;
    call.arguments.ignore("num");
    let axis = x.shape.axis(call.arguments.int("axis", 0)?)?;
    let (total, parts) = (x.shape.dims[axis] as i64, call.arguments.require("parts")?);
    let numbers: Option<Vec<i64>> = items(&parts).iter().map(int).collect();
    let numbers = numbers.ok_or_else(|| unsupported("its parts depend on the input"))?;
    let lengths = match numbers[..] {
        [count] if !parts.is_array() && count > limits::NODES as i64 => {
            return Err(too_large("it has too many parts"));
        }
        [count] if !parts.is_array() && count > 0 => vec![total / count; count as usize],
        _ if are_lengths => {
            let rest = total - numbers.iter().filter(|&&length| length != -1).sum::<i64>();
            numbers.iter().map(|&length| if length == -1 { rest } else { length }).collect()
        }
        _ => {
            let places = numbers.iter().map(|&at| if at < 0 { at + total } else { at });
            let places = Vec::from_iter([0].into_iter().chain(places).chain([total]));
            places.windows(2).map(|pair| pair[1] - pair[0]).collect()
        }
    };
    call.b.cut(&x, axis, &lengths.into_iter().map(size).collect::<Result<Vec<_>>>()?)
}

pub fn reshape(call: &mut Call) -> Result<Tensor> {
    let x = first(call, "shape|newshape")?;
    let sizes = call.arguments.ints("shape")?.ok_or_else(|| lacks("shape"))?;
    let mut sizes = Vec::from_iter(sizes.into_iter().map(Integer::from));
    infer_size(&mut sizes, &call.b.sizes(&x.shape))?;
    call.b.reshape(&x, &sizes)
}

pub fn expand_dims(call: &mut Call) -> Result<Tensor> {
    let x = first(call, "axis")?;
    let axes = call.arguments.ints("axis")?.ok_or_else(|| lacks("axis"))?;
    let grown = x.shape.with_ones(0, axes.len());
    grown.checked_volume()?;
    let mut axes = grown.axes(&axes)?;
    axes.sort_unstable();
    Ok(x.with_shape(axes.into_iter().fold(x.shape.clone(), |shape, axis| shape.with_ones(axis, 1))))
}

pub fn squeeze(call: &mut Call) -> Result<Tensor> {
    let x = first(call, "axis")?;
    call.b.squeeze(&x, &call.arguments.ints("axis")?.unwrap_or_default())
}

pub fn transpose(call: &mut Call) -> Result<Tensor> {
    let x = first(call, "axes|perm")?;
    // Real numbers are their own conjugates.
    call.arguments.ignore("conjugate");
    let reversed = || (0..x.shape.rank() as i64).rev().collect();
    reshaping::transpose(call.b, &x, &call.arguments.ints("axes")?.unwrap_or_else(reversed))
}
