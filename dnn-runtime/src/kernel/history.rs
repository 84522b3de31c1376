//! Writes a value's history, and reads its taps: into a slot, or straight into a dense layer.

use core::hint::black_box;
use core::marker::PhantomData;

use bytemuck::{must_cast_slice_mut, try_cast_slice};

use super::batch_layout::BatchLayout;
use super::dense::multiply;
use super::frame::{Frame, Groups, Location, Past, Place};
use super::lane_layout::LaneLayout;
use super::microkernel::Fused;
use super::region::Region;
use super::statement::Kernel;
use super::tile::Tile;
use crate::bounds::part;
use crate::layer::{Layer, Weight};
use crate::math::{FlushSubnormal, Unary};
use crate::simd::{Isa, Vector};

/// What a tile must leave free for its loop over channels to be unrolled.
const SPARE_REGISTERS: usize = 8;

/// Appends `x` to its history.
pub struct Remember<X, const CHANNELS: usize> {
    pub region: &'static Region,
    pub x: X,
}

impl<X: Location, const CHANNELS: usize> Kernel for Remember<X, CHANNELS> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let (lanes, steps) = (B::X4::new(batch.isa()), frame.steps);
        let (x, states) = frame.with_states::<B::Cell>(self.x.place()?)?;
        for (stream, state) in
            states.enumerate().take(if B::STEPS > 1 || B::GROUPS == 1 { 1 } else { usize::MAX })
        {
            self.region.append::<B::Cell, CHANNELS>(
                state,
                (steps, B::STEPS / B::EXAMPLES),
                #[inline(always)]
                |channel, cells| {
                    for (group, cell) in (stream..).zip(cells.chunks_exact_mut(1)) {
                        let value = lanes.repeat(part(x.get(group)?, channel, 1)?);
                        let floats: &mut [f32] = must_cast_slice_mut(cell);
                        floats.copy_from_slice(&FlushSubnormal.apply(value).lanes()[..B::EXAMPLES]);
                    }
                    Some(())
                },
            )?;
        }
        Some(())
    }
}

/// `COUNT` steps of a history that are `dilation` apart. The last is `delay` before the present.
#[derive(Clone, Copy)]
pub struct Taps<const COUNT: usize, const CHANNELS: usize> {
    pub region: &'static Region,
    pub dilation: usize,
    pub delay: usize,
}

impl Taps<0, 0> {
    pub const NONE: Self = Self { region: &Region::feedback(0), dilation: 0, delay: 0 };
}

impl<const COUNT: usize, const CHANNELS: usize> Taps<COUNT, CHANNELS> {
    /// The history of the group `first`, and of any later steps of its stream.
    #[cfg_attr(optimized, inline(always))]
    fn locate<'a, B: BatchLayout>(self, past: Past<'a>, first: usize) -> Option<History<'a>> {
        let (stream, skipped) = if B::STEPS > 1 { (0, first * B::EXAMPLES) } else { (first, 0) };
        let (state, region) = (past.states.get(stream)?, *self.region);
        let ago = past.steps + self.delay + (COUNT - 1) * self.dilation;
        let oldest = region.before(region.next(state)?, ago);
        Some(History { rows: region.rows::<CHANNELS>(state)?, column: oldest, skipped })
    }
}

/// A history, and the column of one of its taps.
#[derive(Clone, Copy, Default)]
struct History<'a> {
    rows: &'a [f32],
    column: usize,
    /// The steps of a block that come before the groups in question.
    skipped: usize,
}

impl<'a> History<'a> {
    /// So many cells of the next channel.
    #[cfg_attr(optimized, inline(always))]
    fn take_cells<B: BatchLayout>(
        &mut self,
        region: &Region,
        count: usize,
    ) -> Option<&'a [B::Cell]> {
        let row = region.take_row(&mut self.rows)?;
        try_cast_slice(part(row, self.column + self.skipped, count * B::EXAMPLES)?).ok()
    }
}

/// Copies the taps to `y`, one after another from the oldest.
pub struct Recall<const COUNT: usize, const CHANNELS: usize> {
    pub taps: Taps<COUNT, CHANNELS>,
    pub y: Place,
}

impl<const COUNT: usize, const CHANNELS: usize> Kernel for Recall<COUNT, CHANNELS> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        let (groups, taps) = (frame.groups, self.taps);
        let (operands, mut y) = frame.split::<B::Cell>(self.y)?;
        for group in 0..groups {
            let mut history = taps.locate::<B>(operands.past, group)?;
            for y in y.get(group)?.as_chunks_mut::<CHANNELS>().0.get_mut(..COUNT)? {
                let mut channels = history;
                for y in y {
                    *y = *channels.take_cells::<B>(taps.region, 1)?.first()?;
                }
                history.column = taps.region.after(history.column, taps.dilation);
            }
        }
        Some(())
    }
}

/// `y = activation(weights · [taps, x] + bias) + addend`, for a layer whose sums are not split.
pub struct Convolution<'a, L, F, X, A, Y, const COUNT: usize, const CHANNELS: usize> {
    pub layer: &'a L,
    pub activation: F,
    pub taps: Taps<COUNT, CHANNELS>,
    pub x: X,
    /// It is padded.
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
        // The steps of one stream are neighbours, so that one window holds all the groups.
        let (streams, cells) = if B::STEPS > 1 { (1, GROUPS) } else { (GROUPS, 1) };
        let (region, columns, unset) = (*self.taps.region, VECTORS * P::CELLS, bytemuck::zeroed());
        let mut histories = [History::default(); GROUPS];
        for (stream, history) in histories[..streams].iter_mut().enumerate() {
            *history = self.taps.locate::<B>(self.past, self.first + stream)?;
        }
        // Given a count, LLVM unrolls the loop and reorders it, which takes registers to spare.
        let has_spare = GROUPS * VECTORS + SPARE_REGISTERS < P::Isa::REGISTERS;
        let rolled = if has_spare { CHANNELS } else { black_box(CHANNELS) };
        for tap in 0..black_box(COUNT).min(COUNT) {
            let weights =
                part(weights, tap * CHANNELS * stride, (CHANNELS - 1) * stride + columns)?;
            let mut channels = histories;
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
            for history in &mut histories[..streams] {
                history.column = region.after(history.column, self.taps.dilation);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn addend(&self) -> Option<Groups<'_, B::Cell>> {
        A::EXISTS.then_some(self.addend)
    }
}
