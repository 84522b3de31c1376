//! Copies of neighbouring cells.

use crate::bounds::{in_bounds, part};
use crate::kernel::frame::{Frame, Place};
use crate::kernel::region::Region;

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn copy(frame: &mut Frame, from: usize, len: usize, [x, y]: [&Place; 2]) {
    let mut run = || {
        let groups = frame.groups;
        let (operands, mut y) = frame.split::<f32>(*y)?;
        let x = operands.get(*x)?;
        for group in 0..groups {
            y.get(group)?.get_mut(..len)?.copy_from_slice(part(x.get(group)?, from, len)?);
        }
        Some(())
    };
    in_bounds(run());
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn load_feedback(frame: &mut Frame, region: &Region, width: usize, slot: Place) {
    let mut run = || {
        let (operands, mut y) = frame.split::<f32>(slot)?;
        for (group, state) in operands.past.states.iter().enumerate() {
            y.get(group)?.get_mut(..width)?.copy_from_slice(region.floats(state)?.get(..width)?);
        }
        Some(())
    };
    in_bounds(run());
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn store_feedback(frame: &mut Frame, region: &Region, width: usize, slot: Place) {
    let mut run = || {
        let (x, states) = frame.with_states::<f32>(slot)?;
        for (group, state) in states.enumerate() {
            region
                .floats_mut(state)?
                .get_mut(..width)?
                .copy_from_slice(x.get(group)?.get(..width)?);
        }
        Some(())
    };
    in_bounds(run());
}
