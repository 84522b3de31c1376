//! Takes many streams through one step, as a batch whose examples each have a state.

use core::array;

use dnn_layout::LINE;

use super::batch::{Tiled, through_lanes};
use super::cost::{BatchStrategy, MANY_ROWS};
use super::data::{ByRow, Data, assert_equal_lengths};
use super::memory::Aligned;
use super::program::{StreamProgram, run_streams};
use super::steps::Step;
use crate::bounds::{in_bounds, part_mut};
use crate::kernel::{Frame, Lanes, Rows, SHORT_TILE, TALL_TILE};
use crate::simd::{Dispatch, Isa, Task, Vector};

#[inline]
#[track_caller]
pub fn step_batch<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &P,
    states: &mut [P::State],
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    assert_equal_lengths((states.len(), "states"), (x.len(), "input rows"));
    in_bounds(on.dispatch(StepBatch { program, states, data: ByRow::new(x, y) }));
}

struct StepBatch<'a, P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> {
    program: &'a P,
    states: &'a mut [P::State],
    data: ByRow<'a, INPUTS, OUTPUTS>,
}

impl<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> Task
    for StepBatch<'_, P, INPUTS, OUTPUTS>
{
    type Output = Option<()>;

    #[inline]
    fn run<I: Isa>(mut self, isa: I) -> Option<()> {
        let together = self.run_tiles(isa, self.data.len());
        let ByRow { x, y } = self.data.rows_from(together)?;
        for (state, (x, y)) in self.states.get_mut(together..)?.iter_mut().zip(x.iter().zip(y)) {
            Step { program: self.program, state, x, y }.run(isa);
        }
        Some(())
    }
}

impl<I: Isa, P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> Tiled<I>
    for StepBatch<'_, P, INPUTS, OUTPUTS>
{
    /// A lane cannot read a history of its own.
    const STRATEGY: BatchStrategy = match P::HAS_HISTORY {
        true => P::COST.strategy_in_rows(0),
        false => P::COST.strategy(I::X16::LANES, ByRow::<INPUTS, OUTPUTS>::FORM),
    };

    #[inline(always)]
    fn in_lanes(&mut self, isa: I, count: usize) -> Option<()> {
        let Self { program, states, data } = self;
        isa.call(
            #[inline(always)]
            move || {
                let mut row_slots = Aligned::<P::BatchRowSlots>::ZEROS;
                through_lanes::<I, P::Slots, SHORT_TILE, INPUTS, OUTPUTS>(
                    isa,
                    data,
                    0..count,
                    #[inline(always)]
                    |rows, x, y, slots| {
                        let count = rows.len().min(SHORT_TILE * LINE);
                        let mut all = Self::floats::<{ SHORT_TILE * LINE }>(
                            states.get_mut(rows).unwrap_or_default(),
                        );
                        let (outputs, states) = (&mut [y.floats()], &mut all[..count]);
                        let frame = Frame::new(
                            SHORT_TILE,
                            x.floats(),
                            outputs,
                            slots.floats(),
                            row_slots.floats(),
                        );
                        run_streams(*program, Lanes(isa), Frame { states, ..frame });
                    },
                )
            },
        )
    }

    #[inline(never)]
    fn in_rows<const ROWS: usize>(&mut self, isa: I, count: usize) -> Option<()> {
        let mut slots = Aligned::<[P::Slots; ROWS]>::ZEROS;
        let mut row_slots = Aligned::<P::BatchRowSlots>::ZEROS;
        let mut states = part_mut(self.states, 0, count)?.chunks_mut(ROWS);
        self.data.in_rows::<I, ROWS>(isa, 0, count, |x, y| {
            let mut states = Self::floats::<ROWS>(states.next()?);
            let (outputs, states) = (&mut [y.as_flattened_mut()], states.get_mut(..x.len())?);
            let frame =
                Frame::new(x.len(), x.as_flattened(), outputs, slots.floats(), row_slots.floats());
            Self::run_rows(isa, self.program, Frame { states, ..frame })
        })
    }
}

impl<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>
    StepBatch<'_, P, INPUTS, OUTPUTS>
{
    /// The floats of each of at most `N` states.
    #[inline(always)]
    fn floats<const N: usize>(states: &mut [P::State]) -> [&mut [f32]; N] {
        let mut states = states.iter_mut();
        array::from_fn(|_| states.next().map(P::floats).unwrap_or_default())
    }

    /// Short batches and long ones share this function.
    #[inline(always)]
    fn run_rows<I: Isa>(isa: I, program: &P, frame: Frame) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || {
                // With these lengths known, the kernels need few checks of their own.
                let groups = frame.groups.min(MANY_ROWS);
                let slots = frame.slots.get_mut(..groups * P::COST.slots)?;
                run_streams(program, Rows::<I, TALL_TILE>(isa), Frame { groups, slots, ..frame });
                Some(())
            },
        )
    }
}
