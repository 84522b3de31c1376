//! Reductions along an axis that is not the last, which need no shuffles.

use super::batch_layout::{BatchLayout, narrowest};
use super::frame::{Frame, Place};
use super::lane_layout::LaneLayout;
use super::statement::Kernel;
use crate::bounds::part;
use crate::math::Associative;

/// Rows join this many partial results in rotation, so that no step waits for the previous one.
const PARTIALS: usize = 4;

/// Joins the rows of each of `stacks` matrices into one row.
pub struct ReduceColumns<F, const COLUMNS: usize> {
    pub function: F,
    pub stacks: usize,
    pub rows: usize,
    pub x: Place,
    pub y: Place,
}

impl<F: Associative, const COLUMNS: usize> Kernel for ReduceColumns<F, COLUMNS> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split(self.y)?;
        let x = operands.get(self.x)?;
        for group in 0..groups {
            let (x, y) = (x.get(group)?.as_chunks().0, y.get(group)?.as_chunks_mut().0);
            for stack in 0..self.stacks {
                let (rows, y) = (part(x, stack * self.rows, self.rows)?, y.get_mut(stack)?);
                narrowest!(batch: B, COLUMNS, lanes => self.matrix(lanes, rows, y));
            }
        }
        Some(())
    }
}

impl<F: Associative, const COLUMNS: usize> ReduceColumns<F, COLUMNS> {
    #[cfg_attr(optimized, inline(always))]
    fn matrix<P: LaneLayout>(
        &self,
        lanes: P,
        rows: &[[P::Cell; COLUMNS]],
        y: &mut [P::Cell; COLUMNS],
    ) {
        let (join, (turns, rest)) = (self.function, rows.as_chunks::<PARTIALS>());
        for at in P::positions(COLUMNS) {
            let mut partials = [lanes.splat(F::IDENTITY); PARTIALS];
            for rows in turns {
                for (partial, row) in partials.iter_mut().zip(rows) {
                    *partial = join.apply(*partial, lanes.read(row, at));
                }
            }
            let [a, b, c, d] = partials;
            let mut result = join.apply(join.apply(a, c), join.apply(b, d));
            for row in rest {
                result = join.apply(result, lanes.read(row, at));
            }
            lanes.write(result, y, at);
        }
    }
}
