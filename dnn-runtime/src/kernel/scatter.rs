//! The reverse of a copy: each cell is added to the place that it would have come from.

use bytemuck::{Pod, Zeroable, must_cast_slice, must_cast_slice_mut};

use super::batch_layout::BatchLayout;
use super::copy::{Each, Pick, Run};
use super::frame::{Frame, Place};
use super::statement::Kernel;
use crate::bounds::part_mut;

/// A [`Pattern`](super::copy::Pattern) that can run backwards.
pub trait Reversible: Copy {
    /// Adds the start of `x` to cells around position `to` of `y`.
    fn add_back<Cell: Pod>(self, x: &[Cell], to: usize, y: &mut [Cell]) -> Option<()>;
}

/// Clears `len` cells of `y`, and adds `x` to them by a pattern, which starts `to` cells into `y`.
pub struct Scatter<P> {
    pub pattern: P,
    pub to: usize,
    pub len: usize,
    pub x: Place,
    pub y: Place,
}

impl<P: Reversible> Kernel for Scatter<P> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split::<B::Cell>(self.y)?;
        let x = operands.get(self.x)?;
        for group in 0..groups {
            let y = y.get(group)?.get_mut(..self.len)?;
            y.fill(Zeroable::zeroed());
            self.pattern.add_back(x.get(group)?, self.to, y)?;
        }
        Some(())
    }
}

impl<const N: usize> Reversible for Run<N> {
    #[cfg_attr(optimized, inline(always))]
    fn add_back<Cell: Pod>(self, x: &[Cell], to: usize, y: &mut [Cell]) -> Option<()> {
        let (terms, sums): (&[f32], &mut [f32]) =
            (must_cast_slice(x.get(..N)?), must_cast_slice_mut(part_mut(y, to, N)?));
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += term;
        }
        Some(())
    }
}

impl<P: Reversible> Reversible for Each<P> {
    #[cfg_attr(optimized, inline(always))]
    fn add_back<Cell: Pod>(self, x: &[Cell], to: usize, y: &mut [Cell]) -> Option<()> {
        for index in 0..self.count {
            let to = to.wrapping_add_signed(index.cast_signed() * self.x_stride);
            self.inner.add_back(x.get(index * self.y_stride..)?, to, y)?;
        }
        Some(())
    }
}

impl<P: Reversible> Reversible for Pick<'_, P> {
    #[cfg_attr(optimized, inline(always))]
    fn add_back<Cell: Pod>(self, x: &[Cell], to: usize, y: &mut [Cell]) -> Option<()> {
        for (index, &offset) in self.offsets.iter().enumerate() {
            self.inner.add_back(x.get(index * self.y_stride..)?, to + offset as usize, y)?;
        }
        Some(())
    }
}
