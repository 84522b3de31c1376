//! Layers that move numbers.

use serde_json::Value;

use super::{Layout, computing, features, moving};
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::integer::Integer;
use crate::builder::reshape::{infer_size, product};
use crate::builder::tensor::Tensor;
use crate::builder::{Padding, TensorBuilder};
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};
use crate::keras::settings::{lacks, natural, per_axis};

pub fn flatten(layer: &mut Definition) -> Flawed<Body> {
    let is_channels_first = Layout::of(layer)?.is_channels_first;
    moving(move |call, x| {
        let (b, mut order) = (call.b, x.shape.other_axes(&[]));
        if is_channels_first && order.len() > 1 {
            order[1..].rotate_left(1);
        }
        let sizes = b.sizes(&x.shape);
        b.reshape(&b.transpose(x, &order)?, &[sizes[0], product(&sizes[1..])?])
    })
}

pub fn reshape(layer: &mut Definition) -> Flawed<Body> {
    let target = layer.settings.ints("target_shape")?.ok_or_else(|| lacks("target_shape"))?;
    moving(move |call, x| {
        let old = call.b.sizes(&x.shape);
        let mut new = Vec::from_iter(target.iter().copied().map(Integer::from));
        infer_size(&mut new, &old[1..])?;
        call.b.reshape(x, &[&old[..1], &new].concat())
    })
}

pub fn transpose(b: &TensorBuilder, x: &Tensor, order: &[i64]) -> Result<Tensor> {
    if order.len() != x.shape.rank() {
        return Err(invalid("it does not name each axis once"));
    }
    b.transpose(x, &x.shape.axes(order)?)
}

pub fn permute(layer: &mut Definition) -> Flawed<Body> {
    let order = [vec![0], layer.settings.ints("dims")?.ok_or_else(|| lacks("dims"))?].concat();
    moving(move |call, x| transpose(call.b, x, &order))
}

pub fn repeat_vector(layer: &mut Definition) -> Flawed<Body> {
    let times = layer.settings.count("n")? as i64;
    moving(move |call, x| {
        call.b.tile(&x.with_shape(x.shape.with_ones(1, 1)), &[1, times, 1].map(Integer::from))
    })
}

/// Pads each end of each axis as the setting `key` says or, if the `sign` is negative, crops it.
pub fn margins(layer: &mut Definition, key: &str, sign: i64) -> Flawed<Body> {
    let layout = Layout::of(layer)?;
    let ends = |value: &Value| per_axis(value, 2, natural);
    let margins = layer.settings.read(key, "a pair of counts for each axis", |value| {
        if layout.rank == 1 { Some(vec![ends(value)?]) } else { per_axis(value, layout.rank, ends) }
    })?;
    let margins = margins.ok_or_else(|| lacks(key))?;
    moving(move |call, x| {
        layout.axes(x)?.into_iter().zip(&margins).try_fold(x.clone(), |x, (axis, ends)| {
            let counts = [ends[0], ends[1]].map(|count| sign * count as i64);
            call.b.pad(&x, axis, counts, Padding::Constant, &x.like(0))
        })
    })
}

pub fn up_sampling(layer: &mut Definition) -> Flawed<Body> {
    let layout = Layout::of(layer)?;
    let factors = layer.settings.counts("size", layout.rank)?.ok_or_else(|| lacks("size"))?;
    let is_linear =
        layer.settings.choice("interpolation", &[("nearest", false), ("bilinear", true)])?;
    if is_linear && layer.writer.version < (2, 4) {
        let cause = "it is `bilinear`, and Keras before 2.4 may not align the pixels' centres";
        return Err(unsupported(cause).into());
    }
    computing(move |call, x| {
        let mut scaled =
            layout.axes(x)?.into_iter().zip(&factors).filter(|(_, factor)| **factor > 1);
        scaled.try_fold(x.clone(), |x, (axis, &factor)| {
            call.b.resize(&x, axis, x.shape.dims[axis] * factor, |index| match is_linear {
                true => centre(index, 1, factor),
                false => (index / factor) as f32,
            })
        })
    })
}

pub fn resizing(layer: &mut Definition) -> Flawed<Body> {
    let layout = Layout { rank: 2, ..Layout::of(layer)? };
    let settings = &mut layer.settings;
    settings.refuse("crop_to_aspect_ratio pad_to_aspect_ratio antialias")?;
    settings.ignore("fill_mode fill_value");
    // The backends do not agree on the nearest pixel.
    settings.choice("interpolation", &[("bilinear", ())])?;
    let counts = [settings.count("height")?, settings.count("width")?];
    // Integers stay so, since versions differ in whether they round what is interpolated.
    moving(move |call, x| {
        layout.axes(x)?.into_iter().zip(counts).try_fold(x.clone(), |x, (axis, count)| {
            let size = features(&x, axis)?;
            call.b.resize(&x, axis, count, |index| centre(index, size, count))
        })
    })
}

/// Where the centre of a new pixel is among the old ones, if `old` of those become `new`.
fn centre(index: usize, old: usize, new: usize) -> f32 {
    ((index as f64 + 0.5) * old as f64 / new as f64 - 0.5) as f32
}
