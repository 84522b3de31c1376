//! Vectors of 32-bit integers, and the widening multiply-adds that fill them.

use dnn_layout::fixed_point;
use dnn_layout::integer::Word;

use super::Isa;
use super::scalar::Scalar;

/// Some lanes of `i32`. All arithmetic wraps, and gives the same bits on every processor.
pub trait Words: Copy {
    type Isa: Isa;
    const LANES: usize;
    /// The registers that a loop can keep its sums and factors in.
    const REGISTERS: usize;
    /// The registers that the bytes of one vector take on their way to [`Self::dot_bytes`].
    const BYTE_REGISTERS: usize;

    fn splat(isa: Self::Isa, value: i32) -> Self;
    fn from_fn(isa: Self::Isa, lane: impl FnMut(usize) -> i32) -> Self;
    fn lane(self, index: usize) -> i32;
    /// Fills the first `LANES` bytes. Each lane is from 0 to 255.
    fn store_bytes(self, bytes: &mut [u8]) -> Option<()>;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// Each lane of `bits` is below 32.
    fn shl(self, bits: Self) -> Self;
    fn shr(self, bits: Self) -> Self;
    /// As [`fixed_point::high_product`].
    fn high_product(self, other: Self) -> Self;

    /// Adds the two products of the signed halves of each lane.
    fn dot_halves(self, a: Self, b: Self) -> Self;
    /// Prepares unsigned bytes for [`Self::dot_bytes`].
    fn unsigned_bytes(self) -> [Self; 2];
    fn signed_bytes(self) -> [Self; 2];
    /// Adds the four products of the bytes of each lane.
    fn dot_bytes(self, unsigned: [Self; 2], signed: [Self; 2]) -> Self;

    /// Adds the product of an unsigned byte and a signed one, each of which has a whole lane.
    #[cfg_attr(optimized, inline(always))]
    fn add_product(self, unsigned: Self, signed: Self) -> Self {
        // On x86 those are the quicker multiplications.
        if const { Self::BYTE_REGISTERS == 1 } {
            self.dot_bytes([unsigned; 2], [signed; 2])
        } else if cfg!(x86_simd) {
            self.dot_halves(unsigned, signed)
        } else {
            self.add(unsigned.mul(signed))
        }
    }

    /// Widens the first `LANES` numbers.
    #[cfg_attr(optimized, inline(always))]
    fn load<T: Copy + Into<i32>>(isa: Self::Isa, numbers: &[T]) -> Option<Self> {
        let numbers = numbers.get(..Self::LANES)?;
        Some(Self::from_fn(isa, |lane| numbers[lane].into()))
    }

    #[cfg_attr(optimized, inline(always))]
    fn load_words(isa: Self::Isa, words: &[Word]) -> Option<Self> {
        let words = words.get(..Self::LANES)?;
        Some(Self::from_fn(isa, |lane| i32::from_le_bytes(words[lane])))
    }
}

macro_rules! scalar_operations {
    ($($name:ident = $function:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, other: i32) -> i32 {
            $function(self, other)
        }
    )*};
}

impl Words for i32 {
    type Isa = Scalar;
    const LANES: usize = 1;
    /// A Cortex-M has 14, of which addresses and counters take some.
    const REGISTERS: usize = 11;
    const BYTE_REGISTERS: usize = 2;

    #[inline(always)]
    fn splat(_: Scalar, value: i32) -> i32 {
        value
    }

    #[inline(always)]
    fn from_fn(_: Scalar, mut lane: impl FnMut(usize) -> i32) -> i32 {
        lane(0)
    }

    #[inline(always)]
    fn lane(self, _: usize) -> i32 {
        self
    }

    #[inline(always)]
    fn store_bytes(self, bytes: &mut [u8]) -> Option<()> {
        *bytes.first_mut()? = self as u8;
        Some(())
    }

    scalar_operations! {
        add = i32::wrapping_add;
        sub = i32::wrapping_sub;
        mul = i32::wrapping_mul;
        and = core::ops::BitAnd::bitand;
        min = Ord::min;
        max = Ord::max;
        shl = |x: i32, bits: i32| x.wrapping_shl(bits.cast_unsigned());
        shr = |x: i32, bits: i32| x.wrapping_shr(bits.cast_unsigned());
        high_product = fixed_point::high_product;
    }

    #[inline(always)]
    fn dot_halves(self, a: i32, b: i32) -> i32 {
        instructions::dot_halves(self, a, b)
    }

    #[inline(always)]
    fn unsigned_bytes(self) -> [i32; 2] {
        instructions::unsigned_bytes(self)
    }

    #[inline(always)]
    fn signed_bytes(self) -> [i32; 2] {
        instructions::signed_bytes(self)
    }

    #[inline(always)]
    fn dot_bytes(self, unsigned: [i32; 2], signed: [i32; 2]) -> i32 {
        instructions::dot_bytes(self, unsigned, signed)
    }
}

#[cfg(arm_dsp)]
use super::dsp as instructions;

/// For a processor that multiplies one number at a time.
#[cfg(not(arm_dsp))]
mod instructions {
    #[inline(always)]
    pub fn dot_halves(sum: i32, a: i32, b: i32) -> i32 {
        let low = i32::from(a as i16) * i32::from(b as i16);
        sum.wrapping_add(low).wrapping_add((a >> 16) * (b >> 16))
    }

    #[inline(always)]
    pub fn unsigned_bytes(word: i32) -> [i32; 2] {
        [word; 2]
    }

    pub use unsigned_bytes as signed_bytes;

    #[inline(always)]
    pub fn dot_bytes(sum: i32, [unsigned, _]: [i32; 2], [signed, _]: [i32; 2]) -> i32 {
        let product =
            |bits: u32| i32::from((unsigned >> bits) as u8) * i32::from((signed >> bits) as i8);
        sum.wrapping_add(product(0) + product(8) + product(16) + product(24))
    }
}
