//! Places the slots in working memory, so that values that are never live together share it.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use dnn_layout::{slot_len, vector_len};

use super::statement::{Buffer, Feedback, Kernel, Place, Statement};

/// What the offsets and lengths of slots count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Cell,
    /// As `Cell`, but a narrow value takes no more than its own vector. That is room enough only if
    /// no layer splits its sums.
    NarrowCell,
    /// Room for the widest value. A chain whose widths are Rust constants has no other measure.
    Widest,
}

/// A slot, and the first and the last statement during which it must keep its value.
#[derive(Clone, Copy)]
struct Slot {
    offset: usize,
    len: usize,
    first: usize,
    last: usize,
}

/// Replaces the numbers of `count` slots by offsets, and gives the length of them all.
pub fn plan(
    statements: &mut [Statement],
    feedback: &mut [Feedback],
    count: usize,
    unit: Unit,
) -> usize {
    let mut slots = vec![Slot { offset: 0, len: 0, first: usize::MAX, last: 0 }; count];
    measure(statements, &mut slots, &mut 0, unit);
    for Feedback { slot, .. } in &mut *feedback {
        note(slot, &mut slots, 0..=usize::MAX, unit);
    }

    // The longest go first, each into the lowest gap that it fits.
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&number| (Reverse(slots[number].len), slots[number].first));
    let mut placed: Vec<Slot> = Vec::new();
    for number in order {
        let slot = &mut slots[number];
        slot.offset = lowest_gap(&placed, slot);
        placed.insert(placed.partition_point(|other| other.offset <= slot.offset), *slot);
    }
    assign(statements, &slots);
    feedback.iter_mut().for_each(|feedback| move_to_offset(&mut feedback.slot, &slots));
    placed.iter().map(|slot| slot.offset.saturating_add(slot.len)).max().unwrap_or(0)
}

/// `placed` is in the order of its offsets.
fn lowest_gap(placed: &[Slot], slot: &Slot) -> usize {
    // Macros are built unoptimized, where an index is several times faster than an iterator.
    let (count, mut index, mut offset) = (placed.len(), 0, 0);
    while index < count
        && (placed[index].offset < offset || placed[index].offset - offset < slot.len)
    {
        let other = &placed[index];
        if other.first <= slot.last && slot.first <= other.last {
            offset = offset.max(other.offset.saturating_add(other.len));
        }
        index += 1;
    }
    offset
}

/// Notes each slot's length and lifetime. `now` counts the statements so far.
fn measure(statements: &mut [Statement], slots: &mut [Slot], now: &mut usize, unit: Unit) {
    for statement in statements {
        *now += 1;
        statement.places_mut().for_each(|place| note(place, slots, *now..=*now, unit));
        if let Kernel::Repeat { body, .. } = &mut statement.kernel {
            let start = *now;
            // What a loop fills bit by bit must last from its first turn.
            for place in
                body.iter().flat_map(|inner| &inner.writes).filter(|place| place.advance > 0)
            {
                if let Buffer::Slot(number) = place.buffer {
                    slots[number].first = start;
                }
            }
            measure(body, slots, now, unit);
            // What comes from before a loop is needed again in each turn.
            for slot in slots.iter_mut().filter(|slot| slot.first <= start && start < slot.last) {
                slot.last = *now;
            }
        }
    }
}

/// Notes that a place is used `during` these statements, and pads it.
fn note(place: &mut Place, slots: &mut [Slot], during: RangeInclusive<usize>, unit: Unit) {
    let Buffer::Slot(number) = place.buffer else { return };
    place.buffer_len = match unit {
        Unit::Cell => slot_len(place.buffer_len),
        Unit::NarrowCell => place.buffer_len.next_multiple_of(vector_len(place.buffer_len)),
        Unit::Widest => 1,
    };
    let Slot { len, first, last, .. } = &mut slots[number];
    (*len, *first, *last) = (place.buffer_len, *during.start().min(first), *during.end().max(last));
}

fn move_to_offset(place: &mut Place, slots: &[Slot]) {
    if let Buffer::Slot(number) = place.buffer {
        place.buffer = Buffer::Slot(slots[number].offset);
    }
}

fn assign(statements: &mut [Statement], slots: &[Slot]) {
    for statement in statements {
        statement.places_mut().for_each(|place| move_to_offset(place, slots));
        if let Kernel::Repeat { body, .. } = &mut statement.kernel {
            assign(body, slots);
        }
    }
}
