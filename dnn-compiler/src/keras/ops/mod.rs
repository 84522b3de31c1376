//! What Keras records for arithmetic between layers: `keras.ops` in Keras 3, which names a class,
//! and TensorFlow's functions in Keras 2. An operation's settings are treated as its arguments.

mod arithmetic;
mod movement;

use self::arithmetic::{as_floats, binary, function, reduce, row, unary};
use super::call::Call;
use super::definition::{Definition, OTHER_WAYS};
use super::layer::{Body, Flawed};
use super::settings::{Settings, lacks};
use crate::builder::TensorBuilder;
use crate::builder::fault::Result;
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::graph::{Binary, Reduction, RowFunction, Unary};
use crate::text::quoted;

pub fn of_tensorflow(layer: &mut Definition) -> Flawed<Body> {
    let symbol = layer.settings.text("function")?.ok_or_else(|| lacks("function"))?;
    Ok(define(&symbol, Settings::default()))
}

pub fn define(name: &str, settings: Settings) -> Body {
    let name = name.to_owned();
    Body::Computed(Box::new(move |call| {
        call.arguments.extend(settings.clone());
        call.arguments.ignore("name");
        match name.as_str() {
            "Split" => movement::split(call, false),
            "split" => movement::split(call, true),
            name => Ok(vec![operation(call, name)?]),
        }
    }))
}

fn operation(call: &mut Call, name: &str) -> Result<Tensor> {
    type B = TensorBuilder;
    match name {
        "Add" | "math.add" | "__operators__.add" => binary(call, B::add),
        "Subtract" | "math.subtract" => binary(call, B::sub),
        "Multiply" | "math.multiply" => binary(call, B::mul),
        "Divide" | "TrueDivide" | "math.divide" | "math.truediv" => as_floats(call, B::div),
        "Power" | "math.pow" => binary(call, B::power),
        "Maximum" | "math.maximum" => binary(call, |b, x, y| b.binary(Binary::Max, x, y)),
        "Minimum" | "math.minimum" => binary(call, |b, x, y| b.binary(Binary::Min, x, y)),
        "Matmul" | "linalg.matmul" => arithmetic::matmul(call),
        "Less" | "math.less" => as_floats(call, B::less),
        "Greater" | "math.greater" => as_floats(call, |b, x, y| b.less(y, x)),
        "LessEqual" | "math.less_equal" => {
            as_floats(call, |b, x, y| b.binary(Binary::LessOrEqual, x, y))
        }
        "GreaterEqual" | "math.greater_equal" => {
            as_floats(call, |b, x, y| b.binary(Binary::LessOrEqual, y, x))
        }
        "Where" | "where" => arithmetic::select(call),
        "Clip" | "clip_by_value" => arithmetic::clip(call),
        "Cast" | "cast" => arithmetic::cast(call),

        "Negative" | "math.negative" => unary(call, Unary::Neg),
        "Abs" | "Absolute" | "math.abs" => unary(call, Unary::Abs),
        "Sqrt" | "math.sqrt" => unary(call, Unary::Sqrt),
        "Exp" | "math.exp" => unary(call, Unary::Exp),
        "Log" | "math.log" => unary(call, Unary::Log),
        "Sin" | "math.sin" => unary(call, Unary::Sin),
        "Cos" | "math.cos" => unary(call, Unary::Cos),
        "Erf" | "math.erf" => unary(call, Unary::Erf),
        "Floor" | "math.floor" => unary(call, Unary::Floor),
        "Ceil" | "math.ceil" => unary(call, Unary::Ceil),
        "Square" | "math.square" => function(call, |b, x| b.mul(x, x)),
        "Sign" | "math.sign" => function(call, B::sign),
        "Reciprocal" | "math.reciprocal" => function(call, |b, x| b.div(&x.like(1), x)),
        "Rsqrt" | "math.rsqrt" => {
            function(call, |b, x| b.div(&x.like(1), &b.unary(Unary::Sqrt, x)?))
        }

        "Tanh" | "math.tanh" => unary(call, Unary::Tanh),
        "Sigmoid" | "math.sigmoid" => unary(call, Unary::Sigmoid),
        "Relu" | "nn.relu" => unary(call, Unary::Relu),
        "Relu6" | "nn.relu6" => unary(call, Unary::Clip(0.0, 6.0)),
        "Selu" | "nn.selu" => unary(call, Unary::Selu),
        "Softplus" | "math.softplus" => unary(call, Unary::Softplus),
        "Mish" => unary(call, Unary::Mish),
        "Softsign" | "nn.softsign" => function(call, B::softsign),
        "HardSigmoid" => function(call, |b, x| b.ramp(x, 1.0 / 6.0, 0.5)),
        "HardSilu" => function(call, B::hard_swish),
        "Silu" | "nn.silu" | "nn.swish" => arithmetic::silu(call),
        "Elu" | "nn.elu" => arithmetic::with_number(call, "alpha", 1.0, Unary::Elu),
        "LeakyRelu" => arithmetic::with_number(call, "negative_slope", 0.2, Unary::LeakyRelu),
        "nn.leaky_relu" => arithmetic::with_number(call, "alpha", 0.2, Unary::LeakyRelu),
        "Gelu" => arithmetic::gelu(call, true),
        "nn.gelu" => arithmetic::gelu(call, false),
        "ReLU" => arithmetic::relu(call),
        "Softmax" => row(call, RowFunction::Softmax, true),
        "LogSoftmax" => row(call, RowFunction::LogSoftmax, true),
        "nn.softmax" => row(call, RowFunction::Softmax, false),
        "nn.log_softmax" => row(call, RowFunction::LogSoftmax, false),

        "Sum" | "math.reduce_sum" => reduce(call, |b, x, axes| b.reduce(Reduction::Sum, x, axes)),
        "Prod" | "math.reduce_prod" => {
            reduce(call, |b, x, axes| b.reduce(Reduction::Product, x, axes))
        }
        "Min" | "Amin" | "math.reduce_min" => {
            reduce(call, |b, x, axes| b.reduce(Reduction::Min, x, axes))
        }
        "Max" | "Amax" | "math.reduce_max" => reduce(call, B::max),
        "Mean" | "math.reduce_mean" => reduce(call, B::mean),

        "GetItem" | "__operators__.getitem" => movement::get_item(call),
        "Concatenate" | "concat" => movement::join(call, false),
        "Stack" | "stack" => movement::join(call, true),
        "Reshape" | "reshape" => movement::reshape(call),
        "ExpandDims" | "expand_dims" => movement::expand_dims(call),
        "Squeeze" | "squeeze" | "compat.v1.squeeze" => movement::squeeze(call),
        "Transpose" | "transpose" | "compat.v1.transpose" => movement::transpose(call),
        "StopGradient" | "stop_gradient" | "identity" => first(call, ""),
        _ => {
            let cause = format!("it is the operation {}, which is not supported", quoted(name));
            Err(Refusal::new(cause, OTHER_WAYS))
        }
    }
}

/// The first argument of an operation that has these `others`, as [`Call::accept`] takes them.
fn first(call: &mut Call, others: &str) -> Result<Tensor> {
    call.accept(format!("x {others}").trim_end())?;
    call.tensor("x")
}
