//! The operators, each spelt with the builder's operations, as the reference kernels compute it.

pub mod arithmetic;
mod blocks;
pub mod layers;
mod lists;
mod lstm;
pub mod movement;
mod refused;
pub mod slice;

pub use self::layers::{CONV_2D, DEPTHWISE};
pub use self::lstm::is_state;
pub use self::movement::{CONCATENATION, GATHER};
use super::naming;
use super::node::{Node, OptionsType};
use super::schema::Code;
use crate::builder::fault::{Result, Severity, invalid};
use crate::builder::tensor::{Tensor, Type};
use crate::builder::{Padding, Pooling, TensorBuilder};
use crate::error::Refusal;
use crate::graph::{Binary, Reduction, RowFunction, Unary};

#[derive(Clone, Copy)]
pub enum Lowering {
    Plain(Plain),
    /// These two have subgraphs, which are for the walker to follow.
    While,
    Composite,
}

#[derive(Clone, Copy)]
pub enum Plain {
    Unary(Unary),
    /// A function of the two inputs, which has no options.
    Pair(fn(&TensorBuilder, &Tensor, &Tensor) -> Result<Tensor>),
    One(fn(&TensorBuilder, &Node) -> Result<Tensor>),
    /// An operator whose options name an activation, in the field at this position.
    Fused(fn(&TensorBuilder, &Node) -> Result<Tensor>, OptionsType, usize),
    Many(fn(&TensorBuilder, &Node) -> Result<Vec<Tensor>>),
}

impl Plain {
    pub fn lower(self, b: &TensorBuilder, node: &Node) -> Result<Vec<Tensor>> {
        let (start, mut activation) = (b.begin_layer(), None);
        let results = match self {
            Self::Unary(function) => vec![b.unary(function, node.input(0)?)?],
            Self::Pair(lower) => vec![lower(b, node.input(0)?, node.input(1)?)?],
            Self::One(lower) => vec![lower(b, node)?],
            Self::Fused(lower, options, field) => {
                activation = arithmetic::fused(node, options, field)?;
                vec![arithmetic::activate(b, &lower(b, node)?, activation)?]
            }
            Self::Many(lower) => lower(b, node)?,
        };
        naming::note(b, start, node, activation, &results);
        Ok(results)
    }
}

/// How to lower an operator, or why there is no way.
pub fn find(code: Code) -> std::result::Result<Lowering, (Refusal, Severity)> {
    match code {
        Code::Builtin("WHILE") => Ok(Lowering::While),
        Code::Builtin("STABLEHLO_COMPOSITE") => Ok(Lowering::Composite),
        Code::Builtin(name) => {
            plain(name).map(Lowering::Plain).ok_or_else(|| refused::explain(code))
        }
        Code::Custom("FlexTensorListReserve") => Ok(Lowering::Plain(Plain::One(lists::reserve))),
        Code::Custom("FlexTensorListStack") => Ok(Lowering::Plain(Plain::One(lists::stack))),
        Code::Custom(_) | Code::Unknown(_) => Err(refused::explain(code)),
    }
}

fn plain(operator: &str) -> Option<Plain> {
    use Plain::{Fused, Many, One, Pair};
    Some(match operator {
        "AVERAGE_POOL_2D" => {
            Fused(|b, n| layers::pool(b, n, Pooling::MeanWithoutPadding), layers::POOL, 5)
        }
        "BATCH_MATMUL" => One(layers::batch_matmul),
        "CONV_2D" => Fused(layers::conv_2d, layers::CONV_2D, 3),
        "CONV_3D" => Fused(layers::conv_3d, layers::CONV_3D, 4),
        "DEPTHWISE_CONV_2D" => Fused(layers::depthwise, layers::DEPTHWISE, 4),
        "FULLY_CONNECTED" => Fused(layers::fully_connected, layers::FULLY_CONNECTED, 0),
        "MAX_POOL_2D" => Fused(|b, n| layers::pool(b, n, Pooling::Max), layers::POOL, 5),
        "TRANSPOSE_CONV" => Fused(layers::transpose_conv, layers::TRANSPOSE_CONV, 3),
        "UNIDIRECTIONAL_SEQUENCE_LSTM" => One(lstm::unidirectional),

        "ELU" => Plain::Unary(Unary::Elu(1.0)),
        "GELU" => One(arithmetic::gelu),
        "HARD_SWISH" => One(|b, n| b.hard_swish(n.floats(0)?)),
        "L2_NORMALIZATION" => One(arithmetic::l2_normalization),
        "LEAKY_RELU" => One(arithmetic::leaky_relu),
        "LOGISTIC" => Plain::Unary(Unary::Sigmoid),
        "LOG_SOFTMAX" => One(|b, n| arithmetic::of_rows(b, n.floats(0)?, RowFunction::LogSoftmax)),
        "PRELU" => One(|b, n| b.prelu(n.floats(0)?, n.weight(1)?)),
        "RELU" => Plain::Unary(Unary::Relu),
        "RELU6" => Plain::Unary(Unary::Clip(0.0, 6.0)),
        "RELU_0_TO_1" => Plain::Unary(Unary::Clip(0.0, 1.0)),
        "RELU_N1_TO_1" => Plain::Unary(Unary::Clip(-1.0, 1.0)),
        "SOFTMAX" => One(arithmetic::softmax),
        "TANH" => Plain::Unary(Unary::Tanh),

        "ABS" => Plain::Unary(Unary::Abs),
        "CEIL" => Plain::Unary(Unary::Ceil),
        "COS" => Plain::Unary(Unary::Cos),
        "EXP" => Plain::Unary(Unary::Exp),
        "FLOOR" => Plain::Unary(Unary::Floor),
        "LOG" => Plain::Unary(Unary::Log),
        "NEG" => Plain::Unary(Unary::Neg),
        "ROUND" => Plain::Unary(Unary::Round),
        "RSQRT" => One(|b, n| b.power(n.floats(0)?, &Tensor::float(-0.5))),
        "SIGN" => One(|b, n| b.sign(n.input(0)?)),
        "SIN" => Plain::Unary(Unary::Sin),
        "SQRT" => Plain::Unary(Unary::Sqrt),
        "SQUARE" => One(|b, n| b.mul(n.input(0)?, n.input(0)?)),

        "ADD" => Fused(|b, n| arithmetic::binary(b, n, Binary::Add), arithmetic::ADD, 0),
        "ADD_N" => One(arithmetic::add_n),
        "DIV" => Fused(|b, n| arithmetic::binary(b, n, Binary::Div), arithmetic::DIV, 0),
        "FLOOR_DIV" => Pair(arithmetic::floor_div),
        "FLOOR_MOD" => Pair(arithmetic::floor_mod),
        "MAXIMUM" | "LOGICAL_OR" => Pair(|b, x, y| b.binary(Binary::Max, x, y)),
        "MINIMUM" | "LOGICAL_AND" => Pair(|b, x, y| b.binary(Binary::Min, x, y)),
        "MUL" => Fused(|b, n| arithmetic::binary(b, n, Binary::Mul), arithmetic::MUL, 0),
        "POW" => Pair(TensorBuilder::power),
        "SQUARED_DIFFERENCE" => Pair(|b, x, y| b.sub(x, y).and_then(|gap| b.mul(&gap, &gap))),
        "SUB" => Fused(|b, n| arithmetic::binary(b, n, Binary::Sub), arithmetic::SUB, 0),

        "CAST" => One(|b, n| b.cast(n.input(0)?, n.result_type()?)),
        "DEQUANTIZE" => One(|b, n| match n.input(0)? {
            x if x.kind.is_whole() => Err(invalid("its integers have no scale")),
            x => b.cast(x, Type::Float),
        }),
        "QUANTIZE" => One(|_, _| Err(invalid("its result has no scale"))),
        "EQUAL" => Pair(TensorBuilder::equal),
        "GREATER" => Pair(|b, x, y| b.less(y, x)),
        "GREATER_EQUAL" => Pair(|b, x, y| b.binary(Binary::LessOrEqual, y, x)),
        "LESS" => Pair(TensorBuilder::less),
        "LESS_EQUAL" => Pair(|b, x, y| b.binary(Binary::LessOrEqual, x, y)),
        "LOGICAL_NOT" => One(|b, n| b.not(n.input(0)?)),
        "NOT_EQUAL" => Pair(|b, x, y| b.not(&b.equal(x, y)?)),
        "SELECT" => One(arithmetic::select),
        "SELECT_V2" => One(|b, n| b.select(n.input(0)?, n.input(1)?, n.input(2)?)),

        "ARG_MAX" => One(|b, n| arithmetic::arg_max(b, n, n.input(0)?)),
        "ARG_MIN" => One(|b, n| arithmetic::arg_max(b, n, &b.unary(Unary::Neg, n.input(0)?)?)),
        "CUMSUM" => One(arithmetic::cumsum),
        "MEAN" => One(|b, n| arithmetic::reduce_with(n, |x, axes| b.mean(x, axes))),
        "REDUCE_MAX" | "REDUCE_ANY" => One(|b, n| arithmetic::reduce(b, n, Reduction::Max)),
        "REDUCE_MIN" | "REDUCE_ALL" => One(|b, n| arithmetic::reduce(b, n, Reduction::Min)),
        "REDUCE_PROD" => One(|b, n| arithmetic::reduce(b, n, Reduction::Product)),
        "SUM" => One(|b, n| arithmetic::reduce(b, n, Reduction::Sum)),

        "BROADCAST_ARGS" => Pair(movement::broadcast_args),
        "FILL" => Pair(movement::fill),
        "ONE_HOT" => One(movement::one_hot),
        "RANGE" => One(|b, n| b.range(n.input(0)?, n.input(1)?, n.input(2)?)),
        "RANK" => One(|_, n| Ok(Tensor::integer(n.input(0)?.shape.rank() as i64))),
        "SHAPE" => One(|b, n| Ok(Tensor::integers(b.sizes(&n.input(0)?.shape)))),
        "ZEROS_LIKE" => One(|b, n| b.fill(&n.input(0)?.like(0), n.input(0)?.shape.clone())),

        "BROADCAST_TO" => {
            Pair(|b, x, sizes| b.along_window(x, b.expand(x, b.shape_from(sizes.sizes()?)?)?))
        }
        "CONCATENATION" => Fused(movement::concatenation, CONCATENATION, 1),
        "EMBEDDING_LOOKUP" => Pair(|b, indices, table| movement::index(b, table, 0, indices)),
        "EXPAND_DIMS" => Pair(|_, x, axis| movement::with_axis(x, axis.int()?).map(|(x, _)| x)),
        "GATHER" => One(movement::gather),
        "GATHER_ND" => Pair(movement::gather_nd),
        "PACK" => One(movement::pack),
        "RESHAPE" => One(movement::reshape),
        "REVERSE_V2" => Pair(movement::reverse),
        "SQUEEZE" => One(movement::squeeze),
        "TILE" => Pair(|b, x, repeats| b.tile(x, repeats.sizes()?)),
        "TRANSPOSE" => Pair(movement::transpose),

        "MIRROR_PAD" => One(slice::mirror_pad),
        "PAD" | "PADV2" => One(|b, n| slice::pad(b, n, Padding::Constant)),
        "SLICE" => One(slice::slice),
        "SPLIT" => Many(slice::split),
        "SPLIT_V" => Many(slice::split_v),
        "STRIDED_SLICE" => One(slice::strided_slice),
        "UNPACK" => Many(slice::unpack),

        "BATCH_TO_SPACE_ND" => One(blocks::batch_to_space),
        "DEPTH_TO_SPACE" => One(blocks::depth_to_space),
        "RESIZE_BILINEAR" => One(blocks::resize_bilinear),
        "RESIZE_NEAREST_NEIGHBOR" => One(blocks::resize_nearest),
        "SPACE_TO_BATCH_ND" => One(blocks::space_to_batch),
        "SPACE_TO_DEPTH" => One(blocks::space_to_depth),
        _ => return None,
    })
}
