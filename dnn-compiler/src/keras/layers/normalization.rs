//! Layers that normalise, and those that scale a model's input.

use super::{computing, features};
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::{Shape, pick};
use crate::builder::tensor::Tensor;
use crate::builder::{BatchNorm, TensorBuilder};
use crate::graph::{Binary, Unary};
use crate::keras::call::{Call, constant, misfit};
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};
use crate::keras::settings::lacks;

/// `keras.backend.epsilon()`.
pub const EPSILON: f32 = 1e-7;

fn axes(layer: &mut Definition) -> Result<Vec<i64>> {
    Ok(layer.settings.ints("axis")?.unwrap_or_else(|| vec![-1]))
}

/// Declares those of `gamma` and `beta` that the layer has.
fn scale_and_center(layer: &mut Definition) -> Result<()> {
    layer.variable_if("scale", "gamma")?;
    layer.variable_if("center", "beta")
}

/// The shape that has the sizes of `x` along `axes`, and broadcasts along the others.
fn along(x: &Tensor, axes: &[usize]) -> Result<Shape> {
    let size = |axis| if axes.contains(&axis) { features(x, axis) } else { Ok(1) };
    (0..x.shape.rank()).map(size).collect::<Result<Vec<_>>>().map(Shape::of)
}

/// A variable that has a number for each entry of `x` along `axes`, shaped to broadcast.
fn spread(call: &Call, role: &str, x: &Tensor, axes: &[usize]) -> Result<Option<Tensor>> {
    let Some(tensor) = call.layer.variable(role) else { return Ok(None) };
    let (shape, listed) = (along(x, axes)?, pick(&x.shape.dims, axes));
    let long = |dims: &[usize]| Vec::from_iter(dims.iter().copied().filter(|&size| size != 1));
    // Keras 2 may store the axes of size 1 too, or the axes in the order in which they are listed.
    if ![long(&shape.dims), long(&listed)].contains(&long(&tensor.shape.dims)) {
        return Err(misfit(role, tensor, &listed));
    }
    Ok(Some(tensor.with_shape(shape)))
}

fn with_gamma_and_beta(call: &Call, y: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let (gamma, beta) = (spread(call, "gamma", y, axes)?, spread(call, "beta", y, axes)?);
    call.b.affine(y, gamma.as_ref(), beta.as_ref())
}

pub fn batch(layer: &mut Definition) -> Flawed<Body> {
    layer.settings.ignore("momentum synchronized fused renorm_clipping renorm_momentum");
    layer.settings.refuse("renorm virtual_batch_size")?;
    let (axes, epsilon) = (axes(layer)?, layer.settings.number("epsilon", 1e-3)?);
    scale_and_center(layer)?;
    layer.variables("moving_mean moving_variance");
    computing(move |call, x| {
        let axes = x.shape.axes(&axes)?;
        let part = |role| spread(call, role, x, &axes);
        let statistic = |role| part(role)?.ok_or_else(|| lacks(role));
        let (weight, bias) = (part("gamma")?, part("beta")?);
        let (mean, variance) = (&statistic("moving_mean")?, &statistic("moving_variance")?);
        let (weight, bias) = (weight.as_ref(), bias.as_ref());
        call.b.batch_norm(x, &BatchNorm { weight, bias, mean, variance, epsilon })
    })
}

pub fn layer(layer: &mut Definition) -> Flawed<Body> {
    let (axes, epsilon) = (axes(layer)?, layer.settings.number("epsilon", 1e-3)?);
    let only_scales = layer.settings.flag("rms_scaling", false)?;
    if only_scales {
        layer.settings.ignore("scale center");
        layer.variables("gamma");
    } else {
        scale_and_center(layer)?;
    }
    computing(move |call, x| {
        let (b, axes) = (call.b, x.shape.axes(&axes)?);
        if !only_scales {
            return with_gamma_and_beta(call, &b.normalize(x, &axes, epsilon, true)?, &axes);
        }
        // In spite of its name, `rms_scaling` divides by the standard deviation.
        let deviation = b.sub(x, &b.mean(x, &axes)?)?;
        let variance =
            b.add(&b.mean(&b.mul(&deviation, &deviation)?, &axes)?, &Tensor::float(epsilon))?;
        with_gamma_and_beta(call, &b.div(x, &b.unary(Unary::Sqrt, &variance)?)?, &axes)
    })
}

pub fn rms(layer: &mut Definition) -> Flawed<Body> {
    let (axes, epsilon) = (axes(layer)?, layer.settings.number("epsilon", 1e-6)?);
    layer.variables("scale");
    computing(move |call, x| {
        let axes = x.shape.axes(&axes)?;
        // Keras lines the scale up with the last axes, whichever it normalises.
        if axes.iter().any(|&axis| axis + axes.len() < x.shape.rank()) {
            return Err(unsupported("its `axis` is not the last"));
        }
        let scale = spread(call, "scale", x, &axes)?;
        call.b.affine(&call.b.normalize(x, &axes, epsilon, false)?, scale.as_ref(), None)
    })
}

pub fn group(layer: &mut Definition) -> Flawed<Body> {
    let settings = &mut layer.settings;
    let (axis, groups) = (settings.int("axis", -1)?, settings.int("groups", 32)?);
    let epsilon = settings.number("epsilon", 1e-3)?;
    scale_and_center(layer)?;
    computing(move |call, x| {
        let (b, axis) = (call.b, x.shape.axis(axis)?);
        if axis == 0 {
            return Err(invalid("its `axis` is the batch"));
        }
        let channels = features(x, axis)?;
        let groups = if groups == -1 { channels } else { groups.max(0) as usize };
        let order = [vec![0, axis], x.shape.other_axes(&[0, axis])].concat();
        let y = b.normalize_groups(&b.transpose(x, &order)?, groups, epsilon)?;
        with_gamma_and_beta(call, &b.transpose_back(&y, &order)?, &[axis])
    })
}

/// `x` over its length along `axes`, whose square counts as at least `floor`.
pub fn unit_length(b: &TensorBuilder, x: &Tensor, axes: &[usize], floor: f32) -> Result<Tensor> {
    let square = b.binary(Binary::Max, &b.sum_square(x, axes)?, &Tensor::float(floor))?;
    b.div(x, &b.unary(Unary::Sqrt, &square)?)
}

pub fn unit(layer: &mut Definition) -> Flawed<Body> {
    let (axes, floor) = (axes(layer)?, if layer.writer.is_keras_3() { 1e-24 } else { 1e-12 });
    computing(move |call, x| unit_length(call.b, x, &x.shape.axes(&axes)?, floor))
}

/// `Normalization`, whose statistics are either settings or what `adapt` found.
pub fn standardize(layer: &mut Definition) -> Flawed<Body> {
    let settings = &mut layer.settings;
    let axes = settings.ints("axis")?.unwrap_or_default();
    let inverts = settings.flag("invert", false)?;
    let mut statistic = |key| settings.take(key).as_ref().map(constant).transpose();
    let given = statistic("mean")?.zip(statistic("variance")?);
    if given.is_none() {
        layer.variables("mean variance count");
    }
    computing(move |call, x| {
        let (b, mut axes) = (call.b, x.shape.axes(&axes)?);
        axes.sort_unstable();
        let statistic = |role, given: Option<&Tensor>| match given {
            None => spread(call, role, x, &axes)?.ok_or_else(|| lacks(role)),
            Some(given) => {
                let (shape, listed) = (along(x, &axes)?, pick(&x.shape.dims, &axes));
                let all = b.expand(given, Shape::of(&listed[..]))?;
                let fits = all.shape.len() == shape.len();
                fits.then(|| all.with_shape(shape)).ok_or_else(|| misfit(role, given, &listed))
            }
        };
        let mean = statistic("mean", given.as_ref().map(|given| &given.0))?;
        let variance = statistic("variance", given.as_ref().map(|given| &given.1))?;
        let deviation =
            b.binary(Binary::Max, &b.unary(Unary::Sqrt, &variance)?, &Tensor::float(EPSILON))?;
        match inverts {
            _ if deviation.has_nan() => Err(invalid("it has a variance that is negative")),
            true => b.affine(x, Some(&deviation), Some(&mean)),
            false => b.div(&b.sub(x, &mean)?, &deviation),
        }
    })
}

pub fn rescaling(layer: &mut Definition) -> Flawed<Body> {
    let scale = constant(&layer.settings.require("scale")?)?;
    let offset = layer.settings.take("offset").as_ref().map(constant).transpose()?;
    let offset = offset.filter(|offset| offset.shape.rank() > 0 || offset.uniform() != Some(0.0));
    computing(move |call, x| call.b.affine(x, Some(&scale), offset.as_ref()))
}
