//! Networks with memory, as a user runs them.

mod chains;
mod json;
mod onnx;
mod methods;
mod values;
