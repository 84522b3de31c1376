//! Working memory: on the stack, or from the caller.

use core::slice;

use bytemuck::Pod;
use dnn_layout::{LINE, STACK_FLOATS};

use crate::simd::BATCHES;

/// The floats that a caller's memory needs beyond its use, so that it can be aligned.
const ALIGNMENT_SLACK: usize = if BATCHES { LINE - 1 } else { 0 };

/// Floats that start on a cache line, so that no vector straddles two.
#[repr(align(64))]
pub struct Aligned<T>(pub T);

impl<T: Pod> Aligned<T> {
    /// A constant, because a debug build would make an expression on the stack and then move it.
    pub const ZEROS: Self = Self(bytemuck::zeroed());

    #[inline(always)]
    pub fn floats(&mut self) -> &mut [f32] {
        bytemuck::must_cast_slice_mut(slice::from_mut(&mut self.0))
    }
}

/// The floats that a caller must give to a network that uses so many.
pub const fn scratch_len(used: usize) -> usize {
    if used == 0 { 0 } else { used + ALIGNMENT_SLACK }
}

/// A caller's memory from its first cache line on.
#[inline(always)]
pub fn align(scratch: &mut [f32]) -> &mut [f32] {
    let skipped = scratch.as_ptr().align_offset(align_of::<Aligned<f32>>()).min(ALIGNMENT_SLACK);
    scratch.get_mut(skipped..).unwrap_or_default()
}

/// Says whether a network's working memory is small enough for the stack.
pub struct OnStack<const FITS: bool>;

impl OnStack<true> {
    pub const fn fits(floats: usize) -> bool {
        floats <= STACK_FLOATS
    }
}

#[diagnostic::on_unimplemented(
    message = "this network needs more than 1 MiB of working memory, which is too much for the stack\n\
        help: call `forward_with_scratch(&input, &mut output, &mut scratch)`, with `SCRATCH` floats of your own",
    label = "keeps its working memory on the stack"
)]
pub trait FitsTheStack {}

#[diagnostic::do_not_recommend]
impl FitsTheStack for OnStack<true> {}

#[diagnostic::on_unimplemented(
    message = "this derivative needs more than 1 MiB of memory, which is too much for the stack\n\
        help: `vjp` gives one row of a Jacobian at a time; if that is too large as well, use a smaller network",
    label = "keeps its working memory on the stack"
)]
pub trait DerivativeFitsTheStack {}

#[diagnostic::do_not_recommend]
impl DerivativeFitsTheStack for OnStack<true> {}
