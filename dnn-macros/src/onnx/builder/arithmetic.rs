//! Element-wise arithmetic and reductions. Integers are computed as `f32`, and only where that
//! provably gives what integer arithmetic would.

use super::Builder;
use super::facts::Bounds;
use crate::error::Refusal;
use crate::graph::{Binary, Op, Reduction, Unary, Value};
use crate::onnx::fault::{Result, inexact_integers, invalid, mixes_rows, unsupported};
use crate::onnx::integer::{EXACT, Integer};
use crate::onnx::shape::{Shape, pick, positions};
use crate::onnx::tensor::{Data, Tensor, Type};

impl Builder {
    pub fn unary(&self, function: Unary, x: &Tensor) -> Result<Tensor> {
        match function {
            _ if !x.kind.is_whole() => {
                self.apply(Type::Float, x.shape.clone(), &[x], |x| Op::Unary(function, x[0]))
            }
            Unary::Neg => self.sub(&x.like(0), x),
            Unary::Abs if self.bounds(x).0 >= 0.0 => Ok(x.clone()),
            Unary::Abs => self.binary(Binary::Max, x, &self.unary(Unary::Neg, x)?),
            Unary::Relu => self.binary(Binary::Max, x, &x.like(0)),
            _ => Err(invalid("it is given integers where it needs floats")),
        }
    }

    /// Broadcasts its operands.
    pub fn binary(&self, function: Binary, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let whole = a.kind.is_whole() && b.kind.is_whole();
        let kind = match function {
            Binary::Less | Binary::LessOrEqual | Binary::Equal => Type::Bool,
            _ if whole => a.kind,
            _ => Type::Float,
        };
        let [a, b] = self.broadcast([a, b])?;
        if let (Data::Integers(left), Data::Integers(right)) = (&a.data, &b.data) {
            let fold = |(&left, &right)| fold_integers(function, left, right, kind);
            let numbers = left.iter().zip(right.iter()).map(fold).collect::<Result<_>>()?;
            return Ok(Tensor::new(kind, a.shape, Data::Integers(numbers)));
        }
        let make = |x: &[Value]| Op::Binary(function, x[0], x[1]);
        if !whole {
            return self.apply(kind, a.shape.clone(), &[&a, &b], make);
        }

        let divisible = self.bounds(&a).is_within((-EXACT, EXACT));
        if !(self.is_exact(&a) && self.is_exact(&b)) || function == Binary::Div && !divisible {
            return Err(inexact_integers());
        }
        let result = self.apply(kind, a.shape.clone(), &[&a, &b], make)?;
        match function {
            Binary::Add | Binary::Sub | Binary::Mul => self.note_growth(result),
            Binary::Pow => Err(unsupported("it raises integers to a power that is not 1 to 4")),
            // Below 2^24 a quotient never rounds up to the next integer.
            Binary::Div => self.truncate(&result.with_kind(Type::Float), kind, (-EXACT, EXACT)),
            _ => Ok(result),
        }
    }

    pub fn add(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Sub, a, b)
    }

    pub fn mul(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Mul, a, b)
    }

    pub fn div(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Div, a, b)
    }

    pub fn less(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Less, a, b)
    }

    pub fn equal(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.binary(Binary::Equal, a, b)
    }

    /// What is left of the integers `a` after a truncating division by `b`.
    pub fn remainder(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let quotient = self.div(a, b)?;
        if quotient.is_constant() {
            return self.sub(a, &self.mul(&quotient, b)?);
        }
        // The product is no larger than `a`, so it is exact, which bounds alone would not show.
        let left = self.sub(a, &self.mul(&quotient.with_kind(Type::Float), b)?)?;
        let Bounds(low, high) = self.bounds(b);
        let largest = (high.max(-low) - 1.0).max(0.0);
        self.truncate(&left, a.kind, (if self.bounds(a).0 < 0.0 { -largest } else { 0.0 }, largest))
    }

    /// True where `x` is zero.
    pub fn not(&self, x: &Tensor) -> Result<Tensor> {
        self.equal(x, &x.like(0))
    }

    /// `a` where `condition` holds, and otherwise `b`.
    pub fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let [condition, a, b] = self.broadcast([condition, a, b])?;
        let shape = a.shape.clone();
        if let (Data::Integers(_), Data::Integers(_)) = (&condition.data, &a.data) {
            // As a rearrangement, it keeps large integers and the batch size as they are.
            let place = |(i, holds)| if holds == 0 { shape.len() + i } else { i };
            let positions: Vec<_> = condition.ints()?.into_iter().enumerate().map(place).collect();
            return self.gather(&self.join(&[a, b])?, shape, &positions);
        }
        self.apply(a.kind, shape, &[&condition, &a, &b], |x| Op::Select(x[0], x[1], x[2]))
    }

    /// The whole parts of `x`, as integers of type `kind`, which are taken to lie in `range`.
    pub fn truncate(&self, x: &Tensor, kind: Type, range: (f64, f64)) -> Result<Tensor> {
        let whole = self.apply(kind, x.shape.clone(), &[x], |x| Op::Unary(Unary::Trunc, x[0]))?;
        if let Data::Computed(value) = whole.data {
            let facts = &mut self.facts.borrow_mut()[value.0];
            facts.bounds = facts.bounds.clamp(range);
        }
        Ok(whole)
    }

    /// Whether every number of `x` is in the range of `kind`.
    pub fn fits(&self, x: &Tensor, kind: Type) -> bool {
        self.bounds(x).is_within(kind.range())
    }

    pub(super) fn bounds(&self, x: &Tensor) -> Bounds {
        match &x.data {
            Data::Computed(value) => self.facts.borrow()[value.0].bounds,
            Data::Integers(numbers) => Bounds::around(numbers.iter().map(|n| n.value as f64)),
            Data::Floats(_) => Bounds::default(),
        }
    }

    /// Marks a sum or a product of integers that may have left the exact range.
    fn note_growth(&self, result: Tensor) -> Result<Tensor> {
        if let (Data::Computed(value), Type::Integer { bits, signed }) = (&result.data, result.kind)
        {
            // Wrapping is defined for unsigned types, and is what runtimes do for narrow ones.
            if (bits < 32 || !signed) && !self.fits(&result, result.kind) {
                return Err(may_wrap());
            }
            let facts = &mut self.facts.borrow_mut()[value.0];
            facts.rounded = !facts.bounds.is_within((-EXACT, EXACT));
        }
        Ok(result)
    }

    /// Reduces `axes` to size 1.
    pub fn reduce(&self, reduction: Reduction, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let shape = axes.iter().fold(x.shape.clone(), |shape, &axis| shape.with_size(axis, 1));
        let (results, length) = (shape.len(), x.shape.select(axes).len());
        refuse_batch_axis(x, axes)?;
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
            let result = self.note_growth(result)?;
            if self.is_exact(&result) { Ok(result) } else { Err(inexact_integers()) }
        };
        let parts = self.segments(x, axes)?.iter().map(reduce).collect::<Result<Vec<_>>>()?;
        Ok(self.join(&parts)?.with_shape(shape))
    }

    /// Applies an operation on whole vectors, such as softmax, to each run along `axes`.
    pub fn along(&self, x: &Tensor, axes: &[usize], make: impl Fn(Value) -> Op) -> Result<Tensor> {
        refuse_batch_axis(x, axes)?;
        let apply = |x: &Tensor| self.apply(Type::Float, x.shape.clone(), &[x], |x| make(x[0]));
        let parts = self.segments(x, axes)?.iter().map(apply).collect::<Result<Vec<_>>>()?;
        let order = [&x.shape.other_axes(axes), axes].concat();
        self.transpose_back(&self.join(&parts)?.with_shape(x.shape.select(&order)), &order)
    }

    /// The flat runs along `axes`, one for each index into the other axes. There is at least one.
    pub(super) fn segments(&self, x: &Tensor, axes: &[usize]) -> Result<Vec<Tensor>> {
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

/// Handling one more tensor costs about as much as this many numbers.
const SEGMENT_COST: usize = 128;

pub fn may_wrap() -> Refusal {
    unsupported("its integers may overflow their type and wrap around")
}

fn refuse_batch_axis(x: &Tensor, axes: &[usize]) -> Result<()> {
    if x.shape.batch.is_some_and(|axis| axes.contains(&axis)) { Err(mixes_rows()) } else { Ok(()) }
}

fn fold_integers(function: Binary, a: Integer, b: Integer, kind: Type) -> Result<Integer> {
    let (low, high) = kind.range();
    match a.apply(function, b) {
        Some(result) if (low..=high).contains(&(result.value as f64)) => Ok(result),
        None if a.per_row || b.per_row => Err(mixes_rows()),
        _ => Err(unsupported("its integer arithmetic overflows or divides by zero")),
    }
}
