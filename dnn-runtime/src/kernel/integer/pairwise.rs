//! Sums, differences and products of two runs of codes.

use bytemuck::must_cast_slice_mut;
use dnn_layout::fixed_point::{Affine, Codomain, Multiplier};

use super::bytes::{Source, for_each_example};
use super::requantize::{requantize, scale};
use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::frame::{Frame, Place};
use crate::kernel::statement::Kernel;
use crate::simd::{Isa, Words};

/// Makes one code of two.
pub trait Join: Copy {
    fn apply<V: Words>(self, isa: V::Isa, a: V, b: V) -> V;
}

impl Join for Affine {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Words>(self, isa: V::Isa, a: V, b: V) -> V {
        let Self { factors: [of_a, of_b], offset, shift, low, high } = self;
        let sum =
            a.mul(V::splat(isa, of_a)).add(b.mul(V::splat(isa, of_b))).add(V::splat(isa, offset));
        let codes = sum.shr(V::splat(isa, shift.into()));
        codes.max(V::splat(isa, low.into())).min(V::splat(isa, high.into()))
    }
}

/// Joins two codes less their zero points, and takes the result back to a code.
#[derive(Clone, Copy)]
pub struct Requantized<F> {
    pub function: F,
    pub zero_points: [u8; 2],
    pub multiplier: Multiplier,
    pub codomain: Codomain,
}

impl<F: Join> Join for Requantized<F> {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Words>(self, isa: V::Isa, a: V, b: V) -> V {
        let a = a.sub(V::splat(isa, self.zero_points[0].into()));
        let b = b.sub(V::splat(isa, self.zero_points[1].into()));
        requantize(isa, self.function.apply(isa, a, b), self.multiplier, self.codomain)
    }
}

/// The two multipliers bring the terms to one scale.
#[derive(Clone, Copy)]
pub struct CodeSum<const SUBTRACTS: bool>(pub [Multiplier; 2]);

impl<const SUBTRACTS: bool> Join for CodeSum<SUBTRACTS> {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Words>(self, isa: V::Isa, a: V, b: V) -> V {
        let (a, b) = (scale(isa, a, self.0[0]), scale(isa, b, self.0[1]));
        if SUBTRACTS { a.sub(b) } else { a.add(b) }
    }
}

#[derive(Clone, Copy)]
pub struct CodeProduct;

impl Join for CodeProduct {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Words>(self, _: V::Isa, a: V, b: V) -> V {
        a.mul(b)
    }
}

/// Joins each of the first operand's rows with the second operand, which is one row.
pub struct Pairwise<F, const ROWS: usize, const WIDTH: usize> {
    pub function: F,
    pub x: [Place; 2],
    pub y: Place,
}

impl<F: Join, const ROWS: usize, const WIDTH: usize> Kernel for Pairwise<F, ROWS, WIDTH> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let (a, b) = (self.x[0].bytes(operands, group)?, self.x[1].bytes(operands, group)?);
                for start in (0..ROWS).map(|row| row * WIDTH) {
                    let (x, y) = ([a.get(start..)?, b], must_cast_slice_mut(y).get_mut(start..)?);
                    self.row::<<B::Isa as Isa>::Words>(batch.isa(), x, y)?;
                }
                Some(())
            },
        )
    }
}

impl<F: Join, const ROWS: usize, const WIDTH: usize> Pairwise<F, ROWS, WIDTH> {
    /// Its last vector may reach into the next row.
    #[cfg_attr(optimized, inline(always))]
    fn row<V: Words>(&self, isa: V::Isa, [a, b]: [&[u8]; 2], y: &mut [u8]) -> Option<()> {
        let (len, function) = (WIDTH.next_multiple_of(V::LANES), self.function);
        let (a, b, y) = (a.get(..len)?, b.get(..len)?, y.get_mut(..len)?);
        for at in (0..len / V::LANES).map(|vector| vector * V::LANES) {
            let (a, b) = (V::load(isa, a.get(at..)?)?, V::load(isa, b.get(at..)?)?);
            function.apply(isa, a, b).store_bytes(y.get_mut(at..)?)?;
        }
        Some(())
    }
}
