//! Says why an operator has no lowering.

use crate::builder::TensorBuilder;
use crate::builder::fault::{LEAVE_OUT, Result, Severity};
use crate::builder::tensor::{Tensor, Type};
use crate::error::Refusal;
use crate::onnx::node::OnnxNode;
use crate::onnx::proto::ML;
use crate::text::quoted;

const INTERPRET: &str = "run this model in an ONNX interpreter";

/// What an operator is and what to do about it, if it has no place in a small network.
fn family(operator: &str) -> Option<(&'static str, &'static str)> {
    Some(match operator {
        "DeformConv" | "CausalConvWithState" => ("a special kind of convolution", INTERPRET),
        "Bernoulli" | "Multinomial" | "RandomNormal" | "RandomNormalLike" | "RandomUniform"
        | "RandomUniformLike" => ("random", "export the deterministic model, and sample in Rust"),
        "ConvInteger" | "DynamicQuantizeLinear" | "MatMulInteger" => {
            ("part of a dynamically quantized model", "quantize the model with `quantize_static`")
        }
        "QLinearConv" | "QLinearMatMul" => (
            "part of a model in the format `QOperator`",
            "quantize the model with `quant_format=QuantFormat.QDQ`",
        ),
        "DequantizeLinear" | "MatMulNBits" | "QuantizeLinear" => (
            "ONNX Runtime's own kind of quantization, as for 4 or 16 bits",
            "quantize the model with `QuantType.QInt8`, and without `UseQDQContribOps`",
        ),
        _ if operator.ends_with("Pool") => ("a special kind of pooling", INTERPRET),
        _ if operator.ends_with("Attention") => ("an attention layer", INTERPRET),
        _ if operator.starts_with("TreeEnsemble") => ("a forest of decision trees", INTERPRET),
        _ if operator.starts_with("SVM") => ("a support vector machine", INTERPRET),
        _ => return None,
    })
}

pub fn severity(operator: &str) -> Severity {
    if family(operator).is_some() { Severity::Architecture } else { Severity::Usage }
}

pub fn explain(operator: &str, domain: &str) -> (Refusal, Severity) {
    if let Some((what, help)) = family(operator) {
        return (Refusal::new(format!("it is {what}"), help), Severity::Architecture);
    }
    let reason = match domain {
        "" | ML => Refusal::new("this operator is not supported", LEAVE_OUT),
        _ => Refusal::new(
            format!("it is from the domain {}, which is not part of ONNX", quoted(domain)),
            "use the exporter's own file, before any runtime has optimized it",
        ),
    };
    (reason, Severity::UnknownOperator)
}

/// Whether the operator's result, which cannot be computed, has the shape of its first input.
pub fn keeps_shape(operator: &str) -> bool {
    let functions = ["Acos", "Acosh", "Asin", "Asinh", "Atanh"];
    functions.contains(&operator)
        || ["Bernoulli", "RandomNormalLike", "RandomUniformLike"].contains(&operator)
}

/// A result that serves whatever needs only its shape.
pub fn shape_alone(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    node.ignore(&["dtype", "high", "low", "mean", "scale", "seed"]);
    let (reason, severity) = explain(node.operator(), "");
    b.refused(Type::Float, node.input(0)?.shape.clone(), node.fault(reason, severity))
}

pub fn training_mode() -> Refusal {
    Refusal::new("it is in training mode", "call `model.eval()` before exporting the model")
}
