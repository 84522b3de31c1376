//! Functions of a whole row: softmax, norms and reductions.

use dnn_layout::LINE;

use super::batch_layout::{BatchLayout, narrowest};
use super::frame::{Frame, Place};
use super::lane_layout::LaneLayout;
use super::statement::Kernel;
use crate::math::{Add, Associative, Log, Max, Min, QuickMax, Unary, bounded_exp};
use crate::simd::Vector;

pub trait RowFunction: Copy {
    /// Reads the `N` features of one group.
    fn run<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
        self,
        lanes: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    );
}

/// Runs a function on the `N` features of each group. `X` cells may be read, and `Y` written.
pub struct Rowwise<F, const N: usize, const X: usize, const Y: usize> {
    pub function: F,
    pub x: Place,
    pub y: Place,
}

impl<F: RowFunction, const N: usize, const X: usize, const Y: usize> Kernel
    for Rowwise<F, N, X, Y>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split(self.y)?;
        let x = operands.get(self.x)?;
        for group in 0..groups {
            let (x, y) = (x.get(group)?.first_chunk()?, y.get(group)?.first_chunk_mut()?);
            narrowest!(batch: B, N, lanes => self.function.run::<_, N, X, Y>(lanes, x, y));
        }
        Some(())
    }
}

/// Joins `N` features in an order that vectors of every width can follow: feature `i` joins
/// partial result `i mod 16`, and then the upper half of those joins the lower until one is left.
struct Fold<P: LaneLayout, F, const N: usize> {
    lanes: P,
    with: F,
    partials: [P::Vector; LINE],
}

impl<P: LaneLayout, F: Associative, const N: usize> Fold<P, F, N> {
    const PARTIALS: usize = if N < LINE { N } else { LINE }.div_ceil(P::CELLS);

    #[cfg_attr(optimized, inline(always))]
    fn new(lanes: P, with: F) -> Self {
        Self { lanes, with, partials: [lanes.splat(F::IDENTITY); LINE] }
    }

    #[cfg_attr(optimized, inline(always))]
    fn push(&mut self, at: usize, mut vector: P::Vector) {
        // `fold_cells` does not look past a power of two.
        if at + P::CELLS > N && !(N.is_power_of_two() && N < P::CELLS) {
            vector = self.lanes.first_cells(vector, N % P::CELLS, vector.constant(F::IDENTITY));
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
        self.lanes.fold_cells::<N>(self.with, self.partials[0])
    }

    #[cfg_attr(optimized, inline(always))]
    fn all<const X: usize>(lanes: P, with: F, x: &[P::Cell; X]) -> P::Vector {
        let mut fold = Self::new(lanes, with);
        for at in P::positions(N) {
            fold.push(at, lanes.read(x, at));
        }
        fold.finish()
    }
}

#[derive(Clone, Copy)]
pub struct Reduce<F>(pub F);

impl<F: Associative> RowFunction for Reduce<F> {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
        self,
        lanes: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        lanes.write(Fold::<_, _, N>::all(lanes, self.0, x), y, 0);
    }
}

/// The position of the first largest feature, or NaN if one is NaN.
#[derive(Clone, Copy)]
pub struct ArgMax;

impl RowFunction for ArgMax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
        self,
        lanes: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let largest = Fold::<_, _, N>::all(lanes, Max, x);
        let offsets = lanes.read_shared::<LINE>(&core::array::from_fn(|cell| cell as f32), 0);
        let elsewhere = Vector::select(largest.equal(largest), lanes.splat(N as f32), largest);
        let mut first = Fold::<_, _, N>::new(lanes, Min);
        for at in P::positions(N) {
            let found = lanes.read(x, at).equal(largest);
            first.push(at, Vector::select(found, offsets + at as f32, elsewhere));
        }
        lanes.write(first.finish(), y, 0);
    }
}

/// Writes `e^(x - largest)`, and returns the largest feature and the sum of what it wrote.
#[cfg_attr(optimized, inline(always))]
fn exponentials<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
    lanes: P,
    x: &[P::Cell; X],
    y: &mut [P::Cell; Y],
) -> (P::Vector, P::Vector) {
    let largest = Fold::<_, _, N>::all(lanes, QuickMax, x);
    let mut sum = Fold::<_, _, N>::new(lanes, Add);
    for at in P::positions(N) {
        let exponential = bounded_exp(lanes.read(x, at) - largest);
        lanes.write(exponential, y, at);
        sum.push(at, exponential);
    }
    (largest, sum.finish())
}

#[derive(Clone, Copy)]
pub struct Softmax;

impl RowFunction for Softmax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
        self,
        lanes: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let (_, sum) = exponentials::<_, N, X, Y>(lanes, x, y);
        let scale = lanes.splat(1.0) / sum;
        for at in P::positions(N) {
            lanes.write(lanes.read(y, at) * scale, y, at);
        }
    }
}

#[derive(Clone, Copy)]
pub struct LogSoftmax;

impl RowFunction for LogSoftmax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
        self,
        lanes: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let (largest, sum) = exponentials::<_, N, X, Y>(lanes, x, y);
        let log_sum = Log.apply(sum);
        for at in P::positions(N) {
            lanes.write(lanes.read(x, at) - largest - log_sum, y, at);
        }
    }
}

/// Layer normalisation or, if not `CENTERED`, RMS normalisation. Holds epsilon.
#[derive(Clone, Copy)]
pub struct Normalize<const CENTERED: bool>(pub f32);

impl<const CENTERED: bool> RowFunction for Normalize<CENTERED> {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout, const N: usize, const X: usize, const Y: usize>(
        self,
        lanes: P,
        x: &[P::Cell; X],
        y: &mut [P::Cell; Y],
    ) {
        let (zero, share) = (lanes.splat(0.0), 1.0 / N as f32);
        let mut rough_mean = zero;
        if CENTERED {
            // Subtracting the first feature makes the mean of equal features exact, however large.
            let first = lanes.repeat(&x[..1]);
            let mut sum = Fold::<_, _, N>::new(lanes, Add);
            for at in P::positions(N) {
                sum.push(at, lanes.read(x, at) - first);
            }
            rough_mean = first + sum.finish() * share;
        }

        let (mut sum, mut squares) =
            (Fold::<_, _, N>::new(lanes, Add), Fold::<_, _, N>::new(lanes, Add));
        for at in P::positions(N) {
            let deviation = lanes.read(x, at) - rough_mean;
            sum.push(at, deviation);
            squares.push(at, deviation * deviation);
        }
        // What rounding took from the rough mean is far too small to cancel digits of the variance.
        let correction = if CENTERED { sum.finish() * share } else { zero };
        let variance = (squares.finish() * share - correction * correction).at_least(zero);
        let scale = lanes.splat(1.0) / (variance + self.0).sqrt();
        for at in P::positions(N) {
            lanes.write((lanes.read(x, at) - rough_mean - correction) * scale, y, at);
        }
    }
}
