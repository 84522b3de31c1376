//! Writes a value's history, and reads its taps.

use bytemuck::{must_cast_slice_mut, try_cast_slice};

use super::batch_layout::BatchLayout;
use super::frame::{Frame, Location, Past, Place};
use super::lane_layout::LaneLayout;
use super::precompiled;
use super::region::Region;
use super::statement::Kernel;
use crate::bounds::part;
use crate::simd::{Level, Vector};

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
        // Where the layout has one stream, this leaves no loop.
        let most = if B::STEPS > 1 || B::GROUPS == 1 { 1 } else { usize::MAX };
        for (stream, state) in states.enumerate().take(most) {
            self.region.append::<B::Cell, CHANNELS>(
                state,
                (steps, B::STEPS / B::EXAMPLES),
                #[inline(always)]
                |channel, cells| {
                    for (group, cell) in (stream..).zip(cells.chunks_exact_mut(1)) {
                        let value = lanes.repeat(part(x.get(group)?, channel, 1)?);
                        let floats: &mut [f32] = must_cast_slice_mut(cell);
                        floats.copy_from_slice(&value.flush_subnormal().lanes()[..B::EXAMPLES]);
                    }
                    Some(())
                },
            )?;
        }
        Some(())
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, _: B, _: Level, frame: &mut Frame) {
        precompiled::remember(frame, self.region, self.x.place());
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
    /// The oldest tap of the group `first`, and of any later steps of its stream.
    #[cfg_attr(optimized, inline(always))]
    pub(super) fn oldest<'a, B: BatchLayout>(
        self,
        past: Past<'a>,
        first: usize,
    ) -> Option<Tap<'a>> {
        let (stream, skipped) = if B::STEPS > 1 { (0, first * B::EXAMPLES) } else { (first, 0) };
        let (state, region) = (past.states.get(stream)?, *self.region);
        let ago = past.steps + self.delay + (COUNT - 1) * self.dilation;
        let column = region.before(region.next(state)?, ago);
        Some(Tap { rows: region.rows::<CHANNELS>(state)?, column, skipped })
    }
}

/// One tap of a history, from some channel on.
#[derive(Clone, Copy, Default)]
pub(super) struct Tap<'a> {
    rows: &'a [f32],
    column: usize,
    /// The steps of a block that come before the groups in question.
    skipped: usize,
}

impl<'a> Tap<'a> {
    /// So many cells of the next channel.
    #[cfg_attr(optimized, inline(always))]
    pub fn take_cells<B: BatchLayout>(
        &mut self,
        region: &Region,
        count: usize,
    ) -> Option<&'a [B::Cell]> {
        let row = region.take_row(&mut self.rows)?;
        try_cast_slice(part(row, self.column + self.skipped, count * B::EXAMPLES)?).ok()
    }

    #[inline(always)]
    pub fn advance(&mut self, region: &Region, steps: usize) {
        self.column = region.after(self.column, steps);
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
            let mut tap = taps.oldest::<B>(operands.past, group)?;
            for y in y.get(group)?.as_chunks_mut::<CHANNELS>().0.get_mut(..COUNT)? {
                let mut channels = tap;
                for y in y {
                    *y = *channels.take_cells::<B>(taps.region, 1)?.first()?;
                }
                tap.advance(taps.region, taps.dilation);
            }
        }
        Some(())
    }
}
