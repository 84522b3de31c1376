//! Models that work along an axis, or outside dense layers.

pub mod elementwise;
pub mod lookups;
pub mod rows;
pub mod tokens;
