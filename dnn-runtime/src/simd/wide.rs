//! SIMD vectors, from `fearless_simd`.

use bytemuck::Pod;
use fearless_simd::{
    Bytes, Select, Simd, SimdBase, SimdFloat, SimdInt, SimdMask, f32x4, f32x8, f32x16, i32x4,
    i32x8, i32x16, u64x2, u64x4, u64x8,
};

use super::{Half, Isa, half};
use crate::bounds::in_bounds;

macro_rules! vector {
    ($lanes:literal, $floats:ident, $integers:ident, $pairs:ident) => {
        impl<S: Simd + Isa> super::Vector for $floats<S> {
            const LANES: usize = Self::LEN;
            type Isa = S;
            type Mask = <Self as SimdBase<S>>::Mask;
            type PerLane<T: Pod> = [T; $lanes];

            #[inline(always)]
            fn isa(self) -> S {
                self.simd
            }

            #[cfg_attr(optimized, inline(always))]
            fn splat(simd: S, value: f32) -> Self {
                SimdBase::splat(simd, value)
            }

            #[cfg_attr(optimized, inline(always))]
            fn from_fn(simd: S, lane: impl FnMut(usize) -> f32) -> Self {
                SimdBase::from_fn(simd, lane)
            }

            #[cfg_attr(optimized, inline(always))]
            fn load(simd: S, values: &[f32]) -> Self {
                // The `unwrap` in `from_slice` and `store_slice` is not always optimized away.
                debug_assert_eq!(values.len(), Self::LEN);
                Self::load_array_ref(simd, values.first_chunk().unwrap_or(&[0.0; _]))
            }

            #[cfg_attr(optimized, inline(always))]
            fn load_halves(simd: S, values: &[Half]) -> Self {
                half::widen_natively(simd, values).unwrap_or_else(
                    #[inline(always)]
                    || half::widen(simd, values),
                )
            }

            #[cfg_attr(optimized, inline(always))]
            fn repeat(simd: S, values: &[f32]) -> Self {
                match *values {
                    [value] => SimdBase::splat(simd, value),
                    [a, b] => $pairs::splat(simd, bytemuck::must_cast([a, b])).bitcast(),
                    [a, b, c, d] => Self::block_splat(f32x4::load_array(simd, [a, b, c, d])),
                    _ => SimdBase::from_fn(
                        simd,
                        #[inline(always)]
                        |lane| values[lane % values.len()],
                    ),
                }
            }

            #[cfg_attr(optimized, inline(always))]
            fn store(self, values: &mut [f32]) {
                in_bounds(values.first_chunk_mut().map(|values| *values = *self));
            }

            #[cfg_attr(optimized, inline(always))]
            fn from_lanes(simd: S, lanes: &[f32; $lanes]) -> Self {
                Self::load_array_ref(simd, lanes)
            }

            #[cfg_attr(optimized, inline(always))]
            fn to_lanes(self) -> [f32; $lanes] {
                *self
            }

            #[inline(always)]
            fn lanes(&self) -> &[f32] {
                self.as_slice()
            }

            #[inline(always)]
            fn lanes_mut(&mut self) -> &mut [f32] {
                self.as_mut_slice()
            }

            #[cfg_attr(optimized, inline(always))]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                SimdFloat::mul_add(self, factor, term)
            }

            #[cfg_attr(optimized, inline(always))]
            fn abs(self) -> Self {
                SimdBase::abs(self)
            }

            #[cfg_attr(optimized, inline(always))]
            fn copysign(self, sign: Self) -> Self {
                SimdFloat::copysign(self, sign)
            }

            #[cfg_attr(optimized, inline(always))]
            fn negate_where_odd(self, bits: Self) -> Self {
                (self.bitcast::<$integers<S>>() ^ bits.bitcast::<$integers<S>>() << 31).bitcast()
            }

            #[cfg_attr(optimized, inline(always))]
            fn flush_subnormal(self) -> Self {
                let exponent =
                    self.bitcast::<$integers<S>>() & f32::INFINITY.to_bits().cast_signed();
                exponent.simd_eq(0).select(SimdBase::splat(self.simd, 0.0), self)
            }

            #[cfg_attr(optimized, inline(always))]
            fn sqrt(self) -> Self {
                SimdFloat::sqrt(self)
            }

            #[cfg_attr(optimized, inline(always))]
            fn floor(self) -> Self {
                SimdFloat::floor(self)
            }

            #[cfg_attr(optimized, inline(always))]
            fn round_ties_even(self) -> Self {
                SimdFloat::round_ties_even(self)
            }

            #[cfg_attr(optimized, inline(always))]
            fn trunc(self) -> Self {
                SimdFloat::trunc(self)
            }

            // Given a NaN, x86 returns the second operand and NEON the NaN. Relaxed wasm may do
            // anything, and strict wasm is slow.
            #[cfg_attr(optimized, inline(always))]
            fn at_least(self, low: Self) -> Self {
                if cfg!(target_family = "wasm") {
                    self.simd_lt(low).select(low, self)
                } else {
                    low.max(self)
                }
            }

            #[cfg_attr(optimized, inline(always))]
            fn at_most(self, high: Self) -> Self {
                if cfg!(target_family = "wasm") {
                    high.simd_lt(self).select(high, self)
                } else {
                    high.min(self)
                }
            }

            #[cfg_attr(optimized, inline(always))]
            fn low_bits_as_exponent(self) -> Self {
                (self.bitcast::<$integers<S>>() << 23).bitcast()
            }

            #[cfg_attr(optimized, inline(always))]
            fn biased_exponent(self) -> Self {
                (self.bitcast::<$integers<S>>() >> 23).to_float()
            }

            #[cfg_attr(optimized, inline(always))]
            fn less(self, other: Self) -> Self::Mask {
                self.simd_lt(other)
            }

            #[cfg_attr(optimized, inline(always))]
            fn less_or_equal(self, other: Self) -> Self::Mask {
                self.simd_le(other)
            }

            #[cfg_attr(optimized, inline(always))]
            fn equal(self, other: Self) -> Self::Mask {
                self.simd_eq(other)
            }

            #[cfg_attr(optimized, inline(always))]
            fn select(mask: Self::Mask, if_set: Self, otherwise: Self) -> Self {
                mask.select(if_set, otherwise)
            }

            #[cfg_attr(optimized, inline(always))]
            fn any(mask: Self::Mask) -> bool {
                mask.any_true()
            }

            #[cfg_attr(optimized, inline(always))]
            fn nonzero_lanes(self) -> u64 {
                self.simd_ne(0.0).to_bitmask()
            }

            #[cfg_attr(optimized, inline(always))]
            fn first_lanes(self, count: usize, rest: Self) -> Self {
                <Self as SimdBase<S>>::Mask::from_bitmask(self.simd, (1 << count) - 1)
                    .select(self, rest)
            }

            #[cfg_attr(optimized, inline(always))]
            fn interleave(self, other: Self) -> (Self, Self) {
                SimdBase::interleave(self, other)
            }

            #[cfg_attr(optimized, inline(always))]
            fn deinterleave(self, other: Self) -> (Self, Self) {
                SimdBase::deinterleave(self, other)
            }
        }
    };
}

vector!(4, f32x4, i32x4, u64x2);
vector!(8, f32x8, i32x8, u64x4);
vector!(16, f32x16, i32x16, u64x8);
