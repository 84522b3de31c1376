//! What each operator is to the model's author, for the table of layers.

use super::node::Node;
use super::schema::{Code, Subgraph};
use crate::builder::tensor::Tensor;
use crate::builder::{LayerStart, Named, Role, TensorBuilder};
use crate::graph::Unary;

/// Notes that `node`, with its fused `activation`, has made `results`.
pub fn note(
    b: &TensorBuilder,
    start: LayerStart,
    node: &Node,
    activation: Option<Unary>,
    results: &[Tensor],
) {
    let (Code::Builtin(operator), [result, ..]) = (node.operator.code, results) else { return };
    let inputs = &Vec::from_iter(node.inputs.iter().flatten().cloned());
    let (role, kind) = kind(operator, inputs, result);
    let kind = &if kind.is_empty() { operator.to_lowercase() } else { kind.to_owned() };
    // Any other constant is a size or a coefficient.
    let is_learnt =
        role == Role::Layer || ["linear", "embedding", "prelu", "add", "mul"].contains(&&**kind);
    // The converter gives zeros to a convolution without a bias.
    let weights =
        inputs.iter().filter(|x| is_learnt && (role != Role::Layer || x.uniform() != Some(0.0)));
    let weights = &Vec::from_iter(weights.cloned());
    let activation = activation.map(|it| it.to_string());
    let (name, activation) = (name(node), activation.as_deref());
    b.end_operator(start, role, Named { kind, activation, name, inputs, weights, results });
}

/// Notes a loop of so many turns, whose `body` was built since `start`.
pub fn note_loop(
    b: &TensorBuilder,
    start: LayerStart,
    node: &Node,
    (body, turns): (&Subgraph, usize),
    results: &[Tensor],
) {
    let inputs = &Vec::from_iter(node.inputs.iter().flatten().cloned());
    let names = body.tensors.iter().map(|tensor| tensor.name);
    b.end_loop(
        start,
        turns,
        names,
        Named { name: name(node), inputs, results, ..Named::default() },
    );
}

/// An empty kind is the operator's own name.
fn kind(operator: &str, inputs: &[Tensor], result: &Tensor) -> (Role, &'static str) {
    use Role::{Activation, Arithmetic, Layer, Movement, Reduction, Step};
    let has_constant = inputs.iter().take(2).any(|x| x.is_constant() && !x.kind.is_whole());
    match operator {
        "AVERAGE_POOL_2D" => (Layer, "avg_pool"),
        "CONV_2D" | "CONV_3D" => (Layer, "conv"),
        "DEPTHWISE_CONV_2D" => (Layer, "depthwise_conv"),
        "MAX_POOL_2D" => (Layer, "max_pool"),
        "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" => (Layer, "resize"),
        "TRANSPOSE_CONV" => (Layer, "conv_transpose"),
        "UNIDIRECTIONAL_SEQUENCE_LSTM" => (Layer, "lstm"),
        "BATCH_MATMUL" | "FULLY_CONNECTED" if has_constant => (Step, "linear"),
        "BATCH_MATMUL" | "FULLY_CONNECTED" => (Step, "matmul"),
        "EMBEDDING_LOOKUP" | "GATHER" if has_constant => (Step, "embedding"),
        "CONCATENATION" => (Step, "concat"),
        "MIRROR_PAD" | "PADV2" => (Step, "pad"),
        "REVERSE_V2" => (Step, "reverse"),
        "STRIDED_SLICE" => (Step, "slice"),
        "RESHAPE" if matches!(result.shape.dims[..], [1, _]) && inputs[0].shape.rank() > 2 => {
            (Step, "flatten")
        }
        "HARD_SWISH" | "PRELU" => (Activation, ""),
        "MEAN" | "SUM" => (Reduction, ""),
        "BROADCAST_TO" | "CAST" | "DEQUANTIZE" | "QUANTIZE" | "EXPAND_DIMS" | "RESHAPE"
        | "SQUEEZE" | "TRANSPOSE" => (Movement, ""),
        "ABS" | "ADD" | "DIV" | "ELU" | "EXP" | "GELU" | "GREATER" | "LEAKY_RELU" | "LESS"
        | "LOG" | "LOGISTIC" | "LOG_SOFTMAX" | "MAXIMUM" | "MINIMUM" | "MUL" | "NEG" | "POW"
        | "RELU" | "RELU6" | "RSQRT" | "SELECT" | "SELECT_V2" | "SOFTMAX" | "SQRT" | "SQUARE"
        | "SQUARED_DIFFERENCE" | "SUB" | "TANH" => (Arithmetic, ""),
        _ => (Step, ""),
    }
}

/// The layer's name in Keras. The converter calls a result `model/conv_1/Relu;model/conv_1/Conv2D`.
fn name<'n>(node: &Node<'n>) -> &'n str {
    let result = node.subgraph.tensors[node.operator.outputs[0]].name;
    let mut scopes = result.split(';').next().unwrap_or_default().split('/').skip(1);
    scopes.next().filter(|_| scopes.next().is_some()).unwrap_or_default()
}
