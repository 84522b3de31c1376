//! SIMD vectors of integers, from `fearless_simd` and, where it lacks an operation, an intrinsic.

use dnn_layout::fixed_point;
use fearless_simd::prelude::*;
use fearless_simd::{i16x8, i16x16, i16x32, i32x4, i32x8, i32x16};

use super::{Isa, Words};

macro_rules! operations {
    ($($name:ident = $function:path;)*) => {$(
        #[cfg_attr(optimized, inline(always))]
        fn $name(self, other: Self) -> Self {
            $function(self, other)
        }
    )*};
}

macro_rules! words {
    ($words:ident, $halves:ident) => {
        impl<S: Simd + Isa> Words for $words<S> {
            type Isa = S;
            const LANES: usize = Self::LEN;
            const REGISTERS: usize = S::REGISTERS;
            // Only AVX-512 has 16 lanes, and it multiplies bytes as they are.
            const BYTE_REGISTERS: usize = if Self::LEN == 16 { 1 } else { 2 };

            #[cfg_attr(optimized, inline(always))]
            fn splat(simd: S, value: i32) -> Self {
                SimdBase::splat(simd, value)
            }

            #[cfg_attr(optimized, inline(always))]
            fn from_fn(simd: S, lane: impl FnMut(usize) -> i32) -> Self {
                SimdBase::from_fn(simd, lane)
            }

            #[inline(always)]
            fn lane(self, index: usize) -> i32 {
                self[index]
            }

            operations! {
                add = core::ops::Add::add;
                sub = core::ops::Sub::sub;
                mul = core::ops::Mul::mul;
                and = core::ops::BitAnd::bitand;
                min = SimdBase::min;
                max = SimdBase::max;
                shl = core::ops::Shl::shl;
                shr = core::ops::Shr::shr;
            }

            #[cfg_attr(optimized, inline(always))]
            fn high_product(self, other: Self) -> Self {
                match native::high_product(self.simd, *self, *other) {
                    Some(lanes) => Self::load_array(self.simd, lanes),
                    None => SimdBase::from_fn(self.simd, |at| {
                        fixed_point::high_product(self[at], other[at])
                    }),
                }
            }

            #[cfg_attr(optimized, inline(always))]
            fn dot_halves(self, a: Self, b: Self) -> Self {
                match native::dot::<S, _, 2>(self.simd, [*self, *a, *b]) {
                    Some(lanes) => Self::load_array(self.simd, lanes),
                    None => {
                        self + a
                            .bitcast::<$halves<S>>()
                            .pairwise_dot_product(b.bitcast::<$halves<S>>())
                    }
                }
            }

            #[cfg_attr(optimized, inline(always))]
            fn store_bytes(self, bytes: &mut [u8]) -> Option<()> {
                let codes = native::bytes(self.simd, *self);
                *bytes.first_chunk_mut()? = codes.unwrap_or_else(|| (*self).map(|lane| lane as u8));
                Some(())
            }

            #[cfg_attr(optimized, inline(always))]
            fn unsigned_bytes(self) -> [Self; 2] {
                if const { Self::BYTE_REGISTERS == 1 } {
                    [self; 2]
                } else {
                    [self & 0xff_00ff, self >> 8 & 0xff_00ff]
                }
            }

            #[cfg_attr(optimized, inline(always))]
            fn signed_bytes(self) -> [Self; 2] {
                if const { Self::BYTE_REGISTERS == 1 } {
                    return [self; 2];
                }
                let halves = self.bitcast::<$halves<S>>();
                [(halves << 8 >> 8).bitcast(), (halves >> 8).bitcast()]
            }

            #[cfg_attr(optimized, inline(always))]
            fn dot_bytes(self, unsigned: [Self; 2], signed: [Self; 2]) -> Self {
                match native::dot::<S, _, 4>(self.simd, [*self, *unsigned[0], *signed[0]]) {
                    Some(lanes) => Self::load_array(self.simd, lanes),
                    None => {
                        self.dot_halves(unsigned[0], signed[0]).dot_halves(unsigned[1], signed[1])
                    }
                }
            }
        }
    };
}

words!(i32x4, i16x8);
words!(i32x8, i16x16);
words!(i32x16, i16x32);

/// Each gives `None` unless the processor has instructions for so many lanes.
mod native {
    use fearless_simd::Simd;

    /// Adds `PRODUCTS` products to each sum, with one instruction.
    #[cfg_attr(optimized, inline(always))]
    #[cfg_attr(not(x86_simd), expect(unused_variables))]
    pub fn dot<S: Simd, const LANES: usize, const PRODUCTS: usize>(
        simd: S,
        [sums, a, b]: [[i32; LANES]; 3],
    ) -> Option<[i32; LANES]> {
        #[cfg(x86_simd)]
        if const { LANES == 16 } {
            let (avx512, [sums, a, b]) =
                (simd.level().as_avx512()?, [cast(sums), cast(a), cast(b)]);
            return Some(cast(x86::dot_512::<PRODUCTS>(avx512, sums, a, b)));
        }
        None
    }

    #[cfg_attr(optimized, inline(always))]
    #[cfg_attr(
        not(any(x86_simd, all(target_arch = "aarch64", target_feature = "neon"))),
        expect(unused_variables)
    )]
    pub fn high_product<S: Simd, const LANES: usize>(
        simd: S,
        a: [i32; LANES],
        b: [i32; LANES],
    ) -> Option<[i32; LANES]> {
        #[cfg(x86_simd)]
        if const { LANES == 16 } {
            return Some(cast(x86::high_product_512(simd.level().as_avx512()?, cast(a), cast(b))));
        } else if const { LANES == 8 } {
            return Some(cast(x86::high_product_256(simd.level().as_avx2()?, cast(a), cast(b))));
        }
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        if const { LANES == 4 } {
            return Some(cast(high_product_neon(simd.level().as_neon()?, cast(a), cast(b))));
        }
        None
    }

    /// Each lane is a byte already.
    #[cfg_attr(optimized, inline(always))]
    #[cfg_attr(not(x86_simd), expect(unused_variables))]
    pub fn bytes<S: Simd, const LANES: usize>(simd: S, x: [i32; LANES]) -> Option<[u8; LANES]> {
        #[cfg(x86_simd)]
        if const { LANES == 16 } {
            return Some(cast(x86::bytes_512(simd.level().as_avx512()?, cast(x))));
        } else if const { LANES == 8 } {
            return Some(cast(x86::bytes_256(simd.level().as_avx2()?, cast(x))));
        }
        None
    }

    #[cfg(any(x86_simd, all(target_arch = "aarch64", target_feature = "neon")))]
    use bytemuck::cast;

    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    fearless_simd::kernel!(
        #[inline(always)]
        fn high_product_neon(_neon: Neon, a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
            cast(core::arch::aarch64::vqrdmulhq_s32(cast(a), cast(b)))
        }
    );

    #[cfg(x86_simd)]
    mod x86 {
        #[cfg(target_arch = "x86")]
        use core::arch::x86::*;
        #[cfg(target_arch = "x86_64")]
        use core::arch::x86_64::*;

        use bytemuck::must_cast;
        use fearless_simd::kernel;

        type X16 = [i32; 16];

        kernel!(
            #[inline(always)]
            pub fn dot_512<const PRODUCTS: usize>(
                _avx512: Avx512,
                sums: X16,
                a: X16,
                b: X16,
            ) -> X16 {
                let [sums, a, b] = [must_cast(sums), must_cast(a), must_cast(b)];
                must_cast(match PRODUCTS {
                    2 => _mm512_dpwssd_epi32(sums, a, b),
                    _ => _mm512_dpbusd_epi32(sums, a, b),
                })
            }
        );

        kernel!(
            #[inline(always)]
            pub fn bytes_512(_avx512: Avx512, x: X16) -> [u8; 16] {
                must_cast(_mm512_cvtepi32_epi8(must_cast(x)))
            }
        );

        kernel!(
            #[inline(always)]
            pub fn bytes_256(_avx2: Avx2, x: [i32; 8]) -> [u8; 8] {
                let [low, high] = must_cast(x);
                let halves = _mm_packs_epi32(low, high);
                must_cast::<_, [[u8; 8]; 2]>(_mm_packus_epi16(halves, halves))[0]
            }
        );

        /// The even lanes and the odd ones are multiplied apart, in 64 bits.
        macro_rules! high_product {
            ($name:ident, $level:ident, $lanes:literal, $mul:ident $add:ident $splat:ident $right:ident, $blend:expr) => {
                kernel!(
                    #[inline(always)]
                    pub fn $name(
                        _level: $level,
                        a: [i32; $lanes],
                        b: [i32; $lanes],
                    ) -> [i32; $lanes] {
                        let (a, b, half) = (must_cast(a), must_cast(b), $splat(1 << 30));
                        let even = $add($mul(a, b), half);
                        let odd = $add($mul($right::<32>(a), $right::<32>(b)), half);
                        must_cast($blend($right::<31>(even), $add(odd, odd)))
                    }
                );
            };
        }

        high_product!(
            high_product_512, Avx512, 16, _mm512_mul_epi32 _mm512_add_epi64 _mm512_set1_epi64 _mm512_srli_epi64,
            |even, odd| _mm512_mask_blend_epi32(0xaaaa, even, odd)
        );
        high_product!(
            high_product_256, Avx2, 8, _mm256_mul_epi32 _mm256_add_epi64 _mm256_set1_epi64x _mm256_srli_epi64,
            _mm256_blend_epi32::<0xaa>
        );
    }
}
