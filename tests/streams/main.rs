//! Networks with memory, as a user runs them.

mod chains;
mod json;
mod methods;
mod onnx;
mod values;
mod wav;
