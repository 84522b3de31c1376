//! `tanh` and the sigmoid for recurrent cells, whose next step waits for them.
//!
//! They take more instructions than the usual ones, but fewer of those wait for each other. With
//! `x = n · ln(2) / 2 + r`, `tanh(r)` is `r · (1 + s) / (1 + 6s)` for `s = r² / 15`, which shares the
//! one division. Large arguments are not clamped first: their results are replaced last.

use core::f32::consts::{LN_2, LOG2_E};

use super::Unary;
use super::exp::nearest_power;
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct GateTanh;

impl Unary for GateTanh {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let reduced = Reduced::new(x, 1.0);
        // A common factor moves the sums away from the powers of two, where rounding is coarsest.
        let factor = x.constant(1.625);
        let (below, above) =
            (reduced.power.mul_add(factor, -factor), reduced.power.mul_add(factor, factor));
        let quotient = reduced.mix(below, above) / reduced.mix(above, below);
        V::select(x.constant(10.0).less(x.abs()), x.constant(1.0).copysign(x), quotient)
    }
}

#[derive(Clone, Copy)]
pub struct GateSigmoid;

impl Unary for GateSigmoid {
    /// `(1 + tanh(x / 2)) / 2`, with the sum taken before the division.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let reduced @ Reduced { power, .. } = Reduced::new(x, 0.5);
        let quotient = reduced.mix(power, power) / reduced.mix(power + 1.0, power - 1.0);
        // From -80 to 16.25, beyond which the quotient could round to more than 1.
        V::select(x.constant(48.125).less((x + 31.875).abs()), x.clamp(0.0, 1.0), quotient)
    }
}

#[derive(Clone, Copy)]
struct Reduced<V> {
    /// `2^n`.
    power: V,
    r: V,
    s: V,
}

impl<V: Vector> Reduced<V> {
    /// Of `x · scale`.
    #[cfg_attr(optimized, inline(always))]
    fn new(x: V, scale: f32) -> Self {
        let (n, power) = nearest_power(x, 2.0 * LOG2_E * scale);
        let r = n.mul_add(x.constant(-LN_2 / 2.0), x * scale);
        let fifteenth = n.mul_add(x.constant(-LN_2 / 30.0), x * (scale / 15.0));
        Self { power, r, s: r * fifteenth }
    }

    /// `(a + b · tanh(r)) · (1 + 6s)`.
    #[cfg_attr(optimized, inline(always))]
    fn mix(self, a: V, b: V) -> V {
        b.mul_add(self.r, a * 6.0).mul_add(self.s, b.mul_add(self.r, a))
    }
}
