//! Finds bytes in the cells of a frame, and moves them.

use bytemuck::{Pod, must_cast_slice, must_cast_slice_mut};

use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::copy::Pattern;
use crate::kernel::frame::{Frame, Operands, Place};
use crate::kernel::statement::Kernel;

/// The bytes of an operand: a [`Place`], or a constant that all examples share.
pub trait Source: Copy {
    fn bytes<'a>(self, operands: Operands<'a>, group: usize) -> Option<&'a [u8]>;
}

impl Source for Place {
    #[cfg_attr(optimized, inline(always))]
    fn bytes<'a>(self, operands: Operands<'a>, group: usize) -> Option<&'a [u8]> {
        Some(must_cast_slice(operands.get::<f32>(self)?.get(group)?))
    }
}

impl<const N: usize> Source for &'static [u8; N] {
    #[inline(always)]
    fn bytes<'a>(self, _: Operands<'a>, _: usize) -> Option<&'a [u8]> {
        Some(self)
    }
}

/// Gives `body` each group's operands, and its cells from `y` on.
#[cfg_attr(optimized, inline(always))]
pub fn for_each_example<B: BatchLayout>(
    frame: &mut Frame,
    y: Place,
    mut body: impl FnMut(Operands, usize, &mut [f32]) -> Option<()>,
) -> Option<()> {
    if const { B::EXAMPLES > 1 } {
        return None;
    }
    let groups = frame.groups;
    let (operands, mut y) = frame.split(y)?;
    for group in 0..groups {
        body(operands, group, y.get(group)?)?;
    }
    Some(())
}

/// Copies by a pattern, which starts `from` bytes into `x` and `to` bytes into `y`.
pub struct CopyBytes<P, X> {
    pub pattern: P,
    pub from: usize,
    pub to: usize,
    pub x: X,
    pub y: Place,
}

impl<P: Pattern, X: Source> Kernel for CopyBytes<P, X> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let y = must_cast_slice_mut(y).get_mut(self.to..)?;
                self.pattern.copy(batch.isa(), self.x.bytes(operands, group)?, self.from, y)
            },
        )
    }
}

/// The integer that `forward_quantized` takes or gives for a code.
pub trait Code: Pod {
    /// The bits in which it differs from its code.
    const FLIPPED: u8;
}

impl Code for u8 {
    const FLIPPED: u8 = 0;
}

impl Code for i8 {
    const FLIPPED: u8 = 0x80;
}

/// The input of `forward_quantized`, as its kernels read it.
#[inline(always)]
pub fn codes_to_cells<T: Code, const N: usize, const CELLS: usize>(codes: &[T; N]) -> [f32; CELLS] {
    let mut cells = [0.0; CELLS];
    flip::<T>(must_cast_slice(codes), must_cast_slice_mut(&mut cells));
    cells
}

#[inline(always)]
pub fn codes_from_cells<T: Code, const N: usize>(cells: &[f32]) -> [T; N] {
    let mut codes = [T::zeroed(); N];
    flip::<T>(must_cast_slice(cells), must_cast_slice_mut(&mut codes));
    codes
}

#[inline(always)]
fn flip<T: Code>(x: &[u8], y: &mut [u8]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = x ^ T::FLIPPED);
}
