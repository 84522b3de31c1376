//! Where a stream's state keeps each value, and how a history moves through its rows.
//!
//! A history has a row for each channel, along which time runs, so a tap of many steps is one load.
//! Each block of steps is written before it is read, and takes about the same time as any other:
//!
//! - A short row is its history and then a block. When it is full, the history moves to its start.
//! - A long row is a ring. A copy of its first block follows its end, so no tap has to wrap.

use bytemuck::{Pod, try_cast_slice, try_cast_slice_mut};
use dnn_layout::LINE;

use super::tiling::{STEPS_TILE, min};
use crate::bounds::{part, part_mut};
use crate::simd::{BATCHES, MOST_LANES};

/// The most steps that run at once on this target.
const BLOCK: usize = if BATCHES { STEPS_TILE * MOST_LANES } else { 1 };
/// Rows start at multiples of this, and so do blocks, as long as each has a multiple of it.
const ALIGNMENT: usize = min(BLOCK, LINE);

/// One value in a state.
#[derive(Clone, Copy)]
pub struct Region {
    channels: usize,
    /// The earlier steps that a row keeps, rounded up. It is zero for feedback, which has no rows.
    history: usize,
    row_len: usize,
    start: usize,
    /// Where the state has the column of the next step, counted from [`Self::origin`].
    /// So a state of zeros is valid.
    cursor: usize,
}

impl Region {
    /// A value that one step hands to the next.
    pub const fn feedback(channels: usize) -> Self {
        Self { channels, history: 0, row_len: 1, start: 0, cursor: 0 }
    }

    /// A value that is read up to so many `steps` later.
    pub const fn history(channels: usize, steps: usize) -> Self {
        let mut region =
            Self { history: steps.next_multiple_of(ALIGNMENT), ..Self::feedback(channels) };
        region.row_len = region.period() + if region.is_ring() { BLOCK } else { 0 };
        region
    }

    /// Places the regions one after another, and gives the length of them all. The cursors go last.
    pub const fn lay_out<const N: usize>(mut regions: [Self; N]) -> ([Self; N], usize) {
        let (mut index, mut end) = (0, 0_usize);
        while index < N {
            let region = &mut regions[index];
            region.start = if region.history > 0 { end.next_multiple_of(ALIGNMENT) } else { end };
            (index, end) = (index + 1, region.start + region.channels * region.row_len);
        }
        while index > 0 {
            index -= 1;
            regions[index].cursor = end;
            end += (regions[index].history > 0) as usize;
        }
        (regions, end)
    }

    /// Gives each channel its number at all times.
    #[inline]
    pub fn rest(&self, state: &mut [f32], numbers: &[f32]) {
        let mut rows = self.rows_mut(state).unwrap_or_default();
        for &number in numbers {
            let Some((row, later)) = rows.split_at_mut_checked(self.row_len) else { return };
            row.fill(if number.is_subnormal() { 0.0 } else { number });
            rows = later;
        }
    }

    #[inline(always)]
    pub(crate) fn row_len(&self) -> usize {
        self.row_len
    }

    #[inline(always)]
    pub(crate) fn rows<'a>(&self, state: &'a [f32]) -> Option<&'a [f32]> {
        part(state, self.start, self.channels * self.row_len)
    }

    #[inline(always)]
    pub(crate) fn rows_mut<'a>(&self, state: &'a mut [f32]) -> Option<&'a mut [f32]> {
        part_mut(state, self.start, self.channels * self.row_len)
    }

    /// Moving a short history costs no more than keeping the copy in a ring would.
    #[inline(always)]
    const fn is_ring(&self) -> bool {
        self.history > 2 * BLOCK
    }

    #[inline(always)]
    const fn period(&self) -> usize {
        self.history + BLOCK
    }

    #[inline(always)]
    fn origin(&self) -> usize {
        if self.is_ring() { 0 } else { self.history }
    }

    /// The column of the next step.
    #[inline(always)]
    pub(super) fn next(&self, state: &[f32]) -> Option<usize> {
        Some(self.origin() + state.get(self.cursor)?.to_bits() as usize % CURSOR_ZERO as usize)
    }

    /// The column so many `steps` before the `next` one.
    #[inline(always)]
    pub(super) fn before(&self, next: usize, steps: usize) -> usize {
        next.checked_sub(steps).unwrap_or((next + self.period()).wrapping_sub(steps))
    }

    /// Appends `steps` steps to each row. `write` gets a channel, and `cells` cells to fill for it,
    /// of which those past the steps are never read as the past.
    #[cfg_attr(optimized, inline(always))]
    pub(super) fn append<Cell: Pod, const CHANNELS: usize>(
        &self,
        state: &mut [f32],
        (steps, cells): (usize, usize),
        mut write: impl FnMut(usize, &mut [Cell]) -> Option<()>,
    ) -> Option<()> {
        let (span, period) = (cells * floats_in::<Cell>(), self.period());
        let (mut column, rows) = (self.next(state)?, self.rows_mut(state)?);
        if !self.is_ring() && column + span > period {
            for row in (0..CHANNELS).map(|channel| channel * self.row_len) {
                let (from, count) = (row + column - self.history, self.history / ALIGNMENT);
                copy_within::<[f32; ALIGNMENT]>(rows, from, row, count)?;
            }
            column = self.history;
        }
        for channel in 0..CHANNELS {
            let block = part_mut(rows, channel * self.row_len + column, span)?;
            write(channel, try_cast_slice_mut(block).ok()?)?;
        }
        if self.is_ring() && (column < BLOCK || column + span > period) {
            let first = column.min(BLOCK - span);
            let (from, to) = if column < BLOCK { (first, period + first) } else { (period, 0) };
            for row in (0..CHANNELS).map(|channel| channel * self.row_len) {
                copy_within::<Cell>(rows, row + from, row + to, cells)?;
            }
        }
        let next =
            column + steps - if self.is_ring() && column + steps >= period { period } else { 0 };
        *state.get_mut(self.cursor)? = f32::from_bits(CURSOR_ZERO + (next - self.origin()) as u32);
        Some(())
    }
}

/// A cursor is the low bits of a float that starts with these, and so is not subnormal.
const CURSOR_ZERO: u32 = 1 << 24;

#[inline(always)]
const fn floats_in<T>() -> usize {
    size_of::<T>() / size_of::<f32>()
}

/// Copies `count` pieces, from the first on. Unlike the standard method it cannot panic, and it
/// calls nothing.
#[cfg_attr(optimized, inline(always))]
fn copy_within<T: Pod>(floats: &mut [f32], from: usize, to: usize, count: usize) -> Option<()> {
    for at in (0..count).map(|piece| piece * floats_in::<T>()) {
        let piece: T = *try_cast_slice(part(floats, from + at, floats_in::<T>())?).ok()?.first()?;
        *try_cast_slice_mut(part_mut(floats, to + at, floats_in::<T>())?).ok()?.first_mut()? =
            piece;
    }
    Some(())
}
