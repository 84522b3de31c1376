//! Operations along axes: reductions, and functions of a row.

use super::fault::{Result, inexact_integers, unsupported};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Tensor, Type};
use super::value_info::Precision;
use crate::graph::{Op, Reduction, RowFunction};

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

    fn with_axes_last(&self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        self.transpose(x, &[&x.shape.other_axes(axes), axes].concat())
    }

    /// Unlike a single step, a long sum past the exact range is not even rounded correctly.
    pub(super) fn exactly_grown(&self, result: Tensor) -> Result<Tensor> {
        let result = self.note_growth(result, Precision::Exact)?;
        if self.is_exact(&result) { Ok(result) } else { Err(inexact_integers()) }
    }
}
