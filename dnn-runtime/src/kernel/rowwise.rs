//! Functions of a whole row: softmax, norms and reductions.

use dnn_layout::LINE;

use super::batch_layout::{BatchLayout, narrowest};
use super::frame::{Frame, Place};
use super::lane_layout::LaneLayout;
use super::precompiled::{EachRow, Rows};
use super::statement::Kernel;
use crate::math::{Add, Associative, Log, Max, Min, QuickMax, Unary, bounded_exp};
use crate::simd::{Level, Vector};
use crate::unroll::{short_loop, sixteen};

/// The cells of one group, which may end within a vector.
pub trait Row<P: LaneLayout> {
    fn read(&self, lanes: P, at: usize) -> P::Vector;
    fn write(&mut self, lanes: P, at: usize, vector: P::Vector);
    /// The first cell, everywhere.
    fn first(&self, lanes: P) -> P::Vector;
}

impl<P: LaneLayout, const N: usize> Row<P> for [P::Cell; N] {
    #[cfg_attr(optimized, inline(always))]
    fn read(&self, lanes: P, at: usize) -> P::Vector {
        lanes.read(self, at)
    }

    #[cfg_attr(optimized, inline(always))]
    fn write(&mut self, lanes: P, at: usize, vector: P::Vector) {
        lanes.write(vector, self, at);
    }

    #[cfg_attr(optimized, inline(always))]
    fn first(&self, lanes: P) -> P::Vector {
        lanes.repeat(&self[..1])
    }
}

pub trait RowFunction: Copy {
    /// Reads the `len` features of one group.
    fn run<P: LaneLayout>(
        self,
        lanes: P,
        len: usize,
        x: &(impl Row<P> + ?Sized),
        y: &mut (impl Row<P> + ?Sized),
    );
}

/// Runs a function on the `N` features of each group. `X` cells may be read, and `Y` written.
pub struct Rowwise<F, const N: usize, const X: usize, const Y: usize> {
    pub function: F,
    pub x: Place,
    pub y: Place,
}

impl<F: RowFunction + EachRow, const N: usize, const X: usize, const Y: usize> Kernel
    for Rowwise<F, N, X, Y>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split(self.y)?;
        let x = operands.get(self.x)?;
        for group in 0..groups {
            let (x, y) = (x.get(group)?.first_chunk::<X>()?, y.get(group)?.first_chunk_mut::<Y>()?);
            narrowest!(batch: B, N, lanes => self.function.run(lanes, N, x, y));
        }
        Some(())
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, _: B, level: Level, frame: &mut Frame) {
        self.function.each_row(
            level,
            frame,
            &Rows { len: N, x: self.x, y: self.y, extents: [X, Y] },
        );
    }
}

/// Joins `len` features in an order that vectors of every width can follow: feature `i` joins
/// partial result `i mod 16`, and then the upper half of those joins the lower until one is left.
struct Fold<P: LaneLayout, F> {
    lanes: P,
    len: usize,
    with: F,
    partials: [P::Vector; LINE],
}

impl<P: LaneLayout, F: Associative> Fold<P, F> {
    #[cfg_attr(optimized, inline(always))]
    fn new(lanes: P, len: usize, with: F) -> Self {
        Self { lanes, len, with, partials: sixteen(lanes.splat(F::IDENTITY)) }
    }

    #[cfg_attr(optimized, inline(always))]
    fn push(&mut self, at: usize, mut vector: P::Vector) {
        let len = self.len;
        // `fold_cells` does not look past a power of two.
        if at + P::CELLS > len && !(len.is_power_of_two() && len < P::CELLS) {
            vector = self.lanes.first_cells(vector, len % P::CELLS, vector.constant(F::IDENTITY));
        }
        let partial = &mut self.partials[at % LINE / P::CELLS];
        *partial = if at < LINE { vector } else { self.with.apply(*partial, vector) };
    }

    /// The result, in every cell.
    #[cfg_attr(optimized, inline(always))]
    fn finish(&mut self) -> P::Vector {
        let partials = self.len.min(LINE).div_ceil(P::CELLS);
        short_loop!(round < LINE.ilog2() as usize => {
            let half = LINE >> (round + 1);
            for index in 0..half.min(partials.saturating_sub(half)) {
                self.partials[index] =
                    self.with.apply(self.partials[index], self.partials[index + half]);
            }
        });
        self.lanes.fold_cells(self.len, self.with, self.partials[0])
    }

    #[cfg_attr(optimized, inline(always))]
    fn all(lanes: P, len: usize, with: F, x: &(impl Row<P> + ?Sized)) -> P::Vector {
        let mut fold = Self::new(lanes, len, with);
        for at in P::positions(len) {
            fold.push(at, x.read(lanes, at));
        }
        fold.finish()
    }
}

#[derive(Clone, Copy)]
pub struct Reduce<F>(pub F);

impl<F: Associative> RowFunction for Reduce<F> {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout>(
        self,
        lanes: P,
        len: usize,
        x: &(impl Row<P> + ?Sized),
        y: &mut (impl Row<P> + ?Sized),
    ) {
        y.write(lanes, 0, Fold::all(lanes, len, self.0, x));
    }
}

/// The position of the first largest feature, or NaN if one is NaN.
#[derive(Clone, Copy)]
pub struct ArgMax;

impl RowFunction for ArgMax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout>(
        self,
        lanes: P,
        len: usize,
        x: &(impl Row<P> + ?Sized),
        y: &mut (impl Row<P> + ?Sized),
    ) {
        let largest = Fold::all(lanes, len, Max, x);
        let offsets = lanes.read_shared::<LINE>(&core::array::from_fn(|cell| cell as f32), 0);
        let elsewhere = Vector::select(largest.equal(largest), lanes.splat(len as f32), largest);
        let mut first = Fold::new(lanes, len, Min);
        for at in P::positions(len) {
            let found = x.read(lanes, at).equal(largest);
            first.push(at, Vector::select(found, offsets + at as f32, elsewhere));
        }
        y.write(lanes, 0, first.finish());
    }
}

/// Writes `e^(x - largest)`, and returns the largest feature and the sum of what it wrote.
#[cfg_attr(optimized, inline(always))]
fn exponentials<P: LaneLayout>(
    lanes: P,
    len: usize,
    x: &(impl Row<P> + ?Sized),
    y: &mut (impl Row<P> + ?Sized),
) -> (P::Vector, P::Vector) {
    let largest = Fold::all(lanes, len, QuickMax, x);
    let mut sum = Fold::new(lanes, len, Add);
    for at in P::positions(len) {
        let exponential = bounded_exp(x.read(lanes, at) - largest);
        y.write(lanes, at, exponential);
        sum.push(at, exponential);
    }
    (largest, sum.finish())
}

#[derive(Clone, Copy)]
pub struct Softmax;

impl RowFunction for Softmax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout>(
        self,
        lanes: P,
        len: usize,
        x: &(impl Row<P> + ?Sized),
        y: &mut (impl Row<P> + ?Sized),
    ) {
        let (_, sum) = exponentials(lanes, len, x, y);
        let scale = lanes.splat(1.0) / sum;
        for at in P::positions(len) {
            y.write(lanes, at, y.read(lanes, at) * scale);
        }
    }
}

#[derive(Clone, Copy)]
pub struct LogSoftmax;

impl RowFunction for LogSoftmax {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout>(
        self,
        lanes: P,
        len: usize,
        x: &(impl Row<P> + ?Sized),
        y: &mut (impl Row<P> + ?Sized),
    ) {
        let (largest, sum) = exponentials(lanes, len, x, y);
        let log_sum = Log.apply(sum);
        for at in P::positions(len) {
            y.write(lanes, at, x.read(lanes, at) - largest - log_sum);
        }
    }
}

/// Layer normalisation or, if not `CENTERED`, RMS normalisation. Holds epsilon.
#[derive(Clone, Copy)]
pub struct Normalize<const CENTERED: bool>(pub f32);

impl<const CENTERED: bool> RowFunction for Normalize<CENTERED> {
    #[cfg_attr(optimized, inline(always))]
    fn run<P: LaneLayout>(
        self,
        lanes: P,
        len: usize,
        x: &(impl Row<P> + ?Sized),
        y: &mut (impl Row<P> + ?Sized),
    ) {
        let (zero, share) = (lanes.splat(0.0), 1.0 / len as f32);
        let mut rough_mean = zero;
        if CENTERED {
            // Subtracting the first feature makes the mean of equal features exact, however large.
            let first = x.first(lanes);
            let mut sum = Fold::new(lanes, len, Add);
            for at in P::positions(len) {
                sum.push(at, x.read(lanes, at) - first);
            }
            rough_mean = first + sum.finish() * share;
        }

        let (mut sum, mut squares) = (Fold::new(lanes, len, Add), Fold::new(lanes, len, Add));
        for at in P::positions(len) {
            let deviation = x.read(lanes, at) - rough_mean;
            sum.push(at, deviation);
            squares.push(at, deviation * deviation);
        }
        // What rounding took from the rough mean is far too small to cancel digits of the variance.
        let correction = if CENTERED { sum.finish() * share } else { zero };
        let variance = (squares.finish() * share - correction * correction).at_least(zero);
        let scale = lanes.splat(1.0) / (variance + self.0).sqrt();
        for at in P::positions(len) {
            y.write(lanes, at, (x.read(lanes, at) - rough_mean - correction) * scale);
        }
    }
}
