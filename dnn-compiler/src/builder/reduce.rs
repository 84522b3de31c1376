//! Operations along axes: reductions, functions of a row, and running sums.

use std::rc::Rc;

use super::fault::{Result, inexact_integers, unsupported};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use super::value_info::{Bounds, Precision};
use crate::graph::{Binary, Graph, Op, Reduction, RowFunction, Scan};

/// Up to so many computed integers are reduced step by step, which follows each one's growth.
const FEW_INTEGERS: usize = 8;

impl TensorBuilder {
    /// Reduces `axes` to size 1.
    pub fn reduce(&self, reduction: Reduction, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.with_channels_last(&[x], |x, position| {
            self.reduce_in_place(
                reduction,
                x[0],
                &Vec::from_iter(axes.iter().map(|&at| position(at))),
            )
        })
    }

    fn reduce_in_place(&self, reduction: Reduction, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let shape = x.shape.reduced(axes);
        let length = x.shape.select(axes).len();
        x.shape.refuse_batch_among(axes)?;
        if x.shape.len() == 0 {
            return Err(unsupported("it reduces an empty tensor"));
        }
        let is_few = x.kind.is_whole() && (x.is_constant() || length <= FEW_INTEGERS);
        if let Some(function) = reduction.pairwise().filter(|_| is_few) {
            let rows = self.with_axes_last(x, axes)?.with_shape(Shape::of([shape.len(), length]));
            let combine =
                |so_far, at| self.binary(function, &so_far, &self.slice(&rows, 1, at..at + 1)?);
            return Ok((1..length)
                .try_fold(self.slice(&rows, 1, 0..1)?, combine)?
                .with_shape(shape));
        }
        if !self.is_exact(x) {
            return Err(inexact_integers());
        }

        // Axes that lie together are reduced where they are.
        let long: Vec<usize> = (0..shape.rank()).filter(|&axis| x.shape.dims[axis] > 1).collect();
        let runs: Vec<_> = long.chunk_by(|a, b| axes.contains(a) == axes.contains(b)).collect();
        let reduced: Vec<_> = runs.iter().filter(|run| axes.contains(&run[0])).collect();
        let (x, inner) = match (&reduced[..], reduction.pairwise()) {
            ([[.., last]], Some(_)) => (x.clone(), x.shape.around(*last).1),
            _ => (self.with_axes_last(x, axes)?, 1),
        };
        let kind = if reduction == Reduction::ArgMax { Type::INT64 } else { x.kind };
        let result =
            self.apply(kind, shape, &[&x], |x| Op::Reduce { reduction, length, inner, x: x[0] })?;
        match reduction {
            Reduction::Sum | Reduction::Product => self.exactly_grown(result),
            Reduction::Min | Reduction::Max | Reduction::ArgMax => Ok(result),
        }
    }

    /// Applies `function` to each run along `axes`.
    pub fn along(&self, x: &Tensor, axes: &[usize], function: RowFunction) -> Result<Tensor> {
        x.shape.refuse_batch_among(axes)?;
        let (rows, width) = (self.with_axes_last(x, axes)?, x.shape.select(axes).len());
        let y = self.apply(Type::Float, rows.shape.clone(), &[&rows], |x| Op::Rowwise {
            function,
            width,
            x: x[0],
        })?;
        self.transpose_back(&y, &[&x.shape.other_axes(axes), axes].concat())
    }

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

    fn with_axes_last(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.transpose(x, &[&x.shape.other_axes(axes), axes].concat())
    }

    /// Unlike a single step, a long sum past the exact range is not even rounded correctly.
    fn exactly_grown(&self, result: Tensor) -> Result<Tensor> {
        let result = self.note_growth(result, Precision::Exact)?;
        if self.is_exact(&result) { Ok(result) } else { Err(inexact_integers()) }
    }
}
