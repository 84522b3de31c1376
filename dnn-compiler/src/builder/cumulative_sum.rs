//! Running sums, as a loop or as a state.

use std::rc::Rc;

use super::fault::{Result, inexact_integers};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor};
use super::value_info::Bounds;
use crate::graph::{Binary, Graph, Op, Reduction, Scan};

impl TensorBuilder {
    /// The sum of each entry along `axis` and those before it.
    pub fn cumulative_sum(&self, x: &Tensor, axis: usize) -> Result<Tensor> {
        if self.is_time(x, axis) {
            return self.sum_so_far(x);
        }
        x.shape.refuse_batch_among(&[axis])?;
        if !self.is_exact(x) {
            return Err(inexact_integers());
        }
        let (others, steps) = (x.shape.other_axes(&[axis]), x.shape.dims[axis]);
        let (order, width) = ([&[axis], &others[..]].concat(), x.shape.select(&others).len());
        let mut body = Graph::default();
        let [before, entry] = [0, 1].map(|position| body.push(Op::Input(position), width));
        body.outputs = vec![body.push(Op::Binary(Binary::Add, before, entry), width); 2];
        let scan = Scan { steps, is_backward: false, states: 1, sequences: 1, body: Rc::new(body) };

        let zeros = self.fill(&x.like(0), Shape::of([width]))?;
        let entries = self.transpose(x, &order)?;
        let (all, rows) = (Shape::of([scan.result_len()]), width..scan.result_len());
        let all = self.apply(x.kind, all, &[&zeros, &entries], |x| Op::Scan(scan, x.to_vec()))?;
        let sums =
            self.apply(x.kind, entries.shape.clone(), &[&all], |x| Op::Yielded(rows, x[0]))?;
        if let Data::Computed(value) = sums.data {
            let (first, last) = (self.bounds(x), self.bounds(x).reduce(Reduction::Sum, steps));
            self.info.borrow_mut()[value.0].bounds =
                Bounds::around([first.0, first.1, last.0, last.1]);
        }
        self.transpose_back(&self.exactly_grown(sums)?, &order)
    }
}
