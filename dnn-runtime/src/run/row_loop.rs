//! Runs a block on each row of some matrices: the tokens of a sequence, the points of a set.
//!
//! The rows take the place of a batch's examples, so the block needs no kernels of its own. A few
//! rows at a time are copied into its slots, or transposed into lanes, and its results copied back.
//! Wide rows stay where they are.

use core::marker::PhantomData;
use core::num::NonZero;

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::cost::{BatchStrategy, CostModel};
use super::ports::{Copied, Outlined, Ports, RowMover, RowRange, Transfer, Transposed};
use super::program::run;
use crate::bounds::{part, part_mut};
use crate::kernel::{BatchLayout, Block, Frame, Kernel, Lanes, Place, Rows, SHORT_TILE, TALL_TILE};
use crate::simd::Isa;

/// A block that works on one row, and where its operands and results are outside the loop.
pub trait RowLoop<const ID: usize>: Block<ID> {
    /// In one example.
    const ROWS: usize;
    const COST: CostModel;
    /// Whether each move of rows gets code of its own.
    const IS_INLINED: bool;
    /// A matrix whose rows, of this width, are the block's input where they are.
    const INPUT: Option<(Place, usize)> = None;
    /// The same for its output.
    const OUTPUT: Option<(Place, usize)> = None;

    fn load(ports: &mut impl Ports);
    fn store(ports: &mut impl Ports);
}

pub struct ForEachRow<'a, N, const ID: usize>(pub &'a N);

impl<N: RowLoop<ID>, const ID: usize> Kernel for ForEachRow<'_, N, ID> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let isa = batch.isa();
        if const { B::EXAMPLES > 1 } {
            self.tiles::<_, Copied>(batch, B::GROUPS, frame)
        } else if const { !B::Isa::BATCHES || matches!(Self::STRATEGY, BatchStrategy::Singly) } {
            self.tiles::<_, Copied>(Rows::<_, 1>(isa), 1, frame)
        } else if const { matches!(Self::STRATEGY, BatchStrategy::InLanes { .. }) } {
            self.in_lanes(isa, frame)
        } else {
            self.in_rows(isa, frame)
        }
    }
}

impl<N: RowLoop<ID>, const ID: usize> ForEachRow<'_, N, ID> {
    const STRATEGY: BatchStrategy = N::COST.loop_strategy(N::ROWS);
    const IS_IN_PLACE: bool = N::INPUT.is_some() || N::OUTPUT.is_some();

    /// Single calls and batches share this function and the next.
    #[inline(always)]
    fn in_lanes<I: Isa>(&self, isa: I, frame: &mut Frame) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || self.tiles::<_, Transposed>(Lanes(isa), SHORT_TILE, frame),
        )
    }

    #[inline(always)]
    fn in_rows<I: Isa>(&self, isa: I, frame: &mut Frame) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || {
                let BatchStrategy::InRows { max_rows, .. } = Self::STRATEGY else { return None };
                let groups = max_rows
                    .min(frame.row_slots.len().checked_div(N::COST.slots).unwrap_or(max_rows));
                self.tiles::<_, Copied>(Rows::<I, TALL_TILE>(isa), groups, frame)
            },
        )
    }

    /// Runs the rows of all the frame's groups, in tiles of at most `groups` groups.
    #[cfg_attr(optimized, inline(always))]
    fn tiles<B: BatchLayout, T: Transfer>(
        &self,
        batch: B,
        groups: usize,
        frame: &mut Frame,
    ) -> Option<()> {
        let Frame {
            groups: examples,
            input,
            ref mut outputs,
            ref mut slots,
            ref mut row_slots,
            ..
        } = *frame;
        let outer = &mut Frame::new(examples, input, outputs, slots, &mut []);
        // The rows of two examples need not be neighbours, so no tile in place may span them.
        let (runs, run_len) =
            if Self::IS_IN_PLACE { (examples, N::ROWS) } else { (1, examples * N::ROWS) };
        let (most, per_group) = (
            if Self::IS_IN_PLACE { groups.min(N::ROWS) } else { groups },
            T::rows_per_group::<B>(),
        );
        let at_once = (most - most % B::GROUP_STEP) * per_group;
        for index in 0..runs {
            for tile in 0..run_len.div_ceil(at_once.max(1)) {
                let (mut first, mut count) =
                    (tile * at_once, at_once.min(run_len - tile * at_once));
                // Groups past the last row compute on whatever their slots hold.
                let groups = match B::GROUPS == B::GROUP_STEP {
                    true => B::GROUPS,
                    false => count.div_ceil(per_group).next_multiple_of(B::GROUP_STEP),
                };
                // In place there is nothing past the last row, so the tile takes earlier ones again.
                if Self::IS_IN_PLACE {
                    (first, count) = (first.min(run_len - groups), groups);
                }
                let rows = RowRange {
                    first: index * run_len + first,
                    count,
                    per_example: NonZero::new(N::ROWS)?,
                };
                let slots = row_slots.get_mut(..groups * B::EXAMPLES * N::COST.slots)?;
                let inner = &mut Frame::new(groups, &[], &mut [], slots, &mut []);
                if const { N::IS_INLINED } {
                    self.tile::<B, T>(batch, rows, outer, inner)?;
                } else {
                    self.tile::<B, Outlined<T>>(batch, rows, outer, inner)?;
                }
            }
        }
        (at_once > 0).then_some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn tile<B: BatchLayout, T: Transfer>(
        &self,
        batch: B,
        rows: RowRange,
        outer: &mut Frame,
        inner: &mut Frame,
    ) -> Option<()> {
        N::load(&mut RowMover { batch, rows, outer, inner, transfer: PhantomData::<T> });
        self.body(batch, rows, outer, inner)?;
        N::store(&mut RowMover { batch, rows, outer, inner, transfer: PhantomData::<T> });
        Some(())
    }

    /// Runs the block on the slots of `inner`, and on the rows that stay in `outer`.
    #[cfg_attr(optimized, inline(always))]
    fn body<B: BatchLayout>(
        &self,
        batch: B,
        rows: RowRange,
        outer: &mut Frame,
        inner: &mut Frame,
    ) -> Option<()> {
        let (operands, output): (_, &mut [B::Cell]) = match N::OUTPUT {
            Some((matrix, width)) => {
                let (operands, y) = outer.split(matrix)?;
                (
                    operands,
                    part_mut(y.cells, rows.offset(0, y.stride, width), inner.groups * width)?,
                )
            }
            None => (outer.operands(), &mut []),
        };
        let input: &[B::Cell] = match N::INPUT {
            Some((matrix, width)) => {
                let x = operands.get(matrix)?;
                part(x.cells, rows.offset(0, x.stride, width), inner.groups * width)?
            }
            None => &[],
        };
        let (input, output) = (must_cast_slice(input), must_cast_slice_mut(output));
        run::<ID>(self.0, batch, inner.groups, input, output, inner.slots, &mut []);
        Some(())
    }
}
