//! TensorFlow's lists, in which a loop over an open batch collects its steps.
//!
//! A list is a tensor with its items along the first axis. Until a loop has written them all, it has
//! no numbers.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, unsupported};
use crate::builder::tensor::Tensor;
use crate::tflite::node::Node;

pub fn reserve(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let sizes = [node.input(1)?.sizes()?, &[0.into()]].concat();
    b.fill(&Tensor::float(0.0), b.shape_from(&sizes)?)
}

pub fn stack(_: &TensorBuilder, node: &Node) -> Result<Tensor> {
    match node.input(0)? {
        list if list.shape.len() == 0 => Err(unsupported("no loop has written its list")),
        list => Ok(list.clone()),
    }
}
