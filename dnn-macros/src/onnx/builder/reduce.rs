//! Operations on whole runs of numbers. The graph has them for flat vectors only, so a tensor with
//! several runs is cut up and joined again.

use super::Builder;
use super::facts::Precision;
use crate::graph::{Binary, Op, Reduction, Value};
use crate::onnx::fault::{Result, inexact_integers, unsupported};
use crate::onnx::shape::{Shape, pick, positions};
use crate::onnx::tensor::{Data, Tensor, Type};

/// Handling one more tensor costs about as much as this many numbers.
const SEGMENT_COST: usize = 128;

impl Builder {
    /// Reduces `axes` to size 1.
    pub fn reduce(&self, reduction: Reduction, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let shape = axes.iter().fold(x.shape.clone(), |shape, &axis| shape.with_size(axis, 1));
        let (results, length) = (shape.len(), x.shape.select(axes).len());
        x.shape.refuse_batch_among(axes)?;
        if length == 0 {
            return Err(unsupported("it reduces an empty tensor"));
        }
        let pairwise = match reduction {
            Reduction::Sum => Some(Binary::Add),
            Reduction::Product => Some(Binary::Mul),
            Reduction::Min => Some(Binary::Min),
            Reduction::Max => Some(Binary::Max),
            Reduction::ArgMax => None,
        };
        let exactly = matches!(x.data, Data::Integers(_));
        if let Some(function) = pairwise.filter(|_| exactly || length <= results) {
            // Many short runs are fewer operations when they are reduced side by side.
            let slices = self.segments(x, &x.shape.other_axes(axes))?;
            let combine = |so_far: Tensor, slice| self.binary(function, &so_far, slice);
            return Ok(slices[1..].iter().try_fold(slices[0].clone(), combine)?.with_shape(shape));
        }

        if !self.is_exact(x) {
            return Err(inexact_integers());
        }
        let kind = if reduction == Reduction::ArgMax { Type::INT64 } else { x.kind };
        let reduce = |segment: &Tensor| {
            let result =
                self.apply(kind, Shape::of([]), &[segment], |x| Op::Reduce(reduction, x[0]))?;
            if !matches!(reduction, Reduction::Sum | Reduction::Product) {
                return Ok(result);
            }
            // Unlike a single step, a long sum past the exact range is not even rounded correctly.
            let result = self.note_growth(result, Precision::Exact)?;
            if self.is_exact(&result) { Ok(result) } else { Err(inexact_integers()) }
        };
        let parts = self.segments(x, axes)?.iter().map(reduce).collect::<Result<Vec<_>>>()?;
        Ok(self.join(&parts)?.with_shape(shape))
    }

    /// Applies an operation on whole vectors, such as softmax, to each run along `axes`.
    pub fn along(&self, x: &Tensor, axes: &[usize], make: impl Fn(Value) -> Op) -> Result<Tensor> {
        x.shape.refuse_batch_among(axes)?;
        let apply = |x: &Tensor| self.apply(Type::Float, x.shape.clone(), &[x], |x| make(x[0]));
        let parts = self.segments(x, axes)?.iter().map(apply).collect::<Result<Vec<_>>>()?;
        let order = [&x.shape.other_axes(axes), axes].concat();
        self.transpose_back(&self.join(&parts)?.with_shape(x.shape.select(&order)), &order)
    }

    /// The flat runs along `axes`, one for each index into the other axes. There is at least one.
    fn segments(&self, x: &Tensor, axes: &[usize]) -> Result<Vec<Tensor>> {
        if x.shape.len() == 0 {
            return Err(unsupported("it computes with an empty tensor"));
        }
        let (strides, others) = (x.shape.strides(), x.shape.other_axes(axes));
        let (run, run_strides) = (x.shape.select(axes), pick(&strides, axes));
        let starts = positions(&pick(&x.shape.dims, &others), &pick(&strides, &others), 0);
        self.reserve(&Shape::of([starts.len(), SEGMENT_COST]))?;
        let segment = |start| {
            let segment = self.view(x, run.clone(), &run_strides, start)?;
            Ok(segment.with_shape(Shape::of([run.len()])))
        };
        starts.into_iter().map(segment).collect()
    }
}
