//! The product of two computed matrices. Each sum takes its terms in turn, from the first.

use core::marker::PhantomData;

use super::batch_layout::{BatchLayout, narrowest};
use super::frame::{Frame, Place};
use super::lane_layout::LaneLayout;
use super::statement::Kernel;
use super::tiling::min;
use crate::bounds::{part, part_mut};
use crate::simd::{Isa, Vector};

/// The largest tile of sums, in rows and in vectors.
const MAX_HEIGHT: usize = 8;
const MAX_WIDTH: usize = 4;

/// The cells between neighbours in a stack of matrices.
pub struct Strides<const STACK: usize, const ROW: usize, const COLUMN: usize>;

/// Any [`Strides`].
pub trait MatrixLayout {
    const STACK: usize;
    const ROW: usize;
    const COLUMN: usize;
}

impl<const STACK: usize, const ROW: usize, const COLUMN: usize> MatrixLayout
    for Strides<STACK, ROW, COLUMN>
{
    const STACK: usize = STACK;
    const ROW: usize = ROW;
    const COLUMN: usize = COLUMN;
}

/// `y = a · b` for each of `stacks` pairs. The columns of `b` are neighbours, and `y` has no gaps.
pub struct MatMul<A, B, const ROWS: usize, const DEPTH: usize, const COLUMNS: usize> {
    pub stacks: usize,
    pub a: (Place, A),
    pub b: (Place, B),
    pub y: Place,
}

impl<A: MatrixLayout, B: MatrixLayout, const ROWS: usize, const DEPTH: usize, const COLUMNS: usize>
    Kernel for MatMul<A, B, ROWS, DEPTH, COLUMNS>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<L: BatchLayout>(&self, batch: L, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split(self.y)?;
        let (a, b) = (operands.get(self.a.0)?, operands.get(self.b.0)?);
        for group in 0..groups {
            for stack in 0..self.stacks {
                // With their exact lengths, the slices need no further checks.
                let a_len = (ROWS - 1) * A::ROW + (DEPTH - 1) * A::COLUMN + 1;
                let a = part(a.get(group)?, stack * A::STACK, a_len)?;
                let b = part(b.get(group)?, stack * B::STACK, (DEPTH - 1) * B::ROW + COLUMNS)?;
                let y = part_mut(y.get(group)?, stack * ROWS * COLUMNS, ROWS * COLUMNS)?;
                narrowest!(batch: L, COLUMNS, lanes => {
                    Product::<_, A, B, ROWS, DEPTH, COLUMNS>(lanes, PhantomData).run(a, b, y)
                })?;
            }
        }
        Some(())
    }
}

/// One product, in tiles of one size. The last tile along each axis overlaps the one before it.
struct Product<P, A, B, const ROWS: usize, const DEPTH: usize, const COLUMNS: usize>(
    P,
    PhantomData<(A, B)>,
);

impl<P, A, B, const ROWS: usize, const DEPTH: usize, const COLUMNS: usize>
    Product<P, A, B, ROWS, DEPTH, COLUMNS>
where
    P: LaneLayout,
    A: MatrixLayout,
    B: MatrixLayout,
{
    const VECTORS: usize = COLUMNS.div_ceil(P::CELLS);
    const TILE_WIDTH: usize = even_share(Self::VECTORS, min(MAX_WIDTH, P::Isa::REGISTERS / 8));
    /// A quarter of the registers is left for the factors.
    const TILE_HEIGHT: usize =
        even_share(ROWS, min(MAX_HEIGHT, P::Isa::REGISTERS * 3 / 4 / Self::TILE_WIDTH));

    #[cfg_attr(optimized, inline(always))]
    fn run(self, a: &[P::Cell], b: &[P::Cell], y: &mut [P::Cell]) -> Option<()> {
        for down in 0..ROWS.div_ceil(Self::TILE_HEIGHT) {
            let top = (down * Self::TILE_HEIGHT).min(ROWS - Self::TILE_HEIGHT);
            for across in 0..Self::VECTORS.div_ceil(Self::TILE_WIDTH) {
                let left = (across * Self::TILE_WIDTH).min(Self::VECTORS - Self::TILE_WIDTH);
                self.tile(a, b, y, top, left)?;
            }
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn tile(
        &self,
        a: &[P::Cell],
        b: &[P::Cell],
        y: &mut [P::Cell],
        top: usize,
        left: usize,
    ) -> Option<()> {
        let (lanes, zero) = (self.0, self.0.splat(0.0));
        let a_len = (Self::TILE_HEIGHT - 1) * A::ROW + (DEPTH - 1) * A::COLUMN + 1;
        let a = part(a, top * A::ROW, a_len)?;
        let mut sums = [[zero; MAX_WIDTH]; MAX_HEIGHT];
        for step in 0..DEPTH {
            let b = b.get(step * B::ROW..)?.first_chunk()?;
            let mut factors = [zero; MAX_WIDTH];
            for (vector, factor) in factors[..Self::TILE_WIDTH].iter_mut().enumerate() {
                *factor = self.read(b, left + vector);
            }
            for (row, sums) in sums[..Self::TILE_HEIGHT].iter_mut().enumerate() {
                let a = lanes.repeat(part(a, row * A::ROW + step * A::COLUMN, 1)?);
                for vector in 0..Self::TILE_WIDTH {
                    sums[vector] = a.mul_add(factors[vector], sums[vector]);
                }
            }
        }
        for (row, sums) in sums[..Self::TILE_HEIGHT].iter().enumerate() {
            let y = y.get_mut((top + row) * COLUMNS..)?.first_chunk_mut()?;
            for (vector, &sum) in sums[..Self::TILE_WIDTH].iter().enumerate() {
                self.write(sum, y, left + vector);
            }
        }
        Some(())
    }

    /// Where a vector starts in a row. The last one overlaps too, so that it is whole.
    #[inline(always)]
    fn column(vector: usize) -> usize {
        (vector * P::CELLS).min(COLUMNS - P::CELLS)
    }

    #[cfg_attr(optimized, inline(always))]
    fn read(&self, row: &[P::Cell; COLUMNS], vector: usize) -> P::Vector {
        if const { COLUMNS < P::CELLS } {
            self.0.read(row, 0)
        } else {
            self.0.load(&row[Self::column(vector)..][..P::CELLS])
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn write(&self, sums: P::Vector, row: &mut [P::Cell; COLUMNS], vector: usize) {
        if const { COLUMNS < P::CELLS } {
            self.0.write(sums, row, 0);
        } else {
            self.0.store(sums, &mut row[Self::column(vector)..][..P::CELLS]);
        }
    }
}

/// The size of the fewest equal parts that cover `count` and are no larger than `most`.
const fn even_share(count: usize, most: usize) -> usize {
    count.div_ceil(count.div_ceil(most))
}
