//! Runs a block on each row of some matrices: the tokens of a sequence, the points of a set.
//!
//! The rows take the place of a batch's examples, so the block needs no kernels of its own. A few
//! rows at a time are copied into its slots, or transposed into lanes, and its results copied back.

use core::marker::PhantomData;
use core::num::NonZero;

use dnn_layout::LINE;

use super::cost::{BatchStrategy, CostModel};
use crate::bounds::in_bounds;
use crate::kernel::copy_run;
use crate::kernel::{BatchLayout, Block, Frame, Kernel, Lanes, Place, Rows, SHORT_TILE, TALL_TILE};
use crate::simd::transpose::{self, Strided};
use crate::simd::{Isa, Vector};

/// A block that works on one row, and where its operands and results are outside the loop.
pub trait RowLoop<const ID: usize>: Block<ID> {
    /// In one example.
    const ROWS: usize;
    const COST: CostModel;
    /// Whether each move of rows gets code of its own.
    const IS_INLINED: bool;

    fn load(ports: &mut impl Ports);
    fn store(ports: &mut impl Ports);
}

/// Moves rows of `WIDTH` values between a matrix, where they are `STRIDE` apart, and a slot of the
/// loop's block.
pub trait Ports {
    fn load<const WIDTH: usize, const STRIDE: usize>(&mut self, matrix: Place, slot: Place);
    fn store<const WIDTH: usize, const STRIDE: usize>(&mut self, slot: Place, matrix: Place);
}

pub struct ForEachRow<'a, N, const ID: usize>(pub &'a N);

impl<N: RowLoop<ID>, const ID: usize> Kernel for ForEachRow<'_, N, ID> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(self, batch: B, frame: &mut Frame) -> Option<()> {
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

    /// Single calls and batches share this function and the next.
    #[inline(always)]
    fn in_lanes<I: Isa>(self, isa: I, frame: &mut Frame) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || self.tiles::<_, Transposed>(Lanes(isa), SHORT_TILE, frame),
        )
    }

    #[inline(always)]
    fn in_rows<I: Isa>(self, isa: I, frame: &mut Frame) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || {
                let BatchStrategy::InRows { max_rows, .. } = Self::STRATEGY else { return None };
                let groups = max_rows.min(frame.row_slots.len() / N::COST.slots);
                self.tiles::<_, Copied>(Rows::<I, TALL_TILE>(isa), groups, frame)
            },
        )
    }

    /// Runs the rows of all the frame's groups, in tiles of at most `groups` groups.
    #[cfg_attr(optimized, inline(always))]
    fn tiles<B: BatchLayout, T: Transfer>(
        self,
        batch: B,
        groups: usize,
        frame: &mut Frame,
    ) -> Option<()> {
        let Frame { groups: examples, input, ref mut outputs, ref mut slots, ref mut row_slots } =
            *frame;
        let outer = &mut Frame { groups: examples, input, outputs, slots, row_slots: &mut [] };
        let (all, per_group) = (examples * N::ROWS, T::rows_per_group::<B>());
        let at_once = (groups - groups % B::GROUP_STEP) * per_group;
        for tile in 0..all.div_ceil(at_once.max(1)) {
            let first = tile * at_once;
            let count = at_once.min(all - first);
            // Groups past the last row compute on whatever their slots hold.
            let groups = match B::GROUPS == B::GROUP_STEP {
                true => B::GROUPS,
                false => count.div_ceil(per_group).next_multiple_of(B::GROUP_STEP),
            };
            let slots = row_slots.get_mut(..groups * B::EXAMPLES * N::COST.slots)?;
            let inner =
                &mut Frame { groups, input: &[], outputs: &mut [], slots, row_slots: &mut [] };
            let rows = RowRange { first, count, per_example: NonZero::new(N::ROWS)? };
            if const { N::IS_INLINED } {
                self.tile::<B, T>(batch, rows, outer, inner);
            } else {
                self.tile::<B, Outlined<T>>(batch, rows, outer, inner);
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
    ) {
        N::load(&mut Tile { batch, rows, outer, inner, transfer: PhantomData::<T> });
        self.0.run(batch, inner);
        N::store(&mut Tile { batch, rows, outer, inner, transfer: PhantomData::<T> });
    }
}

/// Some rows, counted through all the groups of a frame.
#[derive(Clone, Copy)]
struct RowRange {
    first: usize,
    count: usize,
    per_example: NonZero<usize>,
}

impl RowRange {
    /// Where its row `index` starts, if groups are `group_stride` cells apart and rows `stride`.
    #[inline(always)]
    fn offset(self, index: usize, group_stride: usize, stride: usize) -> usize {
        let row = self.first + index;
        row / self.per_example * group_stride + row % self.per_example * stride
    }

    /// The rows that share the lanes of `group`.
    #[inline(always)]
    fn lanes_of<V: Vector>(self, group: usize) -> Self {
        let before = group * V::LANES;
        Self { first: self.first + before, count: V::LANES.min(self.count - before), ..self }
    }

    /// Whether the rows fill a vector, and can be transposed where they are.
    #[inline(always)]
    fn is_regular<V: Vector, const WIDTH: usize>(self, group_stride: usize, stride: usize) -> bool {
        let per_example = self.per_example.get();
        let evenly_spaced = group_stride == per_example * stride
            || self.first % self.per_example + V::LANES <= per_example;
        let is_full = per_example.is_multiple_of(V::LANES) || self.count == V::LANES;
        is_full
            && (per_example.is_multiple_of(V::LANES) || evenly_spaced)
            && transpose::accepts::<V, WIDTH>(stride)
    }
}

/// The rows that the block is about to run on, or has just run on.
struct Tile<'t, 'a, 'b, 'c, 'd, B, T> {
    batch: B,
    rows: RowRange,
    outer: &'t mut Frame<'a, 'b>,
    inner: &'t mut Frame<'c, 'd>,
    transfer: PhantomData<T>,
}

impl<B: BatchLayout, T: Transfer> Ports for Tile<'_, '_, '_, '_, '_, B, T> {
    #[cfg_attr(optimized, inline(always))]
    fn load<const WIDTH: usize, const STRIDE: usize>(&mut self, matrix: Place, slot: Place) {
        let (from, to) = ((&*self.outer, matrix), (&mut *self.inner, slot));
        in_bounds(T::load::<B, WIDTH, STRIDE>(self.batch, self.rows, from, to));
    }

    #[cfg_attr(optimized, inline(always))]
    fn store<const WIDTH: usize, const STRIDE: usize>(&mut self, slot: Place, matrix: Place) {
        let (from, to) = ((&*self.inner, slot), (&mut *self.outer, matrix));
        in_bounds(T::store::<B, WIDTH, STRIDE>(self.batch, self.rows, from, to));
    }
}

/// A way to move rows into the groups of a loop's block, whose layout is `B`, and back.
trait Transfer {
    fn rows_per_group<B: BatchLayout>() -> usize;

    fn load<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        batch: B,
        rows: RowRange,
        matrix: (&Frame, Place),
        slot: (&mut Frame, Place),
    ) -> Option<()>;

    fn store<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        batch: B,
        rows: RowRange,
        slot: (&Frame, Place),
        matrix: (&mut Frame, Place),
    ) -> Option<()>;
}

/// Moves rows as `T` does, in a function that all moves of one geometry share.
struct Outlined<T>(PhantomData<T>);

impl<T: Transfer> Transfer for Outlined<T> {
    #[inline(always)]
    fn rows_per_group<B: BatchLayout>() -> usize {
        T::rows_per_group::<B>()
    }

    #[inline(never)]
    fn load<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        batch: B,
        rows: RowRange,
        matrix: (&Frame, Place),
        slot: (&mut Frame, Place),
    ) -> Option<()> {
        batch.isa().call(
            #[inline(always)]
            move || T::load::<B, WIDTH, STRIDE>(batch, rows, matrix, slot),
        )
    }

    #[inline(never)]
    fn store<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        batch: B,
        rows: RowRange,
        slot: (&Frame, Place),
        matrix: (&mut Frame, Place),
    ) -> Option<()> {
        batch.isa().call(
            #[inline(always)]
            move || T::store::<B, WIDTH, STRIDE>(batch, rows, slot, matrix),
        )
    }
}

/// A row becomes a group, since cells are the same inside the loop and outside it.
struct Copied;

impl Transfer for Copied {
    #[inline(always)]
    fn rows_per_group<B: BatchLayout>() -> usize {
        1
    }

    #[cfg_attr(optimized, inline(always))]
    fn load<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        _: B,
        rows: RowRange,
        (outer, matrix): (&Frame, Place),
        (inner, slot): (&mut Frame, Place),
    ) -> Option<()> {
        let (x, (_, mut y)) = (outer.get::<B::Cell>(matrix)?, inner.split(slot)?);
        for row in 0..rows.count {
            copy_run::<_, WIDTH>(x.cells.get(rows.offset(row, x.stride, STRIDE)..)?, y.get(row)?)?;
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn store<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        _: B,
        rows: RowRange,
        (inner, slot): (&Frame, Place),
        (outer, matrix): (&mut Frame, Place),
    ) -> Option<()> {
        let (x, (_, y)) = (inner.get::<B::Cell>(slot)?, outer.split(matrix)?);
        for row in 0..rows.count {
            copy_run::<_, WIDTH>(
                x.get(row)?,
                y.cells.get_mut(rows.offset(row, y.stride, STRIDE)..)?,
            )?;
        }
        Some(())
    }
}

/// A row becomes a lane. Outside the loop a cell is one float.
struct Transposed;

type Widest<B> = <<B as BatchLayout>::Isa as Isa>::X16;

impl Transfer for Transposed {
    #[inline(always)]
    fn rows_per_group<B: BatchLayout>() -> usize {
        B::EXAMPLES
    }

    #[cfg_attr(optimized, inline(always))]
    fn load<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        batch: B,
        rows: RowRange,
        (outer, matrix): (&Frame, Place),
        (inner, slot): (&mut Frame, Place),
    ) -> Option<()> {
        let (x, (_, mut y)) = (outer.get::<f32>(matrix)?, inner.split::<B::Cell>(slot)?);
        for group in 0..rows.count.div_ceil(B::EXAMPLES) {
            let (rows, mut gathered) = (rows.lanes_of::<Widest<B>>(group), None);
            let source = if rows.is_regular::<Widest<B>, WIDTH>(x.stride, STRIDE) {
                Strided { floats: x.cells.get(rows.offset(0, x.stride, STRIDE)..)?, stride: STRIDE }
            } else {
                let gathered = gathered.insert([[0.0; WIDTH]; LINE]);
                for (row, y) in gathered.iter_mut().enumerate().take(rows.count) {
                    copy_run::<_, WIDTH>(x.cells.get(rows.offset(row, x.stride, STRIDE)..)?, y)?;
                }
                Strided { floats: gathered.as_flattened(), stride: WIDTH }
            };
            let floats = bytemuck::must_cast_slice_mut(y.get(group)?.get_mut(..WIDTH)?);
            let columns = &mut Strided { floats, stride: B::EXAMPLES };
            transpose::to_columns::<Widest<B>, WIDTH>(batch.isa(), source, columns)?;
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn store<B: BatchLayout, const WIDTH: usize, const STRIDE: usize>(
        batch: B,
        rows: RowRange,
        (inner, slot): (&Frame, Place),
        (outer, matrix): (&mut Frame, Place),
    ) -> Option<()> {
        let (x, (_, y)) = (inner.get::<B::Cell>(slot)?, outer.split::<f32>(matrix)?);
        for group in 0..rows.count.div_ceil(B::EXAMPLES) {
            let (rows, mut scattered) = (rows.lanes_of::<Widest<B>>(group), None);
            let target = if rows.is_regular::<Widest<B>, WIDTH>(y.stride, STRIDE) {
                let floats = y.cells.get_mut(rows.offset(0, y.stride, STRIDE)..)?;
                Strided { floats, stride: STRIDE }
            } else {
                let floats = scattered.insert([[0.0; WIDTH]; LINE]).as_flattened_mut();
                Strided { floats, stride: WIDTH }
            };
            let floats = bytemuck::must_cast_slice(x.get(group)?.get(..WIDTH)?);
            let columns = &Strided { floats, stride: B::EXAMPLES };
            transpose::to_rows::<Widest<B>, WIDTH>(batch.isa(), columns, target)?;
            for (row, x) in scattered.iter().flatten().enumerate().take(rows.count) {
                copy_run::<_, WIDTH>(x, y.cells.get_mut(rows.offset(row, y.stride, STRIDE)..)?)?;
            }
        }
        Some(())
    }
}
