//! Shapes that a file gives in short: with a size left open, or by the axes to drop or repeat.

use super::fault::{Result, invalid, mixes_rows};
use super::integer::Integer;
use super::nodes::TensorBuilder;
use super::shape::size;
use super::tensor::Tensor;
use crate::graph::Binary;

impl TensorBuilder {
    /// Drops these `axes` of size 1, or all such axes if none is named.
    pub fn squeeze(&self, x: &Tensor, axes: &[i64]) -> Result<Tensor> {
        let sizes = self.sizes(&x.shape);
        let axes = match axes {
            [_, ..] => x.shape.axes(axes)?,
            [] => (0..sizes.len()).filter(|&axis| sizes[axis] == 1.into()).collect(),
        };
        if axes.iter().any(|&axis| self.is_time(x, axis)) {
            return Err(mixes_rows());
        }
        // To name a batch axis of open size is to admit only a batch of one.
        if axes.iter().any(|&axis| sizes[axis].value != 1) {
            return Err(invalid("it removes an axis whose size is not 1"));
        }
        Ok(x.without_axes(&axes))
    }

    pub fn tile(&self, unit: &Tensor, repeats: &[Integer]) -> Result<Tensor> {
        let mut x = unit.clone();
        if repeats.len() != x.shape.rank() {
            return Err(invalid("it has not one count for each axis"));
        }
        for (axis, &count) in repeats.iter().enumerate().filter(|(_, count)| **count != 1.into()) {
            x = self.repeat(&x, axis, size(count.value)?)?;
            if count.per_row {
                x.shape.refuse_batch()?;
                x.shape.batch = Some(axis);
                x.shape.span = self.shape_from(&[count])?.span;
            }
        }
        self.along_window(unit, x)
    }
}

pub fn product(sizes: &[Integer]) -> Result<Integer> {
    Integer::product(sizes).ok_or_else(|| invalid("its shape is too large, or has the batch twice"))
}

/// Replaces a size of -1 in `new` by the one that keeps the numbers of `old`.
pub fn infer_size(new: &mut [Integer], old: &[Integer]) -> Result<()> {
    if let Some(open) = new.iter().position(|size| size.fixed() == Some(-1)) {
        new[open] = 1.into();
        let (all, known) = (product(old)?, product(new)?);
        new[open] = match all.apply(Binary::Div, known) {
            Some(rest) => rest,
            None if known.value == 0 => return Err(invalid("its shape has both 0 and -1")),
            None => return Err(mixes_rows()),
        };
    }
    Ok(())
}
