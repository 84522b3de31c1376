//! Keeps the channels of an image last, wherever a file has them.
//!
//! A stencil works on channels that come last, and gives a view of its result with the file's own
//! axes. What follows it works behind that view, and gives a view in turn. The optimizer then
//! cancels the transpositions between any two operations.

use std::cmp::Reverse;

use super::fault::Result;
use super::nodes::TensorBuilder;
use super::tensor::{Data, Tensor};
use crate::graph::{Axis, Op, View};

/// No more views are looked through.
const DEEPEST: usize = 8;

impl TensorBuilder {
    /// Gives `compute` tensors of one rank with their channels last, and the new position of each
    /// axis. Its result has their axes.
    pub(super) fn with_channels_last(
        &self,
        tensors: &[&Tensor],
        compute: impl FnOnce(&[&Tensor], &dyn Fn(usize) -> usize) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let Some(channels) = tensors.iter().find_map(|x| self.misplaced_channels(x)) else {
            return compute(tensors, &|axis| axis);
        };
        let order = [tensors[0].shape.other_axes(&[channels]), vec![channels]].concat();
        let moved =
            tensors.iter().map(|x| self.transpose(x, &order)).collect::<Result<Vec<_>>>()?;
        let position = |axis: usize| match axis == channels {
            true => order.len() - 1,
            false => axis - usize::from(axis > channels),
        };
        self.transpose_back(&compute(&Vec::from_iter(&moved), &position)?, &order)
    }

    /// A view of `x` that has its numbers in the order of memory, if it is a transposed image.
    pub(super) fn memory_order(&self, x: &Tensor) -> Option<View> {
        let view = self.view_of_image(x)?;
        let mut axes = Vec::new();
        let mut place = 1;
        for axis in view.axes().iter().rev() {
            axes.push((Reverse(axis.stride()?), Axis::strided(axis.count(), place)));
            place *= axis.count();
        }
        axes.sort_by_key(|&(stride, _)| stride);
        Some(View::new(0, axes.into_iter().map(|(_, axis)| axis))).filter(|view| !view.is_slice())
    }

    /// The axis of an image whose entries are neighbours in memory, unless it is the last.
    fn misplaced_channels(&self, x: &Tensor) -> Option<usize> {
        let view = self.view_of_image(x)?;
        let after = view.axes().iter().rposition(|axis| axis.stride() == Some(1))? + 1;
        let inner: usize = view.axes()[after..].iter().map(Axis::count).product();
        let is_it = |&axis: &usize| x.shape.dims[axis] > 1 && x.shape.around(axis).1 == inner;
        // A mean over the channels, broadcast, is in place though its neighbours are pixels.
        let is_broadcast = view.axes()[after..].iter().any(|axis| axis.stride() == Some(0));
        (0..x.shape.rank()).find(is_it).filter(|_| inner > 1 && !is_broadcast)
    }

    /// What `x` takes from the numbers that were computed last, if they are an image.
    fn view_of_image(&self, x: &Tensor) -> Option<View> {
        let (Data::Computed(mut value), graph) = (x.data.clone(), &self.network.borrow().graph)
        else {
            return None;
        };
        let mut whole =
            self.info.borrow()[value.0].is_image.then(|| View::slice(0, x.shape.len()))?;
        for _ in 0..DEEPEST {
            let Op::View(view, source) = &graph[value].op else { break };
            let Some(composed) = whole.after(view) else { break };
            (whole, value) = (composed, *source);
        }
        Some(whole)
    }
}
