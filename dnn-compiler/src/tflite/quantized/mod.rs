//! The 8-bit operators, each as TensorFlow Lite Micro's reference kernel computes it.
//!
//! Where those work out a factor in `f32` or in `f64`, so do these: it can change a code.

mod activations;
mod arithmetic;
mod exponential;
mod layers;

use dnn_layout::fixed_point::{Codomain, Multiplier};

use super::node::{Node, OptionsType};
use super::ops::arithmetic::fused;
use super::ops::{self, Plain};
use super::schema::{Code, Model, Operator, Scales, TensorInfo};
use super::{names, naming};
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::error::Refusal;
use crate::graph::{Quantization, Reduction, Ties, Unary};
use crate::table::Encoding;

const TO_INT8: &str = "convert the model with `converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]`";

/// Names a scheme other than 8-bit values and weights, with biases of 32 bits.
pub fn refuse_other_schemes(model: &Model) -> Result<()> {
    let tensors = || model.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors);
    let mut operators = model.subgraphs.iter().flat_map(|subgraph| &subgraph.operators);
    let is_lstm =
        |operator: &Operator| operator.code == Code::Builtin("UNIDIRECTIONAL_SEQUENCE_LSTM");
    let has_lstm = operators.any(is_lstm);
    // Values first, since their biases have yet another type.
    let values_first = tensors().filter(|info| info.data.is_empty()).chain(tensors());
    for TensorInfo { kind, data, scales, .. } in values_first {
        let (kind, Some(scales)) = (names::of_type(*kind), scales) else { continue };
        let cause = match (kind, data.is_empty()) {
            _ if scales.has_details => {
                "it is quantized by blocks, or by a scheme of its own".to_owned()
            }
            ("int8" | "uint8", _) | ("int32", false) => continue,
            ("int16", true) if has_lstm => {
                let cause = "it has a quantized LSTM, whose state of int16 is not supported";
                return Err(Refusal::new(
                    cause,
                    "convert the model with `unroll=True` in that layer",
                ));
            }
            (_, true) => format!("its activations are quantized to {kind}"),
            (_, false) => format!("its weights are quantized to {kind}"),
        };
        return Err(Refusal::new(format!("{cause}, which is not supported"), TO_INT8));
    }
    Ok(())
}

/// Of a tensor that has one scale.
pub fn encoding(info: &TensorInfo) -> Result<Encoding> {
    let (kind, Some(Scales { scales, zero_points, .. })) = (names::of_type(info.kind), info.scales)
    else {
        return Err(unsupported("it mixes quantized tensors with others"));
    };
    let quantization = match (scales.len(), scales.get(0), zero_points.get(0)) {
        (1, Some(scale), Some(zero_point)) if ["int8", "uint8"].contains(&kind) => {
            Quantization::new(scale, zero_point, kind == "int8")
        }
        _ => None,
    };
    let quantization = quantization
        .ok_or_else(|| invalid("it has no one scale and zero point that 8 bits can have"))?;
    Ok(Encoding { quantization, is_signed: kind == "int8" })
}

/// Lowers any operator without a subgraph. `plain` is what it does to floats.
pub fn lower(b: &TensorBuilder, plain: Plain, mut node: Node) -> Result<Vec<Tensor>> {
    let is_quantized =
        |position: &usize| node.info(*position).is_ok_and(|info| info.scales.is_some());
    let quantized = Vec::from_iter((0..node.inputs.len()).filter(is_quantized));
    let is_stored = |&position: &usize| node.info(position).is_ok_and(|info| !info.data.is_empty());
    if node.results().all(|info| info.scales.is_none()) && quantized.iter().all(is_stored) {
        for position in quantized {
            node.inputs[position] = Some(real_weights(b, &node, position)?);
        }
        return plain.lower(b, &node);
    }

    let operator = if let Code::Builtin(name) = node.operator.code { name } else { "" };
    if MOVEMENTS.contains(&operator) {
        return moved(b, plain, node, &quantized);
    }
    let (start, lower) = (b.begin_layer(), find(operator)?);
    let has_kernel = operator.ends_with("_2D");
    if has_kernel && matches!(b.time_axis(node.floats(0)?), Some(1 | 2)) {
        return Err(Refusal::new(
            "`time` is not supported for 8-bit convolutions and pooling",
            "remove `time`, or convert a model that keeps its past steps in variables",
        ));
    }
    let is_conversion = ["QUANTIZE", "DEQUANTIZE"].contains(&operator);
    if !is_conversion && node.results().any(|info| names::of_type(info.kind) == "uint8") {
        return Err(Refusal::new(
            "it computes in uint8, as TensorFlow 1 did, which is not supported",
            TO_INT8,
        ));
    }
    let results = vec![lower(b, &node)?];
    let activation = match plain {
        Plain::Fused(_, options, field) => fused(&node, options, field)?,
        _ => None,
    };
    // A bias counts among the parameters, which are floats.
    if let Some(Some(bias)) =
        node.inputs.get_mut(2).filter(|_| layers::WITH_BIAS.contains(&operator))
    {
        *bias = b.cast(bias, Type::Float)?;
    }
    naming::note(b, start, &node, activation, &results);
    Ok(results)
}

/// These give codes as they find them, or their shape or order alone.
const MOVEMENTS: [&str; 27] = [
    "ARG_MAX",
    "ARG_MIN",
    "BROADCAST_TO",
    "CONCATENATION",
    "DEPTH_TO_SPACE",
    "EXPAND_DIMS",
    "GATHER",
    "MAXIMUM",
    "MINIMUM",
    "MIRROR_PAD",
    "PACK",
    "PAD",
    "PADV2",
    "RESHAPE",
    "RESIZE_NEAREST_NEIGHBOR",
    "REVERSE_V2",
    "SHAPE",
    "SLICE",
    "SPACE_TO_DEPTH",
    "SPLIT",
    "SPLIT_V",
    "SQUEEZE",
    "STRIDED_SLICE",
    "TILE",
    "TRANSPOSE",
    "UNPACK",
    "EMBEDDING_LOOKUP",
];

fn find(operator: &str) -> Result<fn(&TensorBuilder, &Node) -> Result<Tensor>> {
    Ok(match operator {
        "AVERAGE_POOL_2D" => |b, n| layers::pool(b, n, Reduction::Sum),
        "CONV_2D" => layers::conv_2d,
        "DEPTHWISE_CONV_2D" => layers::depthwise,
        "FULLY_CONNECTED" => layers::fully_connected,
        "MAX_POOL_2D" => |b, n| layers::pool(b, n, Reduction::Max),
        "MEAN" => |b, n| layers::sum(b, n, true),
        "REDUCE_MAX" => layers::max,
        "SUM" => |b, n| layers::sum(b, n, false),

        "ADD" => arithmetic::add,
        "MUL" => arithmetic::mul,
        "SUB" => arithmetic::sub,

        "DEQUANTIZE" => |b, n| b.dequantize(n.floats(0)?, encoding(n.info(0)?)?.quantization),
        "QUANTIZE" => activations::quantize,
        "LEAKY_RELU" => activations::leaky_relu,
        "LOGISTIC" => activations::logistic,
        "RELU" => activations::relu,
        "RELU6" => activations::relu6,
        "SOFTMAX" => activations::softmax,
        "TANH" => activations::tanh,
        _ => {
            let help = "convert the model without `converter.representative_dataset`, which quantizes only its weights";
            return Err(Refusal::new("this operator is not supported in 8 bits", help));
        }
    })
}

fn moved(
    b: &TensorBuilder,
    plain: Plain,
    mut node: Node,
    quantized: &[usize],
) -> Result<Vec<Tensor>> {
    let is = |names: &[&'static str]| {
        names.iter().any(|&name| node.operator.code == Code::Builtin(name))
    };
    let mut infos =
        quantized.iter().map(|&position| node.info(position)).collect::<Result<Vec<_>>>()?;
    if is(&["CONCATENATION", "MAXIMUM", "MINIMUM", "PACK"]) && infos.len() < node.inputs.len()
        || infos.is_empty()
    {
        return Err(unsupported("it mixes quantized tensors with others"));
    } else if !is(&["ARG_MAX", "ARG_MIN", "SHAPE"]) {
        infos.extend(node.results());
    }
    let own = encoding(infos[0])?;
    for info in infos {
        if encoding(info)? != own {
            return Err(invalid("its inputs and its result have different scales"));
        }
    }
    if is(&["CONCATENATION"]) && fused(&node, ops::CONCATENATION, 1)?.is_some() {
        return Err(invalid("it has a fused activation"));
    }
    if is(&["PAD", "PADV2"]) && node.optional(2).is_none() {
        node.inputs.resize(2, None);
        node.inputs.push(Some(Tensor::float(own.quantization.zero_point.into())));
    }
    plain.lower(b, &node)
}

/// A constant of a float operator, which the converter has quantized only to save room.
fn real_weights(b: &TensorBuilder, node: &Node, position: usize) -> Result<Tensor> {
    let (info, codes) = (node.info(position)?, node.input(position)?);
    let Some(Scales { scales, zero_points, axis, .. }) =
        info.scales.filter(|all| all.scales.len() == all.zero_points.len())
    else {
        return Err(invalid("its weights have not a zero point for each scale"));
    };
    b.reserve(&Shape::of([scales.len()]))?;
    let shift =
        f32::from(Quantization::of_integers(names::of_type(info.kind) == "int8").zero_point);
    let zero_points =
        Tensor::floats(&Vec::from_iter(zero_points.iter().map(|zero| zero as f32 + shift)));
    let scales = Tensor::floats(&Vec::from_iter(scales.iter()));
    b.dequantize_along(codes, axis.into(), [&scales, &zero_points])?.finite(info.name).cloned()
}

/// The quantization of an input, which is signed.
fn input(node: &Node, position: usize) -> Result<Quantization> {
    signed(node.info(position)?)
}

fn result(node: &Node) -> Result<Quantization> {
    signed(node.result()?)
}

fn signed(info: &TensorInfo) -> Result<Quantization> {
    let Encoding { quantization, is_signed } = encoding(info)?;
    is_signed
        .then_some(quantization)
        .ok_or_else(|| Refusal::new("it is given uint8 where it needs int8", TO_INT8))
}

/// The codes that the result may have after the fused activation in this field.
fn codomain(node: &Node, options: OptionsType, field: usize) -> Result<Codomain> {
    let bounds = match fused(node, options, field)? {
        Some(Unary::Clip(low, high)) => [low, high],
        Some(_) => [0.0, f32::INFINITY],
        None => [f32::NEG_INFINITY, f32::INFINITY],
    };
    Ok(result(node)?.codomain(bounds, Ties::AwayFromZero))
}

fn multiplier(factor: f64) -> Result<Multiplier> {
    crate::graph::quantized::multiplier(factor)
        .filter(|_| factor >= 0.0)
        .ok_or_else(|| invalid("its scales are out of all proportion"))
}
