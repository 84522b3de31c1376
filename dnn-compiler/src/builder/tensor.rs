//! A value with its type and its shape, as far as one example is concerned.

use std::rc::Rc;

use super::fault::{Result, invalid, mixes_rows, needs_integers, unsupported};
use super::integer::Integer;
use super::shape::Shape;
use crate::error::Refusal;
use crate::graph::Value;
use crate::text::quoted;

#[derive(Clone, Debug)]
pub struct Tensor {
    pub kind: Type,
    pub shape: Shape,
    /// Row-major.
    pub data: Data,
    /// Describes the first NaN or infinity of the stored tensor that these numbers are taken from.
    pub flaw: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
pub enum Data {
    Floats(Rc<[f32]>),
    /// Booleans too.
    Integers(Rc<[Integer]>),
    Computed(Value),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// `float` or `double`.
    Float,
    /// `float16` or `bfloat16`. Only constants have this type, on their way to a `Cast`.
    Half,
    Bool,
    Integer {
        bits: u32,
        signed: bool,
    },
}

impl Type {
    pub const INT64: Self = Self::Integer { bits: 64, signed: true };

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Bool | Self::Integer { .. })
    }

    /// The least and the greatest value.
    pub fn range(self) -> (f64, f64) {
        match self {
            Self::Float | Self::Half => (f32::MIN.into(), f32::MAX.into()),
            Self::Bool => (0.0, 1.0),
            Self::Integer { bits, signed } => {
                let end = 2f64.powi(bits as i32 - i32::from(signed));
                (if signed { -end } else { 0.0 }, end - 1.0)
            }
        }
    }

    /// Refuses arithmetic that rounds each result to 16 bits.
    pub fn computable(self) -> Result<Self> {
        if self == Self::Half {
            let cause = "it computes in 16-bit floats, whose rounding f32 does not reproduce";
            let help = "export the model in float32; `storage = f16` keeps its weights in 16 bits";
            return Err(Refusal::new(cause, help));
        }
        Ok(self)
    }
}

impl Tensor {
    pub fn new(kind: Type, shape: Shape, data: Data) -> Self {
        Self { kind, shape, data, flaw: None }
    }

    /// A tensor whose shape holds no numbers.
    pub fn empty(kind: Type, shape: Shape) -> Self {
        let none =
            if kind.is_whole() { Data::Integers([].into()) } else { Data::Floats([].into()) };
        Self::new(kind, shape, none)
    }

    pub fn float(number: f32) -> Self {
        Self::floats(&[number]).with_shape(Shape::of([]))
    }

    pub fn floats(numbers: &[f32]) -> Self {
        Self::new(Type::Float, Shape::of([numbers.len()]), Data::Floats(numbers.into()))
    }

    pub fn integer(number: i64) -> Self {
        Self::integers([number]).with_shape(Shape::of([]))
    }

    pub fn integers(numbers: impl IntoIterator<Item: Into<Integer>>) -> Self {
        let numbers: Rc<[Integer]> = numbers.into_iter().map(Into::into).collect();
        Self::new(Type::INT64, Shape::of([numbers.len()]), Data::Integers(numbers))
    }

    /// A scalar of this tensor's type.
    pub fn like(&self, number: i8) -> Self {
        let whole = self.kind.is_whole();
        let scalar = if whole { Self::integer(number.into()) } else { Self::float(number.into()) };
        scalar.with_kind(self.kind)
    }

    /// The same numbers in the same order.
    pub fn with_shape(&self, shape: Shape) -> Self {
        Self { shape, ..self.clone() }
    }

    /// Drops `axes`, whose sizes are 1.
    pub fn without_axes(&self, axes: &[usize]) -> Self {
        self.with_shape(self.shape.without(axes))
    }

    pub fn with_kind(self, kind: Type) -> Self {
        Self { kind, ..self }
    }

    pub fn is_constant(&self) -> bool {
        !matches!(self.data, Data::Computed(_))
    }

    pub fn has_nan(&self) -> bool {
        matches!(&self.data, Data::Floats(numbers) if numbers.iter().any(|number| number.is_nan()))
    }

    /// The value of a constant whose numbers are all the same float.
    pub fn uniform(&self) -> Option<f32> {
        let Data::Floats(numbers) = &self.data else { return None };
        numbers.first().copied().filter(|first| numbers.iter().all(|number| number == first))
    }

    /// The numbers of a constant that may mention the batch size, such as a shape.
    pub fn sizes(&self) -> Result<&[Integer]> {
        match &self.data {
            Data::Integers(numbers) => Ok(numbers),
            Data::Floats(_) => Err(needs_integers()),
            Data::Computed(_) => Err(unsupported("its shape or its axes depend on the input")),
        }
    }

    /// The numbers of a constant, such as axes or indices.
    pub fn ints(&self) -> Result<Vec<i64>> {
        self.sizes()?.iter().map(|number| number.fixed().ok_or_else(mixes_rows)).collect()
    }

    pub fn int(&self) -> Result<i64> {
        match self.ints()?[..] {
            [number] => Ok(number),
            _ => Err(invalid("it is given a list where it needs one number")),
        }
    }

    /// Says where the first NaN or infinity is, in a constant called `name`.
    pub fn find_flaw(&self, name: &str) -> Option<Rc<str>> {
        self.find_outside(f32::MIN, name)
    }

    fn find_outside(&self, lowest: f32, name: &str) -> Option<Rc<str>> {
        let Data::Floats(numbers) = &self.data else { return None };
        let (numbers, count, mut at) = (&numbers[..], numbers.len(), 0);
        while at < count && lowest <= numbers[at] && numbers[at] <= f32::MAX {
            at += 1;
        }
        let number = numbers.get(at)?;
        let along = |axis| self.shape.index_along(axis, at);
        let index: Vec<usize> = (0..self.shape.rank()).map(along).collect();
        Some(format!("{} has {number} at index {index:?}", quoted(name)).into())
    }

    /// Refuses a weight with a NaN or an infinity.
    pub fn finite(&self, name: &str) -> Result<&Self> {
        let Some(flaw) = self.find_flaw(name) else { return Ok(self) };
        Err(diverged(self.flaw.as_ref().unwrap_or(&flaw)))
    }

    /// As [`Self::finite`], but minus infinity masks an output.
    pub fn finite_or_mask(&self, name: &str) -> Result<&Self> {
        self.find_outside(f32::NEG_INFINITY, name).map_or(Ok(self), |flaw| Err(diverged(&flaw)))
    }
}

fn diverged(flaw: &str) -> Refusal {
    Refusal::new(
        flaw,
        "training diverged or the file is damaged: export a model with finite weights",
    )
}
