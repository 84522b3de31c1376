//! `tanh(x)`, by the addition formula, from `x = n · ln(2) / 2 + r`.

use core::f32::consts::{LN_2, LOG2_E};

use super::Unary;
use super::exp::nearest_power;
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct Tanh;

impl Unary for Tanh {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        // From here on the result rounds to ±1.
        let x = x.clamp(-10.0, 10.0);
        let (n, power) = nearest_power(x, 2.0 * LOG2_E);
        let r = n.mul_add(x.constant(-LN_2 / 2.0), x);
        let square = r * r;
        let tanh_r = square.polynomial([-0.3333124, 0.13108912]).mul_add(square * r, r);
        // tanh(n · ln(2) / 2) is `below / above`.
        let (below, above) = (power - 1.0, power + 1.0);
        above.mul_add(tanh_r, below) / below.mul_add(tanh_r, above)
    }
}
