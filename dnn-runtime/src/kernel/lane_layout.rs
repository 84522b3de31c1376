//! The two ways to fill a vector: with features of one example, or with one feature of many.

use bytemuck::{Pod, Zeroable};
use dnn_layout::LINE;

use crate::bounds::{part, part_mut, run_of, run_of_mut};
use crate::layer::Weight;
use crate::math::Binary;
use crate::simd::{Isa, Vector};

pub trait LaneLayout: Copy {
    type Isa: Isa;
    type Vector: Vector;
    /// One feature of a group.
    type Cell: Pod;
    /// How many cells a vector holds.
    const CELLS: usize;

    /// Where each vector of a value starts.
    #[inline(always)]
    fn positions(width: usize) -> Positions {
        Positions { index: 0, count: width.div_ceil(Self::CELLS), cells: Self::CELLS }
    }

    fn new(isa: Self::Isa) -> Self;
    fn splat(self, value: f32) -> Self::Vector;
    /// Takes exactly `CELLS` cells.
    fn load(self, cells: &[Self::Cell]) -> Self::Vector;
    /// Fills exactly `CELLS` cells.
    fn store(self, vector: Self::Vector, cells: &mut [Self::Cell]);
    /// The cells from `at`, a multiple of `CELLS`, with zeros past the end.
    fn read<const N: usize>(self, cells: &[Self::Cell; N], at: usize) -> Self::Vector;
    /// As `read`, for numbers that every example shares.
    fn read_shared<const N: usize>(self, numbers: &[f32; N], at: usize) -> Self::Vector;
    /// The vector at `index` in a row of weights.
    fn weights<W: Weight>(self, weights: &[W], index: usize) -> Self::Vector;
    /// Copies of `cells`, whose length is a power of two up to `CELLS`.
    fn repeat(self, cells: &[Self::Cell]) -> Self::Vector;

    /// Writes the cells from `at`, a multiple of `CELLS`, as far as there are any.
    #[cfg_attr(optimized, inline(always))]
    fn write<const N: usize>(self, vector: Self::Vector, cells: &mut [Self::Cell; N], at: usize) {
        if const { N.is_multiple_of(Self::CELLS) } || at + Self::CELLS <= N {
            self.store(vector, run_of_mut(cells, at, Self::CELLS));
        } else {
            let (mut whole, rest) = ([Self::Cell::zeroed(); LINE], N % Self::CELLS);
            self.store(vector, &mut whole[..Self::CELLS]);
            cells[N - rest..].copy_from_slice(&whole[..rest]);
        }
    }

    /// As `read`, for a position that the optimizer may not know to be within the cells.
    #[cfg_attr(optimized, inline(always))]
    fn try_read<const N: usize>(self, cells: &[Self::Cell; N], at: usize) -> Option<Self::Vector> {
        match part(cells, at, Self::CELLS) {
            Some(whole) => Some(self.load(whole)),
            None if const { N.is_multiple_of(Self::CELLS) } => None,
            None => Some(self.read(cells, N - N % Self::CELLS)),
        }
    }

    /// The same for `write`.
    #[cfg_attr(optimized, inline(always))]
    fn try_write<const N: usize>(
        self,
        vector: Self::Vector,
        cells: &mut [Self::Cell; N],
        at: usize,
    ) -> Option<()> {
        match part_mut(cells, at, Self::CELLS) {
            Some(whole) => self.store(vector, whole),
            None if const { N.is_multiple_of(Self::CELLS) } => return None,
            None => self.write(vector, cells, N - N % Self::CELLS),
        }
        Some(())
    }

    /// The first `count` cells of `vector`, and then those of `rest`.
    fn first_cells(self, vector: Self::Vector, count: usize, rest: Self::Vector) -> Self::Vector;
    /// The sums of neighbouring cells, those of `a` first.
    fn add_pairs(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Joins the two halves of the cells until one is left, which fills the first `len`. Any
    /// others hold the identity.
    fn fold_cells(self, len: usize, with: impl Binary, vector: Self::Vector) -> Self::Vector;
}

/// As `step_by` would give them, which `opt-level = "z"` leaves as calls.
pub struct Positions {
    index: usize,
    count: usize,
    cells: usize,
}

impl Iterator for Positions {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.index >= self.count {
            return None;
        }
        self.index += 1;
        Some((self.index - 1) * self.cells)
    }
}

/// Each lane is a feature of the same example.
#[derive(Clone, Copy)]
pub struct ByFeature<V: Vector>(pub V::Isa);

impl<V: Vector> LaneLayout for ByFeature<V> {
    type Isa = V::Isa;
    type Vector = V;
    type Cell = f32;
    const CELLS: usize = V::LANES;

    #[inline(always)]
    fn new(isa: V::Isa) -> Self {
        Self(isa)
    }

    #[cfg_attr(optimized, inline(always))]
    fn splat(self, value: f32) -> V {
        V::splat(self.0, value)
    }

    #[cfg_attr(optimized, inline(always))]
    fn read<const N: usize>(self, cells: &[f32; N], at: usize) -> V {
        if const { N.is_multiple_of(V::LANES) } || at + V::LANES <= N {
            V::load(self.0, run_of(cells, at, V::LANES))
        } else {
            let rest = &cells[N - N % V::LANES..];
            V::from_fn(
                self.0,
                #[inline(always)]
                |lane| rest.get(lane).copied().unwrap_or(0.0),
            )
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_shared<const N: usize>(self, numbers: &[f32; N], at: usize) -> V {
        self.read(numbers, at)
    }

    #[cfg_attr(optimized, inline(always))]
    fn weights<W: Weight>(self, weights: &[W], index: usize) -> V {
        W::load(self.0, run_of(weights, index * V::LANES, V::LANES))
    }

    #[cfg_attr(optimized, inline(always))]
    fn repeat(self, cells: &[f32]) -> V {
        V::repeat(self.0, cells)
    }

    #[cfg_attr(optimized, inline(always))]
    fn load(self, cells: &[f32]) -> V {
        V::load(self.0, cells)
    }

    #[cfg_attr(optimized, inline(always))]
    fn store(self, vector: V, cells: &mut [f32]) {
        vector.store(cells);
    }

    #[cfg_attr(optimized, inline(always))]
    fn first_cells(self, vector: V, count: usize, rest: V) -> V {
        vector.first_lanes(count, rest)
    }

    #[cfg_attr(optimized, inline(always))]
    fn add_pairs(self, a: V, b: V) -> V {
        let (even, odd) = a.deinterleave(b);
        even + odd
    }

    #[cfg_attr(optimized, inline(always))]
    fn fold_cells(self, len: usize, with: impl Binary, mut vector: V) -> V {
        // Written out, so that each distance is a constant and each swap one instruction.
        if const { V::LANES > 8 } && len > 8 {
            vector = with.apply(vector, vector.swap_lanes(8));
        }
        if const { V::LANES > 4 } && len > 4 {
            vector = with.apply(vector, vector.swap_lanes(4));
        }
        if const { V::LANES > 2 } && len > 2 {
            vector = with.apply(vector, vector.swap_lanes(2));
        }
        if const { V::LANES > 1 } && len > 1 {
            vector = with.apply(vector, vector.swap_lanes(1));
        }
        vector
    }
}

/// Each lane is the same feature of another example.
#[derive(Clone, Copy)]
pub struct ByExample<V: Vector>(pub V::Isa);

impl<V: Vector> LaneLayout for ByExample<V> {
    type Isa = V::Isa;
    type Vector = V;
    type Cell = V::PerLane<f32>;
    const CELLS: usize = 1;

    #[inline(always)]
    fn new(isa: V::Isa) -> Self {
        Self(isa)
    }

    #[cfg_attr(optimized, inline(always))]
    fn splat(self, value: f32) -> V {
        V::splat(self.0, value)
    }

    #[cfg_attr(optimized, inline(always))]
    fn read<const N: usize>(self, cells: &[Self::Cell; N], at: usize) -> V {
        V::from_lanes(self.0, &cells[at])
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_shared<const N: usize>(self, numbers: &[f32; N], at: usize) -> V {
        self.splat(numbers[at])
    }

    #[cfg_attr(optimized, inline(always))]
    fn weights<W: Weight>(self, weights: &[W], index: usize) -> V {
        W::splat(self.0, weights[index])
    }

    #[cfg_attr(optimized, inline(always))]
    fn repeat(self, cells: &[Self::Cell]) -> V {
        self.load(cells)
    }

    #[cfg_attr(optimized, inline(always))]
    fn load(self, cells: &[Self::Cell]) -> V {
        V::from_lanes(self.0, &cells[0])
    }

    #[cfg_attr(optimized, inline(always))]
    fn store(self, vector: V, cells: &mut [Self::Cell]) {
        cells[0] = vector.to_lanes();
    }

    #[inline(always)]
    fn first_cells(self, vector: V, count: usize, rest: V) -> V {
        if count > 0 { vector } else { rest }
    }

    #[cfg_attr(optimized, inline(always))]
    fn add_pairs(self, a: V, b: V) -> V {
        a + b
    }

    #[inline(always)]
    fn fold_cells(self, _: usize, _: impl Binary, vector: V) -> V {
        vector
    }
}
