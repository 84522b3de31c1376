//! The kernels of quantized networks, and of `precision = int16`. A group is always one example.
//!
//! An 8-bit value is a run of unsigned bytes, its codes, in the cells of a slot. Signed ones are
//! moved up by 128, with their zero point. A vector may be read and written from any of them.

mod bytes;
mod elementwise;
mod filter;
mod int16;
mod layer;
mod pairwise;
mod product;
mod requantize;
mod windows;

pub use bytes::{CopyBytes, codes_from_cells, codes_to_cells};
pub use elementwise::{CodeSoftmax, CodeTable, Dequantize, Quantize};
pub use filter::{AverageOfTaps, MaxOfTaps, SumOfTaps, WeightedTaps};
pub use int16::{Int16Layer, Int16Weights, RoundToInt16};
pub use layer::Int8Layer;
pub use pairwise::{CodeProduct, CodeSum, Pairwise, Requantized};
pub use requantize::{Channels, Requantizer};
pub use windows::Sliding;

/// A type that stands for the geometry of some statements, which then share their code.
pub trait Shape<Geometry> {
    const GEOMETRY: Geometry;
}
