//! What the driver and the workers share: models, their files, and the protocol between them.

mod activation;
mod axes;
mod chain;
mod layers;
mod matrix;
mod model;
mod models;
mod network;
pub mod onnx;
pub mod quantized;
mod random;
mod reference;
#[cfg(feature = "safetensors")]
pub mod safetensors;
pub mod spec;
pub mod streams;
mod task;
pub mod worker;

pub use activation::Activation;
pub use chain::{Chain, Step};
pub use layers::{Dense, Norm};
pub use model::Model;
pub use network::Network;
pub use reference::Feed;
pub use task::{Job, Profile, Task};
