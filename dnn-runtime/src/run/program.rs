//! What generated code tells the drivers about itself.

use bytemuck::Pod;

use super::cost::CostModel;
use crate::kernel::{BatchLayout, Block, Feedback, Frame, Load, Store};

/// The block that `forward` or `step` runs.
pub const FORWARD: usize = 0;

/// A block that runs a whole network. Its working memory is described by arrays of floats.
pub trait Routine<const ID: usize>: Block<ID> {
    /// The slots of one example.
    type Slots: Pod;
    /// The slots of its loops over rows.
    type RowSlots: Pod;
}

// With `FORWARD` in place of the 0, rustc finds `P::Slots` ambiguous.
pub trait Program<const INPUTS: usize, const OUTPUTS: usize>: Routine<0> + Sync {
    /// As `RowSlots`, for loops that take the rows of several examples together.
    type BatchRowSlots: Pod;
    const COST: CostModel;
}

/// A program that is one time step of a stream.
pub trait StreamProgram<const INPUTS: usize, const OUTPUTS: usize>:
    Program<INPUTS, OUTPUTS>
{
    type State;
    /// The floats in a state.
    const STATE_LEN: usize;
    const HAS_FEEDBACK: bool;
    const HAS_HISTORY: bool;

    fn floats(state: &mut Self::State) -> &mut [f32];
    /// Writes the numbers of the resting state that are not zero.
    fn rest(&self, state: &mut [f32]);
    /// Names each value that one step hands to the next.
    fn feedback(feedback: &mut impl Feedback);
}

/// Advances each of the frame's streams.
#[cfg_attr(optimized, inline(always))]
pub fn run_streams<P: StreamProgram<INPUTS, OUTPUTS>, const INPUTS: usize, const OUTPUTS: usize>(
    program: &P,
    batch: impl BatchLayout,
    mut frame: Frame,
) {
    P::feedback(&mut Load(batch, &mut frame));
    Block::<FORWARD>::run(program, batch, &mut frame);
    P::feedback(&mut Store(batch, &mut frame));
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
    network.run(batch, &mut Frame::new(groups, input, &mut [output], slots, row_slots));
}
