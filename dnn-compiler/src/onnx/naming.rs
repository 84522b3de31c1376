//! What each operator is to the model's author, for the table of layers.

use super::node::{Item, OnnxNode};
use super::proto;
use crate::builder::tensor::{Data, Tensor};
use crate::builder::{LayerStart, Named, Role, TensorBuilder};

/// Notes that `node` has made `results`.
pub fn note(b: &TensorBuilder, start: LayerStart, node: &OnnxNode, results: &[Tensor]) {
    let inputs = &Vec::from_iter(node.items().flat_map(Item::tensors).cloned());
    let Some(result) = results.first().filter(|_| inputs.iter().any(|x| !x.is_constant())) else {
        return;
    };
    let (role, kind) = kind(node, inputs, result);
    let (kind, weights, name) = (&kind, &weights(node, inputs), &name(node));
    b.end_operator(start, role, Named { kind, name, inputs, weights, results, activation: None });
}

/// Notes a loop of so many turns, whose `body` was built since `start`.
pub fn note_loop(
    b: &TensorBuilder,
    start: LayerStart,
    node: &OnnxNode,
    (body, turns): (&proto::Graph, usize),
    inputs: &[Tensor],
    results: &[Tensor],
) {
    let names = body.nodes.iter().flat_map(|node| &node.outputs).map(String::as_str);
    b.end_loop(
        start,
        turns,
        names,
        Named { name: &name(node), inputs, results, ..Named::default() },
    );
}

fn kind(node: &OnnxNode, inputs: &[Tensor], result: &Tensor) -> (Role, String) {
    use Role::{Activation, Arithmetic, Layer, Movement, Reduction, Step};
    let (operator, dims) = (node.operator(), &result.shape.dims);
    let has_table = inputs[0].is_constant();
    let (role, kind) = match operator {
        "DepthToSpace" | "SpaceToDepth" => (Layer, ""),
        "AveragePool" => (Layer, "avg_pool"),
        "Resize" | "Upsample" => (Layer, "resize"),
        "LSTM" | "GRU" | "RNN" => {
            let choices =
                [("forward", ""), ("reverse", "reverse "), ("bidirectional", "bidirectional ")];
            let prefix = node.choice("direction", &choices).unwrap_or_default();
            return (Layer, format!("{prefix}{}", operator.to_lowercase()));
        }
        "Gemm" | "MatMul" | "Einsum" if inputs.iter().take(2).any(Tensor::is_constant) => {
            (Step, "linear")
        }
        "Gemm" | "MatMul" | "Einsum" => (Step, "matmul"),
        "Gather" if has_table => (Step, "embedding"),
        "BatchNormalization" => (Step, "batch_norm"),
        "GroupNormalization" => (Step, "group_norm"),
        "InstanceNormalization" => (Step, "instance_norm"),
        "LayerNormalization" => (Step, "layer_norm"),
        "RMSNormalization" => (Step, "rms_norm"),
        "ReverseSequence" => (Step, "reverse"),
        "PRelu" => (Activation, "prelu"),
        "Celu" | "HardSigmoid" | "HardSwish" | "Selu" | "Softsign" | "Swish"
        | "ThresholdedRelu" => (Activation, ""),
        "GlobalAveragePool" => (Reduction, "global_avg_pool"),
        "GlobalMaxPool" => (Reduction, ""),
        "ReduceMean" => (Reduction, "mean"),
        "ReduceSum" => (Reduction, "sum"),
        "ReduceSumSquare" => (Reduction, ""),
        "Flatten" | "Reshape" if matches!(dims[..], [1, _]) && inputs[0].shape.rank() > 2 => {
            (Step, "flatten")
        }
        "Cast" | "CastLike" | "ConcatFromSequence" | "DequantizeLinear" | "QuantizeLinear"
        | "Dropout" | "Expand" | "Flatten" | "Identity" | "Reshape" | "Squeeze" | "Transpose"
        | "Unsqueeze" => (Movement, ""),
        "Abs" | "Add" | "Clip" | "Div" | "Elu" | "Erf" | "Erfc" | "Exp" | "Gelu" | "Greater"
        | "LeakyRelu" | "Less" | "Log" | "LogSoftmax" | "Max" | "Min" | "Mish" | "Mul" | "Neg"
        | "Pow" | "Reciprocal" | "Relu" | "Sigmoid" | "Softmax" | "Softplus" | "Sqrt" | "Sub"
        | "Tanh" | "Where" => (Arithmetic, ""),
        _ => (Step, ""),
    };
    (role, if kind.is_empty() { snake_case(operator) } else { kind.to_owned() })
}

fn snake_case(operator: &str) -> String {
    let mut words = String::new();
    let mut previous = '_';
    for letter in operator.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            words.push('_');
        }
        words.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    words
}

/// The inputs that a trainer counts as parameters. Exporters fill in those that a layer lacks.
fn weights(node: &OnnxNode, inputs: &[Tensor]) -> Vec<Tensor> {
    let input = |position| node.optional(position).ok().flatten().cloned();
    let unless = |position, filler| input(position).filter(|x| x.uniform() != Some(filler));
    let all = match node.operator() {
        "Conv" | "ConvTranspose" => vec![input(1), unless(2, 0.0)],
        "Add" | "Einsum" | "Gemm" | "MatMul" | "Mul" | "PRelu" => return inputs.to_vec(),
        // Whole numbers are labels or positions, which nothing has learnt.
        "Gather" => vec![input(0).filter(|x| numbers(x).iter().any(|n| n.fract() != 0.0))],
        "BatchNormalization"
        | "GroupNormalization"
        | "InstanceNormalization"
        | "LayerNormalization"
        | "RMSNormalization" => vec![unless(1, 1.0), unless(2, 0.0)],
        "LSTM" | "GRU" | "RNN" => {
            vec![input(1), input(2), unless(3, 0.0).map(learnt_biases), unless(7, 0.0)]
        }
        _ => Vec::new(),
    };
    all.into_iter().flatten().collect()
}

fn numbers(x: &Tensor) -> &[f32] {
    if let Data::Floats(numbers) = &x.data { numbers } else { &[] }
}

/// Where Keras has one bias, the hidden one is zeros.
fn learnt_biases(both: Tensor) -> Tensor {
    let (all, half) = (numbers(&both), both.shape.dims[1] / 2);
    let is_single = all.chunks(2 * half).all(|row| row[half..].iter().all(|&n| n == 0.0));
    if is_single { Tensor::floats(&all[..all.len() / 2]) } else { both }
}

/// The layer's path among PyTorch's modules, or its name in Keras.
fn name(node: &OnnxNode) -> String {
    let of_weight = node.proto.inputs.iter().find_map(|input| input.strip_suffix(".weight"));
    of_weight.map_or_else(|| scope(&String::from_utf8_lossy(&node.proto.name)), str::to_owned)
}

/// PyTorch's older exporter writes `/blocks/blocks.0/conv/Conv`, and tf2onnx `model/conv_1/Conv2D`.
fn scope(node: &str) -> String {
    let path = node.rsplit_once('/').map_or("", |(path, _)| path);
    let Some(path) = path.strip_prefix('/') else {
        let is_own = |part: &&str| !part.ends_with("PartitionedCall");
        return path.split('/').filter(is_own).nth(1).unwrap_or_default().to_owned();
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        parts.pop_if(|list| part.strip_prefix(*list).is_some_and(|rest| rest.starts_with('.')));
        parts.push(part);
    }
    parts.join(".")
}
