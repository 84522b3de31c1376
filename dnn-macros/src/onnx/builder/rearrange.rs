//! Moves numbers without changing them.

use super::Builder;
use crate::graph::{Binary, Op};
use crate::onnx::fault::{Result, invalid};
use crate::onnx::shape::{Shape, pick, position, positions};
use crate::onnx::tensor::{Data, Tensor, Type};

impl Builder {
    /// The numbers of `x` at `positions`. The caller has reserved `shape`.
    pub fn gather(&self, x: &Tensor, shape: Shape, positions: &[usize]) -> Result<Tensor> {
        let data = match &x.data {
            Data::Floats(numbers) => Data::Floats(pick(numbers, positions).into()),
            Data::Integers(numbers) => Data::Integers(pick(numbers, positions).into()),
            Data::Computed(_) if positions.iter().copied().eq(0..x.shape.len()) => x.data.clone(),
            Data::Computed(_) => {
                return self.apply(x.kind, shape, &[x], |values| match x.shape.len() {
                    1 => Op::Splat(values[0]),
                    _ => Op::Gather(positions.into(), values[0]),
                });
            }
        };
        Ok(Tensor { shape, data, ..x.clone() })
    }

    /// The numbers of `x` from `start`, where a step along each axis of `shape` is a stride.
    pub fn view(
        &self,
        x: &Tensor,
        shape: Shape,
        strides: &[usize],
        start: usize,
    ) -> Result<Tensor> {
        self.reserve(&shape)?;
        let in_order = |(axis, stride)| shape.dims[axis] == 1 || strides[axis] == stride;
        if shape.len() == x.shape.len() && shape.strides().into_iter().enumerate().all(in_order) {
            return Ok(x.with_shape(shape));
        }
        let positions = positions(&shape.dims, strides, start);
        self.gather(x, shape, &positions)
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

    /// The entries at `indices` along `axis`.
    pub fn take(
        &self,
        x: &Tensor,
        axis: usize,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Tensor> {
        x.shape.refuse_batch_among(&[axis])?;
        let shape = x.shape.with_size(axis, indices.len());
        self.reserve(&shape)?;
        let ((outer, inner), size) = (x.shape.around(axis), x.shape.dims[axis]);
        let indices: Vec<usize> = indices.collect();
        let mut positions = Vec::with_capacity(shape.len());
        for block in 0..outer {
            for index in &indices {
                let start = (block * size + index) * inner;
                positions.extend(start..start + inner);
            }
        }
        self.gather(x, shape, &positions)
    }

    /// The numbers of all `parts` in a row. There is at least one part.
    pub fn join(&self, parts: &[Tensor]) -> Result<Tensor> {
        let shape = Shape::of([parts.iter().map(|part| part.shape.len()).sum()]);
        let filled: Vec<&Tensor> = parts.iter().filter(|part| part.shape.len() > 0).collect();
        match filled[..] {
            [] => Ok(parts[0].with_shape(shape)),
            [only] => Ok(only.with_shape(shape)),
            _ if filled.iter().all(|part| matches!(part.data, Data::Integers(_))) => {
                self.reserve(&shape)?;
                let numbers = filled.iter().map(|part| part.sizes()).collect::<Result<Vec<_>>>()?;
                Ok(Tensor::integers(numbers.concat()).with_kind(filled[0].kind))
            }
            _ => {
                let whole = filled.iter().all(|part| part.kind.is_whole());
                let kind = if whole { filled[0].kind } else { Type::Float };
                self.apply(kind, shape, &filled, |parts| Op::Concat(parts.to_vec()))
            }
        }
    }

    pub fn concat(&self, parts: &[Tensor], axis: usize) -> Result<Tensor> {
        let mismatch = || invalid("it joins tensors whose shapes differ");
        if parts.iter().any(|part| part.shape.rank() != parts[0].shape.rank()) {
            return Err(mismatch());
        }
        parts.iter().try_for_each(|part| part.shape.refuse_batch_among(&[axis]))?;
        let (parts, batch) = self.align(parts.to_vec())?;
        let across = |part: &Tensor| part.shape.with_size(axis, 0).dims;
        if parts.iter().any(|part| across(part) != across(&parts[0])) {
            return Err(mismatch());
        }
        let size = parts.iter().map(|part| part.shape.dims[axis]).sum();
        let shape = Shape { batch, ..parts[0].shape.with_size(axis, size) };
        self.reserve(&shape)?;

        let joined = self.join(&parts)?;
        let (outer, inner) = shape.around(axis);
        if outer == 1 {
            return Ok(joined.with_shape(shape));
        }
        let mut positions = Vec::with_capacity(shape.len());
        let runs = parts.iter().map(|part| part.shape.dims[axis] * inner);
        let runs: Vec<usize> = runs.filter(|&run| run > 0).collect();
        for block in 0..outer {
            let mut start = 0;
            for run in &runs {
                positions.extend(start + block * run..start + (block + 1) * run);
                start += outer * run;
            }
        }
        self.gather(&joined, shape, &positions)
    }

    /// `tensors`, all with the shape that they broadcast to.
    pub fn broadcast<const N: usize>(&self, tensors: [&Tensor; N]) -> Result<[Tensor; N]> {
        let rank = tensors.iter().map(|x| x.shape.rank()).max().unwrap_or(0);
        let (aligned, batch) =
            self.align(tensors.map(|x| x.with_shape(x.shape.with_rank(rank))).into())?;
        let shape = Shape { batch, ..common_shape(aligned.iter().map(|x| &x.shape), rank)? };
        let mut results = tensors.map(Tensor::clone);
        for (result, x) in results.iter_mut().zip(&aligned) {
            *result = self.view(x, shape.clone(), &x.shape.strides(), 0)?;
        }
        Ok(results)
    }

    /// The numbers of `x` at `indices` along `axis`. A step along each axis of `shape` moves
    /// through `x` by `strides`, and through `indices` by `index_strides`.
    pub fn index(
        &self,
        (x, strides): (&Tensor, &[usize]),
        axis: usize,
        (indices, index_strides): (&Tensor, &[usize]),
        shape: Shape,
    ) -> Result<Tensor> {
        self.reserve(&shape)?;
        let (size, stride) = (x.shape.dims[axis], x.shape.around(axis).1);
        let mut starts = positions(&shape.dims, strides, 0);
        if indices.is_constant() {
            let (indices, which) = (indices.ints()?, positions(&shape.dims, index_strides, 0));
            for (start, index) in starts.iter_mut().zip(pick(&indices, &which)) {
                *start += position("index", index, size)? * stride;
            }
            return self.gather(x, shape, &starts);
        }

        let float = |numbers: Vec<usize>| {
            Tensor::floats(&numbers.into_iter().map(|n| n as f32).collect::<Vec<_>>())
        };
        let mut at = indices.clone().with_kind(Type::Float);
        if size < x.shape.len() || self.bounds(indices).0 < 0.0 {
            // This lookup turns an index outside the axis into NaN, before it can land elsewhere.
            let offsets = float((0..size).map(|index| index * stride).collect());
            let wrapped = self.add(&at, &Tensor::float(size as f32))?;
            let negative = self.binary(Binary::Less, &at, &Tensor::float(0.0))?;
            at = self.lookup(&offsets, &self.select(&negative, &wrapped, &at)?)?;
        }
        at = self.view(&at, shape.clone(), index_strides, 0)?;
        if size < x.shape.len() {
            at = self.add(&at, &float(starts).with_shape(shape))?;
        }
        self.lookup(x, &at)
    }

    fn lookup(&self, table: &Tensor, at: &Tensor) -> Result<Tensor> {
        let lookup = |x: &[_]| Op::Lookup { table: x[0], positions: x[1] };
        self.apply(table.kind, at.shape.clone(), &[table, at], lookup)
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
