//! The digits that a rounded product loses.

use crate::simd::{Isa, Vector};

/// `a · b - near`, where `near` agrees with the product in nearly all of its digits. It is exact
/// if `near` is the rounded product. The factors must be below 1e34.
#[cfg_attr(optimized, inline(always))]
pub(super) fn product_error<V: Vector>(a: V, b: V, near: V) -> V {
    if V::Isa::FUSES {
        return a.mul_add(b, -near);
    }
    // Dekker's method: the products of halves are exact.
    let ((a_high, a_low), (b_high, b_low)) = (split(a), split(b));
    a_high * b_high - near + a_high * b_low + a_low * b_high + a_low * b_low
}

/// Two numbers of 12 bits that add up to `x`, by Veltkamp's method.
#[cfg_attr(optimized, inline(always))]
fn split<V: Vector>(x: V) -> (V, V) {
    let spread = x * 4097.0;
    let high = spread - (spread - x);
    (high, x - high)
}
