//! `tanh(x)`, by the addition formula, from `x = n · ln(2) / 2 + r`.

use core::f32::consts::{LN_2, LOG2_E};

use super::Unary;
use super::exp::nearest_power;
use crate::simd::Vector;
use crate::unroll::short_loop;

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
        short_loop!(at < N => {
            let (x, n);
            // From here on the result rounds to ±1.
            x = all[at].clamp(-10.0, 10.0);
            (n, powers[at]) = nearest_power(x, 2.0 * LOG2_E);
            remainders[at] = n.mul_add(x.constant(-LN_2 / 2.0), x);
        });
        short_loop!(at < N => {
            let (r, square) = (remainders[at], remainders[at] * remainders[at]);
            all[at] = square.polynomial([-0.3333124, 0.13108912]).mul_add(square * r, r);
        });
        short_loop!(at < N => {
            // tanh(n · ln(2) / 2) is `below / above`.
            let (tanh_r, below, above) = (all[at], powers[at] - 1.0, powers[at] + 1.0);
            all[at] = above.mul_add(tanh_r, below) / below.mul_add(tanh_r, above);
        });
        all
    }
}
