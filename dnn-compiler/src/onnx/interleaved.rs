//! Matrices in which the rows of one example are not neighbours.
//!
//! PyTorch's attention flattens `[tokens, batch, features]` to `[tokens * batch, features]` for its
//! last layer, and then restores it. No [`Shape`] describes that matrix, so only the operators that
//! ask for it by this type can take it.

use crate::builder::TensorBuilder;
use crate::builder::integer::Integer;
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;

/// It holds the tensor `[turns, batch, columns]`, whose first two axes the file has merged.
#[derive(Clone)]
pub struct Interleaved(pub Tensor);

impl Interleaved {
    /// `x` as a matrix with these sizes for a whole batch, if each row belongs to one example.
    pub fn reshape(b: &TensorBuilder, x: &Tensor, sizes: &[Integer]) -> Option<Self> {
        let turns = x.shape.around(x.shape.batch?).0;
        let columns = usize::try_from(sizes.last()?.fixed()?).ok()?;
        let rows = x.shape.len().checked_div(turns)?.checked_div(columns)?;
        let shape = Shape { dims: vec![turns, rows, columns], batch: Some(1), ..x.shape.clone() };
        let matrix = (turns > 1 && shape.len() == x.shape.len()).then(|| x.with_shape(shape));
        matrix.map(Self).filter(|matrix| matrix.sizes(b) == sizes)
    }

    /// The matrix's sizes for a whole batch.
    pub fn sizes(&self, b: &TensorBuilder) -> Vec<Integer> {
        let dims = &self.0.shape.dims;
        b.sizes(&Shape {
            dims: vec![dims[0] * dims[1], dims[2]],
            batch: Some(0),
            ..self.0.shape.clone()
        })
    }
}
