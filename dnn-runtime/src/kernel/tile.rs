//! The inner loop of the dense layer: a tile of sums, held in registers from bias to activation.

use core::array;

use super::Packing;
use super::tiling::Tiling;
use crate::bounds::{in_bounds, part, part_mut};
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::Vector;

pub struct Operands<'a, Cell, W> {
    pub weights: &'a [W],
    pub bias: &'a [f32],
    pub groups: usize,
    /// The cells of all groups, and how many each has.
    pub x: (&'a [Cell], usize),
    pub y: (&'a mut [Cell], usize),
}

/// Computes the tiles that `tiling` describes.
#[cfg_attr(optimized, inline(always))]
pub fn tiles<
    P: Packing,
    W: Weight,
    F: Unary,
    const GROUPS: usize,
    const VECTORS: usize,
    const WAYS: usize,
    const SKIPS: bool,
>(
    isa: P::Isa,
    activation: F,
    tiling: &Tiling,
    operands: Operands<P::Cell, W>,
) {
    in_bounds(Tile::<P, GROUPS, VECTORS, WAYS>::each::<W, SKIPS>(
        P::new(isa),
        activation,
        tiling,
        operands,
    ));
}

struct Tile<P: Packing, const GROUPS: usize, const VECTORS: usize, const WAYS: usize> {
    packing: P,
    sums: [[P::Vector; VECTORS]; GROUPS],
}

impl<P: Packing, const GROUPS: usize, const VECTORS: usize, const WAYS: usize>
    Tile<P, GROUPS, VECTORS, WAYS>
{
    const COLUMNS: usize = VECTORS * P::CELLS;
    /// The vectors that the inputs of one step fill, and the inputs in each.
    const PHASES: usize = WAYS.div_ceil(P::CELLS);
    const SPAN: usize = WAYS / Self::PHASES;

    #[cfg_attr(optimized, inline(always))]
    fn each<W: Weight, const SKIPS: bool>(
        packing: P,
        activation: impl Unary,
        tiling: &Tiling,
        Operands { weights, bias, groups, x: (x, x_room), y: (y, y_room) }: Operands<P::Cell, W>,
    ) -> Option<()> {
        let Tiling { inputs, stride, .. } = *tiling;
        let steps = inputs.div_ceil(WAYS);
        for panel in 0..tiling.panels {
            let start = tiling.first_panel + panel * stride;
            let weights = part(weights, start * steps, stride * steps)?;
            for tile in 0..tiling.tiles {
                let first = tiling.first_tile + tile * Self::COLUMNS;
                let weights = Rows { weights, stride, first, count: Self::COLUMNS };
                let bias = part(bias, start + first, Self::COLUMNS)?;
                for block in 0..groups / GROUPS {
                    let mut tile = Self::new(packing, bias);
                    let x = x.get(block * GROUPS * x_room..)?;
                    if SKIPS {
                        tile.add_nonzero(x.get(..x_room)?, inputs, weights)?;
                    } else {
                        tile.add_all(x, x_room, inputs, weights)?;
                    }
                    let y = y.get_mut(block * GROUPS * y_room + (start + first) / WAYS..)?;
                    tile.write(activation, y, y_room)?;
                }
            }
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn new(packing: P, bias: &[f32]) -> Self {
        let mut sums = [packing.splat(0.0); VECTORS];
        for (vector, sum) in sums.iter_mut().enumerate() {
            *sum = packing.weights(bias, vector);
        }
        Self { packing, sums: [sums; GROUPS] }
    }

    #[cfg_attr(optimized, inline(always))]
    fn add_all<W: Weight>(
        &mut self,
        x: &[P::Cell],
        room: usize,
        inputs: usize,
        mut weights: Rows<W>,
    ) -> Option<()> {
        let mut groups = [x; GROUPS];
        for (group, cells) in groups.iter_mut().enumerate() {
            *cells = part(x, group * room, inputs)?;
        }
        let whole = inputs / WAYS;
        for step in 0..whole {
            self.step::<W, false>(
                array::from_fn(|group| &groups[group].as_chunks::<WAYS>().0[step][..]),
                weights.next()?,
            );
        }
        if inputs % WAYS != 0 {
            self.step::<W, true>(
                array::from_fn(|group| groups[group].as_chunks::<WAYS>().1),
                weights.next()?,
            );
        }
        Some(())
    }

    /// Adding a zero changes no sum, so this gives the same bits as `add_all`.
    #[cfg_attr(optimized, inline(always))]
    fn add_nonzero<W: Weight>(
        &mut self,
        x: &[P::Cell],
        inputs: usize,
        weights: Rows<W>,
    ) -> Option<()> {
        for first in (0..inputs).step_by(64) {
            let count = (inputs - first).min(64);
            let mut nonzero = 0;
            for at in P::positions(count) {
                nonzero |= self.packing.load(part(x, first + at, P::CELLS)?).nonzero_lanes() << at;
            }
            nonzero &= u64::MAX >> (64 - count);
            while nonzero != 0 {
                let input = first + nonzero.trailing_zeros() as usize;
                nonzero &= nonzero - 1;
                self.step::<W, false>([part(x, input, 1)?; GROUPS], weights.get(input)?);
            }
        }
        Some(())
    }

    /// Adds the products of one row of weights. A `PARTIAL` step has fewer than `WAYS` inputs.
    #[cfg_attr(optimized, inline(always))]
    fn step<W: Weight, const PARTIAL: bool>(&mut self, x: [&[P::Cell]; GROUPS], weights: &[W]) {
        // The outer loop is over the operand that would not fit in the registers.
        if const { GROUPS * Self::PHASES >= VECTORS } {
            for (group, x) in x.into_iter().enumerate() {
                for vector in 0..VECTORS {
                    self.multiply_add::<W, PARTIAL>(group, vector, x, weights);
                }
            }
        } else {
            for vector in 0..VECTORS {
                for (group, x) in x.into_iter().enumerate() {
                    self.multiply_add::<W, PARTIAL>(group, vector, x, weights);
                }
            }
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn multiply_add<W: Weight, const PARTIAL: bool>(
        &mut self,
        group: usize,
        vector: usize,
        x: &[P::Cell],
        weights: &[W],
    ) {
        let at = vector % Self::PHASES * Self::SPAN;
        let inputs = match PARTIAL {
            false => self.packing.repeat(&x[at..][..Self::SPAN]),
            true if at < x.len() => self.packing.repeat_padded(&x[at..], Self::SPAN),
            true => return,
        };
        let sum = &mut self.sums[group][vector];
        *sum = inputs.mul_add(self.packing.weights(weights, vector), *sum);
    }

    /// Adds up each output's partial sums, neighbour to neighbour, and writes its activation.
    #[cfg_attr(optimized, inline(always))]
    fn write(mut self, activation: impl Unary, y: &mut [P::Cell], room: usize) -> Option<()> {
        let (packing, results) = (self.packing, VECTORS.div_ceil(WAYS));
        for (group, sums) in self.sums.iter_mut().enumerate() {
            Self::halve::<1>(packing, sums);
            Self::halve::<2>(packing, sums);
            Self::halve::<4>(packing, sums);
            Self::halve::<8>(packing, sums);
            let y = part_mut(y, group * room, results * P::CELLS)?;
            for vector in 0..results {
                packing.write(activation.apply(sums[vector]), y, vector * P::CELLS);
            }
        }
        Some(())
    }

    /// One round of additions, once each cell stands for `MERGED` partial sums.
    #[cfg_attr(optimized, inline(always))]
    fn halve<const MERGED: usize>(packing: P, sums: &mut [P::Vector; VECTORS]) {
        if const { MERGED < WAYS } {
            let count = VECTORS.div_ceil(MERGED);
            for pair in 0..count.div_ceil(2) {
                sums[pair] = packing.add_pairs(sums[2 * pair], sums[(2 * pair + 1).min(count - 1)]);
            }
        }
    }
}

/// Some neighbouring columns of a panel.
#[derive(Clone, Copy)]
struct Rows<'a, W> {
    weights: &'a [W],
    stride: usize,
    first: usize,
    count: usize,
}

impl<'a, W> Rows<'a, W> {
    #[inline(always)]
    fn get(&self, row: usize) -> Option<&'a [W]> {
        part(self.weights, row * self.stride + self.first, self.count)
    }

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [W]> {
        let (row, rest) = self.weights.split_at_checked(self.stride)?;
        self.weights = rest;
        part(row, self.first, self.count)
    }
}
