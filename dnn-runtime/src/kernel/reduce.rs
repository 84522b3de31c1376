//! Operations on all the features of an example.

use dnn_layout::LINE;

use super::mode::narrowest;
use super::{Mode, Packing};
use crate::math::{Add, Associative, Log, Max, Min, QuickMax, Unary, bounded_exp};
use crate::simd::Vector;

pub trait Operation: Copy {
    /// Reads the `N` features of one group.
    fn run<P: Packing, const N: usize, const X: usize, const Y: usize>(
        self,
        packing: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    );
}

/// Runs `operation` on the `N` features of each group.
#[cfg_attr(optimized, inline(always))]
pub fn across<M: Mode, const N: usize, const X: usize, const Y: usize>(
    mode: M,
    operation: impl Operation,
    x: &[[M::Cell; X]],
    y: &mut [[M::Cell; Y]],
) {
    for (x, y) in x.iter().zip(y) {
        narrowest!(mode, N, packing => operation.run::<_, N, X, Y>(packing, x, y));
    }
}

/// Joins `N` features in an order that vectors of every width can follow: feature `i` joins
/// partial result `i mod 16`, and then the upper half of those joins the lower until one is left.
struct Fold<P: Packing, F, const N: usize> {
    packing: P,
    with: F,
    partials: [P::Vector; LINE],
}

impl<P: Packing, F: Associative, const N: usize> Fold<P, F, N> {
    const PARTIALS: usize = if N < LINE { N } else { LINE }.div_ceil(P::CELLS);

    #[cfg_attr(optimized, inline(always))]
    fn new(packing: P, with: F) -> Self {
        Self { packing, with, partials: [packing.splat(F::IDENTITY); LINE] }
    }

    #[cfg_attr(optimized, inline(always))]
    fn push(&mut self, at: usize, mut vector: P::Vector) {
        // `fold_cells` does not look past a power of two.
        if at + P::CELLS > N && !(N.is_power_of_two() && N < P::CELLS) {
            vector = self.packing.first_cells(vector, N % P::CELLS, vector.constant(F::IDENTITY));
        }
        let partial = &mut self.partials[at % LINE / P::CELLS];
        *partial = if at < LINE { vector } else { self.with.apply(*partial, vector) };
    }

    /// The result, in every cell.
    #[cfg_attr(optimized, inline(always))]
    fn finish(mut self) -> P::Vector {
        for half in [8, 4, 2, 1] {
            for index in 0..half.min(Self::PARTIALS.saturating_sub(half)) {
                self.partials[index] =
                    self.with.apply(self.partials[index], self.partials[index + half]);
            }
        }
        self.packing.fold_cells::<N>(self.with, self.partials[0])
    }

    #[cfg_attr(optimized, inline(always))]
    fn all<const X: usize>(packing: P, with: F, x: &[P::Cell; X]) -> P::Vector {
        let mut fold = Self::new(packing, with);
        for at in P::positions(N) {
            fold.push(at, packing.read(x, at));
        }
        fold.finish()
    }
}

#[derive(Clone, Copy)]
pub struct Reduce<F>(pub F);

impl<F: Associative> Operation for Reduce<F> {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: Packing, const N: usize, const X: usize, const Y: usize>(
        self,
        packing: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        packing.write(Fold::<_, _, N>::all(packing, self.0, x), y, 0);
    }
}

/// The position of the first largest feature, or NaN if one is NaN.
#[derive(Clone, Copy)]
pub struct ArgMax;

impl Operation for ArgMax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: Packing, const N: usize, const X: usize, const Y: usize>(
        self,
        packing: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let largest = Fold::<_, _, N>::all(packing, Max, x);
        let offsets = packing.read_shared::<LINE>(&core::array::from_fn(|cell| cell as f32), 0);
        let elsewhere = Vector::select(largest.equal(largest), packing.splat(N as f32), largest);
        let mut first = Fold::<_, _, N>::new(packing, Min);
        for at in P::positions(N) {
            let found = packing.read(x, at).equal(largest);
            first.push(at, Vector::select(found, offsets + at as f32, elsewhere));
        }
        packing.write(first.finish(), y, 0);
    }
}

/// Writes `e^(x - largest)`, and returns the largest feature and the sum of what it wrote.
#[cfg_attr(optimized, inline(always))]
fn exponentials<P: Packing, const N: usize, const X: usize, const Y: usize>(
    packing: P,
    x: &[P::Cell; X],
    y: &mut [P::Cell; Y],
) -> (P::Vector, P::Vector) {
    let largest = Fold::<_, _, N>::all(packing, QuickMax, x);
    let mut sum = Fold::<_, _, N>::new(packing, Add);
    for at in P::positions(N) {
        let exponential = bounded_exp(packing.read(x, at) - largest);
        packing.write(exponential, y, at);
        sum.push(at, exponential);
    }
    (largest, sum.finish())
}

#[derive(Clone, Copy)]
pub struct Softmax;

impl Operation for Softmax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: Packing, const N: usize, const X: usize, const Y: usize>(
        self,
        packing: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let (_, sum) = exponentials::<_, N, X, Y>(packing, x, y);
        let scale = packing.splat(1.0) / sum;
        for at in P::positions(N) {
            packing.write(packing.read(y, at) * scale, y, at);
        }
    }
}

#[derive(Clone, Copy)]
pub struct LogSoftmax;

impl Operation for LogSoftmax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: Packing, const N: usize, const X: usize, const Y: usize>(
        self,
        packing: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let (largest, sum) = exponentials::<_, N, X, Y>(packing, x, y);
        let log_sum = Log.apply(sum);
        for at in P::positions(N) {
            packing.write(packing.read(x, at) - largest - log_sum, y, at);
        }
    }
}

/// Layer normalisation or, if not `CENTERED`, RMS normalisation. Holds epsilon.
#[derive(Clone, Copy)]
pub struct Normalize<const CENTERED: bool>(pub f32);

impl<const CENTERED: bool> Operation for Normalize<CENTERED> {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: Packing, const N: usize, const X: usize, const Y: usize>(
        self,
        packing: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let (zero, share) = (packing.splat(0.0), 1.0 / N as f32);
        let mut rough_mean = zero;
        if CENTERED {
            // Measured from the first feature, equal features have an exact mean, however large.
            let first = packing.repeat(&x[..1]);
            let mut sum = Fold::<_, _, N>::new(packing, Add);
            for at in P::positions(N) {
                sum.push(at, packing.read(x, at) - first);
            }
            rough_mean = first + sum.finish() * share;
        }

        let (mut sum, mut squares) =
            (Fold::<_, _, N>::new(packing, Add), Fold::<_, _, N>::new(packing, Add));
        for at in P::positions(N) {
            let deviation = packing.read(x, at) - rough_mean;
            sum.push(at, deviation);
            squares.push(at, deviation * deviation);
        }
        // What rounding took from the rough mean is far too small to cancel digits of the variance.
        let correction = if CENTERED { sum.finish() * share } else { zero };
        let variance = (squares.finish() * share - correction * correction).at_least(zero);
        let scale = packing.splat(1.0) / (variance + self.0).sqrt();
        for at in P::positions(N) {
            packing.write((packing.read(x, at) - rough_mean - correction) * scale, y, at);
        }
    }
}
