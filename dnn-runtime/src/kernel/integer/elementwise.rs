//! Functions of each code or each row of codes, and conversions from and to floats.

use bytemuck::must_cast_slice_mut;
use dnn_layout::fixed_point;

use super::bytes::{Source, for_each_example};
use crate::bounds::{part, part_mut};
use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::frame::{Frame, Place};
use crate::kernel::lane_layout::{ByFeature, LaneLayout};
use crate::kernel::statement::Kernel;
use crate::simd::{Isa, Vector};

/// 1.5 · 2²³. Added to a small number, it leaves the nearest integer in the sum's lowest bits.
pub const LOWEST_BITS_ARE_WHOLE: f32 = 12_582_912.0;

/// The codes nearest to `LEN` floats. NaN gets the lowest.
pub struct Quantize<const LEN: usize, const TIES_TO_EVEN: bool> {
    pub scale: f32,
    pub zero_point: u8,
    pub x: Place,
    pub y: Place,
}

impl<const LEN: usize, const TIES_TO_EVEN: bool> Kernel for Quantize<LEN, TIES_TO_EVEN> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let lanes = ByFeature::<<B::Isa as Isa>::X16>(batch.isa());
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let x = operands.get::<f32>(self.x)?.get(group)?.first_chunk::<LEN>()?;
                for at in B::X16::positions(LEN) {
                    let codes = self.codes(lanes.try_read(x, at)?);
                    let y = part_mut(must_cast_slice_mut::<_, u8>(y), at, codes.lanes().len())?;
                    y.iter_mut().zip(codes.lanes()).for_each(|(y, code)| *y = code.to_bits() as u8);
                }
                Some(())
            },
        )
    }
}

impl<const LEN: usize, const TIES_TO_EVEN: bool> Quantize<LEN, TIES_TO_EVEN> {
    /// They are in the lowest bits.
    #[cfg_attr(optimized, inline(always))]
    fn codes<V: Vector>(&self, x: V) -> V {
        let zero_point = f32::from(self.zero_point);
        let steps = x / x.constant(self.scale);
        let lowest = x.constant(-zero_point);
        let steps =
            V::select(lowest.less(steps), steps, lowest).at_most(x.constant(255.0 - zero_point));
        let whole = match TIES_TO_EVEN {
            true => steps.round_ties_even(),
            false => x
                .constant(1.0)
                .mul_add(steps, x.constant(0.5f32.next_down()).copysign(steps))
                .trunc(),
        };
        whole + (LOWEST_BITS_ARE_WHOLE + zero_point)
    }
}

/// The floats that `LEN` codes stand for.
pub struct Dequantize<const LEN: usize> {
    pub scale: f32,
    pub zero_point: u8,
    pub x: Place,
    pub y: Place,
}

impl<const LEN: usize> Kernel for Dequantize<LEN> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let x = self.x.bytes(operands, group)?.first_chunk::<LEN>()?;
                for (y, &code) in y.first_chunk_mut::<LEN>()?.iter_mut().zip(x) {
                    *y = (i32::from(code) - i32::from(self.zero_point)) as f32 * self.scale;
                }
                Some(())
            },
        )
    }
}

/// Any function of each of `LEN` codes.
pub struct CodeTable<const LEN: usize> {
    pub table: &'static [u8; 256],
    pub x: Place,
    pub y: Place,
}

impl<const LEN: usize> Kernel for CodeTable<LEN> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let x = self.x.bytes(operands, group)?.first_chunk::<LEN>()?;
                for (y, &code) in must_cast_slice_mut(y).first_chunk_mut::<LEN>()?.iter_mut().zip(x)
                {
                    *y = self.table[usize::from(code)];
                }
                Some(())
            },
        )
    }
}

pub struct CodeSoftmax<const ROWS: usize, const WIDTH: usize> {
    /// As [`fixed_point::softmax`] takes them.
    pub exponentials: &'static [i32],
    pub x: Place,
    pub y: Place,
}

impl<const ROWS: usize, const WIDTH: usize> Kernel for CodeSoftmax<ROWS, WIDTH> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let (x, y) = (self.x.bytes(operands, group)?, must_cast_slice_mut(y));
                for start in (0..ROWS).map(|row| row * WIDTH) {
                    fixed_point::softmax(
                        self.exponentials,
                        part(x, start, WIDTH)?,
                        part_mut(y, start, WIDTH)?,
                    );
                }
                Some(())
            },
        )
    }
}
