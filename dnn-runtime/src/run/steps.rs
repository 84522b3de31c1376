//! Takes one stream through time: step by step, or with consecutive steps in the lanes.

use dnn_layout::LINE;

use super::batch::through_lanes;
use super::cost::in_tiles;
use super::data::{ByRow, Data};
use super::memory::Aligned;
use super::program::{FORWARD, StreamProgram, run_streams};
use crate::bounds::in_bounds;
use crate::kernel::{Block, Frame, Load, Rows, SHORT_TILE, STEPS_TILE, Steps, Store};
use crate::simd::{Dispatch, Isa, Task, Vector};

#[inline]
pub fn reset<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    program: &P,
    state: &mut P::State,
) {
    let state = P::floats(state);
    state.fill(0.0);
    program.rest(state);
}

#[inline(always)]
pub fn step<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &P,
    state: &mut P::State,
    x: &[f32; INPUTS],
) -> [f32; OUTPUTS] {
    let mut y = [0.0; OUTPUTS];
    on.dispatch(Step { program, state, x, y: &mut y });
    y
}

pub struct Step<'a, P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> {
    pub program: &'a P,
    pub state: &'a mut P::State,
    pub x: &'a [f32; INPUTS],
    pub y: &'a mut [f32; OUTPUTS],
}

impl<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> Task
    for Step<'_, P, INPUTS, OUTPUTS>
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let (x, y) = (core::slice::from_ref(self.x), core::slice::from_mut(self.y));
        one_by_one(isa, self.program, self.state, x, y);
    }
}

/// All callers share this function.
#[inline(always)]
fn one_by_one<
    I: Isa,
    P: StreamProgram<INPUTS, OUTPUTS>,
    const INPUTS: usize,
    const OUTPUTS: usize,
>(
    isa: I,
    program: &P,
    state: &mut P::State,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    isa.call(
        #[inline(always)]
        move || {
            let (mut slots, mut row_slots) =
                (Aligned::<P::Slots>::ZEROS, Aligned::<P::RowSlots>::ZEROS);
            let (batch, state) = (Rows::<I, 1>(isa), P::floats(state));
            let (slots, row_slots) = (slots.floats(), row_slots.floats());
            let frame =
                &mut Frame { states: &mut [state], ..Frame::new(1, &[], &mut [], slots, &mut []) };
            P::feedback(&mut Load(batch, frame));
            for (x, y) in x.iter().zip(y) {
                let (outputs, states) = (&mut [&mut y[..]], &mut [&mut *frame.states[0]]);
                let frame =
                    &mut Frame { states, ..Frame::new(1, x, outputs, frame.slots, row_slots) };
                Block::<FORWARD>::run(program, batch, frame);
            }
            P::feedback(&mut Store(batch, frame));
        },
    );
}

#[inline]
#[track_caller]
pub fn run<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &P,
    state: &mut P::State,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    in_bounds(on.dispatch(ManySteps { program, state, data: ByRow::new(x, y) }));
}

/// Runs a signal through a copy of one block after another.
#[inline]
pub fn run_in_place<P: StreamProgram<1, 1>>(
    on: impl Dispatch,
    program: &P,
    state: &mut P::State,
    samples: &mut [f32],
) {
    const BLOCK: usize = 256;

    let mut copy = [[0.0]; BLOCK];
    for block in samples.as_chunks_mut().0.chunks_mut(BLOCK) {
        let inputs = &mut copy[..block.len()];
        inputs.copy_from_slice(block);
        run(on, program, state, inputs, block);
    }
}

struct ManySteps<'a, P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> {
    program: &'a P,
    state: &'a mut P::State,
    data: ByRow<'a, INPUTS, OUTPUTS>,
}

impl<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize> Task
    for ManySteps<'_, P, INPUTS, OUTPUTS>
{
    type Output = Option<()>;

    #[inline]
    fn run<I: Isa>(mut self, isa: I) -> Option<()> {
        let (len, mut done) = (self.data.len(), 0);
        // Only `if const` keeps the other tiles from being compiled.
        if const { Self::allows::<I>(STEPS_TILE) } {
            done = self.in_lanes::<I, STEPS_TILE>(isa, done)?;
        }
        if const { Self::allows::<I>(SHORT_TILE) } {
            done = self.in_lanes::<I, SHORT_TILE>(isa, done)?;
        }
        if const { Self::allows::<I>(1) } {
            done = self.in_lanes::<I, 1>(isa, done)?;
        }
        if done < len {
            let ByRow { x, y } = self.data.rows_from(done)?;
            one_by_one(isa, self.program, self.state, x, y);
        }
        Some(())
    }
}

impl<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>
    ManySteps<'_, P, INPUTS, OUTPUTS>
{
    /// Whether steps can run in the lanes of so many groups. Shorter tiles are not worth compiling.
    const fn allows<I: Isa>(groups: usize) -> bool {
        let tile = groups * I::X16::LANES;
        I::BATCHES && !P::HAS_FEEDBACK && tile >= LINE && P::COST.fits_lanes(tile)
    }

    /// With fewer steps, a tile of half the size is quicker or, if there is none, single steps.
    const fn min_steps<I: Isa>(groups: usize) -> usize {
        let tile = groups * I::X16::LANES;
        if Self::allows::<I>(groups / 2) { tile / 2 + 1 } else { P::COST.min_rows(tile) }
    }

    /// Runs the steps from `first` on, as far as its tiles are quickest, and gives the next step.
    #[inline(always)]
    fn in_lanes<I: Isa, const GROUPS: usize>(&mut self, isa: I, first: usize) -> Option<usize> {
        let min_steps = const { Self::min_steps::<I>(GROUPS) };
        let end = first + in_tiles(self.data.len() - first, GROUPS * I::X16::LANES, min_steps);
        if first == end {
            return Some(first);
        }
        let (program, state, data) = (self.program, P::floats(self.state), &mut self.data);
        isa.call(
            #[inline(always)]
            move || {
                let mut row_slots = Aligned::<[P::BatchRowSlots; STEPS_TILE / SHORT_TILE]>::ZEROS;
                through_lanes::<I, P::Slots, GROUPS, INPUTS, OUTPUTS>(
                    isa,
                    data,
                    first..end,
                    #[inline(always)]
                    |steps, x, y, slots| {
                        let (outputs, states) = (&mut [y.floats()], &mut [&mut *state]);
                        let frame = Frame::new(
                            GROUPS,
                            x.floats(),
                            outputs,
                            slots.floats(),
                            row_slots.floats(),
                        );
                        run_streams(
                            program,
                            Steps::<I, GROUPS>(isa),
                            Frame { states, steps: steps.len(), ..frame },
                        );
                    },
                )
            },
        )?;
        Some(end)
    }
}
