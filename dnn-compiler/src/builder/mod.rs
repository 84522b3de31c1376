//! Operations on tensors, with which every front end spells its layers.
//!
//! Each adds nodes to the graph or, if its operands are constants, folds. Those that no chain can
//! spell are built only for the formats that bring their own graphs.

mod activation;
mod arithmetic;
mod batch;
mod contract;
mod convolution;
#[cfg(feature = "import")]
mod cumulative_sum;
#[cfg(feature = "import")]
mod einsum;
pub mod fault;
mod feedback;
#[cfg(feature = "import")]
mod formulas;
mod images;
#[cfg(feature = "import")]
mod indexing;
pub mod integer;
mod integer_ops;
mod lead_in;
#[cfg(feature = "import")]
mod matmul;
mod memory;
mod modules;
mod nodes;
#[cfg(feature = "import")]
mod norm;
#[cfg(feature = "import")]
mod pad;
#[cfg(feature = "import")]
mod quantized;
mod rearrange;
pub mod recurrent;
mod reduce;
#[cfg(feature = "import")]
pub mod reshape;
#[cfg(feature = "import")]
mod resize;
#[cfg(feature = "import")]
pub mod scan;
#[cfg(feature = "import")]
mod sequence;
pub mod shape;
#[cfg(feature = "import")]
mod sliding;
#[cfg(feature = "import")]
mod stencil;
pub mod steps;
#[cfg(feature = "import")]
mod stepwise;
pub mod tensor;
#[cfg(all(test, feature = "import"))]
mod tests;
#[cfg(feature = "import")]
mod transposed;
mod value_info;
pub mod window;

#[cfg(any(feature = "import", feature = "json"))]
pub use convolution::Filters;
#[cfg(feature = "json")]
pub use memory::within_state_limit;
pub use nodes::{Batch, TensorBuilder};
#[cfg(feature = "import")]
#[cfg_attr(
    not(all(feature = "onnx", feature = "keras", feature = "tflite")),
    allow(unused_imports)
)]
pub use {
    crate::graph::Slide,
    contract::Operand,
    memory::State,
    modules::{LayerStart, Module, Named, Role, Shaped},
    norm::BatchNorm,
    pad::Padding,
    scan::Scanned,
    sliding::Pooling,
};
