//! Takes a batch through the whole network a few rows at a time, so that its values stay in cache.

use core::ops::Range;

use bytemuck::Pod;

use super::cost::{BLOCK_ROWS, BatchStrategy, MANY_ROWS};
use super::data::{ByColumn, ByRow, Data};
use super::memory::Aligned;
use super::program::{FORWARD, Program, run};
use super::single::{Forward, run_example, with_memory};
use crate::bounds::in_bounds;
use crate::kernel::{Lanes, Rows, SHORT_TILE, TALL_TILE};
use crate::simd::{Dispatch, Isa, Task, Vector};

#[inline]
#[track_caller]
pub fn forward_batch<const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS>,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    on.dispatch(Batch::<_, _, INPUTS, OUTPUTS> { program, data: ByRow::new(x, y) });
}

#[inline]
#[track_caller]
pub fn forward_columns<const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS>,
    x: &[&[f32]; INPUTS],
    y: &mut [&mut [f32]; OUTPUTS],
) {
    on.dispatch(Batch::<_, _, INPUTS, OUTPUTS> { program, data: ByColumn::new(x, y) });
}

pub struct Batch<'a, P, D, const INPUTS: usize, const OUTPUTS: usize> {
    pub program: &'a P,
    pub data: D,
}

impl<P, D, const INPUTS: usize, const OUTPUTS: usize> Task for Batch<'_, P, D, INPUTS, OUTPUTS>
where
    P: Program<INPUTS, OUTPUTS>,
    D: Data<INPUTS, OUTPUTS>,
{
    type Output = ();

    #[inline]
    fn run<I: Isa>(mut self, isa: I) {
        let rows = self.data.len();
        let together = self.run_tiles(isa, rows);
        if together < rows {
            in_bounds(self.singly(isa, together));
        }
    }
}

/// A batch that can run by any strategy.
pub trait Tiled<I: Isa> {
    /// Its choice, if the instruction set has kernels for batches.
    const STRATEGY: BatchStrategy;

    fn in_lanes(&mut self, isa: I, rows: usize) -> Option<()>;
    fn in_rows<const ROWS: usize>(&mut self, isa: I, rows: usize) -> Option<()>;

    /// Runs as many of its first `rows` rows as gain from tiles, and returns their count.
    #[inline(always)]
    fn run_tiles(&mut self, isa: I, rows: usize) -> usize {
        // Only `if const` keeps the other strategies from being compiled.
        if const { !I::BATCHES } {
            return 0;
        }
        let together = Self::STRATEGY.together(rows, I::X16::LANES);
        if together == 0 {
            return 0;
        }
        if const { matches!(Self::STRATEGY, BatchStrategy::InLanes { .. }) } {
            in_bounds(self.in_lanes(isa, together));
            return together;
        }
        let height = Self::STRATEGY.height(together);
        macro_rules! in_rows {
            ($($height:expr),*) => {$(
                if const { Self::STRATEGY.may_take($height) } && height == $height {
                    in_bounds(self.in_rows::<{ $height }>(isa, together));
                    return together;
                }
            )*};
        }
        in_rows!(MANY_ROWS, TALL_TILE, SHORT_TILE, 3 * BLOCK_ROWS, 2 * BLOCK_ROWS, BLOCK_ROWS);
        0
    }
}

/// An array of floats for each example in a tile that has one example a lane.
type LaneTile<I, T, const GROUPS: usize = SHORT_TILE> =
    Aligned<[<<I as Isa>::X16 as Vector>::PerLane<T>; GROUPS]>;

/// Gives `run` one tile of `rows` after another: its rows, inputs, outputs and slots.
#[cfg_attr(optimized, inline(always))]
pub fn through_lanes<
    I: Isa,
    Slots: Pod,
    const GROUPS: usize,
    const INPUTS: usize,
    const OUTPUTS: usize,
>(
    isa: I,
    data: &mut impl Data<INPUTS, OUTPUTS>,
    rows: Range<usize>,
    mut run: impl FnMut(
        Range<usize>,
        &mut LaneTile<I, [f32; INPUTS], GROUPS>,
        &mut LaneTile<I, [f32; OUTPUTS], GROUPS>,
        &mut LaneTile<I, Slots, GROUPS>,
    ),
) -> Option<()> {
    let (lanes, end) = (I::X16::LANES, rows.end);
    let mut x = LaneTile::<I, [f32; INPUTS], GROUPS>::ZEROS;
    let mut y = LaneTile::<I, [f32; OUTPUTS], GROUPS>::ZEROS;
    let mut slots = LaneTile::<I, Slots, GROUPS>::ZEROS;
    for first in rows.step_by(GROUPS * lanes) {
        let groups = (end - first).div_ceil(lanes).min(GROUPS);
        for group in 0..groups {
            let x = x.floats().get_mut(group * lanes * INPUTS..)?;
            data.read_lanes::<I::X16>(isa, first + group * lanes, x)?;
        }
        run(first..end.min(first + GROUPS * lanes), &mut x, &mut y, &mut slots);
        for group in 0..groups {
            let y = y.floats().get(group * lanes * OUTPUTS..)?;
            data.write_lanes::<I::X16>(isa, first + group * lanes, y)?;
        }
    }
    Some(())
}

impl<I: Isa, P, D, const INPUTS: usize, const OUTPUTS: usize> Tiled<I>
    for Batch<'_, P, D, INPUTS, OUTPUTS>
where
    P: Program<INPUTS, OUTPUTS>,
    D: Data<INPUTS, OUTPUTS>,
{
    const STRATEGY: BatchStrategy = P::COST.strategy(I::X16::LANES, D::FORM);

    #[inline(always)]
    fn in_lanes(&mut self, isa: I, rows: usize) -> Option<()> {
        isa.call(
            #[inline(always)]
            || {
                let mut row_slots = Aligned::<P::BatchRowSlots>::ZEROS;
                through_lanes::<I, P::Slots, SHORT_TILE, INPUTS, OUTPUTS>(
                    isa,
                    &mut self.data,
                    0..rows,
                    #[inline(always)]
                    |_, x, y, slots| run_lanes(isa, self.program, x, y, slots, &mut row_slots),
                )
            },
        )
    }

    #[inline(never)]
    fn in_rows<const ROWS: usize>(&mut self, isa: I, rows: usize) -> Option<()> {
        let mut slots = Aligned::<[P::Slots; ROWS]>::ZEROS;
        let mut row_slots = Aligned::<P::BatchRowSlots>::ZEROS;
        self.data.in_rows::<I, ROWS>(isa, 0, rows, |x, y| {
            run_rows(isa, self.program, x, y, slots.floats(), row_slots.floats())
        })
    }
}

impl<P, D, const INPUTS: usize, const OUTPUTS: usize> Batch<'_, P, D, INPUTS, OUTPUTS>
where
    P: Program<INPUTS, OUTPUTS>,
    D: Data<INPUTS, OUTPUTS>,
{
    #[inline]
    fn singly<I: Isa>(&mut self, isa: I, first: usize) -> Option<()> {
        let (program, count) = (self.program, self.data.len() - first);
        if const { P::COST.is_costly_to_clear() } {
            with_memory(program, |slots, row_slots| {
                self.data.in_rows::<I, 1>(isa, first, count, |x, y| {
                    run_example(isa, program, x.first()?, y.first_mut()?, slots, row_slots)
                })
            })
        } else {
            self.data.in_rows::<I, 1>(isa, first, count, |x, y| {
                Forward { program, x: x.first()?, y: y.first_mut()? }.run(isa);
                Some(())
            })
        }
    }
}

/// Rows and columns share this function and the next, so the network is compiled once for both.
#[inline(always)]
fn run_lanes<I: Isa, P: Program<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    isa: I,
    program: &P,
    x: &mut LaneTile<I, [f32; INPUTS]>,
    y: &mut LaneTile<I, [f32; OUTPUTS]>,
    slots: &mut LaneTile<I, P::Slots>,
    row_slots: &mut Aligned<P::BatchRowSlots>,
) {
    isa.call(
        #[inline(always)]
        move || {
            let (x, y, slots) = (x.floats(), y.floats(), slots.floats());
            run::<FORWARD>(program, Lanes(isa), SHORT_TILE, x, y, slots, row_slots.floats());
        },
    );
}

#[inline(always)]
fn run_rows<I: Isa, P: Program<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    isa: I,
    program: &P,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
    slots: &mut [f32],
    row_slots: &mut [f32],
) -> Option<()> {
    isa.call(
        #[inline(always)]
        move || {
            // With these lengths known, the kernels need few checks of their own.
            let rows = x.len().min(MANY_ROWS);
            let (x, y) = (x.get(..rows)?.as_flattened(), y.get_mut(..rows)?.as_flattened_mut());
            let slots = slots.get_mut(..rows * P::COST.slots)?;
            run::<FORWARD>(program, Rows::<I, TALL_TILE>(isa), rows, x, y, slots, row_slots);
            Some(())
        },
    )
}
