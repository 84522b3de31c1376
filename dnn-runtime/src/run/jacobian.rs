//! A Jacobian, as a batch of unit vectors through a network's derivative.

use super::batch::{forward_batch, forward_columns};
use super::program::Program;
use crate::simd::Dispatch;

/// A network that has derivatives. Tests choose the instruction set through this trait.
pub trait Differentiable<const INPUTS: usize, const OUTPUTS: usize> {
    fn vjp(
        &self,
        on: impl Dispatch,
        x: &[f32; INPUTS],
        weights: &[f32; OUTPUTS],
    ) -> ([f32; OUTPUTS], [f32; INPUTS]);
    fn jacobian(
        &self,
        on: impl Dispatch,
        x: &[f32; INPUTS],
    ) -> ([f32; OUTPUTS], [[f32; INPUTS]; OUTPUTS]);
}

/// One pass of the `pullback` for each output.
#[inline(always)]
pub fn jacobian_by_rows<const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    pullback: &impl Program<OUTPUTS, INPUTS>,
    jacobian: &mut [[f32; INPUTS]; OUTPUTS],
) {
    forward_batch(on, pullback, const { &identity::<OUTPUTS>() }, jacobian);
}

/// One pass of the `pushforward` for each input.
#[inline(always)]
pub fn jacobian_by_columns<const INPUTS: usize, const OUTPUTS: usize>(
    on: impl Dispatch,
    pushforward: &impl Program<INPUTS, OUTPUTS>,
    jacobian: &mut [[f32; INPUTS]; OUTPUTS],
) {
    let directions = const { &identity::<INPUTS>() }.each_ref().map(|column| &column[..]);
    forward_columns(on, pushforward, &directions, &mut jacobian.each_mut().map(|row| &mut row[..]));
}

const fn identity<const N: usize>() -> [[f32; N]; N] {
    let (mut matrix, mut index) = ([[0.0; N]; N], 0);
    while index < N {
        matrix[index][index] = 1.0;
        index += 1;
    }
    matrix
}
