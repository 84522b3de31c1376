//! The memory of one run of a network, and the places of values in it.

use bytemuck::{Pod, try_cast_slice, try_cast_slice_mut};

use super::batch_layout::BatchLayout;
use crate::bounds::part;

/// Where a value is. Each count is in cells, for one group.
#[derive(Clone, Copy)]
pub struct Place {
    buffer: Buffer,
    /// The buffer's length, and so the distance from one group to the next.
    stride: usize,
    /// Where the value starts in its buffer.
    start: usize,
}

#[derive(Clone, Copy)]
enum Buffer {
    Input,
    Output(usize),
    /// At this offset in working memory.
    Slot(usize),
}

impl Place {
    #[inline(always)]
    pub const fn input(stride: usize, start: usize) -> Self {
        Self { buffer: Buffer::Input, stride, start }
    }

    #[inline(always)]
    pub const fn output(index: usize, stride: usize, start: usize) -> Self {
        Self { buffer: Buffer::Output(index), stride, start }
    }

    #[inline(always)]
    pub const fn slot(offset: usize, stride: usize, start: usize) -> Self {
        Self { buffer: Buffer::Slot(offset), stride, start }
    }
}

/// A [`Place`] whose type may say more of it, so that a shared function need not find out.
pub trait Location: Copy {
    const EXISTS: bool = true;

    fn place(self) -> Option<Place>;
}

impl Location for Place {
    #[inline(always)]
    fn place(self) -> Option<Place> {
        Some(self)
    }
}

/// A whole slot of `LEN` cells, at this offset.
#[derive(Clone, Copy)]
pub struct Slot<const LEN: usize>(pub usize);

impl<const LEN: usize> Location for Slot<LEN> {
    #[inline(always)]
    fn place(self) -> Option<Place> {
        Some(Place::slot(self.0, LEN, 0))
    }
}

/// The whole input, of `LEN` cells.
#[derive(Clone, Copy)]
pub struct Input<const LEN: usize>;

impl<const LEN: usize> Location for Input<LEN> {
    #[inline(always)]
    fn place(self) -> Option<Place> {
        Some(Place::input(LEN, 0))
    }
}

/// An operand that is left out.
impl Location for () {
    const EXISTS: bool = false;

    #[inline(always)]
    fn place(self) -> Option<Place> {
        None
    }
}

/// Each buffer holds its cells for all groups, one group after another.
pub struct Frame<'a, 'o> {
    pub(crate) groups: usize,
    pub(crate) input: &'a [f32],
    pub(crate) outputs: &'a mut [&'o mut [f32]],
    pub(crate) slots: &'a mut [f32],
    /// The slots of whichever loop over rows is running.
    pub(crate) row_slots: &'a mut [f32],
    /// The state of each stream: one for each example, or one whose steps are the examples.
    pub(crate) states: &'a mut [&'o mut [f32]],
    /// The time steps by which each of them advances.
    pub(crate) steps: usize,
}

impl<'a, 'o> Frame<'a, 'o> {
    /// A frame without streams.
    #[inline(always)]
    pub(crate) fn new(
        groups: usize,
        input: &'a [f32],
        outputs: &'a mut [&'o mut [f32]],
        slots: &'a mut [f32],
        row_slots: &'a mut [f32],
    ) -> Self {
        Self { groups, input, outputs, slots, row_slots, states: &mut [], steps: 1 }
    }
}

impl<'o> Frame<'_, 'o> {
    /// The same frame, in which the optimizer sees the number of groups if the layout fixes it.
    #[inline(always)]
    pub(crate) fn of_layout<B: BatchLayout>(&mut self) -> Frame<'_, 'o> {
        let Self { groups, input, outputs, slots, row_slots, states, steps } = self;
        let groups = if B::GROUPS == B::GROUP_STEP { B::GROUPS } else { *groups };
        let steps = if B::STEPS > 1 { B::STEPS.min(*steps) } else { 1 };
        Frame { groups, input, outputs, slots, row_slots, states, steps }
    }

    /// The value at `result`, to write, and everything else, to read.
    #[cfg_attr(optimized, inline(always))]
    pub(crate) fn split<Cell: Pod>(
        &mut self,
        result: Place,
    ) -> Option<(Operands<'_>, GroupsMut<'_, Cell>)> {
        let Self { groups, input, .. } = *self;
        let floats = floats_across::<Cell>(groups);
        let (below, buffer, above): (&[f32], &mut [f32], &[f32]) = match result.buffer {
            Buffer::Input => return None,
            Buffer::Output(index) => (self.slots, self.outputs.get_mut(index)?, &[]),
            Buffer::Slot(offset) => {
                let (below, rest) = self.slots.split_at_mut_checked(offset * floats)?;
                let (buffer, above) = rest.split_at_mut_checked(result.stride * floats)?;
                (below, buffer, above)
            }
        };
        let above_from = match result.buffer {
            Buffer::Slot(offset) => offset + result.stride,
            Buffer::Input | Buffer::Output(_) => usize::MAX,
        };
        let cells = try_cast_slice_mut(buffer).ok()?.get_mut(result.start..)?;
        let operands = Operands {
            groups,
            input,
            below,
            above,
            above_from,
            past: Past { states: self.states, steps: self.steps },
        };
        Some((operands, GroupsMut { cells, stride: result.stride }))
    }

    #[cfg_attr(optimized, inline(always))]
    pub(crate) fn get<Cell: Pod>(&self, place: Place) -> Option<Groups<'_, Cell>> {
        self.operands().get(place)
    }

    /// Everything, to read.
    #[cfg_attr(optimized, inline(always))]
    pub(crate) fn operands(&self) -> Operands<'_> {
        let Self { groups, input, .. } = *self;
        let past = Past { states: self.states, steps: self.steps };
        Operands { groups, input, below: self.slots, above: &[], above_from: usize::MAX, past }
    }

    /// The value at `place`, to read, and the states, to write.
    #[cfg_attr(optimized, inline(always))]
    pub(crate) fn with_states<Cell: Pod>(
        &mut self,
        place: Place,
    ) -> Option<(Groups<'_, Cell>, impl Iterator<Item = &mut [f32]>)> {
        let Self { groups, input, steps, .. } = *self;
        let past = Past { states: &[], steps };
        let operands =
            Operands { groups, input, below: self.slots, above: &[], above_from: usize::MAX, past };
        Some((operands.get(place)?, self.states.iter_mut().map(|state| &mut **state)))
    }
}

/// The floats in one cell of every group.
#[inline(always)]
const fn floats_across<Cell>(groups: usize) -> usize {
    groups * (size_of::<Cell>() / size_of::<f32>())
}

/// The input, and the slots on both sides of the one that is being written.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    groups: usize,
    input: &'a [f32],
    below: &'a [f32],
    above: &'a [f32],
    /// The offset at which `above` starts.
    above_from: usize,
    pub past: Past<'a>,
}

/// The states of a frame's streams, to read.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub states: &'a [&'a mut [f32]],
    pub steps: usize,
}

impl<'a> Operands<'a> {
    #[cfg_attr(optimized, inline(always))]
    pub fn get<Cell: Pod>(self, place: Place) -> Option<Groups<'a, Cell>> {
        let (region, offset) = match place.buffer {
            Buffer::Input => (self.input, 0),
            Buffer::Output(_) => return None,
            Buffer::Slot(offset) if offset < self.above_from => (self.below, offset),
            Buffer::Slot(offset) => (self.above, offset - self.above_from),
        };
        let floats = floats_across::<Cell>(self.groups);
        let buffer = part(region, offset * floats, place.stride * floats)?;
        let cells = try_cast_slice(buffer).ok()?.get(place.start..)?;
        Some(Groups { cells, stride: place.stride })
    }
}

/// A value's groups, which are `stride` cells apart.
#[derive(Clone, Copy)]
pub struct Groups<'a, Cell> {
    pub cells: &'a [Cell],
    pub stride: usize,
}

impl<'a, Cell> Groups<'a, Cell> {
    /// The cells from the start of `group` on.
    #[inline(always)]
    pub fn get(self, group: usize) -> Option<&'a [Cell]> {
        self.cells.get(group * self.stride..)
    }
}

pub struct GroupsMut<'a, Cell> {
    pub cells: &'a mut [Cell],
    pub stride: usize,
}

impl<Cell> GroupsMut<'_, Cell> {
    /// The cells from the start of `group` on.
    #[inline(always)]
    pub fn get(&mut self, group: usize) -> Option<&mut [Cell]> {
        self.cells.get_mut(group * self.stride..)
    }
}
