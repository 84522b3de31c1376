//! Where a stream's state keeps each value, and how a history moves through its rows.
//!
//! A history has a row for each channel, along which time runs, so a tap of many steps is one load.
//! Each block of steps is written before it is read, and takes about the same time as any other:
//!
//! - A short row is its history and then a block. When it is full, the history moves to its start.
//! - A long row is a ring. A copy of its first block follows its end, so no tap has to wrap.

use bytemuck::{Pod, try_cast_slice_mut};
use dnn_layout::LINE;

use super::tiling::{STEPS_TILE, min};
use crate::bounds::part_mut;
use crate::simd::{BATCHES, MOST_LANES, flush_subnormal};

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
    /// Where the state has the column of the next step. That counts from [`Self::origin`], so a
    /// state of zeros is valid.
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
        let mut rows = self.floats_mut(state).unwrap_or_default();
        for &number in numbers {
            self.take_row_mut(&mut rows).unwrap_or_default().fill(flush_subnormal(number));
        }
    }

    /// The same for feedback that is bytes.
    #[inline]
    pub fn rest_bytes(&self, state: &mut [f32], bytes: &[u8]) {
        let state = bytemuck::must_cast_slice_mut(self.floats_mut(state).unwrap_or_default());
        state.iter_mut().zip(bytes).for_each(|(place, byte): (&mut u8, _)| *place = *byte);
    }

    /// The state from this region on.
    #[inline(always)]
    pub(super) fn floats<'a>(&self, state: &'a [f32]) -> Option<&'a [f32]> {
        state.get(self.start..)
    }

    #[inline(always)]
    pub(super) fn floats_mut<'a>(&self, state: &'a mut [f32]) -> Option<&'a mut [f32]> {
        state.get_mut(self.start..)
    }

    /// These have one length for all streams, so the checks of one serve the others.
    #[inline(always)]
    pub(super) fn rows<'a, const CHANNELS: usize>(&self, state: &'a [f32]) -> Option<&'a [f32]> {
        self.floats(state)?.get(..CHANNELS * self.row_len)
    }

    /// Rows that are taken in turn have one length, so one check of a column serves them all.
    #[inline(always)]
    pub(super) fn take_row<'a>(&self, rows: &mut &'a [f32]) -> Option<&'a [f32]> {
        let row;
        (row, *rows) = rows.split_at_checked(self.row_len)?;
        Some(row)
    }

    #[inline(always)]
    fn take_row_mut<'a>(&self, rows: &mut &'a mut [f32]) -> Option<&'a mut [f32]> {
        let row;
        (row, *rows) = core::mem::take(rows).split_at_mut_checked(self.row_len)?;
        Some(row)
    }

    /// Moving a short history costs no more than keeping the copy in a ring would.
    #[inline(always)]
    const fn is_ring(&self) -> bool {
        self.history >= 2 * BLOCK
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

    /// The column so many `steps` later, if that step has been written.
    #[inline(always)]
    pub(super) fn after(&self, column: usize, steps: usize) -> usize {
        (column + steps).checked_sub(self.period()).unwrap_or(column + steps)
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
        let (region, span, period) =
            (*self, cells * size_of::<Cell>() / size_of::<f32>(), self.period());
        let mut column = region.next(state)?;
        let all = region.floats_mut(state)?;
        if !region.is_ring() && column + span > period {
            region.copy_columns::<CHANNELS>(all, column - region.history, 0, region.history)?;
            column = region.history;
        }
        let mut rows = &mut *all;
        for channel in 0..region.unrolled_if_few::<CHANNELS>() {
            let block = part_mut(region.take_row_mut(&mut rows)?, column, span)?;
            write(channel, try_cast_slice_mut(block).ok()?)?;
        }
        if region.is_ring() && (column < BLOCK || column + span > period) {
            let count = span.next_multiple_of(ALIGNMENT);
            let first = column.min(BLOCK - count);
            let (from, to) = if column < BLOCK { (first, period + first) } else { (period, 0) };
            region.copy_columns::<CHANNELS>(all, from, to, count)?;
        }
        let next = if region.is_ring() { region.after(column, steps) } else { column + steps };
        *state.get_mut(self.cursor)? = f32::from_bits(CURSOR_ZERO + (next - self.origin()) as u32);
        Some(())
    }

    /// The channels, as a count that the optimizer does not see if it would make much code of it.
    #[inline(always)]
    fn unrolled_if_few<const CHANNELS: usize>(&self) -> usize {
        if CHANNELS <= 4 { CHANNELS } else { self.channels }
    }

    /// Copies within each row, from the first column on. `copy_within` would be a call for each.
    #[cfg_attr(optimized, inline(always))]
    fn copy_columns<const CHANNELS: usize>(
        &self,
        all: &mut [f32],
        from: usize,
        to: usize,
        count: usize,
    ) -> Option<()> {
        for done in (0..count / ALIGNMENT).map(|piece| piece * ALIGNMENT) {
            let mut rows = &mut *all;
            for _ in 0..self.unrolled_if_few::<CHANNELS>() {
                let row = self.take_row_mut(&mut rows)?;
                let piece: [f32; ALIGNMENT] = *row.get(from + done..)?.first_chunk()?;
                *row.get_mut(to + done..)?.first_chunk_mut()? = piece;
            }
        }
        Some(())
    }
}

/// A cursor is the low bits of a float that starts with these, and so is not subnormal.
const CURSOR_ZERO: u32 = 1 << 24;
