//! What generated code tells the drivers about itself.

use bytemuck::Pod;

use super::cost::CostModel;
use crate::kernel::{BatchLayout, Block, Frame};

/// The block that `forward` runs.
pub const FORWARD: usize = 0;

/// A block that runs a whole network. Its working memory is described by arrays of floats.
pub trait Routine<const ID: usize>: Block<ID> {
    /// The slots of one example.
    type Slots: Pod;
    /// The slots of its loops over rows.
    type RowSlots: Pod;
}

pub trait Program<const INPUTS: usize, const OUTPUTS: usize>: Routine<0> + Sync {
    /// As `RowSlots`, for loops that take the rows of several examples together.
    type BatchRowSlots: Pod;
    const COST: CostModel;
}

/// Runs block `ID` on `groups` groups. As parameters, the slices are known not to overlap.
#[cfg_attr(optimized, inline(always))]
pub fn run<const ID: usize>(
    network: &impl Block<ID>,
    batch: impl BatchLayout,
    groups: usize,
    input: &[f32],
    output: &mut [f32],
    slots: &mut [f32],
    row_slots: &mut [f32],
) {
    network.run(batch, &mut Frame { groups, input, outputs: &mut [output], slots, row_slots });
}
