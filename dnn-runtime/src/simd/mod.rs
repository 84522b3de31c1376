//! The vectors that every kernel is written over, once.

mod dispatch;
#[cfg(arm_dsp)]
mod dsp;
mod half;
mod scalar;
pub(crate) mod transpose;
mod wide;
mod wide_words;
mod words;

use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
pub use fearless_simd::Level;

pub use dispatch::{BATCHES, Best, Dispatch, MOST_LANES, Task, instruction_set, on_every_isa};
pub use half::Half;
pub use scalar::flush_subnormal;
pub use words::Words;

use crate::unroll::short_loop;

/// Proof that the processor has an instruction set, and the vectors to use with it.
pub trait Isa: Copy {
    const NAME: &str;
    /// How many vector registers there are.
    const REGISTERS: usize;
    /// Whether batches get kernels of their own, or run one example after another.
    const BATCHES: bool;
    /// Whether `mul_add` is certain to round once.
    const FUSES: bool;

    /// The widest vector of at most 4 lanes.
    type X4: Vector<Isa = Self>;
    /// The widest vector of at most 8 lanes.
    type X8: Vector<Isa = Self>;
    /// The widest vector of at most 16 lanes.
    type X16: Vector<Isa = Self>;
    /// As many lanes of integers.
    type Words: Words<Isa = Self>;

    /// The same proof, for a function that is not generic. Plain arithmetic has none.
    fn level(self) -> Option<Level>;

    /// Calls `body` as a function of its own, in which inlined code may use this instruction set.
    fn call<R>(self, body: impl FnOnce() -> R) -> R;
}

/// Some lanes of `f32`. Given fused multiply-add, each lane has the same bits on every processor.
pub trait Vector:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    const LANES: usize;
    type Isa: Isa;
    type Mask: Copy;
    /// An array with an item for each lane.
    type PerLane<T: Pod>: Pod;

    fn isa(self) -> Self::Isa;
    fn splat(isa: Self::Isa, value: f32) -> Self;
    fn from_fn(isa: Self::Isa, lane: impl FnMut(usize) -> f32) -> Self;
    /// Takes exactly `LANES` values.
    fn load(isa: Self::Isa, values: &[f32]) -> Self;
    /// Takes exactly `LANES` values.
    fn load_halves(isa: Self::Isa, values: &[Half]) -> Self;
    /// Fills the lanes with copies of `values`, whose length is a power of two up to `LANES`.
    fn repeat(isa: Self::Isa, values: &[f32]) -> Self;
    /// Fills exactly `LANES` values.
    fn store(self, values: &mut [f32]);
    fn from_lanes(isa: Self::Isa, lanes: &Self::PerLane<f32>) -> Self;
    fn to_lanes(self) -> Self::PerLane<f32>;
    fn lanes(&self) -> &[f32];
    fn lanes_mut(&mut self) -> &mut [f32];

    /// `self * factor + term`, rounded once where the processor can.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    /// Flips the sign where the lowest bit of `bits` is set.
    fn negate_where_odd(self, bits: Self) -> Self;
    /// Zero in place of each subnormal number.
    fn flush_subnormal(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn trunc(self) -> Self;
    /// The larger of the two, and NaN where `self` is.
    fn at_least(self, low: Self) -> Self;
    /// The smaller of the two, and NaN where `self` is.
    fn at_most(self, high: Self) -> Self;
    /// Moves the lowest nine bits into the sign and the exponent.
    fn low_bits_as_exponent(self) -> Self;
    /// The sign and the exponent, as a whole number.
    fn biased_exponent(self) -> Self;

    fn less(self, other: Self) -> Self::Mask;
    fn less_or_equal(self, other: Self) -> Self::Mask;
    fn equal(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, if_set: Self, otherwise: Self) -> Self;
    fn any(mask: Self::Mask) -> bool;
    /// Bit `i` is set if lane `i` is not zero.
    fn nonzero_lanes(self) -> u64;
    /// The first `count` lanes, and those of `rest` after them.
    fn first_lanes(self, count: usize, rest: Self) -> Self;

    /// `a0 b0 a1 b1 …`, as two vectors.
    fn interleave(self, other: Self) -> (Self, Self);
    /// The even lanes of both, and the odd lanes of both.
    fn deinterleave(self, other: Self) -> (Self, Self);

    /// Exchanges the lanes that are `distance` apart, a power of two below `LANES`.
    #[cfg_attr(optimized, inline(always))]
    fn swap_lanes(self, distance: usize) -> Self {
        Self::from_fn(
            self.isa(),
            #[inline(always)]
            |lane| self.lanes()[lane ^ distance],
        )
    }

    /// `value` in every lane of a vector like this one.
    #[cfg_attr(optimized, inline(always))]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.isa(), value)
    }

    #[cfg_attr(optimized, inline(always))]
    fn clamp(self, low: f32, high: f32) -> Self {
        self.at_least(self.constant(low)).at_most(self.constant(high))
    }

    /// The polynomial with these coefficients, lowest power first.
    #[cfg_attr(optimized, inline(always))]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.constant(coefficients[N - 1]);
        short_loop!(turn < N - 1 => sum = sum.mul_add(self, self.constant(coefficients[N - 2 - turn])));
        sum
    }
}
