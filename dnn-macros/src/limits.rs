//! The largest input that the compiler accepts. Each limit is listed in docs/syntax.md.

/// Values in one vector.
pub const WIDTH: usize = 16_384;
/// Steps in one chain, with those inside `residual`.
pub const STEPS: usize = 1_024;
/// Levels of `residual` inside `residual`.
pub const NESTING: usize = 8;
/// Operations in one graph.
pub const NODES: usize = 16_384;
/// Values that one example needs at once, all of which are on the stack.
pub const SCRATCH: usize = 10 * WIDTH;
/// Parameters in one network.
pub const PARAMS: usize = 1 << 25;
/// Bytes in one file, and in all that one archive inflates to.
pub const FILE_BYTES: u64 = 1 << 30;
