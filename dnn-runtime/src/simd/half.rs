//! Widens 16-bit weights, exactly.

use fearless_simd::Simd;

use super::Vector;

/// The bits of a finite IEEE 754 binary16 number.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Half(pub u16);

// SAFETY: a transparent `u16` has no padding, and any bits are one.
#[expect(unsafe_code)]
unsafe impl bytemuck::Zeroable for Half {}
// SAFETY: as above.
#[expect(unsafe_code)]
unsafe impl bytemuck::Pod for Half {}

/// Without passing through a subnormal `f32`, which audio hosts have the processor take for zero.
#[cfg_attr(optimized, inline(always))]
pub(super) fn widen<V: Vector>(isa: V::Isa, halves: &[Half]) -> V {
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    let sign = |lane: usize| (u32::from(halves[lane].0) & 0x8000) << 16;
    let magnitude = |lane: usize| (u32::from(halves[lane].0) & 0x7fff) << 13;
    let as_normal = V::from_fn(isa, |lane| f32::from_bits(sign(lane) | (magnitude(lane) + REBIAS)));
    // A subnormal half has no leading one, and twice the scale that its exponent says.
    let leading_one = V::from_fn(isa, |lane| f32::from_bits(sign(lane) | SMALLEST_NORMAL));
    let is_subnormal = as_normal.abs().less(V::splat(isa, f32::from_bits(SMALLEST_NORMAL)));
    V::select(is_subnormal, as_normal + as_normal - leading_one, as_normal)
}

/// With one instruction, if the processor has it.
#[cfg(x86_simd)]
#[cfg_attr(optimized, inline(always))]
pub(super) fn widen_natively<S: Simd, V: Vector<Isa = S>>(simd: S, halves: &[Half]) -> Option<V> {
    #[cfg(target_arch = "x86")]
    use core::arch::x86::{_mm256_cvtph_ps, _mm512_cvtph_ps};
    #[cfg(target_arch = "x86_64")]
    use core::arch::x86_64::{_mm256_cvtph_ps, _mm512_cvtph_ps};

    use bytemuck::must_cast;
    use fearless_simd::{SimdFrom, f32x16, kernel, u16x16};

    kernel!(
        #[inline(always)]
        fn eight(_avx2: Avx2, halves: [Half; 8]) -> [f32; 8] {
            must_cast(_mm256_cvtph_ps(must_cast(halves)))
        }
    );
    kernel!(
        #[inline(always)]
        fn sixteen(avx512: Avx512, halves: [Half; 16]) -> [f32; 16] {
            *f32x16::simd_from(
                avx512,
                _mm512_cvtph_ps(
                    u16x16::simd_from(avx512, must_cast::<_, [u16; 16]>(halves)).into(),
                ),
            )
        }
    );

    let level = simd.level();
    Some(match V::LANES {
        8 => V::load(simd, &eight(level.as_avx2()?, *halves.first_chunk()?)),
        16 => V::load(simd, &sixteen(level.as_avx512()?, *halves.first_chunk()?)),
        _ => return None,
    })
}

#[cfg(not(x86_simd))]
pub(super) fn widen_natively<S: Simd, V>(_: S, _: &[Half]) -> Option<V> {
    None
}
