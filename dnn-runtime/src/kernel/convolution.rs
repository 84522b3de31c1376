//! A dense layer that reads taps from their history, and adds a residual while it has its sums.

use core::hint::black_box;
use core::marker::PhantomData;

use super::batch_layout::BatchLayout;
use super::dense::multiply;
use super::frame::{Frame, Groups, Location, Past};
use super::history::{Tap, Taps};
use super::lane_layout::LaneLayout;
use super::microkernel::Fused;
use super::precompiled;
use super::statement::{Kernel, outline};
use super::tile::Tile;
use crate::bounds::part;
use crate::layer::{Layer, Weight};
use crate::math::Unary;
use crate::simd::{Isa, Level};

/// What a tile must leave free for its loop over channels to be unrolled.
const SPARE_REGISTERS: usize = 8;

/// `y = activation(weights · [taps, x] + bias) + addend`, for a layer whose sums are not split.
pub struct Convolution<'a, L, F, X, A, Y, const COUNT: usize, const CHANNELS: usize> {
    pub layer: &'a L,
    pub activation: F,
    pub taps: Taps<COUNT, CHANNELS>,
    pub x: X,
    /// Padded to whole vectors.
    pub addend: A,
    pub y: Y,
}

impl<
    L: Layer,
    F: Unary,
    X: Location,
    A: Location,
    Y: Location,
    const COUNT: usize,
    const CHANNELS: usize,
> Kernel for Convolution<'_, L, F, X, A, Y, COUNT, CHANNELS>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        const { assert!(L::LAYOUT.partial_sums == 1 && !L::LAYOUT.skips_zeros) };
        let (groups, none) = (frame.groups, Groups { cells: &[], stride: 0 });
        let (operands, y) = frame.split(self.y.place()?)?;
        let x = if X::EXISTS { operands.get(self.x.place()?)? } else { none };
        let addend = if A::EXISTS { operands.get(self.addend.place()?)? } else { none };
        let (taps, past) = (self.taps, operands.past);
        let fused = Convolving::<B, A, COUNT, CHANNELS> {
            taps,
            past,
            first: 0,
            addend,
            types: PhantomData,
        };
        multiply(batch, self.layer, self.activation, groups, x, y, fused)
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, batch: B, level: Level, frame: &mut Frame) {
        if const { L::Weight::IS_FLOAT && L::LAYOUT.inputs <= precompiled::PATCHES } {
            let Taps { region, dilation, delay } = self.taps;
            let history =
                &precompiled::History { region, count: COUNT, channels: CHANNELS, dilation, delay };
            let places = [self.x.place(), self.addend.place(), self.y.place()];
            precompiled::Dense::of(self.layer, false).convolve(
                level,
                frame,
                (history, &self.activation),
                places,
            );
        } else {
            outline(batch, frame, self);
        }
    }
}

#[derive(Clone, Copy)]
struct Convolving<'a, B: BatchLayout, A, const COUNT: usize, const CHANNELS: usize> {
    taps: Taps<COUNT, CHANNELS>,
    past: Past<'a>,
    /// The tile's first group.
    first: usize,
    addend: Groups<'a, B::Cell>,
    types: PhantomData<(B, A)>,
}

impl<B: BatchLayout, A: Location, const COUNT: usize, const CHANNELS: usize> Fused<B::Cell>
    for Convolving<'_, B, A, COUNT, CHANNELS>
{
    const INPUTS: usize = COUNT * CHANNELS;

    #[inline(always)]
    fn skip(mut self, groups: usize, outputs: usize) -> Option<Self> {
        if A::EXISTS {
            self.addend.cells = self.addend.get(groups)?.get(outputs..)?;
        }
        Some(Self { first: self.first + groups, ..self })
    }

    #[cfg_attr(optimized, inline(always))]
    fn accumulate<
        P: LaneLayout<Cell = B::Cell>,
        W: Weight,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        self,
        tile: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        weights: &[W],
        stride: usize,
    ) -> Option<()> {
        if COUNT == 0 {
            return Some(());
        }
        // The steps of one stream are neighbours, so that one row holds all the groups.
        let (streams, cells) = if B::STEPS > 1 { (1, GROUPS) } else { (GROUPS, 1) };
        let (region, columns, unset) = (*self.taps.region, VECTORS * P::CELLS, bytemuck::zeroed());
        let mut taps = [Tap::default(); GROUPS];
        for (stream, tap) in taps[..streams].iter_mut().enumerate() {
            *tap = self.taps.oldest::<B>(self.past, self.first + stream)?;
        }
        // Given a count, LLVM unrolls the loop and reorders it, which takes registers to spare.
        let has_spare = GROUPS * VECTORS + SPARE_REGISTERS < P::Isa::REGISTERS;
        let rolled = if has_spare { CHANNELS } else { black_box(CHANNELS) };
        for index in 0..black_box(COUNT).min(COUNT) {
            let weights =
                part(weights, index * CHANNELS * stride, (CHANNELS - 1) * stride + columns)?;
            let mut channels = taps;
            for channel in 0..rolled {
                let mut x = [&unset; GROUPS];
                for stream in 0..streams {
                    let row = channels[stream].take_cells::<B>(&region, cells)?;
                    for cell in 0..cells {
                        x[stream + cell] = row.get(cell..)?.first_chunk()?;
                    }
                }
                tile.step(x, part(weights, channel * stride, columns)?);
            }
            for tap in &mut taps[..streams] {
                tap.advance(&region, self.taps.dilation);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn addend(&self) -> Option<Groups<'_, B::Cell>> {
        A::EXISTS.then_some(self.addend)
    }
}
