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
    fn apply_to_all<V: Vector, const N: usize>(self, x: [V; N]) -> [V; N] {
        let (mut x, mut n, mut power, mut square, mut tanh_r) = (x, x, x, x, x);
        for i in 0..N {
            // From here on the result rounds to ±1.
            x[i] = x[i].clamp(-10.0, 10.0);
        }
        for i in 0..N {
            (n[i], power[i]) = nearest_power(x[i], 2.0 * LOG2_E);
        }
        let mut r = x;
        for i in 0..N {
            r[i] = n[i].mul_add(x[i].constant(-LN_2 / 2.0), x[i]);
            square[i] = r[i] * r[i];
        }
        for i in 0..N {
            tanh_r[i] =
                square[i].polynomial([-0.3333124, 0.13108912]).mul_add(square[i] * r[i], r[i]);
        }
        for i in 0..N {
            // tanh(n · ln(2) / 2) is `below / above`.
            let (below, above) = (power[i] - 1.0, power[i] + 1.0);
            x[i] = above.mul_add(tanh_r[i], below) / below.mul_add(tanh_r[i], above);
        }
        x
    }
}
