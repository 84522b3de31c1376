//! Operations on tensors, with which every front end spells its layers.
//!
//! Each adds nodes to the graph or, if its operands are constants, folds.

mod arithmetic;
mod batch;
mod contract;
mod convolution;
pub mod fault;
mod feedback;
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
#[cfg(any(feature = "json", feature = "onnx"))]
pub use convolution::Filters;
#[cfg(feature = "json")]
pub use memory::within_state_limit;
pub use nodes::{Batch, TensorBuilder};
#[cfg(feature = "onnx")]
pub use {
    memory::State,
    modules::Module,
    sliding::{Pooling, Slide},
};
