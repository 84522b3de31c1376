//! A vector of one lane, for processors without SIMD. It computes no padding.

use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;

use super::{Half, Isa, Level, Vector, half};

/// Plain floating-point arithmetic, which every processor has or emulates.
#[derive(Clone, Copy)]
pub struct Scalar;

impl Isa for Scalar {
    const NAME: &str = "scalar";
    // A wasm engine on x86 has 16, and keeps several for itself.
    const REGISTERS: usize = if cfg!(target_family = "wasm") { 10 } else { 32 };
    const BATCHES: bool = false;
    const FUSES: bool = false;
    type X4 = OneLane;
    type X8 = OneLane;
    type X16 = OneLane;
    type Words = i32;

    #[inline(always)]
    fn level(self) -> Option<Level> {
        None
    }

    #[inline(never)]
    fn call<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

/// A float whose arithmetic rounds to `f32` on every processor.
#[derive(Clone, Copy)]
pub struct OneLane(f32);

impl OneLane {
    /// The x87 unit keeps more digits than `f32` has, until a number passes through memory. Results
    /// would then depend on which numbers the optimizer leaves in registers.
    #[inline(always)]
    fn rounded(value: f32) -> Self {
        let is_x87 = cfg!(all(target_arch = "x86", not(target_feature = "sse")));
        Self(if is_x87 { core::hint::black_box(value) } else { value })
    }
}

macro_rules! operators {
    ($($trait:ident, $method:ident, $operator:tt;)*) => {$(
        impl $trait for OneLane {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self $operator other.0
            }
        }

        impl $trait<f32> for OneLane {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                Self::rounded(self.0 $operator other)
            }
        }
    )*};
}

operators! {
    Add, add, +;
    Sub, sub, -;
    Mul, mul, *;
    Div, div, /;
}

impl Neg for OneLane {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// Zero in place of a subnormal number.
#[inline]
pub fn flush_subnormal(value: f32) -> f32 {
    if value.is_subnormal() { 0.0 } else { value }
}

impl Vector for OneLane {
    const LANES: usize = 1;
    type Isa = Scalar;
    type Mask = bool;
    type PerLane<T: Pod> = T;

    #[inline]
    fn isa(self) -> Scalar {
        Scalar
    }

    #[inline]
    fn splat(_: Scalar, value: f32) -> Self {
        Self(value)
    }

    #[inline]
    fn from_fn(_: Scalar, mut lane: impl FnMut(usize) -> f32) -> Self {
        Self(lane(0))
    }

    #[inline(always)]
    fn load(_: Scalar, values: &[f32]) -> Self {
        Self(values[0])
    }

    #[inline(always)]
    fn load_halves(_: Scalar, values: &[Half]) -> Self {
        half::widen(Scalar, values)
    }

    #[inline(always)]
    fn repeat(_: Scalar, values: &[f32]) -> Self {
        Self(values[0])
    }

    #[inline(always)]
    fn store(self, values: &mut [f32]) {
        values[0] = self.0;
    }

    #[inline(always)]
    fn from_lanes(_: Scalar, lanes: &f32) -> Self {
        Self(*lanes)
    }

    #[inline(always)]
    fn to_lanes(self) -> f32 {
        self.0
    }

    #[inline]
    fn lanes(&self) -> &[f32] {
        core::slice::from_ref(&self.0)
    }

    #[inline]
    fn lanes_mut(&mut self) -> &mut [f32] {
        core::slice::from_mut(&mut self.0)
    }

    #[inline]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline]
    fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0))
    }

    #[inline]
    fn negate_where_odd(self, bits: Self) -> Self {
        Self(f32::from_bits(self.0.to_bits() ^ bits.0.to_bits() << 31))
    }

    #[inline]
    fn flush_subnormal(self) -> Self {
        Self(flush_subnormal(self.0))
    }

    #[inline]
    fn sqrt(self) -> Self {
        Self::rounded(libm::sqrtf(self.0))
    }

    #[inline]
    fn floor(self) -> Self {
        Self(libm::floorf(self.0))
    }

    #[inline]
    fn round_ties_even(self) -> Self {
        Self(libm::roundevenf(self.0))
    }

    #[inline]
    fn trunc(self) -> Self {
        Self(libm::truncf(self.0))
    }

    #[inline]
    fn at_least(self, low: Self) -> Self {
        if self.0 < low.0 { low } else { self }
    }

    #[inline]
    fn at_most(self, high: Self) -> Self {
        if self.0 > high.0 { high } else { self }
    }

    #[inline]
    fn low_bits_as_exponent(self) -> Self {
        Self(f32::from_bits(self.0.to_bits() << 23))
    }

    #[inline]
    fn biased_exponent(self) -> Self {
        Self((self.0.to_bits().cast_signed() >> 23) as f32)
    }

    #[inline]
    fn less(self, other: Self) -> bool {
        self.0 < other.0
    }

    #[inline]
    fn less_or_equal(self, other: Self) -> bool {
        self.0 <= other.0
    }

    #[inline]
    fn equal(self, other: Self) -> bool {
        self.0 == other.0
    }

    #[inline]
    fn select(mask: bool, if_set: Self, otherwise: Self) -> Self {
        if mask { if_set } else { otherwise }
    }

    #[inline]
    fn any(mask: bool) -> bool {
        mask
    }

    #[inline]
    fn nonzero_lanes(self) -> u64 {
        (self.0 != 0.0).into()
    }

    #[inline]
    fn first_lanes(self, count: usize, rest: Self) -> Self {
        Self::select(count > 0, self, rest)
    }

    #[inline]
    fn interleave(self, other: Self) -> (Self, Self) {
        (self, other)
    }

    #[inline]
    fn deinterleave(self, other: Self) -> (Self, Self) {
        (self, other)
    }
}
