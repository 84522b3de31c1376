//! Shares a batch between rayon's threads.

use rayon::prelude::*;

use super::data::check_rows;
use super::plan::work;
use super::{Program, forward_batch};
use crate::simd::Best;

/// The multiply-adds in one job: some tens of microseconds, several times a thread's waking.
const JOB: usize = 2 << 20;
/// A whole number of tiles, under every plan.
const TILES: usize = 96;

#[track_caller]
pub fn par_forward_batch<P, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    program: &P,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) where
    P: Program<INPUTS, OUTPUTS, SCRATCH>,
{
    check_rows(x.len(), y.len());
    let rows = const { JOB.div_ceil(work(P::LAYERS, SCRATCH + INPUTS)).next_multiple_of(TILES) };
    if x.len() < 2 * rows {
        return forward_batch(Best, program, x, y);
    }
    x.par_chunks(rows)
        .zip(y.par_chunks_mut(rows))
        .for_each(|(x, y)| forward_batch(Best, program, x, y));
}
