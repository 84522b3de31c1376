//! Moves cells without arithmetic. The macro nests these patterns, one for each axis.

use bytemuck::{Pod, try_cast_slice, try_cast_slice_mut};

use super::batch_layout::BatchLayout;
use super::frame::{Frame, Place};
use super::precompiled::{self, Walked};
use super::statement::Kernel;
use super::tiling::min;
use crate::bounds::{part, part_mut};
use crate::simd::transpose::{self, Strided};
use crate::simd::{Isa, Level, Vector};
use crate::unroll::short_loop;

/// A way to fill the start of `y` with cells around position `from` of `x`.
pub trait Pattern: Copy + Walked {
    fn copy<I: Isa, Cell: Pod>(self, isa: I, x: &[Cell], from: usize, y: &mut [Cell])
    -> Option<()>;
}

/// Copies from `x` to `y` by a pattern, which starts `from` cells into `x`.
pub struct Rearrange<P> {
    pub pattern: P,
    pub from: usize,
    pub x: Place,
    pub y: Place,
}

impl<P: Pattern> Kernel for Rearrange<P> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split(self.y)?;
        let x = operands.get(self.x)?;
        for group in 0..groups {
            self.pattern.copy::<_, B::Cell>(
                batch.isa(),
                x.get(group)?,
                self.from,
                y.get(group)?,
            )?;
        }
        Some(())
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, _: B, _: Level, frame: &mut Frame) {
        precompiled::copy(frame, &self.pattern, self.from, [&self.x, &self.y]);
    }
}

/// Copies the first `N` cells.
#[cfg_attr(optimized, inline(always))]
pub fn copy_run<Cell: Copy, const N: usize>(x: &[Cell], y: &mut [Cell]) -> Option<()> {
    // One copy would end in two moves that overlap, and a load that spans two recent stores must
    // wait for both to reach the cache.
    let (x, y) = (x.first_chunk::<N>()?, y.first_chunk_mut::<N>()?);
    short_loop!(turn < 4 => {
        let (start, end) = if turn == 0 { (0, N & !7) } else { (N & !(15 >> turn), N & !(7 >> turn)) };
        part_mut(y, start, end - start)?.copy_from_slice(part(x, start, end - start)?);
    });
    Some(())
}

/// `N` neighbours.
#[derive(Clone, Copy)]
pub struct Run<const N: usize>;

impl<const N: usize> Pattern for Run<N> {
    #[cfg_attr(optimized, inline(always))]
    fn copy<I: Isa, Cell: Pod>(self, _: I, x: &[Cell], from: usize, y: &mut [Cell]) -> Option<()> {
        copy_run::<_, N>(x.get(from..)?, y)
    }
}

/// One cell, `N` times.
#[derive(Clone, Copy)]
pub struct Fill<const N: usize>;

impl<const N: usize> Pattern for Fill<N> {
    #[cfg_attr(optimized, inline(always))]
    fn copy<I: Isa, Cell: Pod>(self, _: I, x: &[Cell], from: usize, y: &mut [Cell]) -> Option<()> {
        y.first_chunk_mut::<N>()?.fill(*x.get(from)?);
        Some(())
    }
}

/// An inner pattern `count` times, at even distances in `x` and in `y`.
#[derive(Clone, Copy)]
pub struct Each<P> {
    pub count: usize,
    pub x_stride: isize,
    pub y_stride: usize,
    pub inner: P,
}

impl<P: Pattern> Pattern for Each<P> {
    #[cfg_attr(optimized, inline(always))]
    fn copy<I: Isa, Cell: Pod>(
        self,
        isa: I,
        x: &[Cell],
        from: usize,
        y: &mut [Cell],
    ) -> Option<()> {
        for index in 0..self.count {
            let from = from.wrapping_add_signed(index.cast_signed() * self.x_stride);
            self.inner.copy(isa, x, from, y.get_mut(index * self.y_stride..)?)?;
        }
        Some(())
    }
}

/// An inner pattern at each of some offsets in `x`, and at even distances in `y`.
#[derive(Clone, Copy)]
pub struct Pick<'a, P> {
    pub offsets: &'a [u32],
    pub y_stride: usize,
    pub inner: P,
}

impl<P: Pattern> Pattern for Pick<'_, P> {
    #[cfg_attr(optimized, inline(always))]
    fn copy<I: Isa, Cell: Pod>(
        self,
        isa: I,
        x: &[Cell],
        from: usize,
        y: &mut [Cell],
    ) -> Option<()> {
        for (index, &offset) in self.offsets.iter().enumerate() {
            self.inner.copy(isa, x, from + offset as usize, y.get_mut(index * self.y_stride..)?)?;
        }
        Some(())
    }
}

/// `ROWS` rows of `x`, which are `X_STRIDE` apart, become `COLUMNS` rows that are `Y_STRIDE` apart.
#[derive(Clone, Copy)]
pub struct Transpose<
    const ROWS: usize,
    const COLUMNS: usize,
    const X_STRIDE: usize,
    const Y_STRIDE: usize,
>;

impl<const ROWS: usize, const COLUMNS: usize, const X_STRIDE: usize, const Y_STRIDE: usize> Pattern
    for Transpose<ROWS, COLUMNS, X_STRIDE, Y_STRIDE>
{
    #[cfg_attr(optimized, inline(always))]
    fn copy<I: Isa, Cell: Pod>(
        self,
        isa: I,
        x: &[Cell],
        from: usize,
        y: &mut [Cell],
    ) -> Option<()> {
        let x = part(x, from, (ROWS - 1) * X_STRIDE + COLUMNS)?;
        let y = part_mut(y, 0, (COLUMNS - 1) * Y_STRIDE + ROWS)?;
        if const { I::X16::LANES == 1 || size_of::<Cell>() != size_of::<f32>() || Self::MOST_LANES < 4 }
        {
            for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |at| (row, at))) {
                *y.get_mut(column * Y_STRIDE + row)? = *x.get(row * X_STRIDE + column)?;
            }
            return Some(());
        }
        let (x, y) = (try_cast_slice(x).ok()?, try_cast_slice_mut(y).ok()?);
        if const { Self::MOST_LANES < 8 } {
            Self::shuffle::<I::X4>(isa, x, y)
        } else if const { Self::MOST_LANES < 16 } {
            Self::shuffle::<I::X8>(isa, x, y)
        } else {
            Self::shuffle::<I::X16>(isa, x, y)
        }
    }
}

impl<const ROWS: usize, const COLUMNS: usize, const X_STRIDE: usize, const Y_STRIDE: usize>
    Transpose<ROWS, COLUMNS, X_STRIDE, Y_STRIDE>
{
    /// Vectors run along the longer side. They may outgrow the shorter one if it has no gaps.
    const MOST_LANES: usize = match ROWS >= COLUMNS {
        true if X_STRIDE == COLUMNS => ROWS,
        false if Y_STRIDE == ROWS => COLUMNS,
        _ => min(ROWS, COLUMNS),
    };

    /// In bands of one vector, of which the last overlaps the one before it.
    #[cfg_attr(optimized, inline(always))]
    fn shuffle<V: Vector>(isa: V::Isa, x: &[f32], y: &mut [f32]) -> Option<()> {
        let length = ROWS.max(COLUMNS);
        for band in 0..length.div_ceil(V::LANES) {
            let first = (band * V::LANES).min(length - V::LANES);
            if const { ROWS >= COLUMNS } {
                let rows = Strided { floats: x.get(first * X_STRIDE..)?, stride: X_STRIDE };
                let mut columns = Strided { floats: y.get_mut(first..)?, stride: Y_STRIDE };
                transpose::to_columns::<V, COLUMNS>(isa, rows, &mut columns)?;
            } else {
                let columns = Strided { floats: x.get(first..)?, stride: X_STRIDE };
                let rows = Strided { floats: y.get_mut(first * Y_STRIDE..)?, stride: Y_STRIDE };
                transpose::to_rows::<V, ROWS>(isa, &columns, rows)?;
            }
        }
        Some(())
    }
}
