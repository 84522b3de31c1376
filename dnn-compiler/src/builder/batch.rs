//! Follows the batch axis, so that nothing that mixes examples is compiled as if it did not.
//!
//! A tensor without a batch axis is a constant, or belongs to one example as a whole. So does
//! every tensor of a model whose batch is fixed at one, which has no other rows to mix in.
//! The steps of a [window](super::window) are followed in the same way.

use super::fault::{Result, invalid, mixes_rows};
use super::integer::Integer;
use super::nodes::{Batch, TensorBuilder};
use super::shape::{Shape, size};
use super::tensor::{Data, Tensor};
use super::window::Span;

impl TensorBuilder {
    /// The sizes of a whole batch, as the operator `Shape` gives them.
    pub fn sizes(&self, shape: &Shape) -> Vec<Integer> {
        let whole = |(axis, &size): (usize, &usize)| match self.batch {
            _ if shape.batch != Some(axis) => Integer::from(size as i64),
            Batch::Any => Integer::linear(size as i64, 0),
            Batch::Fixed(rows) => Integer::from(size as i64 * rows as i64),
            Batch::Window(window) => shape.span.length(window, size as i64),
        };
        shape.dims.iter().enumerate().map(whole).collect()
    }

    /// The shape of a new tensor that has these sizes for a whole batch.
    pub fn shape_from(&self, sizes: &[Integer]) -> Result<Shape> {
        if sizes.iter().filter(|size| size.per_row).count() > 1 {
            return Err(mixes_rows());
        }
        let dims = sizes.iter().map(|n| size(n.value)).collect::<Result<_>>()?;
        let batch = sizes.iter().position(|size| size.per_row);
        let span = match batch.map(|axis| sizes[axis].line()) {
            Some((1, offset)) if self.is_window() => Span::longer_by(offset)?,
            Some((_, 0)) | None => Span::default(),
            Some(_) => return Err(mixes_rows()),
        };
        let shape = Shape { dims, batch, span };
        shape.checked_volume()?;
        Ok(shape)
    }

    /// Tensors of one rank, with their batch axes made to agree.
    pub fn align(&self, tensors: Vec<Tensor>) -> Result<Vec<Tensor>> {
        if self.is_window() {
            return self.synchronize(tensors);
        }
        let batch = tensors.iter().find_map(|x| x.shape.batch.map(|at| (at, x.shape.dims[at])));
        let Some((axis, share)) = batch else { return Ok(tensors) };
        let agree = |x: &Tensor| match x.shape.batch {
            Some(own) => (own == axis && x.shape.dims[axis] == share).then(|| x.clone()),
            None if x.shape.dims[axis] == 1 => Some(x.clone()),
            None => self.one_of_equal_rows(x, axis, share),
        };
        tensors.iter().map(agree).collect::<Option<_>>().ok_or_else(mixes_rows)
    }

    /// One example's share of a constant that repeats it along `axis` for the declared batch.
    pub fn one_of_equal_rows(&self, x: &Tensor, axis: usize, share: usize) -> Option<Tensor> {
        let Batch::Fixed(rows) = self.batch else { return None };
        if !x.is_constant() || share.checked_mul(rows) != Some(x.shape.dims[axis]) {
            return None;
        }
        let first = self.slice(x, axis, 0..share).ok()?;
        let repeated = self.take(&first, axis, (0..share * rows).map(|i| i % share)).ok()?;
        let equal = match (&x.data, &repeated.data) {
            (Data::Floats(a), Data::Floats(b)) => a == b,
            (Data::Integers(a), Data::Integers(b)) => a == b,
            _ => false,
        };
        equal.then(|| first.with_shape(Shape { batch: Some(axis), ..first.shape.clone() }))
    }

    /// `x` with these sizes for a whole batch, provided that each example stays together.
    pub fn reshape(&self, x: &Tensor, sizes: &[Integer]) -> Result<Tensor> {
        let mut shape = match (self.batch, x.shape.batch) {
            (Batch::Window(window), Some(time)) => {
                self.reshaped_steps(&x.shape, time, window, sizes)?
            }
            _ => self.shape_from(sizes)?,
        };
        let outer = x.shape.batch.map(|axis| x.shape.around(axis).0);
        match (self.batch, outer, shape.batch) {
            (_, None, None) | (Batch::Window(_), Some(_), _) => {}
            (Batch::Any, _, Some(axis)) if outer == Some(shape.around(axis).0) => {}
            (Batch::Fixed(rows), Some(outer), _) => {
                let fits = |&axis: &usize| {
                    shape.around(axis).0 == outer && shape.dims[axis].is_multiple_of(rows)
                };
                let axis = (0..shape.rank()).find(fits).ok_or_else(mixes_rows)?;
                shape =
                    Shape { batch: Some(axis), ..shape.with_size(axis, shape.dims[axis] / rows) };
            }
            // Sizes that hold just one example admit no other batch, whatever the file declares.
            (_, Some(outer), None) if shape.len() == x.shape.len() => {
                shape.batch = (outer == 1 && shape.dims.first() == Some(&1)).then_some(0);
            }
            _ => return Err(mixes_rows()),
        }
        if shape.len() != x.shape.len() {
            let (from, to) = (&x.shape.dims, &shape.dims);
            return Err(invalid(format!("it reshapes {from:?} to {to:?}")));
        }
        Ok(x.with_shape(shape))
    }
}
