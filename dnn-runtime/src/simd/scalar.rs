//! A vector of one lane, for processors without SIMD. It computes no padding.

use bytemuck::Pod;

use super::{Half, Isa, Level, Vector, half};

/// Plain floating-point arithmetic, which every processor has or emulates.
#[derive(Clone, Copy)]
pub struct Scalar;

impl Isa for Scalar {
    const NAME: &str = "scalar";
    const REGISTERS: usize = 32;
    const BATCHES: bool = false;
    const FUSES: bool = false;
    type X4 = f32;
    type X8 = f32;
    type X16 = f32;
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

impl Vector for f32 {
    const LANES: usize = 1;
    type Isa = Scalar;
    type Mask = bool;
    type PerLane<T: Pod> = T;

    #[inline]
    fn isa(self) -> Scalar {
        Scalar
    }

    #[inline]
    fn splat(_: Scalar, value: f32) -> f32 {
        value
    }

    #[inline]
    fn from_fn(_: Scalar, mut lane: impl FnMut(usize) -> f32) -> f32 {
        lane(0)
    }

    #[inline(always)]
    fn load(_: Scalar, values: &[f32]) -> f32 {
        values[0]
    }

    #[inline(always)]
    fn load_halves(_: Scalar, values: &[Half]) -> f32 {
        half::widen(Scalar, values)
    }

    #[inline(always)]
    fn repeat(_: Scalar, values: &[f32]) -> f32 {
        values[0]
    }

    #[inline(always)]
    fn store(self, values: &mut [f32]) {
        values[0] = self.rounded();
    }

    #[inline(always)]
    fn from_lanes(_: Scalar, lanes: &f32) -> f32 {
        *lanes
    }

    #[inline(always)]
    fn to_lanes(self) -> f32 {
        self
    }

    #[inline]
    fn lanes(&self) -> &[f32] {
        core::slice::from_ref(self)
    }

    #[inline]
    fn lanes_mut(&mut self) -> &mut [f32] {
        core::slice::from_mut(self)
    }

    /// The x87 unit keeps more digits than `f32` has, until a number passes through memory. The
    /// activations find whole numbers by pushing those digits out, and `softmax` subtracts its
    /// largest value from itself.
    #[inline(always)]
    fn rounded(self) -> f32 {
        let is_x87 = cfg!(all(target_arch = "x86", not(target_feature = "sse")));
        if is_x87 { core::hint::black_box(self) } else { self }
    }

    #[inline]
    fn mul_add(self, factor: f32, term: f32) -> f32 {
        (self * factor + term).rounded()
    }

    #[inline]
    fn abs(self) -> f32 {
        f32::abs(self)
    }

    #[inline]
    fn copysign(self, sign: f32) -> f32 {
        f32::copysign(self, sign)
    }

    #[inline]
    fn negate_where_odd(self, bits: f32) -> f32 {
        f32::from_bits(self.to_bits() ^ bits.to_bits() << 31)
    }

    #[inline]
    fn flush_subnormal(self) -> Self {
        if self.is_subnormal() { 0.0 } else { self }
    }

    #[inline]
    fn sqrt(self) -> f32 {
        libm::sqrtf(self)
    }

    #[inline]
    fn floor(self) -> f32 {
        libm::floorf(self)
    }

    #[inline]
    fn round_ties_even(self) -> f32 {
        libm::roundevenf(self)
    }

    #[inline]
    fn trunc(self) -> f32 {
        libm::truncf(self)
    }

    #[inline]
    fn at_least(self, low: f32) -> f32 {
        if self < low { low } else { self }
    }

    #[inline]
    fn at_most(self, high: f32) -> f32 {
        if self > high { high } else { self }
    }

    #[inline]
    fn low_bits_as_exponent(self) -> f32 {
        f32::from_bits(self.to_bits() << 23)
    }

    #[inline]
    fn biased_exponent(self) -> f32 {
        (self.to_bits().cast_signed() >> 23) as f32
    }

    #[inline]
    fn less(self, other: f32) -> bool {
        self < other
    }

    #[inline]
    fn less_or_equal(self, other: f32) -> bool {
        self <= other
    }

    #[inline]
    fn equal(self, other: f32) -> bool {
        self == other
    }

    #[inline]
    fn select(mask: bool, if_set: f32, otherwise: f32) -> f32 {
        if mask { if_set } else { otherwise }
    }

    #[inline]
    fn any(mask: bool) -> bool {
        mask
    }

    #[inline]
    fn nonzero_lanes(self) -> u64 {
        (self != 0.0).into()
    }

    #[inline]
    fn first_lanes(self, count: usize, rest: f32) -> f32 {
        Self::select(count > 0, self, rest)
    }

    #[inline]
    fn interleave(self, other: f32) -> (f32, f32) {
        (self, other)
    }

    #[inline]
    fn deinterleave(self, other: f32) -> (f32, f32) {
        (self, other)
    }
}
