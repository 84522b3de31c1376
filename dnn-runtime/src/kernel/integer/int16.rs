//! `precision = int16`: a float layer that rounds its inputs, and multiplies integers.

use core::fmt;

use bytemuck::{bytes_of, must_cast_slice_mut};
use dnn_layout::LINE;
use dnn_layout::integer::{INT16_NORMS, Patches, Word, rounded_cells};

use super::Shape;
use super::bytes::for_each_example;
use super::elementwise::LOWEST_BITS_ARE_WHOLE;
use super::product::{Arithmetic, multiply};
use crate::bounds::part;
use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::frame::{Frame, Groups, Place};
use crate::kernel::statement::Kernel;
use crate::math::Unary;
use crate::simd::{Isa, Vector, Words};

/// Rounds `LEN` floats to multiples of one step, which it writes after them.
///
/// The inputs of any one sum lie within `CHUNKS` of their chunks of `CHUNK`. That bounds their norm,
/// and the step is the finest with which no sum can overflow.
pub struct RoundToInt16<const LEN: usize, const CHUNK: usize, const CHUNKS: usize> {
    pub x: Place,
    pub y: Place,
}

impl<const LEN: usize, const CHUNK: usize, const CHUNKS: usize> Kernel
    for RoundToInt16<LEN, CHUNK, CHUNKS>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        // Finding a step is a long chain of instructions. In a pass of their own, the examples'
        // chains overlap.
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let x = operands.get::<f32>(self.x)?.get(group)?.first_chunk::<LEN>()?;
                *y.get_mut(rounded_cells(LEN) - 1)? = Self::step(batch.isa(), x);
                Some(())
            },
        )?;
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let x = operands.get::<f32>(self.x)?.get(group)?.first_chunk::<LEN>()?;
                let (step, y) = y.get_mut(..rounded_cells(LEN))?.split_last_mut()?;
                let factor = 1.0 / *step;
                for (y, x) in must_cast_slice_mut::<_, u16>(y).iter_mut().zip(x) {
                    *y = (x * factor + LOWEST_BITS_ARE_WHOLE).to_bits() as u16;
                }
                Some(())
            },
        )
    }
}

impl<const LEN: usize, const CHUNK: usize, const CHUNKS: usize> RoundToInt16<LEN, CHUNK, CHUNKS> {
    /// The step is NaN unless all of `x` is finite, and then so is every output.
    #[cfg_attr(optimized, inline(always))]
    fn step<I: Isa>(isa: I, x: &[f32; LEN]) -> f32 {
        /// 2⁷⁶. Any float's square is in range after it is multiplied or divided by this, or as it is.
        const FAR: f32 = (1u128 << 76) as f32;
        let (mut squares, mut unit) = (Self::most_squares(x, 1.0), 1.0);
        if !(1.0 / FAR..FAR).contains(&squares) {
            unit = if squares < 1.0 { 1.0 / FAR } else { FAR };
            squares = Self::most_squares(x, 1.0 / unit);
        }
        let norm = I::X4::splat(isa, squares * CHUNKS as f32).sqrt().lanes()[0];
        let step = norm * (unit / INT16_NORMS[0]);
        if squares < f32::INFINITY { step.max(f32::MIN_POSITIVE) } else { f32::NAN }
    }

    /// The greatest sum of squares in a chunk, once `x` is multiplied by `factor`. NaN is greatest.
    #[cfg_attr(optimized, inline(always))]
    fn most_squares(x: &[f32; LEN], factor: f32) -> f32 {
        let (chunks, rest) = x.as_chunks::<CHUNK>();
        let mut most = if rest.is_empty() { 0 } else { squares(rest, factor).abs().to_bits() };
        for chunk in chunks {
            most = most.max(squares(chunk, factor).abs().to_bits());
        }
        f32::from_bits(most)
    }
}

/// The sum of the squares of `x · factor`, in an order that vectors of any width can follow.
#[cfg_attr(optimized, inline(always))]
fn squares(x: &[f32], factor: f32) -> f32 {
    const SUMS: usize = 4 * LINE;
    let (mut sums, (rows, rest)) = ([0.0; SUMS], x.as_chunks::<SUMS>());
    let add = |(sum, x): (&mut f32, &f32)| *sum += (x * factor) * (x * factor);
    for row in rows {
        sums.iter_mut().zip(row).for_each(add);
    }
    sums.iter_mut().zip(rest).for_each(add);
    for half in [32, 16, 8, 4, 2, 1] {
        for at in 0..half {
            sums[at] += sums[half + at];
        }
    }
    sums[0]
}

/// A packed layer whose weights are multiples of a step for each output.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub struct Int16Weights<const COLUMNS: usize, const WEIGHTS: usize> {
    /// The steps, and the biases.
    pub floats: [[f32; COLUMNS]; 2],
    pub weights: [Word; WEIGHTS],
}

impl<const COLUMNS: usize, const WEIGHTS: usize> fmt::Debug for Int16Weights<COLUMNS, WEIGHTS> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Int16Weights").finish_non_exhaustive()
    }
}

/// `y = activation(weights · x + bias)`, where `x` is rounded and any padding of it is in memory.
pub struct Int16Layer<'a, S, F, const COLUMNS: usize, const WEIGHTS: usize> {
    pub shape: S,
    pub layer: &'a Int16Weights<COLUMNS, WEIGHTS>,
    pub activation: F,
    pub x: Place,
    /// The step of `x`.
    pub step: Place,
    pub y: Place,
}

impl<S: Shape<Patches>, F: Unary, const COLUMNS: usize, const WEIGHTS: usize> Kernel
    for Int16Layer<'_, S, F, COLUMNS, WEIGHTS>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let Self { layer: Int16Weights { floats, weights }, activation, x, step, y, .. } = *self;
        multiply::<B, S, _, WEIGHTS>(
            batch,
            frame,
            weights,
            [x, y],
            #[inline(always)]
            |operands, first| {
                let steps = operands.get(step)?;
                Some(Int16 {
                    floats,
                    activation,
                    steps: Groups { cells: steps.get(first)?, ..steps },
                })
            },
        )
    }
}

#[derive(Clone, Copy)]
struct Int16<'a, F, const COLUMNS: usize> {
    floats: &'a [[f32; COLUMNS]; 2],
    activation: F,
    /// The step of each example's inputs.
    steps: Groups<'a, f32>,
}

impl<F: Unary, const COLUMNS: usize> Arithmetic for Int16<'_, F, COLUMNS> {
    const HAS_BYTES: bool = false;
    type Result = f32;
    type Columns<I: Isa> = [I::X16; 2];

    #[cfg_attr(optimized, inline(always))]
    fn start<I: Isa>(self, isa: I, _: usize) -> Option<I::Words> {
        Some(I::Words::splat(isa, 0))
    }

    #[cfg_attr(optimized, inline(always))]
    fn columns<I: Isa>(self, isa: I, first: usize) -> Option<[I::X16; 2]> {
        let [steps, biases] = self.floats;
        let (steps, biases) =
            (part(steps, first, I::X16::LANES)?, part(biases, first, I::X16::LANES)?);
        Some([I::X16::load(isa, steps), I::X16::load(isa, biases)])
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<I: Isa>(
        self,
        [steps, biases]: [I::X16; 2],
        sums: I::Words,
        example: usize,
        y: &mut [u8],
    ) -> Option<()> {
        let sums = I::X16::from_fn(steps.isa(), |lane| sums.lane(lane) as f32);
        let step = steps.constant(*self.steps.get(example)?.first()?);
        let results = self.activation.apply((sums * steps).mul_add(step, biases)).to_lanes();
        y.copy_from_slice(bytes_of(&results).get(..y.len())?);
        Some(())
    }
}
