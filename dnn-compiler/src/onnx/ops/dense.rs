//! Operators that multiply by a matrix.

use crate::builder::fault::{Result, invalid, mixes_rows, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::builder::{Operand, TensorBuilder};
use crate::onnx::interleaved::Interleaved;
use crate::onnx::node::{Item, OnnxNode, required};
use crate::onnx::proto::Attribute;
use crate::text::quoted;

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
    let equation = String::from_utf8_lossy(equation).replace(' ', "");
    let refuse = || {
        let equation = quoted(&equation);
        unsupported(format!("{equation} is not a product of two tensors with its result spelt out"))
    };
    let (factors, result) = equation.split_once("->").ok_or_else(refuse)?;
    let (left, right) = factors.split_once(',').ok_or_else(refuse)?;
    let (x, y) = (node.weight(0)?, node.weight(1)?);

    let hidden = |term: &str, x: &Tensor| {
        if term.contains("...") { (x.shape.rank() + 3).saturating_sub(term.len()) } else { 0 }
    };
    let (x_hidden, y_hidden) = (hidden(left, x), hidden(right, y));
    let left =
        labels(left, x_hidden).filter(|term| term.len() == x.shape.rank()).ok_or_else(refuse)?;
    let right =
        labels(right, y_hidden).filter(|term| term.len() == y.shape.rank()).ok_or_else(refuse)?;
    let mut order = labels(result, x_hidden.max(y_hidden)).ok_or_else(refuse)?;
    let kept = order.len();
    if order.iter().any(|label| !left.contains(label) && !right.contains(label)) {
        return Err(refuse());
    }
    let summed: Vec<u8> = left.iter().copied().filter(|label| !order.contains(label)).collect();
    if summed.iter().any(|label| !right.contains(label)) {
        return Err(refuse());
    }
    order.extend(summed);

    let operand = |tensor, term: &[u8]| {
        let axes = term.iter().map(|label| order.iter().position(|own| own == label));
        axes.collect::<Option<_>>().map(|axes| Operand { tensor, axes }).ok_or_else(refuse)
    };
    b.contract(operand(x, &left)?, operand(y, &right)?, order.len(), kept)
}

/// The labels of one term, if they are distinct. The `hidden` axes of `...` are numbered from
/// the right, and there are too few to be taken for letters.
fn labels(term: &str, hidden: usize) -> Option<Vec<u8>> {
    let (before, hidden, after) =
        term.split_once("...").map_or((term, 0, ""), |(a, b)| (a, hidden, b));
    let letters = before.bytes().chain(after.bytes()).all(|letter| letter.is_ascii_alphabetic());
    let labels: Vec<u8> =
        before.bytes().chain((0..hidden as u8).rev()).chain(after.bytes()).collect();
    let distinct = labels.iter().enumerate().all(|(at, label)| !labels[..at].contains(label));
    (letters && distinct).then_some(labels)
}
