//! Operators that multiply by a matrix.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, mixes_rows};
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::onnx::interleaved::Interleaved;
use crate::onnx::node::{Item, OnnxNode, required};
use crate::onnx::proto::Attribute;

const NOT_MATRICES: &str = "its factors are not both matrices";

pub fn gemm(b: &TensorBuilder, node: &OnnxNode) -> Result<Item> {
    if let Some(Interleaved(x)) = node.interleaved(0) {
        // A bias with rows would have to be interleaved too.
        if node.optional(2)?.is_some_and(|bias| !is_row(&bias.shape)) {
            return Err(mixes_rows());
        }
        return gemm_of(b, node, x).map(Interleaved).map(Item::Interleaved);
    }
    let x = node.weight(0)?;
    if x.shape.rank() != 2 && node.opset < 29 {
        return Err(invalid(NOT_MATRICES));
    }
    gemm_of(b, node, x).map(Item::Tensor)
}

fn is_row(shape: &Shape) -> bool {
    shape.batch.is_none() && matches!(shape.dims[..], [] | [_] | [1, _])
}

fn gemm_of(b: &TensorBuilder, node: &OnnxNode, x: &Tensor) -> Result<Tensor> {
    // Opset 6 had to ask for the broadcasting that came to be the rule.
    node.ignore(&["broadcast"]);
    let x = (x, node.flag("transA", false)?);
    let y = (node.weight(1)?, node.flag("transB", false)?);
    if y.0.shape.rank() != 2 {
        return Err(invalid(NOT_MATRICES));
    }
    let result = b.scale(&b.matmul_swapped(x, y)?, node.float("alpha", 1.0)?)?;
    match (node.optional(2)?, node.float("beta", 1.0)?) {
        (None, _) | (_, 0.0) => Ok(result),
        (Some(_), beta) => b.add(&result, &b.scale(node.bias(2)?, beta)?),
    }
}

pub fn einsum(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let equation = &required("equation", node.attribute("equation", Attribute::STRING)?)?.string;
    b.einsum(&String::from_utf8_lossy(equation), node.weight(0)?, node.weight(1)?)
}
