//! A tile of a dense layer's sums, held in registers from bias to activation.

use super::Packing;
use crate::bounds::part_mut;
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::Vector;

/// Runs the body for each group of a tile.
///
/// Sums stay in registers only if every index into them is a constant, and the optimizer may judge
/// this loop too large to unroll.
macro_rules! for_each_group {
    ($group:ident => $body:expr) => {
        for_each_group!($group in 0 1 2 3 4 5 => $body)
    };
    ($group:ident in $($index:literal)* => $body:expr) => {
        $(if const { $index < GROUPS } {
            let $group: usize = $index;
            $body;
        })*
    };
}

/// `GROUPS` groups by `VECTORS` vectors of neighbouring columns, with `WAYS` columns an output.
pub struct Tile<P: Packing, const GROUPS: usize, const VECTORS: usize, const WAYS: usize> {
    packing: P,
    sums: [[P::Vector; VECTORS]; GROUPS],
}

impl<P: Packing, const GROUPS: usize, const VECTORS: usize, const WAYS: usize>
    Tile<P, GROUPS, VECTORS, WAYS>
{
    /// The vectors that the inputs of one step fill, and the inputs in each.
    const PHASES: usize = WAYS.div_ceil(P::CELLS);
    const SPAN: usize = WAYS / Self::PHASES;

    /// The cells that it writes for each group, and the biases that it reads.
    pub const CELLS: usize = VECTORS.div_ceil(WAYS) * P::CELLS;

    /// Sums that are not split start from their biases.
    #[cfg_attr(optimized, inline(always))]
    pub fn new(packing: P, bias: &[f32]) -> Self {
        let mut start = [packing.splat(0.0); VECTORS];
        if const { WAYS == 1 } {
            for (vector, sum) in start.iter_mut().enumerate() {
                *sum = packing.weights(bias, vector);
            }
        }
        let mut sums = [[packing.splat(0.0); VECTORS]; GROUPS];
        for_each_group!(group => sums[group] = start);
        Self { packing, sums }
    }

    /// Adds the products of one row of weights with each group's inputs for that row.
    #[cfg_attr(optimized, inline(always))]
    pub fn step<W: Weight>(&mut self, x: [&[P::Cell; WAYS]; GROUPS], weights: &[W]) {
        // The outer loop is over the operand that would not fit in the registers.
        if const { GROUPS * Self::PHASES >= VECTORS } {
            for_each_group!(group => for vector in 0..VECTORS {
                self.multiply_add(group, vector, x[group], weights);
            });
        } else {
            for vector in 0..VECTORS {
                for_each_group!(group => self.multiply_add(group, vector, x[group], weights));
            }
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn multiply_add<W: Weight>(
        &mut self,
        group: usize,
        vector: usize,
        x: &[P::Cell; WAYS],
        weights: &[W],
    ) {
        let inputs = self.packing.repeat(&x[vector % Self::PHASES * Self::SPAN..][..Self::SPAN]);
        let sum = &mut self.sums[group][vector];
        *sum = inputs.mul_add(self.packing.weights(weights, vector), *sum);
    }

    /// Writes each output's activation. Each group of `y` has `room` cells.
    #[cfg_attr(optimized, inline(always))]
    pub fn write(
        self,
        bias: &[f32],
        activation: impl Unary,
        y: &mut [P::Cell],
        room: usize,
    ) -> Option<()> {
        for_each_group!(group => {
            Self::write_group(self.packing, self.sums[group], bias, activation, part_mut(y, group * room, Self::CELLS)?)
        });
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_group(
        packing: P,
        mut sums: [P::Vector; VECTORS],
        bias: &[f32],
        activation: impl Unary,
        y: &mut [P::Cell],
    ) {
        Self::add_neighbours::<1>(packing, &mut sums);
        Self::add_neighbours::<2>(packing, &mut sums);
        Self::add_neighbours::<4>(packing, &mut sums);
        Self::add_neighbours::<8>(packing, &mut sums);
        for (vector, &sum) in sums[..VECTORS.div_ceil(WAYS)].iter().enumerate() {
            let sum = if const { WAYS == 1 } { sum } else { sum + packing.weights(bias, vector) };
            packing.write(activation.apply(sum), y, vector * P::CELLS);
        }
    }

    /// One round of additions, once each cell stands for `MERGED` partial sums.
    #[cfg_attr(optimized, inline(always))]
    fn add_neighbours<const MERGED: usize>(packing: P, sums: &mut [P::Vector; VECTORS]) {
        if const { MERGED < WAYS } {
            let count = VECTORS.div_ceil(MERGED);
            for pair in 0..count.div_ceil(2) {
                sums[pair] = packing.add_pairs(sums[2 * pair], sums[(2 * pair + 1).min(count - 1)]);
            }
        }
    }
}

impl<P: Packing, const VECTORS: usize> Tile<P, 1, VECTORS, 1> {
    /// Continues from sums that were written with no activation.
    #[cfg_attr(optimized, inline(always))]
    pub fn resume(packing: P, y: &[P::Cell]) -> Self {
        let mut sums = [packing.splat(0.0); VECTORS];
        for (vector, sum) in sums.iter_mut().enumerate() {
            *sum = packing.load(&y[vector * P::CELLS..][..P::CELLS]);
        }
        Self { packing, sums: [sums] }
    }
}
