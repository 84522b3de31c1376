//! Activations, as functions that a layer names and as layers of their own.

use serde_json::Value;

use super::{computing, features};
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid};
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::graph::{Binary, Reduction, RowFunction, Unary};
use crate::keras::call::Call;
use crate::keras::definition::{Definition, OTHER_WAYS};
use crate::keras::layer::{Body, Flawed};
use crate::keras::settings::Settings;
use crate::text::quoted;

#[derive(Clone, Copy)]
pub enum Activation {
    Linear,
    Unary(Unary),
    /// Along the last axis.
    Row(RowFunction),
    Formula(fn(&TensorBuilder, &Tensor) -> Result<Tensor>),
    /// The layer's part at this position.
    Layer(usize),
}

impl Activation {
    /// Keras's function of this name. Before the version that brought it, the name was a user's.
    pub fn named(name: &str, version: (u32, u32)) -> Option<Self> {
        use Activation::{Formula, Row};
        let unary = Self::Unary;
        Some(match name {
            "linear" => Self::Linear,
            "relu" => unary(Unary::Relu),
            "elu" => unary(Unary::Elu(1.0)),
            "selu" => unary(Unary::Selu),
            "softplus" => unary(Unary::Softplus),
            "tanh" => unary(Unary::Tanh),
            "sigmoid" => unary(Unary::Sigmoid),
            "exponential" => unary(Unary::Exp),
            "softmax" | "softmax_v2" => Row(RowFunction::Softmax),
            "softsign" => Formula(TensorBuilder::softsign),
            "hard_sigmoid" if version < (3, 0) => Formula(|b, x| b.ramp(x, 0.2, 0.5)),
            "hard_sigmoid" => Formula(|b, x| b.ramp(x, 1.0 / 6.0, 0.5)),
            "relu6" => unary(Unary::Clip(0.0, 6.0)),
            "leaky_relu" => unary(Unary::LeakyRelu(0.2)),
            "log_softmax" | "log_softmax_v2" => Row(RowFunction::LogSoftmax),
            "swish" | "silu" if version >= (2, 3) => unary(Unary::Silu),
            "gelu" if version >= (2, 4) => unary(Unary::Gelu),
            "mish" if version >= (2, 12) => unary(Unary::Mish),
            _ if version < (3, 0) => return None,
            "celu" => unary(Unary::Elu(1.0)),
            "hard_tanh" => unary(Unary::Clip(-1.0, 1.0)),
            "hard_silu" | "hard_swish" => Formula(TensorBuilder::hard_swish),
            "sparse_sigmoid" => Formula(|b, x| b.ramp(x, 0.5, 0.5)),
            "log_sigmoid" => Formula(|b, x| {
                b.unary(Unary::Neg, &b.unary(Unary::Softplus, &b.unary(Unary::Neg, x)?)?)
            }),
            "tanh_shrink" => Formula(|b, x| b.sub(x, &b.unary(Unary::Tanh, x)?)),
            "soft_shrink" => Formula(|b, x| b.sub(x, &b.unary(Unary::Clip(-0.5, 0.5), x)?)),
            "hard_shrink" => Formula(|b, x| {
                let size = b.unary(Unary::Abs, x)?;
                b.select(&b.binary(Binary::LessOrEqual, &size, &Tensor::float(0.5))?, &x.like(0), x)
            }),
            "squareplus" => Formula(|b, x| {
                let root = b.unary(Unary::Sqrt, &b.add(&b.mul(x, x)?, &x.like(4))?)?;
                b.scale(&b.add(x, &root)?, 0.5)
            }),
            "sparse_plus" => Formula(|b, x| {
                let ramp = b.ramp(x, 0.5, 0.5)?;
                b.add(&b.mul(&ramp, &ramp)?, &b.unary(Unary::Relu, &b.sub(x, &x.like(1))?)?)
            }),
            "glu" => Formula(glu),
            "sparsemax" => Formula(sparsemax),
            _ => return None,
        })
    }

    /// The setting `key`, which is a function's name, a function or a layer.
    pub fn of(layer: &mut Definition, key: &'static str) -> Flawed<Self> {
        let setting = layer.settings.take(key).unwrap_or_else(|| "linear".into());
        let (name, is_own) = match &setting["config"] {
            Value::Object(_) => return Ok(Self::Layer(layer.part(key, setting)?)),
            Value::String(name) => (name.as_str(), has_usual_meaning(name, &setting["module"])),
            _ => (setting.as_str().unwrap_or_default(), true),
        };
        let Some(activation) = Self::named(name, layer.writer.version).filter(|_| is_own) else {
            let cause = format!(
                "its `{key}` is {}, which is not from `keras.activations` or `tf.nn`",
                quoted(name)
            );
            return Err(Refusal::new(cause, OTHER_WAYS).into());
        };
        if key == "activation" {
            layer.layer.activation = match activation {
                Self::Linear | Self::Layer(_) => None,
                Self::Unary(function) => Some(function.to_string()),
                Self::Row(function) => Some(function.to_string()),
                Self::Formula(_) => Some(name.to_owned()),
            };
        }
        Ok(activation)
    }

    pub fn apply(self, call: &Call, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Linear => Ok(x.clone()),
            Self::Unary(function) => call.b.unary(function, x),
            Self::Row(function) => call.b.along(x, &[x.shape.axis(-1)?], function),
            Self::Formula(formula) => formula(call.b, x),
            Self::Layer(part) => match &call.compute_part(part, std::slice::from_ref(x))?[..] {
                [y] if y.shape == x.shape => Ok(y.clone()),
                _ => Err(invalid("its activation changes the shape")),
            },
        }
    }
}

/// The functions of `keras.ops`, JAX and PyTorch have the same names, but not all the same defaults.
fn has_usual_meaning(function: &str, module: &Value) -> bool {
    match module.as_str().unwrap_or_default() {
        "keras.activations" => true,
        // Some versions name no module. Only TensorFlow numbers its functions.
        "builtins" => function.ends_with("softmax_v2"),
        module => module.starts_with("tensorflow.python.ops."),
    }
}

fn glu(b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
    let last = x.shape.axis(-1)?;
    let halves = b.cut(x, last, &[x.shape.dims[last] / 2; 2])?;
    b.mul(&halves[0], &b.unary(Unary::Sigmoid, &halves[1])?)
}

/// Each entry proposes the threshold at which it and all larger ones would add up to 1, and the
/// highest proposal is the true one. That needs no sorting.
fn sparsemax(b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
    let last = x.shape.axis(-1)?;
    features(x, last)?;
    let [entries, others] = [last + 1, last].map(|at| x.with_shape(x.shape.with_ones(at, 1)));
    let is_kept = b.binary(Binary::LessOrEqual, &entries, &others)?;
    let total =
        |y: &Tensor| b.reduce(Reduction::Sum, &b.select(&is_kept, y, &x.like(0))?, &[last + 1]);
    let proposals = b.div(&b.sub(&total(&others)?, &x.like(1))?, &total(&x.like(1))?)?;
    b.unary(Unary::Relu, &b.sub(x, &b.max(&proposals.with_shape(x.shape.clone()), &[last])?)?)
}

pub fn layer(layer: &mut Definition) -> Flawed<Body> {
    let activation = Activation::of(layer, "activation")?;
    computing(move |call, x| activation.apply(call, x))
}

/// Keras's most general rectifier, which is both a layer and an operation.
pub fn relu(
    settings: &mut Settings,
) -> Result<impl Fn(&TensorBuilder, &Tensor) -> Result<Tensor> + use<>> {
    let slope = settings.number("negative_slope", 0.0)?;
    let threshold = settings.number("threshold", 0.0)?;
    let ceiling = settings.optional_number("max_value")?;
    if ceiling.is_some_and(|ceiling| ceiling < 0.0) {
        return Err(invalid("its `max_value` is negative"));
    }
    Ok(move |b: &TensorBuilder, x: &Tensor| {
        let above = match (threshold, ceiling) {
            (0.0, None) if slope != 0.0 => return b.unary(Unary::LeakyRelu(slope), x),
            (0.0, None) => b.unary(Unary::Relu, x)?,
            (0.0, Some(ceiling)) => b.unary(Unary::Clip(0.0, ceiling), x)?,
            (_, None) => b.thresholded(x, threshold)?,
            (_, Some(ceiling)) => {
                b.unary(Unary::Clip(0.0, ceiling), &b.thresholded(x, threshold)?)?
            }
        };
        if slope == 0.0 {
            return Ok(above);
        }
        let shortfall = b.unary(Unary::Relu, &b.sub(&Tensor::float(threshold), x)?)?;
        b.sub(&above, &b.scale(&shortfall, slope)?)
    })
}

pub fn relu_layer(layer: &mut Definition) -> Flawed<Body> {
    let relu = relu(&mut layer.settings)?;
    computing(move |call, x| relu(call.b, x))
}

pub fn leaky_relu(layer: &mut Definition) -> Flawed<Body> {
    let key = if layer.settings.has("alpha") { "alpha" } else { "negative_slope" };
    let slope = layer.settings.number(key, 0.3)?;
    computing(move |call, x| call.b.unary(Unary::LeakyRelu(slope), x))
}

pub fn elu(layer: &mut Definition) -> Flawed<Body> {
    let alpha = layer.settings.number("alpha", 1.0)?;
    computing(move |call, x| call.b.unary(Unary::Elu(alpha), x))
}

pub fn thresholded(layer: &mut Definition) -> Flawed<Body> {
    let theta = layer.settings.number("theta", 1.0)?;
    computing(move |call, x| call.b.thresholded(x, theta))
}

pub fn prelu(layer: &mut Definition) -> Flawed<Body> {
    let shared = layer.settings.ints("shared_axes")?.unwrap_or_default();
    layer.variables("alpha");
    computing(move |call, x| {
        let size = |axis| if shared.contains(&(axis as i64)) { Ok(1) } else { features(x, axis) };
        let dims = (1..x.shape.rank()).map(size).collect::<Result<Vec<_>>>()?;
        call.b.prelu(x, &call.layer.weight("alpha", &dims)?)
    })
}

pub fn softmax(layer: &mut Definition) -> Flawed<Body> {
    layer.settings.ignore("robust_masking");
    let axes = layer.settings.ints("axis")?.unwrap_or_else(|| vec![-1]);
    computing(move |call, x| call.b.along(x, &x.shape.axes(&axes)?, RowFunction::Softmax))
}
