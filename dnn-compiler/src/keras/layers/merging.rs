//! Layers that take a list of tensors.

use super::normalization::{EPSILON, unit_length};
use crate::builder::Operand;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::tensor::Tensor;
use crate::graph::Binary;
use crate::keras::call::Call;
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};

/// The list has at least one tensor.
fn merging(merge: impl Fn(&Call, &[Tensor]) -> Result<Tensor> + 'static) -> Flawed<Body> {
    Ok(Body::Computed(Box::new(move |call| {
        call.accept("inputs")?;
        match &call.tensors("inputs")?[..] {
            parts @ [_, ..] if parts.iter().all(|x| x.shape.rank() > 0) => {
                Ok(vec![merge(call, parts)?])
            }
            _ => Err(invalid("it is not given a list of tensors")),
        }
    })))
}

/// Refuses integers, which Keras would wrap around where they overflow.
pub fn refuse_integers(operands: &[Tensor]) -> Result<()> {
    match operands.iter().all(|x| x.kind.is_whole()) {
        true => Err(unsupported("it computes with integers")),
        false => Ok(()),
    }
}

/// Unlike NumPy, a merging layer gives a tensor its missing axes just after the batch.
fn folded(call: &Call, function: Binary, parts: &[Tensor]) -> Result<Tensor> {
    refuse_integers(parts)?;
    let rank = parts.iter().map(|x| x.shape.rank()).max().unwrap_or(0);
    let widened =
        |x: &Tensor| call.floats(&x.with_shape(x.shape.with_ones(1, rank - x.shape.rank())));
    parts[1..]
        .iter()
        .try_fold(widened(&parts[0])?, |all, x| call.b.binary(function, &all, &widened(x)?))
}

pub fn fold(function: Binary) -> Flawed<Body> {
    merging(move |call, parts| folded(call, function, parts))
}

pub fn average(_: &mut Definition) -> Flawed<Body> {
    merging(|call, parts| {
        call.b.div(&folded(call, Binary::Add, parts)?, &Tensor::float(parts.len() as f32))
    })
}

pub fn concatenate(layer: &mut Definition) -> Flawed<Body> {
    let axis = layer.settings.int("axis", -1)?;
    merging(move |call, parts| call.b.concat(parts, parts[0].shape.axis(axis)?))
}

pub fn dot(layer: &mut Definition) -> Flawed<Body> {
    let axes = match layer.settings.ints("axes")?.unwrap_or_default()[..] {
        [both] => [both; 2],
        [first, second] => [first, second],
        _ => return Err(invalid("it needs one axis for each input").into()),
    };
    let floor = if layer.writer.is_keras_3() { EPSILON * EPSILON } else { 1e-12 };
    let normalizes = layer.settings.flag("normalize", false)?;
    merging(move |call, parts| {
        let [x, y] = parts else { return Err(invalid("it is not given two tensors")) };
        let summed = [x.shape.axis(axes[0])?, y.shape.axis(axes[1])?];
        if summed.contains(&0) {
            return Err(invalid("one of its `axes` is the batch"));
        }
        let factor = |x: &Tensor, axis| match (call.floats(x)?, normalizes) {
            (x, true) => unit_length(call.b, &x, &[axis], floor),
            (x, false) => Ok(x),
        };
        let factors = [factor(x, summed[0])?, factor(y, summed[1])?];
        // The result has the batch, the other axes of `x`, and then those of `y`.
        let kept = x.shape.rank() + y.shape.rank() - 3;
        let operand = |at: usize, first: usize| {
            let mut axes =
                Vec::from_iter([0].into_iter().chain(first..).take(factors[at].shape.rank() - 1));
            axes.insert(summed[at], kept);
            Operand { tensor: &factors[at], axes }
        };
        let z = call.b.contract(operand(0, 1), operand(1, x.shape.rank() - 1), kept + 1, kept)?;
        Ok(if kept == 1 { z.with_shape(z.shape.with_ones(1, 1)) } else { z })
    })
}
