//! Copies the rows of a table that computed indices name.

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::batch_layout::BatchLayout;
use super::frame::{Frame, Place};
use super::statement::Kernel;
use crate::bounds::{part, part_mut};

#[derive(Clone, Copy)]
pub enum Table<'a> {
    /// The same for every example.
    Shared(&'a [f32]),
    Computed(Place),
}

/// Looks up `count` rows of `WIDTH` values. A negative index counts from the end, and one outside
/// the table gives NaN.
pub struct Lookup<'a, const WIDTH: usize> {
    pub table: Table<'a>,
    pub entries: usize,
    pub indices: Place,
    pub count: usize,
    pub y: Place,
}

impl<const WIDTH: usize> Kernel for Lookup<'_, WIDTH> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split::<B::Cell>(self.y)?;
        let indices = operands.get::<B::Cell>(self.indices)?;
        for group in 0..groups {
            // `copies` is how many numbers the table has for each of its cells.
            let (table, copies): (&[f32], _) = match self.table {
                Table::Shared(numbers) => (numbers, 1),
                Table::Computed(place) => {
                    (must_cast_slice(operands.get::<B::Cell>(place)?.get(group)?), B::EXAMPLES)
                }
            };
            let indices: &[f32] = must_cast_slice(indices.get(group)?.get(..self.count)?);
            for (position, &index) in indices.iter().enumerate() {
                let (row, example) = (position / B::EXAMPLES, position % B::EXAMPLES);
                let y: &mut [f32] =
                    must_cast_slice_mut(part_mut(y.get(group)?, row * WIDTH, WIDTH)?);
                let Some(entry) = self.entry(index) else {
                    y.iter_mut().skip(example).step_by(B::EXAMPLES).for_each(|y| *y = f32::NAN);
                    continue;
                };
                let entry = part(table, entry * WIDTH * copies, WIDTH * copies)?;
                if const { B::EXAMPLES == 1 } {
                    y.copy_from_slice(entry.get(..WIDTH)?);
                } else {
                    for column in 0..WIDTH {
                        *y.get_mut(column * B::EXAMPLES + example)? =
                            *entry.get(column * copies + example % copies)?;
                    }
                }
            }
        }
        Some(())
    }
}

impl<const WIDTH: usize> Lookup<'_, WIDTH> {
    #[inline(always)]
    fn entry(&self, index: f32) -> Option<usize> {
        let whole = index as isize;
        let entry = self.entries.wrapping_add_signed(whole);
        let entry = if whole < 0 { entry } else { whole.cast_unsigned() };
        (entry < self.entries && !index.is_nan()).then_some(entry)
    }
}
