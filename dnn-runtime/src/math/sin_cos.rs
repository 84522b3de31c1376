//! `sin(x) = ±sin(r)`, where `x = n · π + r` with `n` whole and `|r| ≤ π / 2`. The cosine is the
//! sine a quarter turn later.
//!
//! `r` keeps its relative accuracy for every `x`, so the results keep theirs near each zero.

use core::f32::consts::FRAC_1_PI;

use super::{ROUNDER, Unary};
use crate::simd::{Isa, Vector};

#[derive(Clone, Copy)]
pub struct Sin;

impl Unary for Sin {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let shifted = x.mul_add(x.constant(FRAC_1_PI), x.constant(ROUNDER));
        let r = remainder(x, shifted - ROUNDER).negate_where_odd(shifted);
        small_sin(replace_far_lanes(x, 0, r))
    }
}

#[derive(Clone, Copy)]
pub struct Cos;

impl Unary for Cos {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let shifted = x.polynomial([0.5, FRAC_1_PI]).mul_add(x.constant(1.0), x.constant(ROUNDER));
        let r = remainder(x, shifted - ROUNDER - 0.5).negate_where_odd(shifted);
        small_sin(replace_far_lanes(x, 1, r))
    }
}

/// `sin(r)` for `|r|` up to a little past `π / 2`.
#[cfg_attr(optimized, inline(always))]
fn small_sin<V: Vector>(r: V) -> V {
    let square = r * r;
    let series = square.polynomial([-0.16666654, 0.00833293, -0.00019799652, 2.5841225e-6]);
    series.mul_add(square * r, r).clamp(-1.0, 1.0)
}

/// `x - n · π`, by Cody and Waite's method: π comes in parts, and the steps that cancel are exact.
#[cfg_attr(optimized, inline(always))]
fn remainder<V: Vector>(x: V, n: V) -> V {
    #[cfg_attr(optimized, inline(always))]
    fn subtract<V: Vector, const N: usize>(mut x: V, n: V, parts: [f32; N]) -> V {
        for part in parts {
            x = n.mul_add(x.constant(-part), x);
        }
        x
    }

    if V::Isa::FUSES {
        subtract(x, n, [3.1415925, 1.5099579e-7, 1.0780605e-14])
    } else {
        subtract(x, n, [3.140625, 0.0009675026, 1.5099067e-7, 5.126688e-12])
    }
}

/// Replaces `r` in the lanes where `x` is too large for [`remainder`].
#[cfg_attr(optimized, inline(always))]
fn replace_far_lanes<V: Vector>(x: V, quarter_turns: u32, r: V) -> V {
    // Fused, `x / π` gets too coarse. Otherwise `2n` outgrows the 12 bits that exact products allow.
    let far = x.constant(if V::Isa::FUSES { 1_048_576.0 } else { 6400.0 }).less(x.abs());
    if !V::any(far) {
        return r;
    }
    let mut reduced = x;
    reduce_each(reduced.lanes_mut(), quarter_turns);
    V::select(far, reduced, r)
}

#[cold]
#[inline(never)]
fn reduce_each(lanes: &mut [f32], quarter_turns: u32) {
    for x in lanes {
        *x = reduce(*x, quarter_turns).unwrap_or(f32::NAN);
    }
}

/// The angle within `±π / 2` that has the sine of `x + quarter_turns · π / 2`, for a finite `x`
/// of at least 2 in magnitude. It is Payne and Hanek's method, in fixed point.
fn reduce(x: f32, quarter_turns: u32) -> Option<f32> {
    /// `2^232 / π`, upper half first.
    const INVERSE_PI: [u128; 2] =
        [0x51_7cc1_b727_220a_94fe_13ab_e8fa, 0x9a6e_e06d_b14a_cc9e_21c8_20ff_28b1_d5ef];
    /// `2^61 · π`.
    const PI: i128 = 0x6487_ed51_10b4_611a;
    /// A turn is `2^128`, so whole turns wrap away.
    const QUARTER_TURN: u128 = 1 << 126;

    let exponent = (x.abs().to_bits() >> 23).checked_sub(127).filter(|e| (1..128).contains(e))?;
    let mantissa = x.to_bits() & 0x7f_ffff | 0x80_0000;
    let unit = INVERSE_PI[0] << exponent | INVERSE_PI[1] >> (128 - exponent);
    let angle = unit.wrapping_mul(mantissa.into());
    let angle = if x < 0.0 { angle.wrapping_neg() } else { angle };
    let angle = angle.wrapping_add(u128::from(quarter_turns) * QUARTER_TURN).cast_signed();

    // sin(π - a) = sin(a)
    let near_zero = angle.unsigned_abs() <= QUARTER_TURN;
    let angle = if near_zero { angle } else { i128::MIN.wrapping_sub(angle) };
    let radians = (((angle >> 64) * PI) >> 64) as i64;
    Some(radians as f32 / (1u64 << 60) as f32)
}
