//! Feeds examples to a network's generated code: one, rows of them or columns of them.

mod batch;
mod data;
#[cfg(feature = "rayon")]
mod parallel;
mod plan;
mod single;

use dnn_layout::Shape;

pub use batch::{forward_batch, forward_columns};
#[cfg(feature = "rayon")]
pub use parallel::par_forward_batch;
pub use single::{forward, trace};

use crate::kernel::Mode;
use plan::Needs;

/// A network's generated code. It needs `SCRATCH` cells of working memory for each group.
pub trait Program<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>: Sync {
    /// The dense layers.
    const LAYERS: &[Shape];
    const NEEDS: Needs = Needs::new(Self::LAYERS, SCRATCH, INPUTS + OUTPUTS);

    fn run<M: Mode>(
        &self,
        mode: M,
        x: &[[M::Cell; INPUTS]],
        scratch: &mut [M::Cell],
        y: &mut [[M::Cell; OUTPUTS]],
    ) -> Option<()>;
}

/// The generated code that keeps each layer's values in a `T`.
pub trait Trace<T, const INPUTS: usize, const SCRATCH: usize> {
    fn run<M: Mode<Cell = f32>>(
        &self,
        mode: M,
        x: &[[f32; INPUTS]],
        scratch: &mut [f32],
        trace: &mut T,
    ) -> Option<()>;
}

/// Working memory that starts on a cache line, so that no vector straddles two.
#[repr(align(64))]
struct Aligned<const CELLS: usize, const GROUPS: usize>([[f32; CELLS]; GROUPS]);

impl<const CELLS: usize, const GROUPS: usize> Aligned<CELLS, GROUPS> {
    /// A constant, because a debug build would make an expression on the stack and then move it.
    const ZEROS: Self = Self([[0.0; CELLS]; GROUPS]);

    #[inline(always)]
    fn cells(&mut self) -> &mut [f32] {
        self.0.as_flattened_mut()
    }
}
