//! `x^y = e^(y · ln|x|)`, with the signs and special cases of C's `pow`.
//!
//! An absolute error in the exponent is a relative error in the result, and the exponent reaches
//! 88. So the logarithm and the product are each carried as a sum of two numbers.

use super::exp::{LN_2_HIGH, LN_2_LOW, exp_of_sum};
use super::ln::exponent_and_mantissa;
use super::product::product_error;
use super::{Binary, Relu, Unary};
use crate::simd::Vector;

/// It is even, and takes every base but ±1 to zero or infinity, as all larger exponents do.
const HUGE_EXPONENT: f32 = (1u64 << 32) as f32;

#[derive(Clone, Copy)]
pub struct Pow;

impl Binary for Pow {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V, y: V) -> V {
        let (zero, one) = (x.constant(0.0), x.constant(1.0));
        let (a, y) = (x.abs(), y.clamp(-HUGE_EXPONENT, HUGE_EXPONENT));

        let (high, low) = precise_ln(a);
        let product = y * high;
        let power = exp_of_sum(product, y.mul_add(low, product_error(y, high, product)));

        let negative_base = V::select(y.round_ties_even().equal(y), power, x.constant(f32::NAN));
        let power = V::select(x.less(zero), negative_base, power);
        // Only zero and infinity are their own doubles, and their powers are one or the other.
        let limit = Relu.apply((a - 1.0) * y * f32::INFINITY);
        let power = V::select((a + a).equal(a), limit, power);

        let odd = (y - (y * 0.5).round_ties_even() * 2.0).abs().equal(one);
        let power = V::select(odd, power.copysign(x), power);
        // These two are 1 even beside a NaN.
        V::select(y.equal(zero), one, V::select(x.equal(one), one, power))
    }
}

/// Two numbers whose sum is `ln(x)` to about 28 bits, for a positive, finite `x`.
#[cfg_attr(optimized, inline(always))]
fn precise_ln<V: Vector>(x: V) -> (V, V) {
    // ln(1 + u) = 2 · atanh(w / 2) = w + w³ / 12 + …, where w = u / (1 + u / 2).
    let (n, m) = exponent_and_mantissa(x);
    let u = m - 1.0;
    let half = u * 0.5;
    let w = u / (half + 1.0);
    // What the division left over counts for 1 / (1 + w / 2) of itself.
    let left_over = product_error(-w, half, w - u);
    let correction = left_over * w.polynomial([1.0, -0.5, 0.25]);
    let square = w * w;
    let series = square.polynomial([0.08333347, 0.01249292, 0.0023341903]);

    let octaves = n * LN_2_HIGH;
    let high = octaves + w;
    let low = n.mul_add(x.constant(LN_2_LOW), octaves - high + w) + correction;
    (high, series.mul_add(square * w, low))
}
