//! Feeds examples to a network's generated code: one, rows of them or columns of them.

mod batch;
mod data;
#[cfg(feature = "rayon")]
mod parallel;
mod plan;

use dnn_layout::Shape;

pub use batch::{forward_batch, forward_columns};
#[cfg(feature = "rayon")]
pub use parallel::par_forward_batch;

use crate::kernel::{Mode, Rows};
use crate::simd::{Dispatch, Isa, Task};

/// A network's generated code. It needs `SCRATCH` cells of working memory for each group.
pub trait Program<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>: Sync {
    /// The dense layers.
    const LAYERS: &[Shape];

    fn run<M: Mode>(
        &self,
        mode: M,
        x: &[[M::Cell; INPUTS]],
        scratch: &mut [M::Cell],
        y: &mut [[M::Cell; OUTPUTS]],
    );
}

/// The generated code that keeps each layer's values in a `T`.
pub trait Trace<T, const INPUTS: usize, const SCRATCH: usize> {
    fn run<M: Mode<Cell = f32>>(
        &self,
        mode: M,
        x: &[[f32; INPUTS]],
        scratch: &mut [f32],
        trace: &mut T,
    );
}

/// Starts on a cache line, so that no vector straddles two.
#[repr(align(64))]
struct Aligned<T>(T);

/// One example, and the place for its result.
struct One<'a, P, T, const INPUTS: usize, const SCRATCH: usize, const TRACED: bool> {
    program: &'a P,
    x: &'a [f32; INPUTS],
    y: &'a mut T,
}

impl<P, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize> Task
    for One<'_, P, [f32; OUTPUTS], INPUTS, SCRATCH, false>
where
    P: Program<INPUTS, OUTPUTS, SCRATCH>,
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let (x, y) = (core::array::from_ref(self.x), core::array::from_mut(self.y));
        let program = self.program;
        isa.call(
            #[inline(always)]
            move || program.run(Rows::<I, 1>(isa), x, &mut Aligned([0.0; SCRATCH]).0, y),
        );
    }
}

impl<P, T, const INPUTS: usize, const SCRATCH: usize> Task for One<'_, P, T, INPUTS, SCRATCH, true>
where
    P: Trace<T, INPUTS, SCRATCH>,
{
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) {
        let x = core::array::from_ref(self.x);
        isa.call(
            #[inline(always)]
            move || self.program.run(Rows::<I, 1>(isa), x, &mut Aligned([0.0; SCRATCH]).0, self.y),
        );
    }
}

#[inline(always)]
pub fn forward<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[f32; INPUTS],
) -> [f32; OUTPUTS] {
    let mut y = [0.0; OUTPUTS];
    on.dispatch(One::<_, _, INPUTS, SCRATCH, false> { program, x, y: &mut y });
    y
}

#[inline(always)]
pub fn trace<T, const INPUTS: usize, const SCRATCH: usize>(
    on: impl Dispatch,
    program: &impl Trace<T, INPUTS, SCRATCH>,
    x: &[f32; INPUTS],
    trace: &mut T,
) {
    on.dispatch(One::<_, _, INPUTS, SCRATCH, true> { program, x, y: trace });
}
