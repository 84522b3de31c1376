//! The transpose of a dense layer, on the weights as the layer keeps them.
//!
//! A row of packed weights belongs to one step of inputs, so each result is a sum along a row.
//! Column `c` joins partial result `c mod 16`. Then the upper half of those joins the lower, until
//! one is left for each input of the step. Vectors of every width can follow that order.
//!
//! Both kernels need a group to be one example, which the cost model sees to.

use core::marker::PhantomData;

use dnn_layout::{DenseLayout, LINE};

use super::batch_layout::BatchLayout;
use super::frame::{Frame, Groups, GroupsMut, Place};
use super::lane_layout::{ByFeature, LaneLayout};
use super::statement::Kernel;
use super::tile::for_each_group;
use super::tiling::{SHORT_TILE, TALL_TILE, max, min};
use crate::bounds::{part, part_mut};
use crate::layer::{Layer, Weight};
use crate::simd::{Isa, Vector};

/// Evaluates `$body` with `$vector` as the widest vector type that `$columns` can fill.
macro_rules! with_vector {
    ($layout:ident, $columns:expr, $vector:ident => $body:expr) => {
        if const { $layout::EXAMPLES > 1 } {
            None
        } else if const { $columns <= 4 } {
            let $vector = PhantomData::<<$layout::Isa as Isa>::X4>;
            $body
        } else if const { $columns <= 8 } {
            let $vector = PhantomData::<<$layout::Isa as Isa>::X8>;
            $body
        } else {
            let $vector = PhantomData::<<$layout::Isa as Isa>::X16>;
            $body
        }
    };
}

/// Gives each of a layer's packed columns the number of its output, of which there are `N`, and
/// zeros to the padding.
pub struct Spread<'a, L, const N: usize> {
    pub layer: &'a L,
    pub x: Place,
    pub y: Place,
}

impl<L: Layer, const N: usize> Kernel for Spread<'_, L, N> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        with_vector!(B, L::LAYOUT.columns, vector => self.run_in(vector, batch.isa(), frame))
    }
}

impl<L: Layer, const N: usize> Spread<'_, L, N> {
    #[cfg_attr(optimized, inline(always))]
    fn run_in<V: Vector>(&self, _: PhantomData<V>, isa: V::Isa, frame: &mut Frame) -> Option<()> {
        let (groups, DenseLayout { partial_sums, columns, .. }) = (frame.groups, L::LAYOUT);
        let (operands, mut y) = frame.split::<f32>(self.y)?;
        let (x, lanes) = (operands.get(self.x)?, ByFeature::<V>(isa));
        for group in 0..groups {
            let (x, y) = (x.get(group)?.first_chunk::<N>()?, y.get(group)?.get_mut(..columns)?);
            for at in ByFeature::<V>::positions(columns) {
                let first = at / partial_sums / V::LANES * V::LANES;
                let outputs = if first < N { lanes.read(x, first) } else { lanes.splat(0.0) };
                let spread = V::from_fn(
                    isa,
                    #[inline(always)]
                    |lane| outputs.lanes()[(at + lane) / partial_sums % V::LANES],
                );
                (if partial_sums == 1 { outputs } else { spread }).store(&mut y[at..][..V::LANES]);
            }
        }
        Some(())
    }
}

/// `y = weightsᵀ · x`, where `x` is [`Spread`] and `y` is padded.
pub struct TransposedLayer<'a, L> {
    pub layer: &'a L,
    pub x: Place,
    pub y: Place,
}

impl<L: Layer> Kernel for TransposedLayer<'_, L> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        with_vector!(B, L::LAYOUT.columns, vector => self.run_in::<B, _>(vector, batch.isa(), frame))
    }
}

impl<L: Layer> TransposedLayer<'_, L> {
    #[cfg_attr(optimized, inline(always))]
    fn run_in<B: BatchLayout, V: Vector>(
        &self,
        _: PhantomData<V>,
        isa: V::Isa,
        frame: &mut Frame,
    ) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split::<f32>(self.y)?;
        let (x, weights) = (operands.get(self.x)?, self.layer.weights());
        if const { B::GROUPS == 1 } {
            return Tiles::<V, L, 1>::run(isa, weights, 0..groups, x, &mut y);
        }
        let tall = groups - groups % TALL_TILE;
        Tiles::<V, L, TALL_TILE>::run(isa, weights, 0..tall, x, &mut y)?;
        Tiles::<V, L, SHORT_TILE>::run(isa, weights, tall..groups, x, &mut y)
    }
}

/// The most rows in a tile.
const MAX_ROWS: usize = 8;

/// Tiles of some rows of weights by `GROUPS` groups.
struct Tiles<V, L, const GROUPS: usize>(PhantomData<(V, L)>);

impl<V: Vector, L: Layer, const GROUPS: usize> Tiles<V, L, GROUPS> {
    /// The partial results of a row.
    const SPAN: usize = min(L::LAYOUT.columns, LINE);
    /// The rows whose results fill a vector.
    const VECTOR_ROWS: usize = max(V::LANES / L::LAYOUT.partial_sums, 1);
    /// A quarter of the registers is left for the factors.
    const ROWS: usize = min(
        min(1 << (V::Isa::REGISTERS * 3 / 4 / GROUPS).ilog2(), MAX_ROWS),
        L::LAYOUT.steps.next_power_of_two(),
    );
    /// The rows that are added up together.
    const BAND: usize = max(Self::VECTOR_ROWS, Self::ROWS);

    #[cfg_attr(optimized, inline(always))]
    fn run(
        isa: V::Isa,
        weights: &[L::Weight],
        groups: core::ops::Range<usize>,
        x: Groups<f32>,
        y: &mut GroupsMut<f32>,
    ) -> Option<()> {
        let DenseLayout { steps, partial_sums, .. } = L::LAYOUT;
        let mut partials = [[[0.0; LINE]; LINE]; GROUPS];
        for band in 0..steps.div_ceil(Self::BAND) {
            let first = band * Self::BAND;
            for block in 0..groups.len() / GROUPS {
                let group = groups.start + block * GROUPS;
                let x = Groups { cells: x.get(group)?, ..x };
                for tile in 0..min(Self::BAND, steps.next_multiple_of(Self::ROWS)) / Self::ROWS {
                    for phase in ByFeature::<V>::positions(Self::SPAN) {
                        let sums = Self::tile(isa, weights, first + tile * Self::ROWS, phase, x)?;
                        for_each_group!(group => for row in 0..Self::ROWS {
                            sums[group][row].store(&mut partials[group][tile * Self::ROWS + row][phase..][..V::LANES]);
                        });
                    }
                }
                for (partials, group) in partials.iter().zip(group..) {
                    for (rows, index) in
                        partials[..Self::BAND].chunks_exact(Self::VECTOR_ROWS).zip(0..)
                    {
                        let step = first + index * Self::VECTOR_ROWS;
                        if step < steps {
                            let y = part_mut(
                                y.get(group)?,
                                step * partial_sums,
                                Self::VECTOR_ROWS * partial_sums,
                            )?;
                            Self::add_up(isa, rows, y);
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// The partial results from `phase` on, of the rows from `first` on. Any past the last repeat it.
    #[cfg_attr(optimized, inline(always))]
    fn tile(
        isa: V::Isa,
        weights: &[L::Weight],
        first: usize,
        phase: usize,
        x: Groups<f32>,
    ) -> Option<[[V; MAX_ROWS]; GROUPS]> {
        let DenseLayout { columns, panel, .. } = L::LAYOUT;
        let mut sums = [[V::splat(isa, 0.0); MAX_ROWS]; GROUPS];
        for index in 0..columns / panel {
            Self::accumulate(&mut sums, weights, [index * panel, panel], first, phase, x)?;
        }
        if const { !L::LAYOUT.columns.is_multiple_of(L::LAYOUT.panel) } {
            Self::accumulate(
                &mut sums,
                weights,
                [columns - columns % panel, columns % panel],
                first,
                phase,
                x,
            )?;
        }
        Some(sums)
    }

    /// Takes in the panel that has so many columns from its `start` on.
    #[cfg_attr(optimized, inline(always))]
    fn accumulate(
        sums: &mut [[V; MAX_ROWS]; GROUPS],
        weights: &[L::Weight],
        [start, width]: [usize; 2],
        first: usize,
        phase: usize,
        x: Groups<f32>,
    ) -> Option<()> {
        let (isa, steps) = (sums[0][0].isa(), L::LAYOUT.steps);
        let (mut rows, mut factors) = ([weights; MAX_ROWS], [x.cells; GROUPS]);
        for (row, step) in rows[..Self::ROWS].iter_mut().zip(first..) {
            let step = if const { L::LAYOUT.steps.is_multiple_of(Self::BAND) } {
                step
            } else {
                min(step, steps - 1)
            };
            *row = part(weights, start * steps + step * width, width)?;
        }
        for_each_group!(group => factors[group] = part(x.get(group)?, start, width)?);
        for span in 0..width / Self::SPAN {
            let at = span * Self::SPAN + phase;
            for row in 0..Self::ROWS {
                let weights: V = Weight::load(isa, part(rows[row], at, V::LANES)?);
                for_each_group!(group => {
                    sums[group][row] = V::load(isa, part(factors[group], at, V::LANES)?).mul_add(weights, sums[group][row]);
                });
            }
        }
        Some(())
    }

    /// Writes the results of some rows, which fill whole vectors.
    #[cfg_attr(optimized, inline(always))]
    fn add_up(isa: V::Isa, rows: &[[f32; LINE]], y: &mut [f32]) {
        let (partial_sums, zeros) = (L::LAYOUT.partial_sums, [V::splat(isa, 0.0); LINE]);
        let mut folded = zeros;
        for (folded, row) in folded.iter_mut().zip(rows) {
            let mut vectors = zeros;
            for (vector, at) in vectors.iter_mut().zip(ByFeature::<V>::positions(Self::SPAN)) {
                *vector = V::load(isa, &row[at..][..V::LANES]);
            }
            halve(
                &mut vectors,
                Self::SPAN / V::LANES,
                partial_sums.div_ceil(V::LANES),
                #[inline(always)]
                |a, b| a + b,
            );
            if const { Self::VECTOR_ROWS == 1 } {
                return vectors.iter().zip(y.chunks_exact_mut(V::LANES)).for_each(
                    #[inline(always)]
                    |(vector, y)| vector.store(y),
                );
            }
            *folded = vectors[0];
        }
        // Each round halves the lanes of two rows, and has their results take turns.
        halve(
            &mut folded,
            Self::VECTOR_ROWS,
            1,
            #[inline(always)]
            |a, b| {
                let (lower, upper) = a.interleave(b);
                lower + upper
            },
        );
        V::from_fn(
            isa,
            #[inline(always)]
            |lane| folded[0].lanes()[lane % partial_sums * Self::VECTOR_ROWS + lane / partial_sums],
        )
        .store(y);
    }
}

/// Joins the upper half of `count` vectors to the lower, until so many are `left`.
#[cfg_attr(optimized, inline(always))]
fn halve<V: Copy>(vectors: &mut [V; LINE], count: usize, left: usize, join: impl Fn(V, V) -> V) {
    // Not a loop: the vectors stay in registers only if each index is a constant.
    macro_rules! rounds {
        ($($half:literal)*) => {$(
            if left <= $half && $half < count {
                for index in 0..$half {
                    vectors[index] = join(vectors[index], vectors[index + $half]);
                }
            }
        )*};
    }
    rounds!(8 4 2 1);
}
