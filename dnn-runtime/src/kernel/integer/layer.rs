//! An 8-bit dense layer or convolution.

use dnn_layout::integer::{Patches, Word};

use super::Shape;
use super::product::{Arithmetic, multiply};
use super::requantize::{Multipliers, Requantize};
use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::frame::{Frame, Place};
use crate::kernel::statement::Kernel;
use crate::simd::{Isa, Words};

/// Any padding of `x` is in memory.
pub struct Int8Layer<S, R, const WEIGHTS: usize> {
    pub shape: S,
    pub weights: &'static [Word; WEIGHTS],
    pub requantizer: R,
    pub x: Place,
    pub y: Place,
}

impl<S: Shape<Patches>, R: Requantize, const WEIGHTS: usize> Kernel for Int8Layer<S, R, WEIGHTS> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        multiply::<B, S, R, WEIGHTS>(batch, frame, self.weights, [self.x, self.y], |_, _| {
            Some(self.requantizer)
        })
    }
}

impl<R: Requantize> Arithmetic for R {
    const HAS_BYTES: bool = true;
    type Result = u8;
    type Columns<I: Isa> = Multipliers<I::Words>;

    #[cfg_attr(optimized, inline(always))]
    fn start<I: Isa>(self, isa: I, first: usize) -> Option<I::Words> {
        self.biases(isa, first)
    }

    #[cfg_attr(optimized, inline(always))]
    fn columns<I: Isa>(self, isa: I, first: usize) -> Option<Self::Columns<I>> {
        self.multipliers(isa, first)
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<I: Isa>(
        self,
        multipliers: Self::Columns<I>,
        sums: I::Words,
        _: usize,
        y: &mut [u8],
    ) -> Option<()> {
        self.codes(multipliers, sums).store_bytes(y)
    }
}
