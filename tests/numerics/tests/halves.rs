//! Every finite `f16` widens exactly, in each vector of each instruction set.

use dnn_numerics::{VectorCheck, on_every_vector};
use dnn_runtime::__private::{Half, Isa, Vector};

fn value(Half(half): Half) -> f32 {
    let (exponent, fraction) = (i32::from(half >> 10 & 31), f32::from(half & 1023) / 1024.0);
    let magnitude = if exponent == 0 { fraction } else { 1.0 + fraction };
    let sign = if half >> 15 == 0 { 1.0 } else { -1.0 };
    sign * libm::ldexpf(magnitude, exponent.max(1) - 15)
}

#[derive(Clone, Copy)]
struct Widening;

impl VectorCheck for Widening {
    #[inline(always)]
    fn check<V: Vector>(isa: V::Isa) {
        let finite: Vec<Half> = (0..0x7c00).chain(0x8000..0xfc00).map(Half).collect();
        for halves in finite.chunks(V::LANES) {
            let expected: Vec<f32> = halves.iter().copied().map(value).collect();
            assert_eq!(V::load_halves(isa, halves).lanes(), expected, "{}", V::Isa::NAME);
        }
    }
}

#[test]
fn halves_widen_exactly() {
    on_every_vector::<Widening>();
}

/// Audio hosts set these flags on their real-time threads.
#[cfg(target_arch = "x86_64")]
#[test]
#[expect(unsafe_code)]
fn halves_widen_exactly_when_subnormals_are_flushed() {
    const DEFAULT_MXCSR: u32 = 0x1f80;
    const FLUSH_TO_ZERO: u32 = 1 << 15;
    const DENORMALS_ARE_ZERO: u32 = 1 << 6;
    // SAFETY: the instruction reads four bytes, and changes only how this thread rounds.
    let set = |flags: u32| unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const flags) };
    set(DEFAULT_MXCSR | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
    let flushed = std::hint::black_box(f32::MIN_POSITIVE) * std::hint::black_box(0.5);
    assert_eq!(std::hint::black_box(flushed).to_bits(), 0);
    on_every_vector::<Widening>();
    set(DEFAULT_MXCSR);
}
