//! Runs one example.

use core::array;

use super::{Aligned, Program, Trace};
use crate::bounds::in_bounds;
use crate::kernel::Rows;
use crate::simd::{Dispatch, Isa, Task};

#[inline(always)]
pub fn forward<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[f32; INPUTS],
) -> [f32; OUTPUTS] {
    let mut y = [0.0; OUTPUTS];
    on.dispatch(Forward { program, x, y: &mut y });
    y
}

pub struct Forward<'a, P, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize> {
    pub program: &'a P,
    pub x: &'a [f32; INPUTS],
    pub y: &'a mut [f32; OUTPUTS],
}

impl<P, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize> Task
    for Forward<'_, P, INPUTS, OUTPUTS, SCRATCH>
where
    P: Program<INPUTS, OUTPUTS, SCRATCH>,
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let (program, x, y) = (self.program, array::from_ref(self.x), array::from_mut(self.y));
        isa.call(
            #[inline(always)]
            move || {
                let mut scratch = Aligned::<SCRATCH, 1>::ZEROS;
                in_bounds(program.run(Rows::<I, 1>(isa), x, scratch.cells(), y));
            },
        );
    }
}

#[inline(always)]
pub fn trace<T, const INPUTS: usize, const SCRATCH: usize>(
    on: impl Dispatch,
    program: &impl Trace<T, INPUTS, SCRATCH>,
    x: &[f32; INPUTS],
    trace: &mut T,
) {
    on.dispatch(Tracing { program, x, trace });
}

struct Tracing<'a, P, T, const INPUTS: usize, const SCRATCH: usize> {
    program: &'a P,
    x: &'a [f32; INPUTS],
    trace: &'a mut T,
}

impl<P, T, const INPUTS: usize, const SCRATCH: usize> Task for Tracing<'_, P, T, INPUTS, SCRATCH>
where
    P: Trace<T, INPUTS, SCRATCH>,
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let (program, x, trace) = (self.program, array::from_ref(self.x), self.trace);
        isa.call(
            #[inline(always)]
            move || {
                let mut scratch = Aligned::<SCRATCH, 1>::ZEROS;
                in_bounds(program.run(Rows::<I, 1>(isa), x, scratch.cells(), trace));
            },
        );
    }
}
