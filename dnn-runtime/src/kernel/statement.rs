//! What generated code is made of: blocks of statements, each of which runs one kernel.

use super::batch_layout::BatchLayout;
use super::frame::Frame;
use super::precompiled;
use crate::bounds::in_bounds;
use crate::simd::{Isa, Level};

/// An operation, with the places of its operands and of its result.
pub trait Kernel: Sized {
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()>;

    /// The same through the code in `precompiled`, if the kernel has any. Each
    /// group is one example.
    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, batch: B, _: Level, frame: &mut Frame) {
        outline(batch, frame, self);
    }
}

/// Some of a network's statements.
pub trait Block<const ID: usize> {
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame);
}

/// Runs a kernel in the caller's code, where its places are constants.
#[cfg_attr(optimized, inline(always))]
pub fn inlined<B: BatchLayout>(batch: B, frame: &mut Frame, kernel: impl Kernel) {
    in_bounds(kernel.run(batch, frame));
}

/// Runs a kernel in a function that all statements of its type share.
#[inline(always)]
pub fn outlined<B: BatchLayout>(batch: B, frame: &mut Frame, kernel: impl Kernel) {
    outline(batch, frame, &kernel);
}

/// Runs one statement of a short network.
///
/// An unoptimized crate may call the network of an optimized one, whose kernels insist on being
/// inlined. Each statement then gets a stack frame of its own, or their sum would be megabytes.
#[cfg(optimized)]
#[doc(hidden)]
#[macro_export]
macro_rules! __statement {
    ($($arguments:tt)*) => {
        #[cfg(debug_assertions)]
        $crate::__private::outlined($($arguments)*);
        #[cfg(not(debug_assertions))]
        $crate::__private::inlined($($arguments)*);
    };
}

#[cfg(not(optimized))]
#[doc(hidden)]
#[macro_export]
macro_rules! __statement {
    ($($arguments:tt)*) => {
        $crate::__private::inlined($($arguments)*);
    };
}

/// Runs a kernel in a crate that is not optimized.
#[inline(always)]
pub fn unoptimized<B: BatchLayout>(batch: B, frame: &mut Frame, kernel: &impl Kernel) {
    if const { precompiled::serves::<B>() } {
        if let Some(level) = batch.isa().level() {
            kernel.run_precompiled(batch, level, frame);
        }
    } else {
        outline(batch, frame, kernel);
    }
}

#[inline(always)]
pub(super) fn outline<B: BatchLayout>(batch: B, frame: &mut Frame, kernel: &impl Kernel) {
    batch.isa().call(
        #[inline(always)]
        move || in_bounds(kernel.run(batch, &mut frame.of_layout::<B>())),
    );
}

/// One kernel after another, for the price of one call.
impl<First: Kernel, Second: Kernel> Kernel for (First, Second) {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        self.0.run(batch, frame)?;
        self.1.run(batch, frame)
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, batch: B, level: Level, frame: &mut Frame) {
        self.0.run_precompiled(batch, level, frame);
        self.1.run_precompiled(batch, level, frame);
    }
}

/// Runs a block of a network.
pub struct Call<'a, N, const ID: usize>(pub &'a N);

impl<N: Block<ID>, const ID: usize> Kernel for Call<'_, N, ID> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        self.0.run(batch, frame);
        Some(())
    }
}
