//! Activations that exporters write out as arithmetic.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::builder::Builder;
use super::polynomial::{ONE, Polynomial, Powers, close, last_function, nearby};
use crate::graph::{Binary, Op, Unary, Value};

// Terms in the activation's input `x`, and in a function `f` of it.
const X: Powers = [1, 0, 0];
const X_CUBED: Powers = [3, 0, 0];
const F: Powers = [0, 1, 0];
const X_F: Powers = [1, 1, 0];

/// From here on `softplus(x)` rounds to `x` in `f32`.
const SOFTPLUS_IS_LINEAR: f32 = 15.0;

pub fn recognize(builder: &mut Builder, value: Value) -> Option<Value> {
    let (function, x) = match *builder.op(value) {
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..) => {
            scaled_elu(builder, value).or_else(|| gated(builder, value))?
        }
        Op::Binary(Binary::Max, x, scaled) => {
            let slope = slope(builder, scaled, x).filter(|slope| (0.0..1.0).contains(slope))?;
            (Unary::LeakyRelu(slope), x)
        }
        Op::Select(..) => {
            let branches = Branches::of(builder, value)?;
            (branches.activation(builder)?, branches.x)
        }
        _ => return None,
    };
    Some(builder.unary(function, x))
}

fn scaled_elu(builder: &Builder, value: Value) -> Option<(Unary, Value)> {
    let (elu, scale) = builder.as_binary(Binary::Mul, value)?;
    let Op::Unary(Unary::Elu(alpha), x) = *builder.op(elu) else { return None };
    is_selu(builder.uniform(scale)?.into(), alpha.into()).then_some((Unary::Selu, x))
}

fn is_selu(scale: f64, alpha: f64) -> bool {
    close(scale, Unary::SELU_SCALE) && close(alpha, Unary::SELU_ALPHA)
}

/// SiLU, Mish and the GELUs: `x` times a gate between 0 and 1.
fn gated(builder: &Builder, value: Value) -> Option<(Unary, Value)> {
    use Unary::{Erf, Erfc, Sigmoid, Tanh};
    let f = last_function(builder, value)?;
    let Op::Unary(function @ (Sigmoid | Tanh | Erf | Erfc), argument) = *builder.op(f) else {
        return None;
    };
    let cubic = |scale: f64| {
        let scale = scale * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        [(X, scale), (X_CUBED, scale * 0.044_715)]
    };
    // A polynomial sees through a splat, but the activation is only as wide as its input.
    let may_be_input = |&x: &Value| x < f && builder.width(x) == builder.width(value);
    nearby(builder, value).into_iter().filter(may_be_input).find_map(|x| {
        let outer = Polynomial::of(builder, value, &[x, f])?;
        let inner_is =
            |terms: &[_]| Polynomial::of(builder, argument, &[x]).is_some_and(|p| p.is(terms));
        let product = outer.is(&[(X_F, 1.0)]);
        let average = outer.is(&[(X, 0.5), (X_F, 0.5)]);
        let activation = match function {
            Sigmoid if product && argument == x => Unary::Silu,
            Sigmoid if product && inner_is(&cubic(2.0)) => Unary::GeluTanh,
            Tanh if product && builder.as_unary(Unary::Softplus, argument) == Some(x) => {
                Unary::Mish
            }
            Tanh if average && inner_is(&cubic(1.0)) => Unary::GeluTanh,
            Erf if average && inner_is(&[(X, FRAC_1_SQRT_2)]) => Unary::Gelu,
            Erfc if outer.is(&[(X_F, 0.5)]) && inner_is(&[(X, -FRAC_1_SQRT_2)]) => Unary::Gelu,
            _ => return None,
        };
        Some((activation, x))
    })
}

/// The number, not zero, that `value` is `x` times.
fn slope(builder: &Builder, value: Value, x: Value) -> Option<f32> {
    let line = Polynomial::of(builder, value, &[x])?;
    let slope = line.coefficient(X)?;
    Some(slope as f32).filter(|rounded| rounded.is_normal() && line.is(&[(X, slope)]))
}

/// A choice by whether `x` is above or below a number.
struct Branches {
    x: Value,
    threshold: f32,
    above: Value,
    below: Value,
    /// A NaN fails every comparison, so the spelling decides which branch it takes.
    nan_is_below: bool,
}

impl Branches {
    fn of(builder: &Builder, value: Value) -> Option<Self> {
        let Op::Select(condition, yes, no) = *builder.op(value) else { return None };
        let Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) = *builder.op(condition) else {
            return None;
        };
        Some(match builder.uniform(a) {
            Some(threshold) => Self { x: b, threshold, above: yes, below: no, nan_is_below: true },
            None => {
                let threshold = builder.uniform(b)?;
                Self { x: a, threshold, above: no, below: yes, nan_is_below: false }
            }
        })
    }

    fn activation(&self, builder: &Builder) -> Option<Unary> {
        let Self { x, threshold, above, below, nan_is_below } = *self;
        if threshold != 0.0 {
            let softplus = above == x && builder.as_unary(Unary::Softplus, below) == Some(x);
            return (softplus && threshold >= SOFTPLUS_IS_LINEAR).then_some(Unary::Softplus);
        }
        if above == x && builder.uniform(below) == Some(0.0) {
            return (!nan_is_below).then_some(Unary::Relu);
        }
        let is_x_above = above == x || builder.as_unary(Unary::Elu(1.0), above) == Some(x);
        if let Some(slope) = slope(builder, below, x) {
            return is_x_above.then_some(Unary::LeakyRelu(slope));
        }
        let alpha = self.alpha(builder)?;
        if is_x_above {
            return Some(Unary::Elu(alpha as f32));
        }
        let scale = slope(builder, above, x)?.into();
        is_selu(scale, alpha / scale).then_some(Unary::Selu)
    }

    /// The number that the lower branch is `exp(x) - 1` times.
    fn alpha(&self, builder: &Builder) -> Option<f64> {
        let f = last_function(builder, self.below)?;
        let below = Polynomial::of(builder, self.below, &[self.x, f])?;
        let alpha = below.coefficient(F)?;
        let matches = match *builder.op(f) {
            Op::Unary(Unary::Elu(1.0), x) => x == self.x && below.is(&[(F, alpha)]),
            Op::Unary(Unary::Exp, exponent) => {
                self.is_x_below(builder, exponent) && below.is(&[(F, alpha), (ONE, -alpha)])
            }
            _ => false,
        };
        matches.then_some(alpha)
    }

    /// Whether `value` is `x` wherever the lower branch is taken. JAX caps it, against overflow.
    fn is_x_below(&self, builder: &Builder, value: Value) -> bool {
        let capped = |inner: Self| {
            (inner.x, inner.below, inner.threshold) == (self.x, self.x, 0.0)
                && inner.nan_is_below == self.nan_is_below
                && builder.uniform(inner.above) == Some(0.0)
        };
        value == self.x
            || builder.as_unary(Unary::Clip(f32::NEG_INFINITY, 0.0), value) == Some(self.x)
            || Self::of(builder, value).is_some_and(capped)
    }
}
