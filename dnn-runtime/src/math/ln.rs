//! `ln(x) = n · ln(2) + ln(m)`, with `n` whole and `m` near 1.

use core::f32::consts::{LN_2, SQRT_2};

use super::Unary;
use super::exp::nearest_power;
use crate::simd::Vector;

/// `ln(1 + u)` for `u` from -1/2 to 1, as `2 · atanh(u / (2 + u))`.
#[cfg_attr(optimized, inline(always))]
pub(super) fn small_ln_1p<V: Vector>(u: V) -> V {
    let z = u / (u + 2.0);
    let square = z * z;
    square.polynomial([0.6666642, 0.40021527, 0.28001806, 0.28011987]).mul_add(square * z, z + z)
}

/// `n` and `m` such that a positive, finite `x` is `2^n · m`, with `m` from `√½` to `√2`.
#[cfg_attr(optimized, inline(always))]
pub(super) fn exponent_and_mantissa<V: Vector>(x: V) -> (V, V) {
    // A step towards 1 makes subnormal numbers normal, and keeps `2^-n` in range.
    let step = V::select(x.less(x.constant(1.0)), x.constant(32.0), x.constant(-32.0));
    let scaled = x * nearest_power(step, 1.0).1;
    let n = (scaled * SQRT_2).biased_exponent() - 127.0;
    (n - step, scaled * nearest_power(n, -1.0).1)
}

#[derive(Clone, Copy)]
pub struct Log;

impl Unary for Log {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let (n, m) = exponent_and_mantissa(x);
        let ln = n.mul_add(x.constant(LN_2), small_ln_1p(m - 1.0));

        let zero = x.constant(0.0);
        let ln = V::select(x.less(x.constant(f32::INFINITY)), ln, x);
        let ln = V::select(x.equal(zero), x.constant(f32::NEG_INFINITY), ln);
        V::select(x.less(zero), x.constant(f32::NAN), ln)
    }
}
