//! A tile of a dense layer's sums, held in registers from bias to activation.

use super::frame::Groups;
use super::lane_layout::LaneLayout;
use super::tiling::min;
use crate::bounds::{part, part_mut, run_of, run_of_mut};
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::Vector;
use crate::unroll::{copies, short_loop};

/// Runs the body for each group of a tile.
macro_rules! for_each_group {
    ($group:ident => $body:expr) => {
        $crate::unroll::unrolled!($group < GROUPS, at most 16 => $body)
    };
}
pub(super) use for_each_group;

/// `GROUPS` groups by `VECTORS` vectors of neighbouring columns, with `PARTIALS` columns an output.
#[derive(Clone, Copy)]
pub struct Tile<P: LaneLayout, const GROUPS: usize, const VECTORS: usize, const PARTIALS: usize> {
    pub lanes: P,
    pub sums: [[P::Vector; VECTORS]; GROUPS],
}

impl<P: LaneLayout, const GROUPS: usize, const VECTORS: usize, const PARTIALS: usize>
    Tile<P, GROUPS, VECTORS, PARTIALS>
{
    /// The vectors that the inputs of one step fill, and the inputs in each.
    const PHASES: usize = PARTIALS.div_ceil(P::CELLS);
    const SPAN: usize = PARTIALS / Self::PHASES;

    /// The cells that it writes for each group, and the biases that it reads.
    pub const CELLS: usize = VECTORS.div_ceil(PARTIALS) * P::CELLS;

    /// Sums that are not split start from their biases.
    #[cfg_attr(optimized, inline(always))]
    pub fn new(lanes: P, bias: &[f32]) -> Self {
        let mut start: [_; VECTORS] = copies(lanes.splat(0.0));
        if const { PARTIALS == 1 } {
            short_loop!(vector < VECTORS => start[vector] = lanes.weights(bias, vector));
        }
        let mut sums: [[_; VECTORS]; GROUPS] = copies(copies(lanes.splat(0.0)));
        for_each_group!(group => sums[group] = start);
        Self { lanes, sums }
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn filled(lanes: P, value: f32) -> Self {
        Self { lanes, sums: [[lanes.splat(value); VECTORS]; GROUPS] }
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn plus(mut self, other: Self) -> Self {
        for_each_group!(group => self.add_to_group(group, &other.sums[group]));
        self
    }

    #[cfg_attr(optimized, inline(always))]
    fn add_to_group(&mut self, group: usize, terms: &[P::Vector; VECTORS]) {
        let sums = &mut self.sums[group];
        short_loop!(vector < VECTORS => sums[vector] = sums[vector] + terms[vector]);
    }

    /// Adds the products of one row of weights with each group's inputs for that row.
    #[cfg_attr(optimized, inline(always))]
    pub fn step<W: Weight>(&mut self, x: [&[P::Cell; PARTIALS]; GROUPS], weights: &[W]) {
        self.step_across(x, [weights]);
    }

    /// As `step`, for the row that lies in equal parts in some panels, from `start` in each.
    #[cfg_attr(optimized, inline(always))]
    pub fn step_at<W: Weight, const PANELS: usize>(
        &mut self,
        x: [&[P::Cell; PARTIALS]; GROUPS],
        mut panels: [&[W]; PANELS],
        start: usize,
    ) -> Option<()> {
        let columns = VECTORS * P::CELLS / PANELS;
        short_loop!(panel < PANELS => panels[panel] = part(panels[panel], start, columns)?);
        self.step_across(x, panels);
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn step_across<W: Weight, const PANELS: usize>(
        &mut self,
        x: [&[P::Cell; PARTIALS]; GROUPS],
        weights: [&[W]; PANELS],
    ) {
        // The outer loop is over the operand that would not fit in the registers.
        if const { GROUPS * Self::PHASES >= VECTORS } {
            for_each_group!(group => self.step_group(group, x[group], weights));
        } else {
            short_loop!(vector < VECTORS => self.step_vector(vector, &x, weights));
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn step_group<W: Weight, const PANELS: usize>(
        &mut self,
        group: usize,
        x: &[P::Cell; PARTIALS],
        weights: [&[W]; PANELS],
    ) {
        short_loop!(vector < VECTORS => self.multiply_add(group, vector, x, weights));
    }

    #[cfg_attr(optimized, inline(always))]
    fn step_vector<W: Weight, const PANELS: usize>(
        &mut self,
        vector: usize,
        x: &[&[P::Cell; PARTIALS]; GROUPS],
        weights: [&[W]; PANELS],
    ) {
        for_each_group!(group => self.multiply_add(group, vector, x[group], weights));
    }

    #[cfg_attr(optimized, inline(always))]
    fn multiply_add<W: Weight, const PANELS: usize>(
        &mut self,
        group: usize,
        vector: usize,
        x: &[P::Cell; PARTIALS],
        weights: [&[W]; PANELS],
    ) {
        let inputs = self.lanes.repeat(run_of(x, vector % Self::PHASES * Self::SPAN, Self::SPAN));
        let (sum, in_panel) = (&mut self.sums[group][vector], VECTORS / PANELS);
        *sum =
            inputs.mul_add(self.lanes.weights(weights[vector / in_panel], vector % in_panel), *sum);
    }

    /// Writes each output's activation, plus any `addend`. The groups of `y` are `stride` apart.
    #[cfg_attr(optimized, inline(always))]
    pub fn write(
        self,
        bias: &[f32],
        activation: impl Unary,
        addend: Option<Groups<P::Cell>>,
        y: &mut [P::Cell],
        stride: usize,
    ) -> Option<()> {
        for_each_group!(group => {
            let addend = match addend {
                Some(addend) => Some(addend.get(group)?.get(..Self::CELLS)?),
                None => None,
            };
            let y = part_mut(y, group * stride, Self::CELLS)?;
            Self::write_group(self.lanes, self.sums[group], bias, activation, addend, y)
        });
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_group(
        lanes: P,
        mut sums: [P::Vector; VECTORS],
        bias: &[f32],
        activation: impl Unary,
        addend: Option<&[P::Cell]>,
        y: &mut [P::Cell],
    ) {
        Self::add_up(lanes, &mut sums, bias);
        short_loop!(vector < VECTORS.div_ceil(PARTIALS) => {
            let (mut result, at) = (activation.apply(sums[vector]), vector * P::CELLS);
            if let Some(addend) = addend {
                result = result + lanes.load(run_of(addend, at, P::CELLS));
            }
            lanes.store(result, run_of_mut(y, at, P::CELLS));
        });
    }

    /// Leaves each output's whole sum in the first vectors.
    #[cfg_attr(optimized, inline(always))]
    pub fn add_up(lanes: P, sums: &mut [P::Vector; VECTORS], bias: &[f32]) {
        if const { PARTIALS > 1 } {
            Self::add_neighbours::<1>(lanes, sums);
            Self::add_neighbours::<2>(lanes, sums);
            Self::add_neighbours::<4>(lanes, sums);
            Self::add_neighbours::<8>(lanes, sums);
            short_loop!(vector < VECTORS.div_ceil(PARTIALS) => {
                sums[vector] = sums[vector] + lanes.weights(bias, vector);
            });
        }
    }

    /// One round of additions, once each cell stands for `MERGED` partial sums.
    #[cfg_attr(optimized, inline(always))]
    fn add_neighbours<const MERGED: usize>(lanes: P, sums: &mut [P::Vector; VECTORS]) {
        if const { MERGED < PARTIALS } {
            let count = VECTORS.div_ceil(MERGED);
            short_loop!(pair < VECTORS.div_ceil(2 * MERGED) => {
                sums[pair] = lanes.add_pairs(sums[2 * pair], sums[min(2 * pair + 1, count - 1)]);
            });
        }
    }
}

impl<P: LaneLayout, const VECTORS: usize, const PARTIALS: usize> Tile<P, 1, VECTORS, PARTIALS> {
    /// Continues from sums that are not split, and were written with no activation.
    #[cfg_attr(optimized, inline(always))]
    pub fn resume(lanes: P, y: &[P::Cell]) -> Self {
        let mut sums = [lanes.splat(0.0); VECTORS];
        short_loop!(vector < VECTORS / PARTIALS => {
            sums[vector] = lanes.load(run_of(y, vector * P::CELLS, P::CELLS));
        });
        Self { lanes, sums: [sums] }
    }
}
