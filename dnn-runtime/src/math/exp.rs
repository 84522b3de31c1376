//! `e^x = 2^n · e^r`, with `n` whole and `|r| ≤ ln(2) / 2`.

use core::f32::consts::{LN_2, LOG2_E};

use super::{ROUNDER, Unary};
use crate::simd::Vector;

/// Adding this rounds to a whole number, and leaves that number's biased exponent in the low bits.
const BIASED_ROUNDER: f32 = ROUNDER + 127.0;

/// Here `n` is -127, whose power of two has the bits of zero.
pub(super) const UNDERFLOW: f32 = -88.0;
/// Here `n` is 128, whose power of two has the bits of infinity.
pub(super) const OVERFLOW: f32 = 89.0;
/// Here the result rounds to zero, even as a subnormal number.
const SUBNORMAL_UNDERFLOW: f32 = -105.0;

/// `ln(2)` in two parts. The first is short, so its product with an exponent is exact.
pub(super) const LN_2_HIGH: f32 = 355.0 / 512.0;
pub(super) const LN_2_LOW: f32 = (core::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;

/// The whole number `n` nearest to `x * scale`, and `2^n`, for `n` from -127 to 128.
#[cfg_attr(optimized, inline(always))]
pub(super) fn nearest_power<V: Vector>(x: V, scale: f32) -> (V, V) {
    let shifted = x.mul_add(x.constant(scale), x.constant(BIASED_ROUNDER));
    (shifted - BIASED_ROUNDER, shifted.low_bits_as_exponent())
}

/// `x - n · ln(2)`, in two steps of which the first is exact.
#[cfg_attr(optimized, inline(always))]
pub(super) fn remainder<V: Vector>(x: V, n: V) -> V {
    n.mul_add(x.constant(-LN_2_LOW), n.mul_add(x.constant(-LN_2_HIGH), x))
}

/// `e^r - 1` for `|r| ≤ ln(2) / 2`.
#[cfg_attr(optimized, inline(always))]
fn small_exp_m1<V: Vector>(r: V) -> V {
    // In two halves, which do not wait for each other.
    let square = r * r;
    let high = square.mul_add(r.constant(0.0013882497), r.polynomial([0.041667204, 0.008366647]));
    high.mul_add(square, r.polynomial([0.49999997, 0.16666542])).mul_add(square, r)
}

/// `e^x` for `x` up to 88. Results below 1e-38 become zero.
#[cfg_attr(optimized, inline(always))]
pub(crate) fn bounded_exp<V: Vector>(x: V) -> V {
    let x = x.at_least(x.constant(UNDERFLOW));
    let (n, power) = nearest_power(x, LOG2_E);
    small_exp_m1(remainder(x, n)).mul_add(power, power)
}

#[derive(Clone, Copy)]
pub struct BoundedExp;

impl Unary for BoundedExp {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        bounded_exp(x)
    }
}

/// `e^x - 1` for `x ≤ 0`.
#[cfg_attr(optimized, inline(always))]
pub(super) fn exp_m1_of_negative<V: Vector>(x: V) -> V {
    let x = x.at_least(x.constant(UNDERFLOW));
    let (n, power) = nearest_power(x, LOG2_E);
    // One step will do: the error grows with `n`, but `2^n` shrinks faster.
    small_exp_m1(n.mul_add(x.constant(-LN_2), x)).mul_add(power, power - 1.0)
}

/// `2^n · e^r`. `2^n` may be out of range when the result is not, so it comes as two factors.
#[cfg_attr(optimized, inline(always))]
fn scaled_exp<V: Vector>(n: V, r: V) -> V {
    let (half, first) = nearest_power(n, 0.5);
    let (_, second) = nearest_power(n - half, 1.0);
    small_exp_m1(r).mul_add(first, first) * second
}

/// `e^(high + low)` over the whole range, without rounding the sum. Both must be finite, and
/// `low` much the smaller.
#[cfg_attr(optimized, inline(always))]
pub(super) fn exp_of_sum<V: Vector>(high: V, low: V) -> V {
    let (n, _) = nearest_power((high + low).clamp(SUBNORMAL_UNDERFLOW, OVERFLOW), LOG2_E);
    // The remainder is large only where `n` was clamped, and then its sign is all that matters.
    scaled_exp(n, (remainder(high, n) + low).clamp(-1.0, 1.0))
}

/// `e^x` over the whole range, subnormal results included.
#[derive(Clone, Copy)]
pub struct Exp;

impl Unary for Exp {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let x = x.clamp(SUBNORMAL_UNDERFLOW, OVERFLOW);
        let (n, _) = nearest_power(x, LOG2_E);
        scaled_exp(n, remainder(x, n))
    }
}
