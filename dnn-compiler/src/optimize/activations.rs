//! Activations that exporters write out as arithmetic.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::polynomial::{ONE, Polynomial, Powers, close, last_function, nearby};
use super::rewriter::Rewriter;
use crate::graph::{Binary, Op, Unary, Value};

// Terms in the activation's input `x`, and in a function `f` of it.
const X: Powers = [1, 0, 0];
const X_CUBED: Powers = [3, 0, 0];
const F: Powers = [0, 1, 0];
const X_F: Powers = [1, 1, 0];

/// From here on `softplus(x)` rounds to `x` in `f32`.
const SOFTPLUS_IS_LINEAR: f32 = 15.0;

pub fn recognize(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let (function, x) = if let Some(branches) = Branches::of(rewriter, value) {
        (branches.activation(rewriter)?, branches.x)
    } else if let Some((x, scaled)) = rewriter.as_binary(Binary::Max, value) {
        let slope = slope(rewriter, scaled, x).filter(|slope| (0.0..1.0).contains(slope))?;
        (Unary::LeakyRelu(slope), x)
    } else if matches!(rewriter.op(value), Op::Binary(function, ..) if function.is_arithmetic()) {
        scaled_elu(rewriter, value).or_else(|| gated(rewriter, value))?
    } else {
        return None;
    };
    // The slope may be that of a PReLU, which is trained.
    let is_trained =
        matches!(function, Unary::LeakyRelu(_)) && rewriter.parameters().are_replaceable;
    (!is_trained).then(|| rewriter.unary(function, x))
}

/// PyTorch exports `logsigmoid` as the logarithm of a sigmoid, which underflows far to the left.
pub fn stabilize_log_sigmoid(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let x = rewriter.as_unary(Unary::Sigmoid, rewriter.as_unary(Unary::Log, value)?)?;
    let steps = [Unary::Neg, Unary::Softplus, Unary::Neg];
    Some(steps.into_iter().fold(x, |x, function| rewriter.unary(function, x)))
}

fn scaled_elu(rewriter: &Rewriter, value: Value) -> Option<(Unary, Value)> {
    let (elu, scale) = rewriter.as_binary(Binary::Mul, value)?;
    let Op::Unary(Unary::Elu(alpha), x) = *rewriter.op(elu) else { return None };
    is_selu(rewriter.uniform(scale)?.into(), alpha.into()).then_some((Unary::Selu, x))
}

fn is_selu(scale: f64, alpha: f64) -> bool {
    close(scale, Unary::SELU_SCALE) && close(alpha, Unary::SELU_ALPHA)
}

/// SiLU, Mish and the GELUs: `x` times a gate between 0 and 1.
fn gated(rewriter: &Rewriter, value: Value) -> Option<(Unary, Value)> {
    use Unary::{Erf, Erfc, Sigmoid, Tanh};
    let f = last_function(rewriter, value)?;
    let Op::Unary(function @ (Sigmoid | Tanh | Erf | Erfc), argument) = *rewriter.op(f) else {
        return None;
    };
    let cubic = |scale: f64| {
        let scale = scale * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        [(X, scale), (X_CUBED, scale * 0.044_715)]
    };
    // A polynomial sees through a broadcast, but the activation is only as long as its input.
    let may_be_input = |&x: &Value| x < f && rewriter.len(x) == rewriter.len(value);
    nearby(rewriter, value).into_iter().filter(may_be_input).find_map(|x| {
        let outer = Polynomial::of(rewriter, value, &[x, f])?;
        let inner_is =
            |terms: &[_]| Polynomial::of(rewriter, argument, &[x]).is_some_and(|p| p.is(terms));
        let product = outer.is(&[(X_F, 1.0)]);
        let average = outer.is(&[(X, 0.5), (X_F, 0.5)]);
        let activation = match function {
            Sigmoid if product && argument == x => Unary::Silu,
            Sigmoid if product && inner_is(&cubic(2.0)) => Unary::GeluTanh,
            Tanh if product && rewriter.as_unary(Unary::Softplus, argument) == Some(x) => {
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
fn slope(rewriter: &Rewriter, value: Value, x: Value) -> Option<f32> {
    let line = Polynomial::of(rewriter, value, &[x])?;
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
    fn of(rewriter: &Rewriter, value: Value) -> Option<Self> {
        let Op::Select(condition, yes, no) = *rewriter.op(value) else { return None };
        let Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) = *rewriter.op(condition) else {
            return None;
        };
        Some(match rewriter.uniform(a) {
            Some(threshold) => Self { x: b, threshold, above: yes, below: no, nan_is_below: true },
            None => {
                let threshold = rewriter.uniform(b)?;
                Self { x: a, threshold, above: no, below: yes, nan_is_below: false }
            }
        })
    }

    fn activation(&self, rewriter: &Rewriter) -> Option<Unary> {
        let Self { x, threshold, above, below, nan_is_below } = *self;
        if threshold != 0.0 {
            let softplus = above == x && rewriter.as_unary(Unary::Softplus, below) == Some(x);
            return (softplus && threshold >= SOFTPLUS_IS_LINEAR).then_some(Unary::Softplus);
        }
        if above == x && rewriter.uniform(below) == Some(0.0) {
            return (!nan_is_below).then_some(Unary::Relu);
        }
        let is_x_above = above == x || rewriter.as_unary(Unary::Elu(1.0), above) == Some(x);
        if let Some(slope) = slope(rewriter, below, x) {
            return is_x_above.then_some(Unary::LeakyRelu(slope));
        }
        let alpha = self.alpha(rewriter)?;
        if is_x_above {
            return Some(Unary::Elu(alpha as f32));
        }
        let scale = slope(rewriter, above, x)?.into();
        is_selu(scale, alpha / scale).then_some(Unary::Selu)
    }

    /// The number that the lower branch is `exp(x) - 1` times.
    fn alpha(&self, rewriter: &Rewriter) -> Option<f64> {
        let f = last_function(rewriter, self.below)?;
        let below = Polynomial::of(rewriter, self.below, &[self.x, f])?;
        let alpha = below.coefficient(F)?;
        let matches = match rewriter.as_unary(Unary::Exp, f) {
            Some(exponent) => {
                self.is_x_below(rewriter, exponent) && below.is(&[(F, alpha), (ONE, -alpha)])
            }
            None => {
                rewriter.as_unary(Unary::Elu(1.0), f) == Some(self.x) && below.is(&[(F, alpha)])
            }
        };
        matches.then_some(alpha)
    }

    /// Whether `value` is `x` wherever the lower branch is taken. JAX caps it, against overflow.
    fn is_x_below(&self, rewriter: &Rewriter, value: Value) -> bool {
        let capped = |inner: Self| {
            (inner.x, inner.below, inner.threshold) == (self.x, self.x, 0.0)
                && inner.nan_is_below == self.nan_is_below
                && rewriter.uniform(inner.above) == Some(0.0)
        };
        value == self.x
            || rewriter.as_unary(Unary::Clip(f32::NEG_INFINITY, 0.0), value) == Some(self.x)
            || Self::of(rewriter, value).is_some_and(capped)
    }
}
