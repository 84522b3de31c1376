//! The shape of one example's share of a tensor.

use super::fault::{Result, invalid, mixes_rows, too_large};
use super::window::Span;
use crate::graph::View;
use crate::limits;

/// Axes in one tensor.
const RANK: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub dims: Vec<usize>,
    /// The axis along which examples follow one another. Its entry in `dims` is one example's
    /// share: 1, unless a reshape has merged other axes into it.
    pub batch: Option<usize>,
    /// In a [window](super::window), the steps that this axis has.
    pub span: Span,
}

impl Shape {
    /// A shape without a batch axis.
    pub fn of(dims: impl Into<Vec<usize>>) -> Self {
        Self { dims: dims.into(), batch: None, span: Span::default() }
    }

    /// The same, for sizes from a file. It refuses a negative one.
    pub fn of_sizes(sizes: impl IntoIterator<Item = i64>) -> Result<Self> {
        sizes.into_iter().map(size).collect::<Result<Vec<_>>>().map(Self::of)
    }

    /// It has `size` along `axis`, and 1 along the others.
    pub fn line(rank: usize, axis: usize, size: usize) -> Self {
        Self::of(vec![1; rank]).with_size(axis, size)
    }

    /// These sizes, with the batch axis of the first of `shapes` that has one.
    pub fn with_batch_of<'a>(self, shapes: impl IntoIterator<Item = &'a Self>) -> Self {
        match shapes.into_iter().find(|shape| shape.batch.is_some()) {
            Some(Self { batch, span, .. }) => Self { batch: *batch, span: span.clone(), ..self },
            None => self,
        }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    /// A bound on every product of sizes, if it is within the limits. Call this on sizes from a
    /// file before computing with them.
    pub fn checked_volume(&self) -> Result<usize> {
        if self.rank() > RANK {
            return Err(too_large(format!("it has more than the limit of {RANK} axes")));
        }
        let volume = self.dims.iter().fold(1usize, |all, &size| all.saturating_mul(size.max(1)));
        if volume > limits::PARAMS {
            let (dims, limit) = (&self.dims, limits::PARAMS);
            let cause = format!("it has the shape {dims:?}, past the limit of {limit} numbers");
            return Err(too_large(cause));
        }
        Ok(volume)
    }

    /// The axis that a file calls `axis`.
    pub fn axis(&self, axis: i64) -> Result<usize> {
        position("axis", axis, self.rank())
    }

    /// Distinct axes, in the order given.
    pub fn axes(&self, axes: &[i64]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for &axis in axes {
            let axis = self.axis(axis)?;
            if found.contains(&axis) {
                return Err(invalid(format!("it names axis {axis} twice")));
            }
            found.push(axis);
        }
        Ok(found)
    }

    /// Refuses to compute or to rearrange along `axes` if the batch is among them.
    pub fn refuse_batch_among(&self, axes: &[usize]) -> Result<()> {
        if self.batch.is_some_and(|axis| axes.contains(&axis)) { Err(mixes_rows()) } else { Ok(()) }
    }

    pub fn refuse_batch(&self) -> Result<()> {
        self.refuse_batch_among(&self.all_axes())
    }

    pub fn all_axes(&self) -> Vec<usize> {
        (0..self.rank()).collect()
    }

    pub fn other_axes(&self, axes: &[usize]) -> Vec<usize> {
        (0..self.rank()).filter(|axis| !axes.contains(axis)).collect()
    }

    /// The numbers before and after `axis`, as if the other axes were flattened.
    pub fn around(&self, axis: usize) -> (usize, usize) {
        (self.dims[..axis].iter().product(), self.dims[axis + 1..].iter().product())
    }

    /// The index along `axis` of the number at a row-major `position`.
    pub fn index_along(&self, axis: usize, position: usize) -> usize {
        position / self.around(axis).1 % self.dims[axis]
    }

    /// The distance between neighbours along each axis. It is 0 where the size is 1, so that the
    /// same strides serve for a broadcast.
    pub fn strides(&self) -> Vec<usize> {
        let stride = |axis| if self.dims[axis] == 1 { 0 } else { self.around(axis).1 };
        (0..self.rank()).map(stride).collect()
    }

    /// These axes alone, in this order.
    pub fn select(&self, axes: &[usize]) -> Self {
        let batch = axes.iter().position(|&axis| Some(axis) == self.batch);
        Self {
            dims: pick(&self.dims, axes),
            batch,
            span: batch.map_or_else(Span::default, |_| self.span.clone()),
        }
    }

    pub fn without(&self, axes: &[usize]) -> Self {
        self.select(&self.other_axes(axes))
    }

    /// With the size 1 along each of `axes`.
    pub fn reduced(&self, axes: &[usize]) -> Self {
        axes.iter().fold(self.clone(), |shape, &axis| shape.with_size(axis, 1))
    }

    pub fn with_size(&self, axis: usize, size: usize) -> Self {
        let mut shape = self.clone();
        shape.dims[axis] = size;
        shape
    }

    /// With `count` more axes of size 1, before `axis`.
    pub fn with_ones(&self, axis: usize, count: usize) -> Self {
        let dims = [&self.dims[..axis], &vec![1; count], &self.dims[axis..]].concat();
        let batch = self.batch.map(|at| if at < axis { at } else { at + count });
        Self { dims, batch, span: self.span.clone() }
    }

    /// With axes of size 1 in front, up to `rank`.
    pub fn with_rank(&self, rank: usize) -> Self {
        self.with_ones(0, rank.saturating_sub(self.rank()))
    }
}

/// `index` in `0..count`, where negative ones count from the end.
pub fn position(what: &str, index: i64, count: usize) -> Result<usize> {
    let from_start = if index < 0 { index + count as i64 } else { index };
    (usize::try_from(from_start).ok().filter(|&position| position < count))
        .ok_or_else(|| invalid(format!("it asks for {what} {index} where there are {count}")))
}

pub fn size(number: i64) -> Result<usize> {
    number.try_into().map_err(|_| invalid(format!("it has a size of {number}")))
}

/// The items at `positions`.
pub fn pick<T: Copy>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| items[position]).collect()
}

/// `start + index · strides` for each index into `dims`, in row-major order.
pub fn positions(dims: &[usize], strides: &[usize], start: usize) -> Vec<usize> {
    if dims.contains(&0) { Vec::new() } else { View::strided(start, dims, strides).positions() }
}
