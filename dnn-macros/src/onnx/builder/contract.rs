//! Sums of products: `MatMul`, `Gemm`, `Einsum`, and a convolution that is a dense layer.

use std::collections::HashMap;
use std::rc::Rc;

use super::Builder;
use super::rearrange::common_shape;
use crate::graph::{Layer, Op, Reduction};
use crate::limits;
use crate::onnx::fault::{Result, invalid, mixes_rows, too_large, unsupported};
use crate::onnx::shape::{Shape, pick, positions};
use crate::onnx::tensor::{Data, Tensor, Type};

/// A factor, and for each of its axes the axis of the product that it runs along.
pub struct Operand<'a> {
    pub tensor: &'a Tensor,
    pub axes: Vec<usize>,
}

/// The layers so far, so that tied weights are embedded once. A key is the address of a constant
/// and the place of a matrix in it; holding the constant keeps that address its own.
pub type Layers = HashMap<(*const f32, Vec<usize>), (Rc<[f32]>, Rc<Layer>)>;

/// A factor seen with all the axes of the product, without moving its numbers.
struct Factor<'a> {
    tensor: &'a Tensor,
    shape: Shape,
    strides: Vec<usize>,
}

impl<'a> Factor<'a> {
    fn new(Operand { tensor, axes }: Operand<'a>, rank: usize) -> Result<Self> {
        if tensor.kind.computable()?.is_whole() {
            return Err(unsupported("it multiplies matrices of integers"));
        }
        if tensor.shape.len() == 0 {
            return Err(unsupported("it multiplies an empty matrix"));
        }
        let mut shape = Shape { dims: vec![1; rank], batch: tensor.shape.batch.map(|at| axes[at]) };
        let mut strides = vec![0; rank];
        for ((&axis, &size), stride) in
            axes.iter().zip(&tensor.shape.dims).zip(tensor.shape.strides())
        {
            (shape.dims[axis], strides[axis]) = (size, stride);
        }
        Ok(Self { tensor, shape, strides })
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.shape.batch.is_none_or(|axis| match other.shape.batch {
            Some(own) => own == axis && other.shape.dims[axis] == self.shape.dims[axis],
            None => other.shape.dims[axis] == 1,
        })
    }
}

impl Builder {
    /// The product of two factors over `rank` axes, summed over all but the first `kept`.
    pub fn contract(&self, a: Operand, b: Operand, rank: usize, kept: usize) -> Result<Tensor> {
        let (a, b) = (Factor::new(a, rank)?, Factor::new(b, rank)?);
        let sums_rows = [&a, &b].iter().any(|x| x.shape.batch.is_some_and(|axis| axis >= kept));
        if sums_rows || !(a.agrees_with(&b) && b.agrees_with(&a)) {
            return Err(mixes_rows());
        }
        if a.shape.dims[kept..] != b.shape.dims[kept..] {
            let (a, b) = (&a.tensor.shape.dims, &b.tensor.shape.dims);
            return Err(invalid(format!("it multiplies the shapes {a:?} and {b:?}")));
        }
        let batch = a.shape.batch.or(b.shape.batch);
        let whole = Shape { batch, ..common_shape([&a.shape, &b.shape].into_iter(), rank)? };
        let result = whole.select(&(0..kept).collect::<Vec<_>>());
        self.reserve(&result)?;

        match (&a.tensor.data, &b.tensor.data) {
            (_, Data::Floats(weights)) => self.dense(&a, &b, weights, &result),
            (Data::Floats(weights), _) => self.dense(&b, &a, weights, &result),
            _ => {
                let spread = |x: &Factor| self.view(x.tensor, whole.clone(), &x.strides, 0);
                let products = self.mul(&spread(&a)?, &spread(&b)?)?;
                let summed: Vec<usize> = (kept..rank).collect();
                Ok(self.reduce(Reduction::Sum, &products, &summed)?.with_shape(result))
            }
        }
    }

    /// One dense layer for each row of `x`, with the matrix of `w` that belongs to that row.
    fn dense(&self, x: &Factor, w: &Factor, weights: &Rc<[f32]>, result: &Shape) -> Result<Tensor> {
        let summed: Vec<usize> = (result.rank()..x.shape.rank()).collect();
        let (units, rows): (Vec<_>, Vec<_>) =
            (0..result.rank()).partition(|&at| x.shape.dims[at] == 1);
        let (inputs, outputs) = (x.shape.select(&summed).len(), result.select(&units).len());
        let row_count = result.select(&rows).len();
        if row_count > limits::NODES {
            return Err(too_large(format!("it applies a layer {row_count} times")));
        }
        let starts = |factor: &Factor| {
            positions(&pick(&result.dims, &rows), &pick(&factor.strides, &rows), 0)
        };
        let matrix_axes = [&units[..], &summed].concat();
        let matrix = Shape::of(pick(&w.shape.dims, &matrix_axes));
        let (matrix_strides, row_strides) =
            (pick(&w.strides, &matrix_axes), pick(&x.strides, &summed));

        let mut parts = Vec::new();
        for (row_start, matrix_start) in starts(x).into_iter().zip(starts(w)) {
            let view = [&matrix.dims[..], &matrix_strides, &[matrix_start, inputs]].concat();
            let layer = self.layer(weights, view, || {
                let matrix = self.view(w.tensor, matrix.clone(), &matrix_strides, matrix_start)?;
                let Data::Floats(weights) = matrix.data else { unreachable!("a view of floats") };
                Ok(Layer { inputs, outputs, weights: weights.to_vec(), bias: None })
            })?;
            let row = self.view(x.tensor, x.shape.select(&summed), &row_strides, row_start)?;
            if row.is_constant() {
                self.reserve(&matrix)?;
            }
            parts.push(
                self.apply(Type::Float, Shape::of([outputs]), &[&row], |x| Op::Dense(layer, x[0]))?,
            );
        }
        let order = [rows, units].concat();
        self.transpose_back(&self.join(&parts)?.with_shape(result.select(&order)), &order)
    }

    fn layer(
        &self,
        source: &Rc<[f32]>,
        view: Vec<usize>,
        make: impl FnOnce() -> Result<Layer>,
    ) -> Result<Rc<Layer>> {
        let key = (source.as_ptr(), view);
        if let Some((_, layer)) = self.layers.borrow().get(&key) {
            return Ok(layer.clone());
        }
        let layer = Rc::new(make()?);
        self.layers.borrow_mut().insert(key, (source.clone(), layer.clone()));
        Ok(layer)
    }
}
