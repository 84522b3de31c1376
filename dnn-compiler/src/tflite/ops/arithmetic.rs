//! Activations, element-wise arithmetic and reductions.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::tensor::Tensor;
use crate::graph::{Binary, Reduction, RowFunction, Unary};
use crate::tflite::node::{Node, OptionsType};

pub const ADD: OptionsType = OptionsType { tag: 11, fields: 2 };
pub const DIV: OptionsType = OptionsType { tag: 29, fields: 1 };
pub const MUL: OptionsType = OptionsType { tag: 21, fields: 1 };
pub const SUB: OptionsType = OptionsType { tag: 28, fields: 2 };
const CUMSUM: OptionsType = OptionsType { tag: 102, fields: 2 };
const GELU: OptionsType = OptionsType { tag: 116, fields: 1 };
const L2_NORM: OptionsType = OptionsType { tag: 12, fields: 1 };
pub const LEAKY_RELU: OptionsType = OptionsType { tag: 75, fields: 1 };
const REDUCER: OptionsType = OptionsType { tag: 27, fields: 1 };
pub const SOFTMAX: OptionsType = OptionsType { tag: 9, fields: 1 };

/// The function that an `ActivationFunctionType` names.
pub fn activation(code: u8) -> Result<Option<Unary>> {
    Ok(Some(match code {
        0 => return Ok(None),
        1 => Unary::Relu,
        2 => Unary::Clip(-1.0, 1.0),
        3 => Unary::Clip(0.0, 6.0),
        4 => Unary::Tanh,
        _ => return Err(unsupported("its fused activation is not supported")),
    }))
}

/// The activation in this field of the options of any operator but an LSTM.
pub fn fused(node: &Node, options: OptionsType, field: usize) -> Result<Option<Unary>> {
    match activation(node.options(options)?.choice(field)?)? {
        Some(Unary::Tanh) => {
            Err(invalid("it has a fused tanh, which the interpreter would leave out"))
        }
        function => Ok(function),
    }
}

pub fn activate(b: &TensorBuilder, x: &Tensor, function: Option<Unary>) -> Result<Tensor> {
    match function {
        None => Ok(x.clone()),
        Some(Unary::Clip(low, high)) if x.kind.is_whole() => {
            let raised = b.binary(Binary::Max, x, &x.like(low as i8))?;
            b.binary(Binary::Min, &raised, &x.like(high as i8))
        }
        Some(function) => b.unary(function, x),
    }
}

pub fn gelu(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let is_approximate = node.options(GELU)?.flag(0)?;
    b.unary(if is_approximate { Unary::GeluTanh } else { Unary::Gelu }, node.input(0)?)
}

pub fn leaky_relu(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    b.unary(Unary::LeakyRelu(node.options(LEAKY_RELU)?.float(0)?), node.input(0)?)
}

pub fn softmax(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let beta = node.options(SOFTMAX)?.float(0)?;
    of_rows(b, &b.scale(node.floats(0)?, beta)?, RowFunction::Softmax)
}

pub fn of_rows(b: &TensorBuilder, x: &Tensor, function: RowFunction) -> Result<Tensor> {
    b.along(x, &[x.shape.axis(-1)?], function)
}

pub fn l2_normalization(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    /// The kernel's own, whatever the model's author asked for.
    const LEAST_NORM: f32 = 1e-6;
    if node.options(L2_NORM)?.choice(0)? != 0 {
        return Err(invalid("it has a fused activation"));
    }
    let x = node.floats(0)?;
    let norm = b.l2_norm(x, &[x.shape.axis(-1)?])?;
    b.div(x, &b.binary(Binary::Max, &norm, &Tensor::float(LEAST_NORM))?)
}

pub fn binary(b: &TensorBuilder, node: &Node, function: Binary) -> Result<Tensor> {
    let (x, y) = (node.input(0)?, node.input(1)?);
    for (position, own, other) in [(0, x, y), (1, y, x)] {
        // Elsewhere an infinity may be a mask, but nothing stores NaN on purpose.
        if own.flaw.is_some() && (own.has_nan() || function == Binary::Add && b.awaits_bias(other))
        {
            node.bias(position)?;
        }
    }
    b.binary(function, x, y)
}

pub fn add_n(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let terms = node.all()?;
    terms[1..].iter().try_fold(terms[0].clone(), |sum, term| b.add(&sum, term))
}

pub fn floor_div(b: &TensorBuilder, x: &Tensor, y: &Tensor) -> Result<Tensor> {
    if x.kind.is_whole() && y.kind.is_whole() {
        return b.div(&b.sub(x, &b.modulo(x, y)?)?, y);
    }
    b.unary(Unary::Floor, &b.div(x, y)?)
}

pub fn floor_mod(b: &TensorBuilder, x: &Tensor, y: &Tensor) -> Result<Tensor> {
    if x.kind.is_whole() && y.kind.is_whole() {
        return b.modulo(x, y);
    }
    Err(unsupported("it takes the remainder of floats"))
}

/// A condition that is a vector chooses along the first axis.
pub fn select(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (condition, x) = (node.input(0)?, node.input(1)?);
    let rank = condition.shape.rank();
    let shape = condition.shape.with_ones(rank, x.shape.rank().saturating_sub(rank));
    b.select(&condition.with_shape(shape), x, node.input(2)?)
}

pub fn reduce(b: &TensorBuilder, node: &Node, reduction: Reduction) -> Result<Tensor> {
    reduce_with(node, |x, axes| b.reduce(reduction, x, axes))
}

/// An axis may be named twice, and if none is named nothing is reduced.
pub fn reduce_with(
    node: &Node,
    reduce: impl Fn(&Tensor, &[usize]) -> Result<Tensor>,
) -> Result<Tensor> {
    let (x, keeps_axes) = (node.input(0)?, node.options(REDUCER)?.flag(0)?);
    let axes = node.input(1)?.ints()?.into_iter().map(|axis| x.shape.axis(axis));
    let mut axes = axes.collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    let reduced = reduce(x, &axes)?;
    Ok(if keeps_axes { reduced } else { reduced.without_axes(&axes) })
}

pub fn arg_max(b: &TensorBuilder, node: &Node, x: &Tensor) -> Result<Tensor> {
    let axis = node.axis(1, x)?;
    b.cast(&b.reduce(Reduction::ArgMax, x, &[axis])?.without_axes(&[axis]), node.result_type()?)
}

pub fn cumsum(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, options) = (node.input(0)?, node.options(CUMSUM)?);
    b.running_sum(x, node.axis(1, x)?, options.flag(0)?, options.flag(1)?)
}
