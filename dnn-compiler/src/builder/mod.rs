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
mod lead_in;
mod memory;
mod modules;
mod nodes;
mod rearrange;
pub mod recurrent;
mod reduce;
mod sequence;
pub mod shape;
mod sliding;
pub mod steps;
pub mod tensor;
mod value_info;
pub mod window;

#[cfg(feature = "onnx")]
pub use contract::Operand;
pub use nodes::{Batch, TensorBuilder};
#[cfg(feature = "json")]
pub use {convolution::CausalConvolution, memory::within_state_limit};
#[cfg(feature = "onnx")]
pub use {
    convolution::Filters,
    memory::State,
    modules::Module,
    sliding::{Pooling, Slide},
};
