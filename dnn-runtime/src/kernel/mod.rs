//! The operations that generated code calls, each written once for every [`Mode`].
//!
//! A value is a slice of groups, and a group is an array with a cell for each feature. The cells
//! past a value's width are padding: they hold anything, and must never reach a result.

mod catalogue;
mod dense;
mod elementwise;
mod mode;
mod packing;
mod rearrange;
mod reduce;
mod sweep;
mod tile;
mod tiling;

pub use dense::dense;
pub use elementwise::{Constants, Map, Select, Splat, Uniform, Zip, activate, store};
pub use mode::Mode;
pub(crate) use mode::{Lanes, Rows};
pub(crate) use packing::Packing;
pub use rearrange::{copy, gather, lookup, take};
pub use reduce::{ArgMax, LogSoftmax, Normalize, Reduce, Softmax, across};
