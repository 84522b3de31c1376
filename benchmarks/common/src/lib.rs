//! What the driver and the workers share: networks, their files, and the protocol between them.

mod activation;
mod network;
pub mod onnx;
mod reference;
#[cfg(feature = "safetensors")]
pub mod safetensors;
mod task;
pub mod worker;

pub use activation::Activation;
pub use network::{Dense, Network, Norm, Step};
pub use task::{Job, Task};
