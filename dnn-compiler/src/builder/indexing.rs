//! Indices and slices as Python writes them, along any axis, which may be time.

use super::fault::{Result, invalid, mixes_rows, too_large};
use super::integer::Integer;
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::Tensor;
use super::window::changes_rate;
use crate::limits;

impl TensorBuilder {
    /// NumPy's `take`: the axes of `indices` take the place of `axis`.
    pub fn index(&self, x: &Tensor, axis: i64, indices: &Tensor) -> Result<Tensor> {
        let axis = x.shape.axis(axis)?;
        if self.is_time(x, axis) {
            let (steps, indices) = self.pick_steps(x, indices)?;
            return self.index(&steps, axis as i64, &indices);
        }
        x.shape.refuse_batch_among(&[axis])?;
        // The result has the axes of both, so only one may bring the batch.
        if x.shape.batch.is_some() {
            indices.shape.refuse_batch()?;
        }
        let (rank, after) = (indices.shape.rank(), x.shape.rank() - axis - 1);
        let source = x.shape.without(&[axis]).with_ones(axis, rank);
        let spread = indices.shape.with_ones(rank, after).with_ones(0, axis);
        let dims: Vec<usize> = source.dims.iter().zip(&spread.dims).map(|(a, b)| a * b).collect();
        let shape = Shape::of(dims).with_batch_of([&source, &spread]);
        self.entries(x, axis, indices, shape)
    }

    /// `start:end:step`, where negative places count from the end. The step is not 0.
    pub fn slice_between(
        &self,
        x: &Tensor,
        axis: usize,
        [start, end]: [Integer; 2],
        step: i64,
    ) -> Result<Tensor> {
        if self.is_time(x, axis) {
            return match step {
                1 => self.slice_steps(x, start, end),
                2.. => Err(changes_rate()),
                _ => Err(mixes_rows()),
            };
        }
        if (start, step) == (0.into(), 1) && reaches_end(end, self.sizes(&x.shape)[axis]) {
            return Ok(x.clone());
        }
        let (start, end) = start.fixed().zip(end.fixed()).ok_or_else(mixes_rows)?;
        let (first, count) = stepped(start, end, step, x.shape.dims[axis] as i64);
        // A step that is taken at all is shorter than the axis.
        self.stepped(x, axis, first, count, if count > 1 { step as isize } else { 1 })
    }

    /// Parts of these `lengths`, which fill the axis.
    pub fn cut(&self, x: &Tensor, axis: usize, lengths: &[usize]) -> Result<Vec<Tensor>> {
        if lengths.len() > limits::NODES {
            return Err(too_large("it has too many parts"));
        }
        if lengths.len() == 1
            && lengths[0] as i64 == self.sizes(&x.shape)[axis].fixed().unwrap_or(-1)
        {
            return Ok(vec![x.clone()]);
        }
        x.shape.refuse_batch_among(&[axis])?;
        if lengths.iter().try_fold(0usize, |sum, &n| sum.checked_add(n)) != Some(x.shape.dims[axis])
        {
            return Err(invalid(format!("its parts do not add up to {}", x.shape.dims[axis])));
        }
        let mut end = 0;
        let part = |length: &usize| {
            end += length;
            self.slice(x, axis, end - length..end)
        };
        lengths.iter().map(part).collect()
    }
}

fn reaches_end(end: Integer, size: Integer) -> bool {
    // Exporters write the largest integer of some type for an open end.
    end.per_row == size.per_row && end.value >= size.value && end.offset >= 0
        || end.value >= i32::MAX.into()
}

/// The first index and the number of entries.
fn stepped(start: i64, end: i64, step: i64, size: i64) -> (usize, usize) {
    let from_start = |index: i64| if index < 0 { index + size } else { index };
    let (start, end) = (from_start(start), from_start(end));
    let (first, span) = if step > 0 {
        (start.clamp(0, size), end.clamp(0, size) - start.clamp(0, size))
    } else {
        let first = start.max(0).min(size - 1);
        (first, first - end.max(-1).min(size - 1))
    };
    let count = (span.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
    (first as usize, count)
}
