//! The DSP instructions of ARMv7E-M, such as a Cortex-M4 has. Their intrinsics are not stable yet.

#![expect(unsafe_code)]

/// An instruction that computes its first register from the others.
macro_rules! instruction {
    ($text:literal, $($operand:expr),*) => {{
        let result: i32;
        // SAFETY: build.rs sets `arm_dsp` only for ARMv7E-M, where these instructions are mandatory.
        // None touches memory. `smlad` may set the sticky Q flag, so no flags are promised.
        unsafe {
            core::arch::asm!($text, lateout(reg) result, $(in(reg) $operand,)* options(pure, nomem, nostack));
        }
        result
    }};
}

#[inline(always)]
pub fn dot_halves(sum: i32, a: i32, b: i32) -> i32 {
    instruction!("smlad {}, {}, {}, {}", a, b, sum)
}

/// The even bytes as halves, and the odd ones.
#[inline(always)]
pub fn unsigned_bytes(word: i32) -> [i32; 2] {
    [instruction!("uxtb16 {}, {}", word), instruction!("uxtb16 {}, {}, ror #8", word)]
}

#[inline(always)]
pub fn signed_bytes(word: i32) -> [i32; 2] {
    [instruction!("sxtb16 {}, {}", word), instruction!("sxtb16 {}, {}, ror #8", word)]
}

#[inline(always)]
pub fn dot_bytes(sum: i32, unsigned: [i32; 2], signed: [i32; 2]) -> i32 {
    dot_halves(dot_halves(sum, unsigned[0], signed[0]), unsigned[1], signed[1])
}
