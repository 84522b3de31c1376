//! The interpreter's exponential, logistic function and tanh, in fixed point.
//!
//! Their errors are far below a code, but now and then they decide on which side of a half one falls.
//! Results have 31 bits after the point.

use dnn_layout::fixed_point::{high_product, reciprocal_of_one_plus, rounding_shift};

const ONE: i32 = i32::MAX;

/// The bits after the point in the arguments of [`logistic`] and [`tanh`].
pub const SIGMOID_BITS: u32 = 27;

/// Of an `x` that is not positive, and has 26 or 27 `bits` after the point.
pub fn exp(x: i32, bits: u32) -> i32 {
    if x == 0 {
        return ONE;
    }
    let quarter = 1 << (bits - 2);
    let fraction = (x & (quarter - 1)) - quarter;
    // Each bit in the rest of `x` is a factor of its own.
    let quarters = (fraction - x) >> (bits - 2);
    let powers = (0..u32::BITS).filter(|bit| quarters >> bit & 1 == 1);
    let factors = powers.map(|bit| fixed((-0.25 * 2f64.powi(bit.cast_signed())).exp()));
    factors.fold(exp_of_last_quarter(fraction << (31 - bits)), high_product)
}

/// Taylor's series around -1/8, up to the fourth power.
fn exp_of_last_quarter(x: i32) -> i32 {
    let (offset, centre) = (x + fixed(0.125), fixed((-0.125f64).exp()));
    let square = high_product(offset, offset);
    let (cube, fourth) = (high_product(square, offset), high_product(square, square));
    let higher = high_product(rounding_shift(fourth, 2) + cube, fixed(1.0 / 3.0)) + square;
    centre + high_product(centre, offset + rounding_shift(higher, 1))
}

pub fn logistic(x: i32) -> i32 {
    let of_magnitude = reciprocal_of_one_plus(exp(-x.abs(), SIGMOID_BITS)).saturating_mul(2);
    match x {
        ..0 => ONE - of_magnitude,
        0 => fixed(0.5),
        1.. => of_magnitude,
    }
}

pub fn tanh(x: i32) -> i32 {
    // With one bit less after the point, the same number is twice as much.
    let reciprocal = reciprocal_of_one_plus(exp(-x.abs(), SIGMOID_BITS - 1));
    x.signum() * (reciprocal - fixed(0.25)).saturating_mul(4)
}

fn fixed(number: f64) -> i32 {
    (number * f64::from(1u32 << 31)).round() as i32
}
