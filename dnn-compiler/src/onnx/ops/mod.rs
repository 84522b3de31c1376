//! The operators, each spelt with the builder's operations, as its opset defines it.

mod activation;
mod arithmetic;
mod constant;
mod dense;
mod index;
mod ml;
mod norm;
mod quantize;
mod recurrent;
mod reduce;
pub mod refused;
mod reshape;
mod resize;
pub mod sequence;
mod slice;
mod sliding;

use std::ops::RangeInclusive;

use super::naming;
use super::node::{Item, OnnxNode};
use super::proto::{self, ML};
use crate::builder::TensorBuilder;
use crate::builder::fault::{Outcome, Result, Severity, invalid};
use crate::builder::recurrent::CellKind;
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::graph::{Binary, Reduction, RowFunction, Unary};
use crate::import::operator;

/// The opsets whose definitions the lowerings follow. A later one may redefine any operator.
const STANDARD_OPSETS: RangeInclusive<i64> = 6..=29;
const ML_OPSETS: RangeInclusive<i64> = 1..=5;

#[derive(Clone, Copy)]
pub enum Lowering {
    Unary(Unary),
    Binary(Binary),
    One(fn(&TensorBuilder, &OnnxNode) -> Result<Tensor>),
    Many(fn(&TensorBuilder, &OnnxNode) -> Result<Vec<Tensor>>),
    /// An operator whose result may be [interleaved](super::interleaved), or a sequence.
    Item(fn(&TensorBuilder, &OnnxNode) -> Result<Item>),
    /// These three have graphs of their own, which are for the walker to follow.
    Branch,
    Loop,
    Scan,
}

impl Lowering {
    pub fn run(self, b: &TensorBuilder, node: &mut OnnxNode) -> Outcome<Vec<Item>> {
        let (subject, severity) = (node.subject, refused::severity(node.operator()));
        let (inputs, mut items) = (Vec::from_iter(node.tensors().cloned()), Vec::new());
        let start = b.begin_layer();
        let results = operator(b, subject, severity, &inputs, |inputs| {
            node.replace_tensors(inputs);
            items = self.lower(b, node)?;
            Ok(items.iter().flat_map(Item::tensors).cloned().collect())
        })?;
        naming::note(b, start, node, &results);
        Ok(items)
    }

    fn lower(self, b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Item>> {
        let one = |tensor| vec![Item::Tensor(tensor)];
        let items = match self {
            Self::Unary(function) => one(b.unary(function, node.input(0)?)?),
            Self::Binary(function) => one(arithmetic::binary(b, node, function)?),
            Self::One(lower) => one(lower(b, node)?),
            Self::Many(lower) => lower(b, node)?.into_iter().map(Item::Tensor).collect(),
            Self::Item(lower) => vec![lower(b, node)?],
            Self::Branch | Self::Loop | Self::Scan => Vec::new(),
        };
        node.finish()?;
        Ok(items)
    }
}

/// How to lower `node`, or why there is no way.
pub fn find(node: &proto::Node) -> std::result::Result<Lowering, (Refusal, Severity)> {
    let found = match domain(&node.domain) {
        "" => standard(&node.operator),
        ML => ml(&node.operator),
        _ => None,
    };
    found.ok_or_else(|| refused::explain(&node.operator, domain(&node.domain)))
}

/// The opset that defines a node that [`find`] knows. A refusal is about the whole model.
pub fn opset(node: &proto::Node, imports: &[proto::Opset]) -> Result<i64> {
    let own = domain(&node.domain);
    let (name, known) = if own == ML { (ML, ML_OPSETS) } else { ("ai.onnx", STANDARD_OPSETS) };
    let (first, last) = (known.start(), known.end());
    match imports
        .iter()
        .filter(|opset| domain(&opset.domain) == own)
        .map(|opset| opset.version)
        .max()
    {
        Some(opset) if known.contains(&opset) => Ok(opset),
        Some(opset) => Err(Refusal::new(
            format!("it has {name} opset {opset}, and opsets {first} to {last} are supported"),
            "export the model for one of those, or convert it with `onnx.version_converter`",
        )),
        None => Err(invalid(format!("it names no opset for {name}"))),
    }
}

/// The standard domain has two names.
fn domain(name: &str) -> &str {
    if name == "ai.onnx" { "" } else { name }
}

fn standard(operator: &str) -> Option<Lowering> {
    use Lowering::{Many, One};
    Some(match operator {
        "DequantizeLinear" => One(quantize::dequantize),
        "QuantizeLinear" => One(quantize::quantize),

        "Abs" => Lowering::Unary(Unary::Abs),
        "Atan" => Lowering::Unary(Unary::Atan),
        "Ceil" => Lowering::Unary(Unary::Ceil),
        "Cos" => Lowering::Unary(Unary::Cos),
        "Erf" => Lowering::Unary(Unary::Erf),
        // Not in the standard, but Keras writes it for GELU.
        "Erfc" => Lowering::Unary(Unary::Erfc),
        "Exp" => Lowering::Unary(Unary::Exp),
        "Floor" => Lowering::Unary(Unary::Floor),
        "Log" => Lowering::Unary(Unary::Log),
        "Mish" => Lowering::Unary(Unary::Mish),
        "Neg" => Lowering::Unary(Unary::Neg),
        "Relu" => Lowering::Unary(Unary::Relu),
        "Round" => Lowering::Unary(Unary::Round),
        "Sigmoid" => Lowering::Unary(Unary::Sigmoid),
        "Sin" => Lowering::Unary(Unary::Sin),
        "Softplus" => Lowering::Unary(Unary::Softplus),
        "Sqrt" => Lowering::Unary(Unary::Sqrt),
        "Tanh" => Lowering::Unary(Unary::Tanh),

        "Celu" => One(activation::celu),
        "Clip" => One(activation::clip),
        "Dropout" => Many(activation::dropout),
        "Elu" => One(|b, n| b.unary(Unary::Elu(n.float("alpha", 1.0)?), n.input(0)?)),
        "GeGLU" => One(|b, n| b.mul(&activation::gelu(b, n)?, n.input(1)?)),
        "Gelu" => One(activation::gelu),
        "HardSigmoid" => One(activation::hard_sigmoid),
        "HardSwish" => One(|b, n| b.hard_swish(n.input(0)?)),
        "Hardmax" => One(activation::hardmax),
        "LeakyRelu" => One(|b, n| b.unary(Unary::LeakyRelu(n.float("alpha", 0.01)?), n.input(0)?)),
        "LogSoftmax" => One(|b, n| activation::softmax(b, n, RowFunction::LogSoftmax)),
        "PRelu" => One(activation::prelu),
        "Selu" => One(activation::selu),
        "Shrink" => One(activation::shrink),
        "Softmax" => One(|b, n| activation::softmax(b, n, RowFunction::Softmax)),
        "Softsign" => One(|b, n| b.softsign(n.input(0)?)),
        "SwiGLU" => One(|b, n| b.mul(&activation::swish(b, n)?, n.input(1)?)),
        "Swish" => One(activation::swish),
        "ThresholdedRelu" => One(|b, n| b.thresholded(n.input(0)?, n.float("alpha", 1.0)?)),

        "Add" => Lowering::Binary(Binary::Add),
        "And" => Lowering::Binary(Binary::Min),
        "Div" => Lowering::Binary(Binary::Div),
        "Equal" => Lowering::Binary(Binary::Equal),
        "Less" => Lowering::Binary(Binary::Less),
        "LessOrEqual" => Lowering::Binary(Binary::LessOrEqual),
        "Mul" => Lowering::Binary(Binary::Mul),
        "Or" => Lowering::Binary(Binary::Max),
        "Sub" => Lowering::Binary(Binary::Sub),
        "Cast" => One(arithmetic::cast_to),
        "CastLike" => One(arithmetic::cast_like),
        "Cosh" => One(arithmetic::cosh),
        "Expm1" => One(arithmetic::expm1),
        "Greater" => One(|b, n| arithmetic::swapped(b, n, Binary::Less)),
        "GreaterOrEqual" => One(|b, n| arithmetic::swapped(b, n, Binary::LessOrEqual)),
        "IsInf" => One(arithmetic::is_inf),
        "IsNaN" => One(|b, n| b.not(&b.equal(n.input(0)?, n.input(0)?)?)),
        "Log1p" => One(arithmetic::log1p),
        "Max" => One(|b, n| arithmetic::variadic(b, n, Binary::Max)),
        "Mean" => One(arithmetic::mean),
        "Min" => One(|b, n| arithmetic::variadic(b, n, Binary::Min)),
        "Mod" => One(arithmetic::modulo),
        "Not" => One(|b, n| b.not(n.input(0)?)),
        "Pow" => One(arithmetic::pow),
        "Reciprocal" => One(|b, n| b.div(&Tensor::float(1.0), n.input(0)?)),
        "Sign" => One(|b, n| b.sign(n.input(0)?)),
        "Sinh" => One(arithmetic::sinh),
        "Sum" => One(|b, n| arithmetic::variadic(b, n, Binary::Add)),
        "Tan" => One(arithmetic::tan),
        "Where" => One(|b, n| b.select(n.input(0)?, n.input(1)?, n.input(2)?)),
        "Xor" => One(|b, n| b.not(&arithmetic::binary(b, n, Binary::Equal)?)),

        "AveragePool" => One(sliding::average_pool),
        "Conv" => One(sliding::conv),
        "ConvTranspose" => One(sliding::conv_transpose),
        "MaxPool" => One(sliding::max_pool),

        "Einsum" => One(dense::einsum),
        "Gemm" => Lowering::Item(dense::gemm),
        "MatMul" => One(|b, n| b.matmul(n.weight(0)?, n.weight(1)?)),

        "GRU" => Many(recurrent::gru),
        "LSTM" => Many(recurrent::lstm),
        "RNN" => Many(|b, n| recurrent::layer(b, n, CellKind::Rnn)),

        "BatchNormalization" => One(norm::batch),
        "GroupNormalization" => One(norm::group),
        "InstanceNormalization" => One(norm::instance),
        "LayerNormalization" => Many(norm::layer),
        "LpNormalization" => One(norm::lp),
        "RMSNormalization" => One(norm::rms),

        "ArgMax" => One(|b, n| reduce::arg_max(b, n, n.input(0)?)),
        "ArgMin" => One(|b, n| reduce::arg_max(b, n, &b.unary(Unary::Neg, n.input(0)?)?)),
        "CumSum" => One(reduce::cumulative_sum),
        "GlobalAveragePool" => One(|b, n| reduce::global(b, n, TensorBuilder::mean)),
        "GlobalLpPool" => One(reduce::global_lp),
        "GlobalMaxPool" => One(|b, n| reduce::global(b, n, TensorBuilder::max)),
        "ReduceL1" => One(|b, n| reduce::with(b, n, TensorBuilder::l1_norm)),
        "ReduceL2" => One(|b, n| reduce::with(b, n, TensorBuilder::l2_norm)),
        "ReduceLogSum" => One(|b, n| b.unary(Unary::Log, &reduce::by(b, n, Reduction::Sum)?)),
        "ReduceLogSumExp" => One(|b, n| reduce::with(b, n, TensorBuilder::log_sum_exp)),
        "ReduceMax" => One(|b, n| reduce::by(b, n, Reduction::Max)),
        "ReduceMean" => One(|b, n| reduce::with(b, n, TensorBuilder::mean)),
        "ReduceMin" => One(|b, n| reduce::by(b, n, Reduction::Min)),
        "ReduceProd" => One(|b, n| reduce::by(b, n, Reduction::Product)),
        "ReduceSum" => One(|b, n| reduce::by(b, n, Reduction::Sum)),
        "ReduceSumSquare" => One(|b, n| reduce::with(b, n, TensorBuilder::sum_square)),

        "Constant" => One(constant::constant),
        "ConstantOfShape" => One(constant::of_shape),
        "NonZero" => One(constant::non_zero),
        "Range" => One(constant::range),
        "Shape" => One(constant::shape),
        "Size" => One(constant::size),

        "Expand" => One(reshape::expand),
        "Flatten" => One(reshape::flatten),
        "Identity" => Lowering::Item(|_, n| match n.item(0) {
            Item::Absent => n.input(0).cloned().map(Item::Tensor),
            item => Ok(item.clone()),
        }),
        "Reshape" => Lowering::Item(reshape::reshape),
        "Squeeze" => One(reshape::squeeze),
        "Tile" => One(|b, n| b.tile(n.input(0)?, n.input(1)?.sizes()?)),
        "Transpose" => One(reshape::transpose),
        "Unsqueeze" => One(reshape::unsqueeze),

        "Concat" => One(slice::concat),
        "Pad" => One(slice::pad),
        "ReverseSequence" => One(slice::reverse_sequence),
        "Slice" => One(slice::slice),
        "Split" => Many(slice::split),
        "Trilu" => One(slice::triangle),

        "DepthToSpace" => One(resize::depth_to_space),
        "Resize" | "Upsample" => One(resize::resize),
        "SpaceToDepth" => One(resize::space_to_depth),

        "ConcatFromSequence" => One(sequence::concat),
        "SequenceAt" => One(sequence::at),
        "SequenceConstruct" => Lowering::Item(|_, n| Ok(Item::Sequence(n.inputs()?.into()))),
        "SequenceEmpty" => Lowering::Item(sequence::empty),
        "SequenceInsert" => Lowering::Item(sequence::insert),
        "SequenceLength" => One(sequence::length),
        "SplitToSequence" => Lowering::Item(sequence::split),

        "Gather" => One(|b, n| b.index(n.input(0)?, n.int("axis", 0)?, n.input(1)?)),
        "GatherElements" => One(index::gather_elements),
        "GatherND" => One(index::gather_nd),
        "OneHot" => One(index::one_hot),
        "Scatter" | "ScatterElements" => One(index::scatter_elements),
        "ScatterND" => One(index::scatter_nd),

        "If" => Lowering::Branch,
        "Loop" => Lowering::Loop,
        "Scan" => Lowering::Scan,
        _ if refused::keeps_shape(operator) => One(refused::shape_alone),
        _ => return None,
    })
}

fn ml(operator: &str) -> Option<Lowering> {
    use Lowering::{Many, One};
    Some(match operator {
        "ArrayFeatureExtractor" => One(ml::array_feature_extractor),
        "Binarizer" => One(ml::binarizer),
        "FeatureVectorizer" => One(ml::feature_vectorizer),
        "Imputer" => One(ml::imputer),
        "LabelEncoder" => One(ml::label_encoder),
        "LinearClassifier" => Many(ml::linear_classifier),
        "LinearRegressor" => One(ml::linear_regressor),
        "Normalizer" => One(ml::normalizer),
        "OneHotEncoder" => One(ml::one_hot_encoder),
        "Scaler" => One(ml::scaler),
        "ZipMap" => One(ml::zip_map),
        _ => return None,
    })
}
