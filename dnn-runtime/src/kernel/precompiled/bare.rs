//! The products of a dense layer where nothing is optimized, in the order that `dnn_layout` gives.
//!
//! There each layer around an intrinsic is a call that copies its vectors, and so is each turn of
//! a `for`. A bare intrinsic in a `while` is several times as fast as a tile.

#[cfg(target_arch = "aarch64")]
use core::arch::aarch64::{float32x4_t as Quad, vfmaq_f32};
#[cfg(target_arch = "x86")]
use core::arch::x86::{__m128 as Quad, _mm_fmadd_ps};
#[cfg(target_arch = "x86_64")]
use core::arch::x86_64::{__m128 as Quad, _mm_fmadd_ps};

use bytemuck::{must_cast, must_cast_slice_mut, try_cast_slice, zeroed};
use dnn_layout::{DenseLayout, LINE};

use crate::bounds::{part, part_mut};
use crate::kernel::microkernel::DenseOperands;
use crate::simd::Level;

/// Room for the widest panel, or for all the chains of one that has them.
const SUMS: usize = 16 * LINE;

/// `count` steps of a panel, from the `first` on and `stride` apart.
struct Steps<'a> {
    weights: &'a [Quad],
    x: &'a [f32],
    partial_sums: usize,
    first: isize,
    stride: isize,
    count: usize,
}

#[inline]
pub fn multiply(
    level: Level,
    layout: &DenseLayout,
    is_backward: bool,
    operands: DenseOperands<f32, f32>,
) -> Option<()> {
    let DenseOperands { weights, bias, groups, x, mut y } = operands;
    let DenseLayout { inputs, partial_sums, chains, steps, columns, panel, .. } = *layout;
    let weights: &[Quad] = try_cast_slice(weights).ok()?;
    for group in 0..groups {
        let (x, mut start) = (x.get(group)?.get(..inputs)?, 0);
        while start < columns {
            let width = panel.min(columns - start);
            let (first_output, outputs) = (start / partial_sums, width / partial_sums);
            let bias = part(bias, first_output, outputs)?;
            // Adding to minus zero changes nothing.
            let mut quads: [Quad; SUMS / 4] =
                if chains > 1 { const { must_cast([-0.0_f32; SUMS]) } } else { const { zeroed() } };
            if partial_sums == 1 {
                must_cast_slice_mut(&mut quads)[..width].copy_from_slice(bias);
            }
            for chain in 0..chains {
                let (first, stride) = if is_backward {
                    (steps as isize - 1, -1)
                } else {
                    (chain as isize, chains as isize)
                };
                let (weights, count) =
                    (weights.get(start * steps / 4..)?, (steps - chain).div_ceil(chains));
                let sums = part_mut(&mut quads, chain * width / 4, width / 4)?;
                accumulate(level, &Steps { weights, x, partial_sums, first, stride, count }, sums)?;
            }
            let y = part_mut(y.get(group)?, first_output, outputs)?;
            add_up(layout, must_cast_slice_mut(&mut quads), bias, y);
            start += width;
        }
    }
    Some(())
}

/// Joins each output's chains or partial sums, in pairs.
#[inline]
fn add_up(layout: &DenseLayout, sums: &mut [f32], bias: &[f32], y: &mut [f32]) {
    let (outputs, parts) = (y.len(), layout.partial_sums * layout.chains);
    let (per_output, per_part) = if layout.chains > 1 { (1, outputs) } else { (parts, 1) };
    let mut output = 0;
    while output < outputs {
        let (first, mut distance) = (output * per_output, 1);
        while distance < parts {
            let mut part = 0;
            while part < parts {
                sums[first + part * per_part] += sums[first + (part + distance) * per_part];
                part += 2 * distance;
            }
            distance *= 2;
        }
        y[output] = if layout.partial_sums > 1 { sums[first] + bias[output] } else { sums[first] };
        output += 1;
    }
}

/// Defines `accumulate` for the processors that have this token and this multiply-add.
macro_rules! accumulate {
    ($token:ident, $detect:ident, |$x:ident, $weight:ident, $sum:ident| $multiply_add:expr) => {
        #[inline]
        fn accumulate(level: Level, steps: &Steps, sums: &mut [Quad]) -> Option<()> {
            fearless_simd::kernel!(
                fn run(_token: $token, steps: &Steps<'_>, sums: &mut [Quad]) {
                    let &Steps { weights, x: inputs, partial_sums, first, stride, count } = steps;
                    let (columns, len) = (sums.len(), inputs.len());
                    let (mask, phases, mut turn) = (partial_sums - 1, partial_sums.div_ceil(4), 0);
                    while turn < count {
                        let (step, mut phase) = ((first + turn as isize * stride) as usize, 0);
                        while phase < phases {
                            // If the inputs run out in the last step, zeros make it up.
                            let (mut lanes, mut lane) = ([0.0; 4], 0);
                            while lane < 4 {
                                let input = step * partial_sums + 4 * phase + (lane & mask);
                                (lanes[lane], lane) =
                                    (if input < len { inputs[input] } else { 0.0 }, lane + 1);
                            }
                            let ($x, mut column) = (must_cast::<[f32; 4], Quad>(lanes), phase);
                            while column < columns {
                                let ($weight, $sum) =
                                    (weights[step * columns + column], sums[column]);
                                (sums[column], column) = ($multiply_add, column + phases);
                            }
                            phase += 1;
                        }
                        turn += 1;
                    }
                }
            );
            level.$detect().map(|token| run(token, steps, sums))
        }
    };
}

#[cfg(x86_simd)]
accumulate!(Avx2, as_avx2, |x, weight, sum| _mm_fmadd_ps(x, weight, sum));
#[cfg(target_arch = "aarch64")]
accumulate!(Neon, as_neon, |x, weight, sum| vfmaq_f32(sum, x, weight));
