//! Operations on tensors, with which every front end spells its layers.
//!
//! Each adds nodes to the graph or, if its operands are constants, folds.

mod activation;
mod arithmetic;
mod batch;
mod contract;
mod convolution;
mod einsum;
pub mod fault;
mod feedback;
mod formulas;
mod images;
mod indexing;
pub mod integer;
mod integer_ops;
mod lead_in;
mod matmul;
mod memory;
mod modules;
mod nodes;
mod norm;
mod pad;
mod quantized;
mod rearrange;
pub mod recurrent;
mod reduce;
pub mod reshape;
mod resize;
pub mod scan;
mod sequence;
pub mod shape;
mod sliding;
mod stencil;
pub mod steps;
mod stepwise;
pub mod tensor;
#[cfg(test)]
mod tests;
mod transposed;
mod value_info;
pub mod window;

pub use nodes::{Batch, TensorBuilder};
#[cfg_attr(
    not(all(feature = "onnx", feature = "json", feature = "keras", feature = "tflite")),
    allow(unused_imports)
)]
pub use {
    crate::graph::Slide,
    contract::Operand,
    convolution::Filters,
    memory::{State, within_state_limit},
    modules::{LayerStart, Module, Named, Role, Shaped},
    norm::BatchNorm,
    pad::Padding,
    scan::Scanned,
    sliding::Pooling,
};
