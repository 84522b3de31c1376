//! Shares a batch between rayon's threads.

use super::Program;
use super::batch::Batch;
use super::data::{ByRow, Data};
use crate::bounds::in_bounds;
use crate::simd::{Best, Dispatch};

/// The least time in one job: some tens of microseconds, several times a thread's waking.
const JOB: usize = 3 << 20;

#[inline]
#[track_caller]
pub fn par_forward_batch<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    in_bounds(share(program, ByRow::new(x, y)));
}

fn share<P, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    program: &P,
    data: ByRow<INPUTS, OUTPUTS>,
) -> Option<()>
where
    P: Program<INPUTS, OUTPUTS, SCRATCH>,
{
    let tile = const { P::NEEDS.tile() };
    let half = data.len() / 2 / tile * tile;
    if half < const { JOB.div_ceil(P::NEEDS.time()) } {
        Best.dispatch(Batch { program, data });
        return Some(());
    }
    let (first, second) = data.split_at(half)?;
    let (first, second) = rayon::join(|| share(program, first), || share(program, second));
    first.and(second)
}
