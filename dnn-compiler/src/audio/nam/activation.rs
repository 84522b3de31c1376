//! An activation, which is a name or an object with a `type`.

use crate::audio::activation::Activation;
use crate::audio::{no_other_keys, not_computed};
use crate::error::Refusal;
use crate::graph::Unary;
use crate::json::{Json, Kind, Object};
use crate::tensors::refusals::damaged;
use crate::text::quoted;

pub fn read(activation: &Json, channels: usize) -> Result<Activation, Refusal> {
    let mut arguments = Object::empty(activation);
    let name = match activation.kind() {
        Kind::Object => {
            arguments = activation.object()?;
            arguments.require("type")?.string()?
        }
        _ => activation.string()?,
    };
    let mut number = |key, default| arguments.take_or(key, default, Json::number);
    let mut bounds = || match [number("min_val", -1.0)?, number("max_val", 1.0)?] {
        [low, high] if low > high => {
            Err(damaged(format!("{activation} has a `min_val` above its `max_val`")))
        }
        bounds => Ok(bounds),
    };
    let function = match name.as_str() {
        "Tanh" => Activation::Unary(Unary::Tanh),
        "Sigmoid" => Activation::Unary(Unary::Sigmoid),
        "ReLU" => Activation::Unary(Unary::Relu),
        "SiLU" => Activation::Unary(Unary::Silu),
        "LeakyReLU" => Activation::Unary(Unary::LeakyRelu(number("negative_slope", 0.01)?)),
        "Hardtanh" => bounds().map(|[low, high]| Activation::Unary(Unary::Clip(low, high)))?,
        "LeakyHardtanh" | "LeakyHardTanh" => Activation::LeakyHardtanh {
            bounds: bounds()?,
            slopes: [number("min_slope", 0.01)?, number("max_slope", 0.01)?],
        },
        "PReLU" => Activation::Prelu(slopes(&mut arguments, channels)?),
        "Hardswish" => Activation::Hardswish,
        "Softsign" => Activation::Softsign,
        "Softsigmoid" => Activation::Softsigmoid,
        _ => return Err(not_computed(format!("the activation {} in {activation}", quoted(&name)))),
    };
    no_other_keys(arguments)?;
    Ok(function)
}

/// They are trained, so no default could be right.
fn slopes(arguments: &mut Object, channels: usize) -> Result<Vec<f32>, Refusal> {
    let Some(list) = arguments.take("negative_slopes") else {
        return Ok(vec![arguments.require("negative_slope")?.number()?]);
    };
    let slopes = list.finite_array()?;
    match slopes.shape == [channels] || slopes.shape == [1] {
        true => Ok(slopes.numbers),
        false => Err(list.is_not(format!("one of {channels} slopes"))),
    }
}
