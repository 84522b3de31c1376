//! Moves what each step hands to the next between the states and the slots.
//!
//! In between, the statements read and write only the slots. So a run of many steps moves it once.

use bytemuck::{must_cast_slice, must_cast_slice_mut, try_cast_slice};
use dnn_layout::LINE;

use super::batch_layout::{BatchLayout, narrowest};
use super::copy::copy_run;
use super::frame::{Frame, Place};
use super::lane_layout::LaneLayout;
use super::precompiled;
use super::region::Region;
use crate::bounds::{in_bounds, part_mut};
use crate::simd::transpose::{self, Strided};
use crate::simd::{Isa, Vector};

pub trait Feedback {
    fn transfer<const WIDTH: usize>(&mut self, region: &Region, slot: Place);
    /// The same in a crate that is not optimized.
    fn transfer_unoptimized<const WIDTH: usize>(&mut self, region: &Region, slot: Place);
}

/// From the states to the slots.
pub struct Load<'f, 'a, 'o, B>(pub B, pub &'f mut Frame<'a, 'o>);

/// From the slots to the states.
pub struct Store<'f, 'a, 'o, B>(pub B, pub &'f mut Frame<'a, 'o>);

impl<B: BatchLayout> Feedback for Load<'_, '_, '_, B> {
    #[cfg_attr(optimized, inline(always))]
    fn transfer<const WIDTH: usize>(&mut self, region: &Region, slot: Place) {
        in_bounds(load::<B, WIDTH>(self.0, self.1, region, slot));
    }

    #[inline(always)]
    fn transfer_unoptimized<const WIDTH: usize>(&mut self, region: &Region, slot: Place) {
        match const { precompiled::serves::<B>() } {
            true => precompiled::load_feedback(self.1, region, WIDTH, slot),
            false => self.transfer::<WIDTH>(region, slot),
        }
    }
}

impl<B: BatchLayout> Feedback for Store<'_, '_, '_, B> {
    #[cfg_attr(optimized, inline(always))]
    fn transfer<const WIDTH: usize>(&mut self, region: &Region, slot: Place) {
        in_bounds(store::<B, WIDTH>(self.0, self.1, region, slot));
    }

    #[inline(always)]
    fn transfer_unoptimized<const WIDTH: usize>(&mut self, region: &Region, slot: Place) {
        match const { precompiled::serves::<B>() } {
            true => precompiled::store_feedback(self.1, region, WIDTH, slot),
            false => self.transfer::<WIDTH>(region, slot),
        }
    }
}

#[cfg_attr(optimized, inline(always))]
fn load<B: BatchLayout, const WIDTH: usize>(
    batch: B,
    frame: &mut Frame,
    region: &Region,
    slot: Place,
) -> Option<()> {
    let (operands, mut y) = frame.split::<B::Cell>(slot)?;
    for (group, states) in operands.past.states.chunks(B::EXAMPLES).enumerate() {
        let slot = y.get(group)?;
        if const { <B::Isa as Isa>::X16::LANES == 1 } {
            // The state may be bytes, some of which the x87 unit would change as it loads them.
            copy_run::<_, WIDTH>(region.floats(states.first()?)?, must_cast_slice_mut(slot))?;
        } else if const { B::EXAMPLES == 1 } {
            let cells = try_cast_slice(region.floats(states.first()?)?.get(..WIDTH)?).ok()?;
            narrowest!(batch: B, WIDTH, lanes => in_whole_vectors::<_, WIDTH>(lanes, cells.first_chunk()?, slot))?;
        } else {
            let floats = must_cast_slice_mut(slot.get_mut(..WIDTH)?);
            let mut rows = [[0.0; WIDTH]; LINE];
            for (row, state) in rows.iter_mut().zip(states) {
                copy_run::<_, WIDTH>(region.floats(state)?, row)?;
            }
            let rows = Strided { floats: rows.as_flattened(), stride: WIDTH };
            let columns = &mut Strided { floats, stride: B::EXAMPLES };
            transpose::to_columns::<<B::Isa as Isa>::X16, WIDTH>(batch.isa(), rows, columns)?;
        }
    }
    Some(())
}

/// Kernels read the slot so, and a load that spans two recent stores must wait for the cache.
#[cfg_attr(optimized, inline(always))]
fn in_whole_vectors<P: LaneLayout, const WIDTH: usize>(
    lanes: P,
    cells: &[P::Cell; WIDTH],
    slot: &mut [P::Cell],
) -> Option<()> {
    for at in P::positions(WIDTH) {
        lanes.store(lanes.read(cells, at), part_mut(slot, at, P::CELLS)?);
    }
    Some(())
}

#[cfg_attr(optimized, inline(always))]
fn store<B: BatchLayout, const WIDTH: usize>(
    batch: B,
    frame: &mut Frame,
    region: &Region,
    slot: Place,
) -> Option<()> {
    let groups = frame.groups;
    let (x, mut states) = frame.with_states::<B::Cell>(slot)?;
    for group in 0..groups {
        let floats: &[f32] = must_cast_slice(x.get(group)?.get(..WIDTH)?);
        if const { B::EXAMPLES == 1 } {
            copy_run::<_, WIDTH>(floats, region.floats_mut(states.next()?)?)?;
        } else {
            let mut rows = [[0.0; WIDTH]; LINE];
            let columns = &Strided { floats, stride: B::EXAMPLES };
            let target = Strided { floats: rows.as_flattened_mut(), stride: WIDTH };
            transpose::to_rows::<<B::Isa as Isa>::X16, WIDTH>(batch.isa(), columns, target)?;
            for (row, state) in rows[..B::EXAMPLES].iter().zip(&mut states) {
                copy_run::<_, WIDTH>(row, region.floats_mut(state)?)?;
            }
        }
    }
    Some(())
}
