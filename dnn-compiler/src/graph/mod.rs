//! The intermediate form: what happens to one example, as a graph of flat `f32` tensors.
//!
//! Every front end lowers to it. A value has a length and no shape, so reshaping is free. Each
//! operation carries the counts and strides by which it cuts its operands, and so a graph's size
//! does not grow with its tensors. Nothing broadcasts by itself: that takes a [`View`].
//!
//! The graph of a stream is one time step, which sees the past through [`Op::State`] and
//! [`Op::History`].

mod evaluate;
mod function;
pub mod int16;
mod memory;
mod network;
mod op;
mod parameter;
mod print;
pub mod quantized;
mod scan;
mod stencil;
#[cfg(test)]
mod tests;
mod verify;
mod view;

pub use dnn_layout::{GateLayout, Tuning};
pub use evaluate::interleave;
pub use function::{Binary, Reduction, RowFunction, Unary};
pub use memory::{Sequence, Taps};
pub use network::Network;
pub use op::{Graph, Layer, Node, Op, Product, Storage, Value};
pub use parameter::{Parameter, ParameterId, Parameters};
pub use quantized::{Quantization, Quantized, Ties};
pub use scan::Scan;
pub use stencil::{Filter, Slide, Stencil};
pub use view::{Axis, View};
