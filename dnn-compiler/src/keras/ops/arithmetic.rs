//! Operations that compute.

use super::first;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid};
use crate::builder::tensor::{Data, Tensor, Type};
use crate::graph::{Binary, RowFunction, Unary};
use crate::keras::call::Call;
use crate::keras::definition::dtype;
use crate::keras::layers::activation;
use crate::keras::layers::merging::refuse_integers;
use crate::keras::settings::{lacks, not_computed};

type OfTwo = fn(&TensorBuilder, &Tensor, &Tensor) -> Result<Tensor>;

/// As [`first`], for an operation that computes only floats.
fn floats(call: &mut Call, others: &str) -> Result<Tensor> {
    let x = first(call, others)?;
    refuse_integers(std::slice::from_ref(&x)).map(|()| x)
}

fn operands(call: &mut Call) -> Result<[Tensor; 2]> {
    call.accept("x1|x x2|y|b")?;
    Ok([call.tensor("x1")?, call.tensor("x2")?])
}

pub fn binary(call: &mut Call, function: OfTwo) -> Result<Tensor> {
    let [x, y] = operands(call)?;
    // A constant without fractions may be a Python integer, which takes the other operand's type.
    let has_fractions = |x: &Tensor| match &x.data {
        Data::Floats(numbers) => numbers.iter().any(|number| number.fract() != 0.0),
        Data::Integers(_) | Data::Computed(_) => true,
    };
    refuse_integers(&Vec::from_iter([x.clone(), y.clone()].into_iter().filter(has_fractions)))?;
    function(call.b, &call.floats(&x)?, &call.floats(&y)?)
}

/// An operation whose result does not depend on the types of its operands.
pub fn as_floats(call: &mut Call, function: OfTwo) -> Result<Tensor> {
    let [x, y] = operands(call)?;
    function(call.b, &call.floats(&x)?, &call.floats(&y)?)
}

pub fn matmul(call: &mut Call) -> Result<Tensor> {
    let [x, y] = operands(call)?;
    let arguments = &mut call.arguments;
    let swaps = [arguments.flag("transpose_a", false)?, arguments.flag("transpose_b", false)?];
    if x.shape.rank() < 2 && swaps[0] || y.shape.rank() < 2 && swaps[1] {
        return Err(invalid("it transposes a vector"));
    }
    call.b.matmul_swapped((&x, swaps[0]), (&y, swaps[1]))
}

pub fn select(call: &mut Call) -> Result<Tensor> {
    call.accept("condition x1|x x2|y")?;
    let [condition, x, y] = ["condition", "x1", "x2"].map(|key| call.tensor(key));
    let (condition, choices) = (call.b.cast(&condition?, Type::Bool)?, [x?, y?]);
    refuse_integers(&choices)?;
    call.b.select(&condition, &call.floats(&choices[0])?, &call.floats(&choices[1])?)
}

pub fn clip(call: &mut Call) -> Result<Tensor> {
    let x = floats(call, "x_min|clip_value_min x_max|clip_value_max")?;
    let (b, low, high) = (call.b, call.tensor("x_min")?, call.tensor("x_max")?);
    let scalar = |bound: &Tensor| bound.uniform().filter(|_| bound.shape.rank() == 0);
    match scalar(&low).zip(scalar(&high)) {
        Some((low, high)) if low <= high => b.unary(Unary::Clip(low, high), &x),
        Some(_) => Err(invalid("its bounds cross")),
        None => b.binary(Binary::Min, &b.binary(Binary::Max, &x, &low)?, &high),
    }
}

pub fn cast(call: &mut Call) -> Result<Tensor> {
    let x = first(call, "dtype")?;
    call.b.cast(&x, dtype(&call.arguments.text("dtype")?.ok_or_else(|| lacks("dtype"))?)?)
}

pub fn function(
    call: &mut Call,
    function: impl FnOnce(&TensorBuilder, &Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    function(call.b, &floats(call, "")?)
}

pub fn unary(call: &mut Call, unary: Unary) -> Result<Tensor> {
    function(call, |b, x| b.unary(unary, x))
}

pub fn with_number(
    call: &mut Call,
    key: &str,
    default: f32,
    make: fn(f32) -> Unary,
) -> Result<Tensor> {
    let number = call.arguments.number(key, default)?;
    unary(call, make(number))
}

pub fn silu(call: &mut Call) -> Result<Tensor> {
    match call.arguments.number("beta", 1.0)? {
        1.0 => unary(call, Unary::Silu),
        beta => function(call, |b, x| b.mul(x, &b.unary(Unary::Sigmoid, &b.scale(x, beta)?)?)),
    }
}

pub fn gelu(call: &mut Call, approximates: bool) -> Result<Tensor> {
    let approximates = call.arguments.flag("approximate", approximates)?;
    unary(call, if approximates { Unary::GeluTanh } else { Unary::Gelu })
}

pub fn relu(call: &mut Call) -> Result<Tensor> {
    let relu = activation::relu(&mut call.arguments)?;
    function(call, relu)
}

/// To Keras 3, an axis of `None` means all; to TensorFlow, the last.
pub fn row(call: &mut Call, function: RowFunction, none_is_all: bool) -> Result<Tensor> {
    let is_given = call.arguments.has("axis");
    let x = floats(call, "axis")?;
    let axes = match call.arguments.ints("axis")? {
        None if is_given && none_is_all => x.shape.other_axes(&[]),
        axes => x.shape.axes(&axes.unwrap_or_else(|| vec![-1]))?,
    };
    call.b.along(&x, &axes, function)
}

pub fn reduce(
    call: &mut Call,
    reduce: fn(&TensorBuilder, &Tensor, &[usize]) -> Result<Tensor>,
) -> Result<Tensor> {
    let x = floats(call, "axis keepdims")?;
    call.arguments.refuse("dtype")?;
    if let Some(initial) = call.arguments.take("initial") {
        return Err(not_computed("initial", &initial));
    }
    let axes = call.arguments.ints("axis")?;
    let axes = axes.map_or(Ok(x.shape.other_axes(&[])), |axes| x.shape.axes(&axes))?;
    let y = reduce(call.b, &x, &axes)?;
    match call.arguments.flag("keepdims", false)? {
        true => Ok(y),
        false => Ok(y.with_shape(y.shape.select(&y.shape.other_axes(&axes)))),
    }
}
