//! Operators that change an image's resolution.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, mixes_rows, unsupported};
use crate::builder::shape::{Shape, size};
use crate::builder::tensor::{Data, Tensor};
use crate::onnx::node::{OnnxNode, required};

/// What happens to one axis.
#[derive(Clone, Copy)]
struct Change {
    axis: usize,
    from: usize,
    to: usize,
    /// It need not be `to / from`, since `to` is rounded down.
    scale: f32,
}

/// Where an entry of the result lies in the input.
type Coordinate = fn(f32, Change) -> f32;

/// In `f32`, as runtimes have them: the nearest entry may depend on the rounding.
const COORDINATES: [(&str, Coordinate); 6] = [
    ("half_pixel", half_pixel),
    ("half_pixel_symmetric", |at, change @ Change { from, to, scale, .. }| {
        let offset = from as f32 / 2.0 * (1.0 - to as f32 / (scale * from as f32));
        offset + half_pixel(at, change)
    }),
    ("pytorch_half_pixel", |at, change| if change.to > 1 { half_pixel(at, change) } else { 0.0 }),
    (
        "align_corners",
        |at, Change { from, to, .. }| {
            if to > 1 { at * (from as f32 - 1.0) / (to - 1) as f32 } else { 0.0 }
        },
    ),
    ("asymmetric", asymmetric),
    ("tf_half_pixel_for_nn", |at, change| (at + 0.5) / change.scale),
];

type Rounding = fn(f32) -> f32;

const ROUNDINGS: [(&str, Rounding); 4] = [
    (
        "round_prefer_floor",
        |place| if place.fract() == 0.5 { place.floor() } else { place.round() },
    ),
    ("round_prefer_ceil", f32::round),
    ("floor", f32::floor),
    ("ceil", f32::ceil),
];

fn half_pixel(at: f32, change: Change) -> f32 {
    (at + 0.5) / change.scale - 0.5
}

fn asymmetric(at: f32, change: Change) -> f32 {
    at / change.scale
}

/// `Resize`, and `Upsample`, which it replaced.
pub fn resize(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let is_linear = node.choice("mode", &[("nearest", false), ("linear", true)])?;
    let mut x = node.input(0)?.clone();
    let (changes, coordinate, nearest): (_, Coordinate, Rounding) = if node.opset < 11 {
        let listed = node.floats("scales")?.map(Tensor::floats);
        let scales = required("scales", listed.as_ref().or(node.optional(1)?))?;
        (by_scales(&x, &x.shape.all_axes(), scales)?, asymmetric, f32::floor)
    } else {
        let coordinate = node.choice("coordinate_transformation_mode", &COORDINATES)?;
        (changes(b, node)?, coordinate, node.choice("nearest_mode", &ROUNDINGS)?)
    };
    // They concern only cubic weights and crops, which are refused.
    node.ignore(&["cubic_coeff_a", "exclude_outside", "extrapolation_value"]);
    let is_smoothed = node.flag("antialias", false)?;

    for change in changes {
        x.shape.refuse_batch_among(&[change.axis])?;
        if change.scale < 1.0 && is_linear && is_smoothed {
            return Err(unsupported("it shrinks with `antialias`"));
        } else if change.scale < 1.0 && !is_linear && node.opset < 11 {
            return Err(unsupported(
                "it shrinks, and its opset does not say which entry is nearest",
            ));
        }
        x = b.resize(&x, change.axis, change.to, |at| {
            let place = coordinate(at as f32, change);
            if is_linear { place } else { nearest(place) }
        })?;
    }
    Ok(x)
}

fn changes(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Change>> {
    let x = node.input(0)?;
    let axes = node.ints("axes")?.map_or(Ok(x.shape.all_axes()), |axes| x.shape.axes(axes))?;
    // The region is only for crops.
    node.optional(1)?;
    node.choice("keep_aspect_ratio_policy", &[("stretch", ())])?;
    let given = |position| node.optional(position).map(|x| x.filter(|x| x.shape.len() > 0));
    let sizes = match (given(2)?, given(3)?) {
        (Some(scales), None) => return by_scales(x, &axes, scales),
        (None, Some(sizes)) if sizes.shape.len() == axes.len() => sizes.sizes()?,
        _ => return Err(invalid("it needs either a scale or a size for each axis")),
    };
    let old = b.sizes(&x.shape);
    let changed = axes.into_iter().zip(sizes).filter(|&(axis, new)| old[axis] != *new);
    changed
        .map(|(axis, new)| {
            let (from, to) = (x.shape.dims[axis], size(new.fixed().ok_or_else(mixes_rows)?)?);
            Ok(Change { axis, from, to, scale: to as f32 / from as f32 })
        })
        .collect()
}

fn by_scales(x: &Tensor, axes: &[usize], scales: &Tensor) -> Result<Vec<Change>> {
    let scales = match &scales.data {
        Data::Floats(all) if all.len() == axes.len() && all.iter().all(|&scale| scale > 0.0) => all,
        Data::Computed(_) => return Err(unsupported("its scales depend on the input")),
        Data::Floats(_) | Data::Integers(_) => {
            return Err(invalid("it has not one positive scale for each axis"));
        }
    };
    let change = |(&axis, &scale): (&usize, &f32)| {
        let from = x.shape.dims[axis];
        (scale != 1.0).then_some(Change { axis, from, to: (from as f32 * scale) as usize, scale })
    };
    Ok(axes.iter().zip(scales.iter()).filter_map(change).collect())
}

/// The sizes of the input, and the side of a block.
fn blocks(node: &OnnxNode) -> Result<([usize; 4], usize)> {
    let (x, side) = (node.input(0)?, size(node.required_int("blocksize")?)?);
    let dims = x.shape.dims[..].try_into().map_err(|_| invalid("it is not given four axes"))?;
    x.shape.refuse_batch_among(&[1, 2, 3])?;
    if !(1..=x.shape.len()).contains(&side) {
        return Err(invalid("its `blocksize` does not fit its input"));
    }
    Ok((dims, side))
}

/// `x`, taken to have the sizes `split`, transposed, and given the sizes `joined`.
fn shuffled(
    b: &TensorBuilder,
    x: &Tensor,
    split: [usize; 6],
    order: [usize; 6],
    joined: [usize; 4],
) -> Result<Tensor> {
    let shape = |dims: &[usize]| Shape::of(dims).with_batch_of([&x.shape]);
    if split.iter().product::<usize>() != x.shape.len() {
        return Err(invalid("its `blocksize` does not fit its input"));
    }
    Ok(b.transpose(&x.with_shape(shape(&split)), &order)?.with_shape(shape(&joined)))
}

pub fn depth_to_space(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let ([rows, depth, height, width], side) = blocks(node)?;
    let channels = depth / (side * side);
    let (split, order) = match node.choice("mode", &[("DCR", true), ("CRD", false)])? {
        true => ([rows, side, side, channels, height, width], [0, 3, 4, 1, 5, 2]),
        false => ([rows, channels, side, side, height, width], [0, 1, 4, 2, 5, 3]),
    };
    shuffled(b, node.input(0)?, split, order, [rows, channels, height * side, width * side])
}

pub fn space_to_depth(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let ([rows, channels, height, width], side) = blocks(node)?;
    let (height, width) = (height / side, width / side);
    let order = node.choice("mode", &[("DCR", [0, 3, 5, 1, 2, 4]), ("CRD", [0, 1, 3, 5, 2, 4])])?;
    let joined = [rows, channels.saturating_mul(side * side), height, width];
    shuffled(b, node.input(0)?, [rows, channels, height, side, width, side], order, joined)
}
