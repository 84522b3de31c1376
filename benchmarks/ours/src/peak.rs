//! How fast one core can multiply and add, with the instruction set that the runtime uses.

use std::hint::black_box;

use common::worker;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// Enough independent sums to fill every pipeline, and few enough for AVX2's 16 registers.
const SUMS: usize = 12;
const STEPS: usize = 10_000;
const SAMPLES: usize = 500;

/// Multiply-adds a nanosecond.
pub fn measure() -> f64 {
    let level = Level::new();
    let rate = |_| {
        let mut count = 0;
        let time = worker::sample(|| count = dispatch!(level, simd => multiply_add(simd)));
        count as f64 / time
    };
    (0..SAMPLES).map(rate).fold(0.0, f64::max)
}

/// Returns how many it did.
#[inline(always)]
fn multiply_add<S: Simd>(simd: S) -> usize {
    let factor = S::f32s::splat(simd, black_box(0.5));
    let mut sums = black_box([factor; SUMS]);
    for _ in 0..STEPS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, factor);
        }
    }
    black_box(sums);
    STEPS * SUMS * S::f32s::LEN
}
