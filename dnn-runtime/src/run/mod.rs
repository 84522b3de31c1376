//! Feeds examples to a network's generated code: one, a batch of them, or the steps of streams.

mod batch;
mod cost;
mod data;
mod jacobian;
mod memory;
#[cfg(feature = "rayon")]
mod parallel;
mod ports;
mod program;
mod row_loop;
mod single;
mod step_batch;
mod steps;

pub use batch::{forward_batch, forward_columns};
pub use cost::{CostModel, Work};
pub use jacobian::{Differentiable, jacobian_by_columns, jacobian_by_rows};
pub use memory::{Aligned, DerivativeFitsTheStack, FitsTheStack, OnStack, scratch_len};
#[cfg(feature = "rayon")]
pub use parallel::par_forward_batch;
pub use ports::Ports;
pub use program::{Program, Routine, StreamProgram};
pub use row_loop::{ForEachRow, RowLoop};
pub use single::{forward, forward_with_scratch, trace};
pub use step_batch::step_batch;
pub use steps::{reset, run, run_in_place, step};
