//! The arctangent.

use core::f32::consts::FRAC_PI_2;

use super::Unary;
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct Atan;

impl Unary for Atan {
    /// An odd polynomial up to 1. Beyond it, a quarter turn minus the arctangent of `1 / x`.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        const ODD: [f32; 8] = [
            -0.33333153,
            0.19993773,
            -0.14211056,
            0.106660046,
            -0.07552215,
            0.043211862,
            -0.016367929,
            0.0029206923,
        ];
        let (a, one) = (x.abs(), x.constant(1.0));
        // From here on the result rounds to a quarter turn, and no power is subnormal.
        let t = a.at_most(one) / a.clamp(1.0, 1e9);
        let square = t * t;
        let angle = (t * square).mul_add(square.polynomial(ODD), t);
        V::select(one.less(a), x.constant(FRAC_PI_2) - angle, angle).copysign(x)
    }
}
