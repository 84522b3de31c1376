//! Shares a batch between rayon's threads.

use super::batch::Batch;
use super::data::{ByRow, Data};
use super::program::Program;
use crate::bounds::in_bounds;
use crate::simd::{Best, Dispatch};

/// The least work in one job: some tens of microseconds, several times what waking a thread takes.
const JOB: usize = 3 << 20;

#[inline]
#[track_caller]
pub fn par_forward_batch<const INPUTS: usize, const OUTPUTS: usize>(
    program: &impl Program<INPUTS, OUTPUTS>,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    in_bounds(share(program, ByRow::new(x, y)));
}

fn share<P, const INPUTS: usize, const OUTPUTS: usize>(
    program: &P,
    data: ByRow<INPUTS, OUTPUTS>,
) -> Option<()>
where
    P: Program<INPUTS, OUTPUTS>,
{
    let tile = const { P::COST.rows_at_once() };
    let half = data.len() / 2 / tile * tile;
    if half < const { JOB.div_ceil(P::COST.time()) } {
        Best.dispatch(Batch { program, data });
        return Some(());
    }
    let (first, second) = data.split_at(half)?;
    let (first, second) = rayon::join(|| share(program, first), || share(program, second));
    first.and(second)
}
