//! Lengthens an axis at its ends.

use super::fault::{Result, unsupported};
use super::nodes::TensorBuilder;
use super::shape::{Shape, size};
use super::steps::pads_with_data;
use super::tensor::Tensor;
use crate::graph::View;

/// The margin of a constant is written out if it is at most so many times as long.
const WIDEST_MARGIN: usize = 4;

/// What comes before `a b c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    Constant,
    /// `c b`
    Reflect,
    /// `b a`
    Symmetric,
    /// `a a`
    Edge,
    /// `b c`
    Wrap,
}

impl TensorBuilder {
    /// Adds so many entries before and after, or crops where a count is negative. `value` is the
    /// one number of [`Padding::Constant`].
    pub fn pad(
        &self,
        x: &Tensor,
        axis: usize,
        [before, after]: [i64; 2],
        mode: Padding,
        value: &Tensor,
    ) -> Result<Tensor> {
        use Padding::{Constant, Edge, Reflect, Symmetric, Wrap};
        if [before, after] == [0, 0] {
            return Ok(x.clone());
        }
        if self.is_time(x, axis) {
            if mode != Constant {
                return Err(pads_with_data());
            }
            return self.pad_steps(x, [before, after], &value.with_shape(Shape::of([])));
        }
        let length = x.shape.dims[axis] as i64;
        size(length.saturating_add(before).saturating_add(after))?;
        let reach = if mode == Reflect { length - 1 } else { length };
        if before.min(after) < -length
            || mode != Constant && (before.min(after) < 0 || before.max(after) > reach)
        {
            return Err(unsupported("it pads by more than the axis holds, or crops as it repeats"));
        }
        let length = length as usize;
        let [(front, cut_front), (back, cut_back)] =
            [before, after].map(|pad| (pad.max(0) as usize, pad.min(0).unsigned_abs() as usize));
        let margin = |count: usize, is_front: bool| match mode {
            _ if count == 0 => self.slice(x, axis, 0..0),
            Constant => {
                // Weights stay a constant, which a layer needs them to be.
                let held = if x.is_constant() { WIDEST_MARGIN * x.shape.len() } else { 0 };
                let shape = x.shape.with_size(axis, count);
                let everywhere = || View::splat(shape.len());
                self.rearrange_beside(value, held, shape.clone(), everywhere)
            }
            Reflect => self.stepped(x, axis, if is_front { count } else { length - 2 }, count, -1),
            Symmetric => {
                self.stepped(x, axis, if is_front { count } else { length } - 1, count, -1)
            }
            Edge => self.stepped(x, axis, if is_front { 0 } else { length - 1 }, count, 0),
            Wrap => self.stepped(x, axis, if is_front { length - count } else { 0 }, count, 1),
        };
        let middle = self.slice(x, axis, cut_front..length - cut_back)?;
        self.concat(&[margin(front, true)?, middle, margin(back, false)?], axis)
    }
}
