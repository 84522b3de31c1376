//! Keras's layers. Each reads its settings, declares its variables in the order in which Keras
//! makes them, and gives the function that computes a call.

pub mod activation;
mod attention;
mod convolution;
mod dense;
pub mod merging;
mod normalization;
mod pooling;
mod recurrent;
pub mod reshaping;

use super::call::{Call, masked};
use super::definition::{Definition, OTHER_WAYS};
use super::layer::{Body, Flawed};
use super::ops;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::recurrent::CellKind;
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::graph::Binary;
use crate::text::quoted;

type Define = fn(&mut Definition) -> Flawed<Body>;

pub fn find(class: &str) -> Result<Define> {
    // `Conv1D`, `Conv2D` and `Conv3D` are all `ConvND`.
    let family =
        ["1D", "2D", "3D"].iter().fold(class.to_owned(), |it, rank| it.replace(rank, "ND"));
    Ok(match family.as_str() {
        _ if class.contains("ND") => return Err(unknown(class)),
        "Dense" => dense::dense,
        "EinsumDense" => dense::einsum,
        "Embedding" => dense::embedding,
        "MultiHeadAttention" => attention::multi_head,
        "Attention" | "AdditiveAttention" => attention::single_head,

        "ConvND" => convolution::plain,
        "ConvNDTranspose" => convolution::transposed,
        "DepthwiseConvND" => convolution::depthwise,
        "SeparableConvND" => convolution::separable,
        "MaxPoolingND" | "AveragePoolingND" => pooling::sliding,
        "GlobalMaxPoolingND" | "GlobalAveragePoolingND" => pooling::global,
        "AdaptiveMaxPoolingND" | "AdaptiveAveragePoolingND" => pooling::adaptive,

        "LSTM" => |layer| recurrent::recurrent(layer, CellKind::Lstm),
        "GRU" => |layer| recurrent::recurrent(layer, CellKind::Gru),
        "SimpleRNN" => |layer| recurrent::recurrent(layer, CellKind::Rnn),
        "Bidirectional" => recurrent::bidirectional,
        "TimeDistributed" => time_distributed,

        "BatchNormalization" => normalization::batch,
        "LayerNormalization" => normalization::layer,
        "RMSNormalization" => normalization::rms,
        "GroupNormalization" => normalization::group,
        "UnitNormalization" => normalization::unit,
        "Normalization" => normalization::standardize,
        "Rescaling" => normalization::rescaling,

        "Activation" => activation::layer,
        "ReLU" => activation::relu_layer,
        "LeakyReLU" => activation::leaky_relu,
        "PReLU" => activation::prelu,
        "ELU" => activation::elu,
        "ThresholdedReLU" => activation::thresholded,
        "Softmax" => activation::softmax,

        "Add" => |_| merging::fold(Binary::Add),
        "Subtract" => |_| merging::fold(Binary::Sub),
        "Multiply" => |_| merging::fold(Binary::Mul),
        "Maximum" => |_| merging::fold(Binary::Max),
        "Minimum" => |_| merging::fold(Binary::Min),
        "Average" => merging::average,
        "Concatenate" => merging::concatenate,
        "Dot" => merging::dot,

        "Flatten" => reshaping::flatten,
        "Reshape" => reshaping::reshape,
        "Permute" => reshaping::permute,
        "RepeatVector" => reshaping::repeat_vector,
        "ZeroPaddingND" => |layer| reshaping::margins(layer, "padding", 1),
        "CroppingND" => |layer| reshaping::margins(layer, "cropping", -1),
        "UpSamplingND" => reshaping::up_sampling,
        "Resizing" => reshaping::resizing,

        "Dropout" | "SpatialDropoutND" | "AlphaDropout" | "GaussianDropout" | "GaussianNoise" => {
            |layer| identity(layer, "rate stddev noise_shape seed data_format rng_type")
        }
        "RandomFlip" | "RandomRotation" | "RandomZoom" | "RandomTranslation" | "RandomContrast"
        | "RandomBrightness" => |layer| {
            layer.settings.ignore("mode factor height_factor width_factor value_range");
            identity(layer, "fill_mode fill_value interpolation seed data_format rng_type")
        },
        "ActivityRegularization" | "Identity" => |layer| identity(layer, "l1 l2"),

        "TFOpLambda" | "SlicingOpLambda" => ops::of_tensorflow,
        "Masking" => |layer| refused(layer, masked("it is a `Masking` layer")),
        "Lambda" => |layer| {
            let cause = "it is a `Lambda`, whose code is Python's";
            refused(layer, Refusal::new(cause, OTHER_WAYS))
        },
        "TensorFlowOpLayer" | "AddLoss" | "AddMetric" => {
            |layer| refused(layer, unknown(&layer.layer.class))
        }
        _ => return Err(unknown(class)),
    })
}

fn unknown(class: &str) -> Refusal {
    Refusal::new(format!("its class {} is not supported", quoted(class)), OTHER_WAYS)
}

/// A layer that has no variables, and so does no harm unless an output needs it.
fn refused(layer: &mut Definition, reason: Refusal) -> Flawed<Body> {
    layer.settings = Default::default();
    Ok(Body::Computed(Box::new(move |_| Err(reason.clone()))))
}

/// A layer that takes one tensor of any type, and gives one.
fn moving(compute: impl Fn(&Call, &Tensor) -> Result<Tensor> + 'static) -> Flawed<Body> {
    Ok(Body::Computed(Box::new(move |call| {
        let x = call.input()?;
        Ok(vec![compute(call, &x)?])
    })))
}

/// A layer that takes one tensor as floats, and gives one.
fn computing(compute: impl Fn(&Call, &Tensor) -> Result<Tensor> + 'static) -> Flawed<Body> {
    moving(move |call, x| compute(call, &call.floats(x)?))
}

/// A layer that acts only in training, by these settings.
fn identity(layer: &mut Definition, settings: &str) -> Flawed<Body> {
    layer.settings.ignore(settings);
    moving(|_, x| Ok(x.clone()))
}

fn time_distributed(layer: &mut Definition) -> Flawed<Body> {
    let inner = layer.settings.require("layer")?;
    layer.part("layer", inner)?;
    if layer.layer.parts[0].is_stateful {
        return Err(unsupported("its layer is `stateful`").into());
    }
    Ok(Body::Distributed)
}

/// The size of an axis that a layer has weights for.
fn features(x: &Tensor, axis: usize) -> Result<usize> {
    x.shape.refuse_batch_among(&[axis]).map(|()| x.shape.dims[axis])
}

/// Where a layer that works along `rank` axes has its channels.
#[derive(Clone, Copy)]
struct Layout {
    rank: usize,
    is_channels_first: bool,
}

impl Layout {
    fn of(layer: &mut Definition) -> Result<Self> {
        let choices = [("channels_last", false), ("channels_first", true)];
        let is_channels_first = layer.settings.choice("data_format", &choices)?;
        let digit = layer.layer.class.chars().find_map(|letter| letter.to_digit(10));
        Ok(Self { rank: digit.unwrap_or(1) as usize, is_channels_first })
    }

    /// The axes of `x` that are neither its batch nor its channels.
    fn axes(self, x: &Tensor) -> Result<Vec<usize>> {
        let (found, needed) = (x.shape.rank(), self.rank + 2);
        if found != needed {
            return Err(invalid(format!("its input has {found} axes, not {needed}")));
        }
        Ok((1 + usize::from(self.is_channels_first)..).take(self.rank).collect())
    }

    /// Applies what takes and gives `[rows, channels, …]`.
    fn channels_first(
        self,
        b: &TensorBuilder,
        x: &Tensor,
        apply: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let axes = self.axes(x)?;
        let order = [x.shape.other_axes(&axes), axes].concat();
        b.transpose_back(&apply(&b.transpose(x, &order)?)?, &order)
    }
}
