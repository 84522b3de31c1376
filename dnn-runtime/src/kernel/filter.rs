//! What a [stencil](super::stencil) does with one run of its input, for each position of a tile.

use core::hint::black_box;

use dnn_layout::{DenseLayout, Tuning};

use super::lane_layout::LaneLayout;
use super::precompiled::{self, Dense, ZipInPlace};
use super::tile::{Tile, for_each_group};
use crate::bounds::part;
use crate::layer::{Layer, Weight};
use crate::math::Associative;
use crate::simd::{Isa, Vector};

/// Neighbouring cells of the input, for each position of a tile.
#[derive(Clone, Copy)]
pub struct Run<'a, Cell, W> {
    /// Its number among the runs of one place.
    pub index: usize,
    /// The input, from the run of the tile's first position on.
    pub x: &'a [Cell],
    /// The tile's first output.
    pub output: usize,
    /// From the tile's first weight on, in rows that are `stride` apart.
    pub weights: &'a [W],
    pub stride: usize,
}

pub trait Filter {
    type Weight: Weight;
    const LAYOUT: DenseLayout;
    /// Whether each output reads only its own channel.
    const IS_BY_CHANNEL: bool;
    /// What the sums start from, if not from biases.
    const IDENTITY: Option<f32> = None;

    /// The weights and the biases.
    fn parameters(&self) -> (&[Self::Weight], &[f32]);

    /// Itself, if the precompiled stencil can run it, and the length of its runs.
    fn precompiled(&self) -> Option<(precompiled::Filter<'_>, usize)>;

    /// Takes in a run. The tile's positions are `STEP` cells apart.
    fn accumulate<
        P: LaneLayout,
        const STEP: usize,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        &self,
        tile: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        run: Run<P::Cell, Self::Weight>,
    ) -> Option<()>;
}

/// A dense layer, whose inputs come in runs of `LEN`.
pub struct Full<'a, L, const LEN: usize>(pub &'a L);

impl<L: Layer, const LEN: usize> Filter for Full<'_, L, LEN> {
    type Weight = L::Weight;
    const LAYOUT: DenseLayout = L::LAYOUT;
    const IS_BY_CHANNEL: bool = false;

    #[inline(always)]
    fn parameters(&self) -> (&[L::Weight], &[f32]) {
        (self.0.weights(), self.0.bias())
    }

    #[inline(always)]
    fn precompiled(&self) -> Option<(precompiled::Filter<'_>, usize)> {
        L::Weight::IS_FLOAT.then_some((precompiled::Filter::Full(Dense::of(self.0, false)), LEN))
    }

    #[cfg_attr(optimized, inline(always))]
    fn accumulate<
        P: LaneLayout,
        const STEP: usize,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        &self,
        tile: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        Run { index, x, weights, stride, .. }: Run<P::Cell, L::Weight>,
    ) -> Option<()> {
        const { assert!(LEN.is_multiple_of(PARTIALS), "a step would span two runs") };
        let (steps, columns) = (LEN / PARTIALS, VECTORS * P::CELLS);
        let x = x.get(..(GROUPS - 1) * STEP + LEN)?;
        let weights = part(weights, index * steps * stride, (steps - 1) * stride + columns)?;
        // Given the count, LLVM would keep the inputs that positions share, and spill the sums.
        let has_room =
            GROUPS * (VECTORS + 1) + steps * (VECTORS + 1) <= P::Isa::REGISTERS + GROUPS / 4;
        for step in 0..if steps <= 3 && has_room { steps } else { black_box(steps).min(steps) } {
            let mut inputs = [x.first_chunk()?; GROUPS];
            for_each_group!(group => {
                inputs[group] = x.get(group * STEP + step * PARTIALS..)?.first_chunk()?;
            });
            tile.step(inputs, part(weights, step * stride, columns)?);
        }
        Some(())
    }
}

/// A layer with an output for each of the `CHANNELS`, whose inputs are that channel's taps.
pub struct Depthwise<'a, L, const CHANNELS: usize>(pub &'a L);

impl<L: Layer, const CHANNELS: usize> Filter for Depthwise<'_, L, CHANNELS> {
    type Weight = L::Weight;
    const LAYOUT: DenseLayout = L::LAYOUT;
    const IS_BY_CHANNEL: bool = true;

    #[inline(always)]
    fn parameters(&self) -> (&[L::Weight], &[f32]) {
        (self.0.weights(), self.0.bias())
    }

    #[inline(always)]
    fn precompiled(&self) -> Option<(precompiled::Filter<'_>, usize)> {
        L::Weight::IS_FLOAT
            .then_some((precompiled::Filter::Depthwise(Dense::of(self.0, false)), CHANNELS))
    }

    #[cfg_attr(optimized, inline(always))]
    fn accumulate<
        P: LaneLayout,
        const STEP: usize,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        &self,
        Tile { lanes, sums }: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        Run { index, x, output, weights, stride }: Run<P::Cell, L::Weight>,
    ) -> Option<()> {
        let x = x.get(..(GROUPS - 1) * STEP + CHANNELS)?;
        let weights = part(weights, index * stride, VECTORS * P::CELLS)?;
        for_each_group!(group => for (vector, sum) in sums[group].iter_mut().enumerate() {
            let channels = x.get(group * STEP..)?.first_chunk::<CHANNELS>()?;
            let inputs = lanes.try_read(channels, output + vector * P::CELLS)?;
            *sum = inputs.mul_add(lanes.weights(weights, vector), *sum);
        });
        Some(())
    }
}

/// Joins the taps of each of the `CHANNELS`.
pub struct Pool<F, const CHANNELS: usize>(pub F);

impl<F: Associative + ZipInPlace, const CHANNELS: usize> Filter for Pool<F, CHANNELS> {
    type Weight = f32;
    const LAYOUT: DenseLayout = DenseLayout::new(0, CHANNELS, Tuning::Blocks);
    const IS_BY_CHANNEL: bool = true;
    const IDENTITY: Option<f32> = Some(F::IDENTITY);

    #[inline(always)]
    fn parameters(&self) -> (&[f32], &[f32]) {
        (&[], &[])
    }

    #[inline(always)]
    fn precompiled(&self) -> Option<(precompiled::Filter<'_>, usize)> {
        Some((precompiled::Filter::Pool(&self.0, F::IDENTITY), CHANNELS))
    }

    #[cfg_attr(optimized, inline(always))]
    fn accumulate<
        P: LaneLayout,
        const STEP: usize,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        &self,
        Tile { lanes, sums }: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        Run { x, output, .. }: Run<P::Cell, f32>,
    ) -> Option<()> {
        let x = x.get(..(GROUPS - 1) * STEP + CHANNELS)?;
        for_each_group!(group => for (vector, sum) in sums[group].iter_mut().enumerate() {
            let channels = x.get(group * STEP..)?.first_chunk::<CHANNELS>()?;
            *sum = self.0.apply(*sum, lanes.try_read(channels, output + vector * P::CELLS)?);
        });
        Some(())
    }
}
