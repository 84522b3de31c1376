//! Moves a loop's rows into the slots of its block, by copying or by transposing, and back.

use core::marker::PhantomData;
use core::num::NonZero;

use dnn_layout::LINE;

use crate::bounds::in_bounds;
use crate::kernel::{BatchLayout, Frame, Place, copy_run};
use crate::simd::transpose::{self, Strided};
use crate::simd::{Isa, Vector};

/// Moves rows of `WIDTH` values between a matrix, where they are `STRIDE` apart, and a slot of the
/// loop's block.
pub trait Ports {
    fn load<const WIDTH: usize, const STRIDE: usize>(&mut self, matrix: Place, slot: Place);
    fn store<const WIDTH: usize, const STRIDE: usize>(&mut self, slot: Place, matrix: Place);
}

/// Some rows, counted through all the groups of a frame.
#[derive(Clone, Copy)]
pub struct RowRange {
    pub first: usize,
    pub count: usize,
    pub per_example: NonZero<usize>,
}

impl RowRange {
    /// Where its row `index` starts, if groups are `group_stride` cells apart and rows `stride`.
    #[inline(always)]
    pub fn offset(self, index: usize, group_stride: usize, stride: usize) -> usize {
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

/// Moves the rows that the block is about to run on, or has just run on.
pub struct RowMover<'t, 'a, 'b, 'c, 'd, B, T> {
    pub batch: B,
    pub rows: RowRange,
    pub outer: &'t mut Frame<'a, 'b>,
    pub inner: &'t mut Frame<'c, 'd>,
    pub transfer: PhantomData<T>,
}

impl<B: BatchLayout, T: Transfer> Ports for RowMover<'_, '_, '_, '_, '_, B, T> {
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
pub trait Transfer {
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
pub struct Outlined<T>(PhantomData<T>);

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
pub struct Copied;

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
pub struct Transposed;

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
