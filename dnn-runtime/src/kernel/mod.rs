//! The operations that generated code calls, each written once for every [`BatchLayout`].
//!
//! A value is a run of groups, and a group has a cell for each of the value's numbers. Any further
//! cells are padding: they hold anything, and must never reach a result.

mod batch_layout;
mod chained;
mod convolution;
mod copy;
mod dense;
mod elementwise;
mod feedback;
mod filter;
mod frame;
mod history;
mod in_turn;
mod integer;
mod kernel_select;
mod lane_layout;
mod lookup;
mod matmul;
mod microkernel;
mod precompiled;
mod reduce;
mod region;
mod rowwise;
mod scatter;
mod skip_zeros;
mod statement;
mod stencil;
mod tile;
mod tiling;
mod transposed;

pub use batch_layout::BatchLayout;
pub(crate) use batch_layout::{Lanes, Rows, Steps};
pub use convolution::Convolution;
pub(crate) use copy::copy_run;
pub use copy::{Each, Fill, Pick, Rearrange, Run, Transpose};
pub use dense::{BackAndForth, DenseLayer};
pub use elementwise::{
    Activate, Constants, Elementwise, Gate, Map, Operand, Select, Splat, Uniform, Zip,
};
pub use feedback::Feedback;
pub(crate) use feedback::{Load, Store};
pub use filter::{Depthwise, Full, Pool};
pub use frame::{Frame, Input, Place, Slot};
pub use history::{Recall, Remember, Taps};
pub use integer::*;
pub use lookup::{Lookup, Table};
pub use matmul::{MatMul, Strides};
pub(crate) use precompiled::MapInPlace;
pub use reduce::ReduceColumns;
pub use region::Region;
pub use rowwise::{ArgMax, LogSoftmax, Normalize, Reduce, Rowwise, Softmax};
pub use scatter::Scatter;
pub use statement::{Block, Call, Kernel, inlined, outlined, unoptimized};
pub use stencil::{Margins, Stencil, Sweep};
pub(crate) use tiling::{SHORT_TILE, STEPS_TILE, TALL_TILE, max, min};
pub use transposed::{Spread, TransposedLayer};
