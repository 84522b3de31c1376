//! Runs one example.

use super::memory::{Aligned, align};
use super::program::{FORWARD, Program, Routine, run};
use crate::bounds::in_bounds;
use crate::kernel::{Frame, Rows};
use crate::simd::{Dispatch, Isa, Task};

#[inline(always)]
pub fn forward<const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS>,
    x: &[f32; INPUTS],
) -> [f32; OUTPUTS] {
    let mut y = [0.0; OUTPUTS];
    on.dispatch(Forward { program, x, y: &mut y });
    y
}

pub struct Forward<'a, P, const INPUTS: usize, const OUTPUTS: usize> {
    pub program: &'a P,
    pub x: &'a [f32; INPUTS],
    pub y: &'a mut [f32; OUTPUTS],
}

impl<P, const INPUTS: usize, const OUTPUTS: usize> Task for Forward<'_, P, INPUTS, OUTPUTS>
where
    P: Program<INPUTS, OUTPUTS>,
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let Self { program, x, y } = self;
        if const { P::COST.is_costly_to_clear() } {
            in_bounds(with_memory(program, |slots, row_slots| {
                run_example(isa, program, x, y, slots, row_slots)
            }));
        } else {
            isa.call(
                #[inline(always)]
                move || {
                    let mut slots = Aligned::<P::Slots>::ZEROS;
                    let mut row_slots = Aligned::<P::RowSlots>::ZEROS;
                    let batch = Rows::<I, 1>(isa);
                    run::<FORWARD>(program, batch, 1, x, y, slots.floats(), row_slots.floats());
                },
            );
        }
    }
}

/// Gives `body` the slots of one example, and those of its loops, on the stack.
#[inline(never)]
pub fn with_memory<P: Routine<FORWARD>>(
    _: &P,
    body: impl FnOnce(&mut [f32], &mut [f32]) -> Option<()>,
) -> Option<()> {
    let mut slots = Aligned::<P::Slots>::ZEROS;
    let mut row_slots = Aligned::<P::RowSlots>::ZEROS;
    body(slots.floats(), row_slots.floats())
}

/// Runs one example in the caller's memory. All callers share this function.
#[inline(always)]
pub fn run_example<
    I: Isa,
    P: Program<INPUTS, OUTPUTS>,
    const INPUTS: usize,
    const OUTPUTS: usize,
>(
    isa: I,
    program: &P,
    x: &[f32; INPUTS],
    y: &mut [f32; OUTPUTS],
    slots: &mut [f32],
    row_slots: &mut [f32],
) -> Option<()> {
    isa.call(
        #[inline(always)]
        move || {
            let (slots, row_slots) =
                (slots.get_mut(..P::COST.slots)?, row_slots.get_mut(..P::COST.row_slots)?);
            run::<FORWARD>(program, Rows::<I, 1>(isa), 1, x, y, slots, row_slots);
            Some(())
        },
    )
}

#[inline(always)]
pub fn forward_with_scratch<const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS>,
    x: &[f32; INPUTS],
    y: &mut [f32; OUTPUTS],
    scratch: &mut [f32],
) {
    in_bounds(on.dispatch(WithScratch { forward: Forward { program, x, y }, scratch }));
}

struct WithScratch<'a, F> {
    forward: F,
    scratch: &'a mut [f32],
}

impl<P, const INPUTS: usize, const OUTPUTS: usize> Task
    for WithScratch<'_, Forward<'_, P, INPUTS, OUTPUTS>>
where
    P: Program<INPUTS, OUTPUTS>,
{
    type Output = Option<()>;

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) -> Option<()> {
        let Self { forward: Forward { program, x, y }, scratch } = self;
        let (slots, row_slots) = align(scratch).split_at_mut_checked(P::COST.slots)?;
        run_example(isa, program, x, y, slots, row_slots)
    }
}

/// Runs the routine `ID`, which fills the `fields` of a trace.
#[inline(always)]
pub fn trace<const ID: usize, const INPUTS: usize, const FIELDS: usize>(
    on: impl Dispatch,
    network: &impl Routine<ID>,
    x: &[f32; INPUTS],
    fields: [&mut [f32]; FIELDS],
) {
    on.dispatch(Trace::<_, ID, INPUTS, FIELDS> { network, x, fields });
}

struct Trace<'a, 'f, N, const ID: usize, const INPUTS: usize, const FIELDS: usize> {
    network: &'a N,
    x: &'a [f32; INPUTS],
    fields: [&'f mut [f32]; FIELDS],
}

impl<N: Routine<ID>, const ID: usize, const INPUTS: usize, const FIELDS: usize> Task
    for Trace<'_, '_, N, ID, INPUTS, FIELDS>
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let Self { network, x, mut fields } = self;
        isa.call(
            #[inline(always)]
            move || {
                let mut slots = Aligned::<N::Slots>::ZEROS;
                let mut row_slots = Aligned::<N::RowSlots>::ZEROS;
                let (slots, row_slots) = (slots.floats(), row_slots.floats());
                let mut frame = Frame::new(1, x, &mut fields, slots, row_slots);
                network.run(Rows::<I, 1>(isa), &mut frame);
            },
        );
    }
}
