//! Pooling, whose class says whether it takes the largest value or the mean.

use super::convolution::Window;
use super::{Layout, computing, features};
use crate::builder::fault::Result;
use crate::builder::tensor::Tensor;
use crate::builder::{Pooling, TensorBuilder};
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};
use crate::keras::settings::lacks;

type Reduce = fn(&TensorBuilder, &Tensor, &[usize]) -> Result<Tensor>;

fn kind(layer: &Definition) -> (Pooling, Reduce) {
    match layer.layer.class.contains("Max") {
        true => (Pooling::Max, TensorBuilder::max),
        false => (Pooling::MeanWithoutPadding, TensorBuilder::mean),
    }
}

pub fn sliding(layer: &mut Definition) -> Flawed<Body> {
    let window = Window::of_pool(layer)?;
    let (pooling, _) = kind(layer);
    computing(move |call, x| {
        window.layout.channels_first(call.b, x, |x| call.b.pool(x, &window.slides(x), pooling))
    })
}

pub fn global(layer: &mut Definition) -> Flawed<Body> {
    let layout = Layout::of(layer)?;
    let (_, reduce) = kind(layer);
    let keeps_axes = layer.settings.flag("keepdims", false)?;
    computing(move |call, x| {
        let axes = layout.axes(x)?;
        let y = reduce(call.b, x, &axes)?;
        Ok(if keeps_axes { y } else { y.with_shape(y.shape.select(&y.shape.other_axes(&axes))) })
    })
}

/// Cuts each axis into so many bins, which overlap where the size does not divide.
pub fn adaptive(layer: &mut Definition) -> Flawed<Body> {
    let layout = Layout::of(layer)?;
    let (_, reduce) = kind(layer);
    let counts = layer.settings.counts("output_size", layout.rank)?;
    let counts = counts.ok_or_else(|| lacks("output_size"))?;
    computing(move |call, x| {
        layout.axes(x)?.into_iter().zip(&counts).try_fold(x.clone(), |x, (axis, &count)| {
            let (b, size) = (call.b, features(&x, axis)?);
            if size.is_multiple_of(count) {
                let bins = x.shape.with_size(axis, count).with_ones(axis + 1, 1);
                let y =
                    reduce(b, &x.with_shape(bins.with_size(axis + 1, size / count)), &[axis + 1])?;
                return Ok(y.with_shape(x.shape.with_size(axis, count)));
            }
            let bin = |at: usize| {
                let entries = at * size / count..((at + 1) * size).div_ceil(count);
                reduce(b, &b.slice(&x, axis, entries)?, &[axis])
            };
            b.concat(&(0..count).map(bin).collect::<Result<Vec<_>>>()?, axis)
        })
    })
}
