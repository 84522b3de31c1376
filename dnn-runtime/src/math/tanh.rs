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
        self.apply_to_all([x])[0]
    }

    #[cfg_attr(optimized, inline(always))]
    fn apply_to_all<V: Vector, const N: usize>(self, mut all: [V; N]) -> [V; N] {
        let (mut powers, mut remainders) = (all, all);
        for ((large, power), r) in all.iter().zip(&mut powers).zip(&mut remainders) {
            // From here on the result rounds to ±1.
            let (x, n);
            x = large.clamp(-10.0, 10.0);
            (n, *power) = nearest_power(x, 2.0 * LOG2_E);
            *r = n.mul_add(x.constant(-LN_2 / 2.0), x);
        }
        for (tanh_r, r) in all.iter_mut().zip(remainders) {
            let square = r * r;
            *tanh_r = square.polynomial([-0.3333124, 0.13108912]).mul_add(square * r, r);
        }
        for (tanh, power) in all.iter_mut().zip(powers) {
            // tanh(n · ln(2) / 2) is `below / above`.
            let (below, above) = (power - 1.0, power + 1.0);
            *tanh = above.mul_add(*tanh, below) / below.mul_add(*tanh, above);
        }
        all
    }
}
