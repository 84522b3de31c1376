//! Turns a graph into statements: what is fused, what runs in a loop, and where each value is kept.

mod bodies;
mod code_size;
mod compress;
mod integer;
mod layers;
mod list;
mod memory;
mod pattern;
mod row_loops;
mod select;
mod statement;
mod stencils;
mod stream;
#[cfg(test)]
mod tests;

pub use code_size::distinct_kernels;
pub use memory::Unit;
pub use pattern::Pattern;
pub use select::schedule;
pub use statement::{
    Buffer, Epilogue, Feedback, Formula, History, HistoryTaps, IntegerKernel, Kernel, Place,
    Routine, Statement,
};
pub use stream::schedule_step;
