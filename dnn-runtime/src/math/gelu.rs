//! `x · Φ(x)`, and its approximation by `tanh`.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::exp::bounded_exp;
use super::sigmoid::gated;
use super::{Relu, Sigmoid, Unary};
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct Gelu;

impl Unary for Gelu {
    /// `relu(x) - |x| · Φ(-|x|)`, where `Φ(-a)` is `e^(-a²/2)` times a ratio of polynomials.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let a = x.abs().at_most(x.constant(14.0));
        let above = a.polynomial([0.5, 0.43622524, 0.18166041, 0.040090337, 0.0040322193]);
        let below = a.polynomial([1.0, 1.6703353, 1.1960522, 0.46530288, 0.10049856, 0.010107143]);
        (-a * above / below).mul_add(bounded_exp(a * a * -0.5), Relu.apply(x))
    }
}

#[derive(Clone, Copy)]
pub struct GeluTanh;

impl Unary for GeluTanh {
    /// `(1 + tanh(u)) / 2` is `sigmoid(2u)`, which does not cancel on the left.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        const SCALE: f64 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        let doubled = x * (x * x).polynomial([SCALE as f32, (SCALE * 0.044715) as f32]);
        gated(x, Sigmoid.apply(doubled))
    }
}
