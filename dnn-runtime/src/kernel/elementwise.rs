//! Element-wise arithmetic. The macro nests these types, so that a whole formula is one pass.

use super::mode::narrowest;
use super::{Mode, Packing};
use crate::bounds::in_bounds;
use crate::math::{Binary, Unary};
use crate::simd::Vector;

/// A value that is computed a vector at a time, as it is read.
pub trait Source<Cell>: Copy {
    fn read<P: Packing<Cell = Cell>>(
        self,
        packing: P,
        group: usize,
        at: usize,
    ) -> Option<P::Vector>;
}

impl<Cell, const N: usize> Source<Cell> for &[[Cell; N]] {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(
        self,
        packing: P,
        group: usize,
        at: usize,
    ) -> Option<P::Vector> {
        Some(packing.read(self.get(group)?, at))
    }
}

/// Repeats the first feature of a value.
#[derive(Clone, Copy)]
pub struct Splat<T>(pub T);

impl<Cell, const N: usize> Source<Cell> for Splat<&[[Cell; N]]> {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(
        self,
        packing: P,
        group: usize,
        _: usize,
    ) -> Option<P::Vector> {
        Some(packing.repeat(&self.0.get(group)?[..1]))
    }
}

/// One number for every feature.
#[derive(Clone, Copy)]
pub struct Uniform(pub f32);

impl<Cell> Source<Cell> for Uniform {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(self, packing: P, _: usize, _: usize) -> Option<P::Vector> {
        Some(packing.splat(self.0))
    }
}

/// A number for each feature.
#[derive(Clone, Copy)]
pub struct Constants<'a, const N: usize>(pub &'a [f32; N]);

impl<Cell, const N: usize> Source<Cell> for Constants<'_, N> {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(self, packing: P, _: usize, at: usize) -> Option<P::Vector> {
        Some(packing.read_shared(self.0, at))
    }
}

#[derive(Clone, Copy)]
pub struct Map<F, X>(pub F, pub X);

impl<Cell, F: Unary, X: Source<Cell>> Source<Cell> for Map<F, X> {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(
        self,
        packing: P,
        group: usize,
        at: usize,
    ) -> Option<P::Vector> {
        Some(self.0.apply(self.1.read(packing, group, at)?))
    }
}

#[derive(Clone, Copy)]
pub struct Zip<F, A, B>(pub F, pub A, pub B);

impl<Cell, F: Binary, A: Source<Cell>, B: Source<Cell>> Source<Cell> for Zip<F, A, B> {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(
        self,
        packing: P,
        group: usize,
        at: usize,
    ) -> Option<P::Vector> {
        Some(self.0.apply(self.1.read(packing, group, at)?, self.2.read(packing, group, at)?))
    }
}

/// The second source where the first is not zero, and otherwise the third.
#[derive(Clone, Copy)]
pub struct Select<C, A, B>(pub C, pub A, pub B);

impl<Cell, C: Source<Cell>, A: Source<Cell>, B: Source<Cell>> Source<Cell> for Select<C, A, B> {
    #[cfg_attr(optimized, inline(always))]
    fn read<P: Packing<Cell = Cell>>(
        self,
        packing: P,
        group: usize,
        at: usize,
    ) -> Option<P::Vector> {
        let unset = self.0.read(packing, group, at)?.equal(packing.splat(0.0));
        Some(Vector::select(
            unset,
            self.2.read(packing, group, at)?,
            self.1.read(packing, group, at)?,
        ))
    }
}

/// Computes the `N` features of `x` into `y`.
#[cfg_attr(optimized, inline(always))]
pub fn store<M: Mode, const N: usize, const Y: usize>(
    mode: M,
    x: impl Source<M::Cell>,
    y: &mut [[M::Cell; Y]],
) {
    for (group, y) in y.iter_mut().enumerate() {
        in_bounds(narrowest!(mode, N, packing => store_group::<_, N, Y>(packing, x, group, y)));
    }
}

#[cfg_attr(optimized, inline(always))]
fn store_group<P: Packing, const N: usize, const Y: usize>(
    packing: P,
    x: impl Source<P::Cell>,
    group: usize,
    y: &mut [P::Cell; Y],
) -> Option<()> {
    for at in P::positions(N) {
        packing.write(x.read(packing, group, at)?, y, at);
    }
    Some(())
}

/// Applies `function` to the `N` features of `y`, in place.
#[cfg_attr(optimized, inline(always))]
pub fn activate<M: Mode, const N: usize, const Y: usize>(
    mode: M,
    function: impl Unary,
    y: &mut [[M::Cell; Y]],
) {
    for y in y {
        narrowest!(mode, N, packing => activate_group::<_, N, Y>(packing, function, y));
    }
}

#[cfg_attr(optimized, inline(always))]
fn activate_group<P: Packing, const N: usize, const Y: usize>(
    packing: P,
    function: impl Unary,
    y: &mut [P::Cell; Y],
) {
    for at in P::positions(N) {
        packing.write(function.apply(packing.read(y, at)), y, at);
    }
}
