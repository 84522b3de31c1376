//! The activations in `f64`, from their definitions.

use std::f64::consts::{PI, SQRT_2};

/// The element-wise activation that a chain calls `name`, with its argument if it has one.
pub fn named(name: &str, argument: Option<f64>) -> impl Fn(f64) -> f64 + use<> {
    let function: fn(f64, Option<f64>) -> f64 = match name {
        "linear" => |x, _| x,
        "relu" => |x, _| if x < 0.0 { 0.0 } else { x },
        "leaky_relu" => |x, slope| if x < 0.0 { x * slope.unwrap_or(0.01) } else { x },
        "elu" => |x, alpha| elu(x, alpha.unwrap_or(1.0)),
        "selu" => |x, _| 1.0507009873554805 * elu(x, 1.6732632423543772),
        "gelu" | "gelu_exact" => |x, _| gated(x, libm::erfc(-x / SQRT_2) / 2.0),
        "gelu_tanh" => |x, _| gated(x, sigmoid((8.0 / PI).sqrt() * (x + 0.044715 * x.powi(3)))),
        "silu" => |x, _| gated(x, sigmoid(x)),
        "mish" => |x, _| gated(x, softplus(x).tanh()),
        "softplus" => |x, _| softplus(x),
        "tanh" => |x, _| x.tanh(),
        "sigmoid" => |x, _| sigmoid(x),
        _ => panic!("no activation is called {name}"),
    };
    move |x| function(x, argument)
}

fn elu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * x.exp_m1() } else { x }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f64) -> f64 {
    if x > 40.0 { x } else { x.exp().ln_1p() }
}

/// The limit at -∞ is zero.
fn gated(x: f64, gate: f64) -> f64 {
    if x == f64::NEG_INFINITY { 0.0 } else { x * gate }
}
