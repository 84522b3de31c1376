//! `1 / (1 + e^-x)`, with `e^r` as a fraction that shares the one division.

use core::f32::consts::LOG2_E;

use super::Unary;
use super::exp::{OVERFLOW, UNDERFLOW, nearest_power, remainder};
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct Sigmoid;

impl Unary for Sigmoid {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let x = (-x).clamp(UNDERFLOW, OVERFLOW);
        let (n, power) = nearest_power(x, LOG2_E);
        let r = remainder(x, n);
        // e^r = (q + r) / (q - r), where q = r / tanh(r / 2).
        let q = (r * r).polynomial([2.0, 0.16666618, -0.002765947]);
        (q - r) / power.mul_add(q + r, q - r)
    }
}

/// `x · gate`, for a gate that is zero far to the left, where even -∞ must give zero.
#[cfg_attr(optimized, inline(always))]
pub(super) fn gated<V: Vector>(x: V, gate: V) -> V {
    x.at_least(x.constant(f32::MIN)) * gate
}

#[derive(Clone, Copy)]
pub struct Silu;

impl Unary for Silu {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        gated(x, Sigmoid.apply(x))
    }
}
