//! Sums of products: `MatMul`, `Gemm`, `Einsum`, and a convolution that is a dense layer.

use std::rc::Rc;

use super::fault::{Result, invalid, mixes_rows, unsupported};
use super::nodes::{TensorBuilder, remember};
use super::rearrange::common_shape;
use super::shape::{Shape, pick, positions};
use super::tensor::{Data, Tensor, Type};
use crate::graph::{Axis, Layer, Op, Parameter, Product, Reduction, View};

/// Up to so many matrices of a constant stack become a dense layer each, as an ensemble's do.
const MOST_LAYERS: usize = 64;

/// A factor, and for each of its axes the axis of the product that it runs along.
pub struct Operand<'a> {
    pub tensor: &'a Tensor,
    pub axes: Vec<usize>,
}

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
        let (batch, span) = (tensor.shape.batch.map(|at| axes[at]), tensor.shape.span.clone());
        let mut shape = Shape { dims: vec![1; rank], batch, span };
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
            Some(own) => {
                own == axis
                    && other.shape.span == self.shape.span
                    && other.shape.dims[axis] == self.shape.dims[axis]
            }
            None => other.shape.dims[axis] == 1,
        })
    }
}

impl TensorBuilder {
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
        let shapes = [&a.shape, &b.shape];
        let whole = common_shape(shapes.into_iter(), rank)?.with_batch_of(shapes);
        let result = whole.select(&(0..kept).collect::<Vec<_>>());
        result.checked_volume()?;

        let (axes, swapped) = (Axes::of(&a, &b, kept), Axes::of(&b, &a, kept));
        let are_layers = whole.select(&axes.stacks).len() <= MOST_LAYERS;
        let (product, order) = match (&a.tensor.data, &b.tensor.data) {
            (_, Data::Floats(weights)) if are_layers => {
                (self.dense_stack(&a, &b, weights, &axes)?, axes)
            }
            (Data::Floats(weights), _) if are_layers => {
                (self.dense_stack(&b, &a, weights, &swapped)?, swapped)
            }
            _ => (self.product(&a, &b, &axes)?, axes),
        };
        let order = [order.stacks, order.rows, order.columns].concat();
        self.transpose_back(&product.with_shape(result.select(&order)), &order)
    }

    /// Applies `layer` to each run of its inputs in `x`.
    pub fn dense(&self, x: &Tensor, layer: Layer) -> Result<Tensor> {
        let rows = x.shape.len() / layer.inputs;
        if x.is_constant() {
            self.reserve(&Shape::of([rows, layer.inputs, layer.outputs]))?;
        }
        let shape =
            if rows == 1 { Shape::of([layer.outputs]) } else { Shape::of([rows, layer.outputs]) };
        self.apply(Type::Float, shape, &[x], |x| Op::Dense(layer, x[0]))
    }

    /// A dense layer for each matrix in the stack `w`, whose numbers are `weights`.
    fn dense_stack(
        &self,
        x: &Factor,
        w: &Factor,
        weights: &Rc<[f32]>,
        axes: &Axes,
    ) -> Result<Tensor> {
        let inputs = x.shape.select(&axes.summed).len();
        let outputs = w.shape.select(&axes.columns).len();
        let starts = |factor: &Factor| {
            positions(&pick(&x.shape.dims, &axes.stacks), &pick(&factor.strides, &axes.stacks), 0)
        };
        let matrix = [&axes.columns[..], &axes.summed].concat();
        let mut parts = Vec::new();
        for (x_start, w_start) in starts(x).into_iter().zip(starts(w)) {
            let view =
                View::strided(w_start, &pick(&w.shape.dims, &matrix), &pick(&w.strides, &matrix));
            let x = self.arranged(x, &[&axes.rows, &axes.summed], x_start)?;
            let (x, view) = self.in_memory_order(&x, &view, inputs)?.unwrap_or((x, view));
            parts.push(self.dense(&x, self.layer_from(weights, view, outputs, inputs)?)?);
        }
        self.join(&parts)
    }

    /// A flattened image in the order of memory, and the view of a `matrix` whose rows match that.
    fn in_memory_order(
        &self,
        x: &Tensor,
        matrix: &View,
        inputs: usize,
    ) -> Result<Option<(Tensor, View)>> {
        let Some(order) = self.memory_order(x).filter(|order| order.len() == inputs) else {
            return Ok(None);
        };
        let rows = Axis::strided(matrix.len() / inputs, inputs);
        let reordered = View::new(0, [rows].into_iter().chain(order.axes().iter().cloned()));
        let Some(matrix) = reordered.after(matrix) else { return Ok(None) };
        Ok(Some((self.rearrange(x, Shape::of([inputs]), || order)?, matrix)))
    }

    /// The layer without a bias whose matrix is this view of `weights`. Its operand has so many
    /// `channels`, which for a dense layer are its inputs.
    pub(super) fn layer_from(
        &self,
        weights: &Rc<[f32]>,
        view: View,
        outputs: usize,
        channels: usize,
    ) -> Result<Layer> {
        remember(&self.layers, weights, (view.clone(), [outputs, channels]), || {
            let inputs = view.len() / outputs;
            self.reserve(&Shape::of([outputs, inputs]))?;
            let weights = self.parameter(Parameter::Embedded(view.apply(weights).into()));
            Ok(Layer::new(inputs, outputs, weights, None))
        })
    }

    fn product(&self, a: &Factor, b: &Factor, axes: &Axes) -> Result<Tensor> {
        let Axes { stacks, rows, columns, summed } = axes;
        let left = self.arranged(a, &[stacks, rows, summed], 0)?;
        let right = self.arranged(b, &[stacks, summed, columns], 0)?;
        let [stacks, rows, depth] = [stacks, rows, summed].map(|axes| a.shape.select(axes).len());
        let columns = b.shape.select(columns).len();
        if columns == 1 || depth == 1 {
            // The kernel's vectors would hold one number, or each be used once.
            let left = left.with_shape(Shape::of([stacks, rows, depth, 1]));
            let right = right.with_shape(Shape::of([stacks, 1, depth, columns]));
            return self.reduce(Reduction::Sum, &self.mul(&left, &right)?, &[2]);
        }
        if left.is_constant() && right.is_constant() {
            self.reserve(&Shape::of([stacks, rows, depth, columns]))?;
        }
        let product = Product { stacks, rows, depth, columns };
        let shape = Shape::of([stacks, rows, columns]);
        self.apply(Type::Float, shape, &[&left, &right], |x| Op::MatMul(product, x[0], x[1]))
    }

    /// The numbers of a factor from `start` on, with these axes in this order.
    fn arranged(&self, x: &Factor, axes: &[&Vec<usize>], start: usize) -> Result<Tensor> {
        let axes: Vec<usize> = axes.iter().copied().flatten().copied().collect();
        self.view(x.tensor, Shape::of(pick(&x.shape.dims, &axes)), &pick(&x.strides, &axes), start)
    }
}

/// The axes of a product, by the factors that run along them.
struct Axes {
    /// Both.
    stacks: Vec<usize>,
    /// The left one, or neither.
    rows: Vec<usize>,
    /// The right one.
    columns: Vec<usize>,
    summed: Vec<usize>,
}

impl Axes {
    fn of(left: &Factor, right: &Factor, kept: usize) -> Self {
        let (rows, others): (Vec<_>, Vec<_>) = (0..kept).partition(|&at| right.shape.dims[at] == 1);
        let (columns, stacks) = others.into_iter().partition(|&at| left.shape.dims[at] == 1);
        Self { stacks, rows, columns, summed: (kept..left.shape.rank()).collect() }
    }
}
