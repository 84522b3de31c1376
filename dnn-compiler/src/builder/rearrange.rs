//! Moves numbers without changing them.

use std::ops::Range;

use super::fault::{Result, inexact_integers, invalid};
use super::integer::EXACT;
use super::nodes::TensorBuilder;
use super::shape::{Shape, pick, position, positions};
use super::tensor::{Data, Tensor, Type};
use crate::graph::{Axis, Binary, Op, View, interleave};
use crate::numbers;

/// A constant that is repeated past this length is not written out.
const LONGEST_REPETITION: usize = 1 << 12;

impl TensorBuilder {
    /// The numbers of `x` that a view takes. It is made only if the result has any.
    pub(super) fn rearrange(
        &self,
        x: &Tensor,
        shape: Shape,
        view: impl FnOnce() -> View,
    ) -> Result<Tensor> {
        self.rearrange_beside(x, x.shape.len(), shape, view)
    }

    /// The same, where the model holds a constant of `held` numbers, and so can afford another.
    pub(super) fn rearrange_beside(
        &self,
        x: &Tensor,
        held: usize,
        shape: Shape,
        view: impl FnOnce() -> View,
    ) -> Result<Tensor> {
        shape.checked_volume()?;
        if shape.len() == 0 {
            return Ok(Tensor::empty(x.kind, shape));
        }
        let view = view();
        let is_long_repetition = shape.len() > held.max(LONGEST_REPETITION);
        let data = match &x.data {
            _ if view.is_slice() && shape.len() == x.shape.len() => x.data.clone(),
            Data::Floats(numbers) if !is_long_repetition => {
                self.reserve(&shape)?;
                Data::Floats(view.apply(numbers).into())
            }
            Data::Integers(numbers) => {
                self.reserve(&shape)?;
                Data::Integers(view.apply(numbers).into())
            }
            Data::Floats(_) | Data::Computed(_) => {
                return self.apply(x.kind, shape, &[&self.computed(x)?], |x| Op::View(view, x[0]));
            }
        };
        Ok(Tensor { shape, data, ..x.clone() })
    }

    /// The numbers of `x` at `positions`. The caller has reserved `shape`.
    pub fn gather(&self, x: &Tensor, shape: Shape, positions: Vec<usize>) -> Result<Tensor> {
        self.rearrange(x, shape, || View::of_positions(positions))
    }

    /// The numbers of `x` from `start`, where a step along each axis of `shape` is a stride.
    pub fn view(
        &self,
        x: &Tensor,
        shape: Shape,
        strides: &[usize],
        start: usize,
    ) -> Result<Tensor> {
        self.rearrange(x, shape.clone(), || View::strided(start, &shape.dims, strides))
    }

    /// A tensor that has the one number of `x` everywhere.
    pub fn fill(&self, x: &Tensor, shape: Shape) -> Result<Tensor> {
        let strides = vec![0; shape.rank()];
        self.view(x, shape, &strides, 0)
    }

    /// Axis `i` of the result is axis `order[i]` of `x`.
    pub fn transpose(&self, x: &Tensor, order: &[usize]) -> Result<Tensor> {
        self.view(x, x.shape.select(order), &pick(&x.shape.strides(), order), 0)
    }

    /// Undoes a transposition by `order`.
    pub fn transpose_back(&self, x: &Tensor, order: &[usize]) -> Result<Tensor> {
        let mut inverse: Vec<usize> = (0..order.len()).collect();
        inverse.sort_by_key(|&axis| order[axis]);
        self.transpose(x, &inverse)
    }

    /// The `count` entries along `axis` that a view of that axis alone takes.
    fn along_axis(
        &self,
        x: &Tensor,
        axis: usize,
        count: usize,
        entries: impl FnOnce() -> View,
    ) -> Result<Tensor> {
        x.shape.refuse_batch_among(&[axis])?;
        let ((outer, inner), size) = (x.shape.around(axis), x.shape.dims[axis]);
        self.rearrange(x, x.shape.with_size(axis, count), || {
            let entries = entries();
            let scaled = entries.axes().iter().map(|axis| match axis {
                &Axis::Strided { count, stride } => {
                    Axis::Strided { count, stride: stride * inner.cast_signed() }
                }
                Axis::Listed(offsets) => {
                    Axis::Listed(offsets.iter().map(|at| at * inner).collect())
                }
            });
            let (before, after) = (Axis::strided(outer, size * inner), Axis::strided(inner, 1));
            View::new(entries.start() * inner, [before].into_iter().chain(scaled).chain([after]))
        })
    }

    pub fn slice(&self, x: &Tensor, axis: usize, range: Range<usize>) -> Result<Tensor> {
        self.stepped(x, axis, range.start, range.len(), 1)
    }

    /// `count` entries along `axis`, from `first` on and `step` apart.
    pub fn stepped(
        &self,
        x: &Tensor,
        axis: usize,
        first: usize,
        count: usize,
        step: isize,
    ) -> Result<Tensor> {
        self.along_axis(x, axis, count, || {
            View::new(first, [Axis::Strided { count, stride: step }])
        })
    }

    pub fn reversed(&self, x: &Tensor, axis: usize) -> Result<Tensor> {
        let size = x.shape.dims[axis];
        self.stepped(x, axis, size.saturating_sub(1), size, -1)
    }

    /// All of `axis`, so many `times` over.
    pub fn repeat(&self, x: &Tensor, axis: usize, times: usize) -> Result<Tensor> {
        let size = x.shape.dims[axis];
        let entries = || View::strided(0, &[times, size], &[0, 1]);
        self.along_axis(x, axis, size.saturating_mul(times), entries)
    }

    /// Each entry along `axis`, so many `times` in a row.
    pub fn repeat_each(&self, x: &Tensor, axis: usize, times: usize) -> Result<Tensor> {
        let copies = self.repeat(&x.with_shape(x.shape.with_ones(axis + 1, 1)), axis + 1, times)?;
        Ok(copies.with_shape(x.shape.with_size(axis, x.shape.dims[axis] * times)))
    }

    /// The entries at `indices` along `axis`.
    pub fn take(
        &self,
        x: &Tensor,
        axis: usize,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Tensor> {
        self.reserve(&Shape::of([indices.len()]))?;
        self.along_axis(x, axis, indices.len(), || View::of_positions(indices.collect()))
    }

    /// The numbers of all `parts` in a row. There is at least one part.
    pub fn join(&self, parts: &[Tensor]) -> Result<Tensor> {
        let len = parts.iter().fold(0, |len, part| part.shape.len().saturating_add(len));
        self.join_rows(parts, 1, Shape::of([len]))
    }

    /// Cuts each part into `rows` rows, and joins them row by row.
    fn join_rows(&self, parts: &[Tensor], rows: usize, shape: Shape) -> Result<Tensor> {
        let filled: Vec<&Tensor> = parts.iter().filter(|part| part.shape.len() > 0).collect();
        match filled[..] {
            [] => Ok(parts[0].with_shape(shape)),
            [only] => Ok(only.with_shape(shape)),
            _ if filled.iter().all(|part| matches!(part.data, Data::Integers(_))) => {
                self.reserve(&shape)?;
                let numbers = filled.iter().map(|part| part.sizes()).collect::<Result<Vec<_>>>()?;
                let numbers = Data::Integers(interleave(&numbers, rows).into());
                Ok(Tensor::new(filled[0].kind, shape, numbers))
            }
            _ => {
                let whole = filled.iter().all(|part| part.kind.is_whole());
                let kind = if whole { filled[0].kind } else { Type::Float };
                self.apply(kind, shape, &filled, |parts| Op::Concat { rows, parts: parts.to_vec() })
            }
        }
    }

    pub fn concat(&self, parts: &[Tensor], axis: usize) -> Result<Tensor> {
        let mismatch = || invalid("it joins tensors whose shapes differ");
        if parts.iter().any(|part| part.shape.rank() != parts[0].shape.rank()) {
            return Err(mismatch());
        }
        if let Some(steps) = parts.iter().position(|part| self.is_time(part, axis)) {
            return self.concat_steps(parts, steps, axis);
        }
        parts.iter().try_for_each(|part| part.shape.refuse_batch_among(&[axis]))?;
        let parts = self.align(parts.to_vec())?;
        let across = |part: &Tensor| part.shape.with_size(axis, 0).dims;
        if parts.iter().any(|part| across(part) != across(&parts[0])) {
            return Err(mismatch());
        }
        let size = parts.iter().fold(0, |size, part| part.shape.dims[axis].saturating_add(size));
        parts[0].shape.with_size(axis, size).checked_volume()?;
        self.with_channels_last(&Vec::from_iter(&parts), |parts, position| {
            let (axis, parts) = (position(axis), Vec::from_iter(parts.iter().copied().cloned()));
            let shape =
                parts[0].shape.with_size(axis, size).with_batch_of(parts.iter().map(|x| &x.shape));
            self.join_rows(&parts, shape.around(axis).0, shape)
        })
    }

    /// `tensors`, all with the shape that they broadcast to.
    pub fn broadcast<const N: usize>(&self, tensors: [&Tensor; N]) -> Result<[Tensor; N]> {
        self.broadcast_as(tensors, tensors.iter().all(|x| x.is_constant()))
    }

    fn broadcast_as<const N: usize>(
        &self,
        tensors: [&Tensor; N],
        is_folded: bool,
    ) -> Result<[Tensor; N]> {
        let rank = tensors.iter().map(|x| x.shape.rank()).max().unwrap_or(0);
        let aligned = self.align(tensors.map(|x| x.with_shape(x.shape.with_rank(rank))).into())?;
        let shapes = || aligned.iter().map(|x| &x.shape);
        let shape = common_shape(shapes(), rank)?.with_batch_of(shapes());
        let constants = tensors.iter().filter(|x| x.is_constant());
        let held = constants.map(|x| x.shape.len()).max().unwrap_or(0);
        let mut results = tensors.map(Tensor::clone);
        for (result, x) in results.iter_mut().zip(aligned) {
            // As a view, a constant shows that it is the same for every row.
            let repeats = !is_folded && x.shape.len() < shape.checked_volume()? && shape.len() > 0;
            let x = if repeats { self.computed(&x)? } else { x };
            let view = || View::strided(0, &shape.dims, &x.shape.strides());
            *result = self.rearrange_beside(&x, held, shape.clone(), view)?;
        }
        Ok(results)
    }

    /// `x`, broadcast against a tensor of this shape.
    pub fn expand(&self, x: &Tensor, shape: Shape) -> Result<Tensor> {
        let (zeros, is_constant) = (self.fill(&Tensor::float(0.0), shape)?, x.is_constant());
        let [expanded, _] = self.broadcast_as([x, &zeros], is_constant)?;
        Ok(expanded)
    }

    /// The entries of `x` along `axis` that `indices` name, which take the place of that axis.
    pub fn entries(
        &self,
        x: &Tensor,
        axis: usize,
        indices: &Tensor,
        shape: Shape,
    ) -> Result<Tensor> {
        shape.checked_volume()?;
        let ((outer, inner), size) = (x.shape.around(axis), x.shape.dims[axis]);
        if indices.is_constant() {
            let indices = indices.ints()?.into_iter().map(|index| position("index", index, size));
            let indices = indices.collect::<Result<Vec<_>>>()?;
            return Ok(self.take(x, axis, indices.into_iter())?.with_shape(shape));
        }
        let table = self.transpose(&x.with_shape(Shape::of([outer, size, inner])), &[1, 0, 2])?;
        let rows = Shape::of([indices.shape.len(), outer, inner]);
        let rows = self.lookup(&table, outer * inner, indices, rows)?;
        Ok(self.transpose(&rows, &[1, 0, 2])?.with_shape(shape))
    }

    /// For each of `indices`, the number of `x` that has this index along `axis`, and the index's
    /// own position along the other axes.
    pub fn elements(&self, x: &Tensor, axis: usize, indices: &Tensor) -> Result<Tensor> {
        let (shape, size, stride) = (&indices.shape, x.shape.dims[axis], x.shape.around(axis).1);
        let mut strides = x.shape.strides();
        strides[axis] = 0;
        if indices.is_constant() {
            self.reserve(shape)?;
            let mut starts = positions(&shape.dims, &strides, 0);
            for (start, index) in starts.iter_mut().zip(indices.ints()?) {
                *start += position("index", index, size)? * stride;
            }
            return self.gather(x, shape.clone(), starts);
        }
        if size == x.shape.len() {
            return self.lookup(x, 1, indices, shape.clone());
        }
        if x.shape.len() as f64 > EXACT {
            return Err(inexact_integers());
        }

        let number = |number: usize| Tensor::float(number as f32);
        let index = indices.clone().with_kind(Type::Float);
        let from_end = self.add(&index, &number(size))?;
        let index = self.select(&self.less(&index, &number(0))?, &from_end, &index)?;
        // An index outside the axis becomes NaN, before it can land elsewhere.
        let is_not_negative = self.binary(Binary::LessOrEqual, &number(0), &index)?;
        let is_inside =
            self.binary(Binary::Min, &is_not_negative, &self.less(&index, &number(size))?)?;
        let index = self.select(&is_inside, &index, &Tensor::float(f32::NAN))?;
        let mut at = self.mul(&index, &number(stride))?;
        // A constant for each axis, since one for the whole shape would be as large as the indices.
        for other in (0..shape.rank()).filter(|&other| strides[other] > 0) {
            let line = Shape::line(shape.rank(), other, shape.dims[other]);
            self.reserve(&line)?;
            let starts = numbers::map(&positions(&line.dims, &strides, 0), |start| start as f32);
            let line = line.with_batch_of(Some(shape).filter(|_| shape.batch == Some(other)));
            at = self.add(&at, &Tensor::floats(&starts).with_shape(line))?;
        }
        self.lookup(x, 1, &at, shape.clone())
    }

    fn lookup(
        &self,
        table: &Tensor,
        width: usize,
        indices: &Tensor,
        shape: Shape,
    ) -> Result<Tensor> {
        self.apply(table.kind, shape, &[table, indices], |x| Op::Lookup {
            width,
            table: x[0],
            indices: x[1],
        })
    }
}

/// The sizes that `shapes`, all of this rank, broadcast to.
pub fn common_shape<'a>(shapes: impl Iterator<Item = &'a Shape>, rank: usize) -> Result<Shape> {
    let mut dims = vec![1; rank];
    for shape in shapes {
        if dims.iter().zip(&shape.dims).any(|(&a, &b)| a != b && a != 1 && b != 1) {
            return Err(invalid(format!("the shapes {dims:?} and {:?} do not fit", shape.dims)));
        }
        for (common, &size) in dims.iter_mut().zip(&shape.dims).filter(|(_, size)| **size != 1) {
            *common = size;
        }
    }
    Ok(Shape::of(dims))
}
