//! Writes a value's history, and reads its taps: into a slot, or straight into a dense layer.

use core::marker::PhantomData;

use bytemuck::{must_cast_slice_mut, try_cast_slice};

use super::batch_layout::BatchLayout;
use super::dense::multiply;
use super::frame::{Frame, Groups, Past, Place};
use super::lane_layout::LaneLayout;
use super::microkernel::Fused;
use super::region::Region;
use super::statement::Kernel;
use super::tile::Tile;
use crate::bounds::part;
use crate::layer::{Layer, Weight};
use crate::math::{FlushSubnormal, Unary};
use crate::simd::Vector;

/// Appends `x` to its history.
pub struct Remember<const CHANNELS: usize> {
    pub region: &'static Region,
    pub x: Place,
}

impl<const CHANNELS: usize> Kernel for Remember<CHANNELS> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(self, batch: B, frame: &mut Frame) -> Option<()> {
        let (lanes, steps) = (B::X4::new(batch.isa()), frame.steps);
        let (x, states) = frame.with_states::<B::Cell>(self.x)?;
        for (stream, state) in states.enumerate() {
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
    /// The history of the groups from `first` on.
    #[cfg_attr(optimized, inline(always))]
    fn locate<'a, B: BatchLayout>(self, past: Past<'a>, first: usize) -> Option<History<'a>> {
        let (stream, skipped) = if B::STEPS > 1 { (0, first * B::EXAMPLES) } else { (first, 0) };
        let state = past.states.get(stream)?;
        Some(History {
            rows: self.region.rows(state)?.get(skipped..)?,
            next: self.region.next(state)?,
        })
    }

    /// One tap of a history, from its first channel's first cell to its last channel's last.
    #[cfg_attr(optimized, inline(always))]
    fn window<'a>(
        self,
        history: History<'a>,
        steps: usize,
        tap: usize,
        span: usize,
    ) -> Option<&'a [f32]> {
        let steps = steps + self.delay + (COUNT - 1 - tap) * self.dilation;
        let len = (CHANNELS - 1) * self.region.row_len() + span;
        part(history.rows, self.region.before(history.next, steps), len)
    }
}

#[derive(Clone, Copy)]
struct History<'a> {
    rows: &'a [f32],
    next: usize,
}

/// Copies the taps to `y`, one after another from the oldest.
pub struct Recall<const COUNT: usize, const CHANNELS: usize> {
    pub taps: Taps<COUNT, CHANNELS>,
    pub y: Place,
}

impl<const COUNT: usize, const CHANNELS: usize> Kernel for Recall<COUNT, CHANNELS> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(self, _: B, frame: &mut Frame) -> Option<()> {
        let (groups, taps) = (frame.groups, self.taps);
        let (operands, mut y) = frame.split::<B::Cell>(self.y)?;
        for group in 0..groups {
            let history = taps.locate::<B>(operands.past, group)?;
            let y = y.get(group)?.as_chunks_mut::<CHANNELS>().0.get_mut(..COUNT)?;
            for (tap, y) in y.iter_mut().enumerate() {
                let window = taps.window(history, operands.past.steps, tap, B::EXAMPLES)?;
                for (channel, y) in y.iter_mut().enumerate() {
                    let floats = part(window, channel * taps.region.row_len(), B::EXAMPLES)?;
                    *y = *try_cast_slice(floats).ok()?.first()?;
                }
            }
        }
        Some(())
    }
}

/// `y = activation(weights · [taps, x] + bias) + addend`, for a layer whose sums are not split.
pub struct Convolution<'a, L, F, const COUNT: usize, const CHANNELS: usize, const ADDS: bool> {
    pub layer: &'a L,
    pub activation: F,
    pub taps: Taps<COUNT, CHANNELS>,
    pub x: Option<Place>,
    /// Present if it `ADDS`, and padded.
    pub addend: Option<Place>,
    pub y: Place,
}

impl<L: Layer, F: Unary, const COUNT: usize, const CHANNELS: usize, const ADDS: bool> Kernel
    for Convolution<'_, L, F, COUNT, CHANNELS, ADDS>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(self, batch: B, frame: &mut Frame) -> Option<()> {
        const { assert!(L::LAYOUT.partial_sums == 1 && !L::LAYOUT.skips_zeros) };
        let (groups, none) = (frame.groups, Groups { cells: &[], stride: 0 });
        let (operands, y) = frame.split(self.y)?;
        let x = if L::LAYOUT.inputs > COUNT * CHANNELS { operands.get(self.x?)? } else { none };
        let addend = if ADDS { operands.get(self.addend?)? } else { none };
        let (taps, past) = (self.taps, operands.past);
        let fused = Convolving::<B, COUNT, CHANNELS, ADDS> {
            taps,
            past,
            first: 0,
            addend,
            batch: PhantomData,
        };
        multiply(batch, self.layer, self.activation, groups, x, y, fused)
    }
}

#[derive(Clone, Copy)]
struct Convolving<'a, B: BatchLayout, const COUNT: usize, const CHANNELS: usize, const ADDS: bool> {
    taps: Taps<COUNT, CHANNELS>,
    past: Past<'a>,
    /// The tile's first group.
    first: usize,
    addend: Groups<'a, B::Cell>,
    batch: PhantomData<B>,
}

impl<B: BatchLayout, const COUNT: usize, const CHANNELS: usize, const ADDS: bool> Fused<B::Cell>
    for Convolving<'_, B, COUNT, CHANNELS, ADDS>
{
    const INPUTS: usize = COUNT * CHANNELS;

    #[inline(always)]
    fn skip(mut self, groups: usize, outputs: usize) -> Option<Self> {
        if ADDS {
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
        let (taps, columns, span) = (self.taps, VECTORS * P::CELLS, cells * B::EXAMPLES);
        let mut histories = [History { rows: &[], next: 0 }; GROUPS];
        for (stream, history) in histories[..streams].iter_mut().enumerate() {
            *history = taps.locate::<B>(self.past, self.first + stream)?;
        }
        let unset = bytemuck::zeroed();
        for tap in 0..COUNT {
            let weights =
                part(weights, tap * CHANNELS * stride, (CHANNELS - 1) * stride + columns)?;
            let mut windows: [&[f32]; GROUPS] = [&[]; GROUPS];
            for stream in 0..streams {
                windows[stream] = taps.window(histories[stream], self.past.steps, tap, span)?;
            }
            for channel in 0..CHANNELS {
                let mut x = [&unset; GROUPS];
                for (group, x) in x.iter_mut().enumerate() {
                    let floats =
                        part(windows[group / cells], channel * taps.region.row_len(), span)?;
                    *x = try_cast_slice(floats).ok()?.get(group % cells..)?.first_chunk()?;
                }
                tile.step(x, part(weights, channel * stride, columns)?);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn addend(&self) -> Option<Groups<'_, B::Cell>> {
        ADDS.then_some(self.addend)
    }
}
