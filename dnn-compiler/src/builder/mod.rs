//! Operations on tensors, with which every front end spells its layers.
//!
//! Each adds nodes to the graph or, if its operands are constants, folds.

mod arithmetic;
mod batch;
mod contract;
mod convolution;
pub mod fault;
pub mod integer;
mod integer_ops;
mod memory;
mod modules;
mod nodes;
mod rearrange;
pub mod recurrent;
mod reduce;
mod sequence;
pub mod shape;
pub mod tensor;
mod value_info;

#[cfg(feature = "onnx")]
pub use contract::Operand;
pub use convolution::CausalConvolution;
pub use nodes::{Batch, TensorBuilder};
#[cfg(feature = "onnx")]
pub use {memory::State, modules::Module};
