//! Sums, differences and products of codes.

use super::{codomain, input, multiplier, result};
use crate::builder::TensorBuilder;
use crate::builder::fault::Result;
use crate::builder::tensor::Tensor;
use crate::graph::Quantized;
use crate::graph::quantized::{Join, Pairwise};
use crate::tflite::node::{Node, OptionsType};
use crate::tflite::ops::arithmetic::{ADD, MUL, SUB};

const TERM_UNIT: f32 = (1 << Pairwise::TERM_BITS) as f32;

pub fn add(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let [first, second, own] = scales(node)?.map(f64::from);
    let common = 2.0 * first.max(second);
    let terms = [first, second].map(|scale| Pairwise::term(scale / common));
    pairwise(b, node, ADD, Join::Sum(terms), common / (f64::from(TERM_UNIT) * own))
}

pub fn sub(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let [first, second, own] = scales(node)?;
    let common = 2.0 * first.max(second);
    let terms = [first, second].map(|scale| Pairwise::term((scale / common).into()));
    pairwise(b, node, SUB, Join::Difference(terms), (common / (TERM_UNIT * own)).into())
}

pub fn mul(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let [first, second, own] = scales(node)?.map(f64::from);
    pairwise(b, node, MUL, Join::Product, first * second / own)
}

/// Of the two inputs, and of the result.
fn scales(node: &Node) -> Result<[f32; 3]> {
    Ok([input(node, 0)?, input(node, 1)?, result(node)?].map(|one| one.scale))
}

fn pairwise(
    b: &TensorBuilder,
    node: &Node,
    options: OptionsType,
    join: Join,
    factor: f64,
) -> Result<Tensor> {
    let zero_points = [input(node, 0)?.zero_point, input(node, 1)?.zero_point];
    let op = Pairwise {
        join,
        zero_points,
        multiplier: multiplier(factor)?,
        codomain: codomain(node, options, 0)?,
    };
    let [first, second] = b.broadcast([node.floats(0)?, node.floats(1)?])?;
    b.on_codes(Quantized::Pairwise(op), &[&first, &second])
}
