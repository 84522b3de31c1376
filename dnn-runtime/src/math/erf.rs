//! The error function and its complement. Each keeps its relative accuracy where it is small.

use core::f32::consts::FRAC_2_SQRT_PI;

use super::Unary;
use super::exp::{bounded_exp, exp_m1_of_negative};
use super::product::product_error;
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct Erf;

impl Unary for Erf {
    /// `1 - e^p`, where `p` is a polynomial for `ln(erfc(|x|))`.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        const LN_ERFC: [f32; 8] = [
            -FRAC_2_SQRT_PI,
            -0.63661647,
            -0.102814406,
            0.019321704,
            -0.00020570029,
            -0.0012517576,
            0.0003810044,
            -4.0708426e-5,
        ];
        // From here on the result rounds to ±1.
        let a = x.abs().at_most(x.constant(4.0));
        exp_m1_of_negative(a * a.polynomial(LN_ERFC)).copysign(x)
    }
}

#[derive(Clone, Copy)]
pub struct Erfc;

impl Unary for Erfc {
    /// `e^(-x²)` times a ratio of polynomials in `|x|`, or on the left, 2 minus that.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let a = x.abs().at_most(x.constant(9.5));
        let above = a.polynomial([1.0, 1.2305992, 0.72328717, 0.22519824, 0.031929225]);
        let below = a.polynomial([1.0, 2.3589787, 2.3851032, 1.309818, 0.39918318, 0.056592263]);
        let exponent = -a * a;
        let tail = above / below * bounded_exp(exponent);
        // The exponent is off by up to 4e-6, and `e^error` is `1 + error`.
        let tail = tail.mul_add(product_error(-a, a, exponent), tail);
        V::select(x.less(x.constant(0.0)), x.constant(2.0) - tail, tail)
    }
}
