//! Element-wise arithmetic. The macro nests these types, so that a whole formula is one pass.

use dnn_layout::GateLayout;

use super::batch_layout::{BatchLayout, narrowest};
use super::frame::{Frame, Groups, GroupsMut, Location};
use super::lane_layout::LaneLayout;
use super::precompiled::{self, Described, ZipInPlace};
use super::statement::Kernel;
use crate::bounds::{part, part_mut};
use crate::math::{Binary, Unary};
use crate::simd::{Level, Vector};
use crate::unroll::unrolled;

/// A value that is computed a vector at a time, from the operands of one group.
pub trait Formula: Copy + Described {
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], at: usize) -> Option<P::Vector>;
}

/// The operand at `INDEX`, of which `LEN` cells may be read.
#[derive(Clone, Copy)]
pub struct Operand<const INDEX: usize, const LEN: usize>;

impl<const INDEX: usize, const LEN: usize> Formula for Operand<INDEX, LEN> {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], at: usize) -> Option<P::Vector> {
        Some(lanes.read::<LEN>(x[INDEX].first_chunk()?, at))
    }
}

/// Repeats the one feature of the operand at `INDEX`.
#[derive(Clone, Copy)]
pub struct Splat<const INDEX: usize>;

impl<const INDEX: usize> Formula for Splat<INDEX> {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], _: usize) -> Option<P::Vector> {
        Some(lanes.repeat(x[INDEX].get(..1)?))
    }
}

/// Gate number `GATE` of the operand at `INDEX`, which is the sums of a recurrent layer.
#[derive(Clone, Copy)]
pub struct Gate<const INDEX: usize, const GATE: usize, const GATES: usize, const CELLS: usize>;

impl<const INDEX: usize, const GATE: usize, const GATES: usize, const CELLS: usize> Formula
    for Gate<INDEX, GATE, GATES, CELLS>
{
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], at: usize) -> Option<P::Vector> {
        let layout = GateLayout { gates: GATES, cells: CELLS };
        let (sums, last_run) = (x[INDEX].get(layout.position(GATE, at)..)?, layout.run(CELLS - 1));
        if layout.run(at) < P::CELLS {
            Some(lanes.repeat(sums.get(..last_run)?))
        } else {
            Some(lanes.load(sums.get(..P::CELLS)?))
        }
    }
}

/// One number for every feature.
#[derive(Clone, Copy)]
pub struct Uniform(pub f32);

impl Formula for Uniform {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, _: &[&[P::Cell]], _: usize) -> Option<P::Vector> {
        Some(lanes.splat(self.0))
    }
}

/// A number for each feature.
#[derive(Clone, Copy)]
pub struct Constants<'a, const N: usize>(pub &'a [f32; N]);

impl<const N: usize> Formula for Constants<'_, N> {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, _: &[&[P::Cell]], at: usize) -> Option<P::Vector> {
        Some(lanes.read_shared(self.0, at))
    }
}

#[derive(Clone, Copy)]
pub struct Map<F, X>(pub F, pub X);

impl<F: Unary, X: Formula> Formula for Map<F, X> {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], at: usize) -> Option<P::Vector> {
        Some(self.0.apply(self.1.at(lanes, x, at)?))
    }
}

#[derive(Clone, Copy)]
pub struct Zip<F, A, B>(pub F, pub A, pub B);

impl<F: Binary + ZipInPlace, A: Formula, B: Formula> Formula for Zip<F, A, B> {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], at: usize) -> Option<P::Vector> {
        Some(self.0.apply(self.1.at(lanes, x, at)?, self.2.at(lanes, x, at)?))
    }
}

/// The second formula where the first is not zero, and otherwise the third.
#[derive(Clone, Copy)]
pub struct Select<C, A, B>(pub C, pub A, pub B);

impl<C: Formula, A: Formula, B: Formula> Formula for Select<C, A, B> {
    #[cfg_attr(optimized, inline(always))]
    fn at<P: LaneLayout>(self, lanes: P, x: &[&[P::Cell]], at: usize) -> Option<P::Vector> {
        let unset = self.0.at(lanes, x, at)?.equal(lanes.splat(0.0));
        Some(Vector::select(unset, self.2.at(lanes, x, at)?, self.1.at(lanes, x, at)?))
    }
}

/// Computes the `N` features of a formula into `y`, of which `Y` cells may be written.
pub struct Elementwise<F, X, L, const OPERANDS: usize, const N: usize, const Y: usize> {
    pub formula: F,
    pub x: [X; OPERANDS],
    pub y: L,
}

impl<F: Formula, X: Location, L: Location, const OPERANDS: usize, const N: usize, const Y: usize>
    Kernel for Elementwise<F, X, L, OPERANDS, N, Y>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        narrowest!(batch: B, N, lanes => self.run_in(lanes, frame))
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, _: B, level: Level, frame: &mut Frame) {
        let (mut x, mut index) = ([None; OPERANDS], 0);
        while index < OPERANDS {
            (x[index], index) = (self.x[index].place(), index + 1);
        }
        precompiled::evaluate(level, frame, &self.formula, [N, Y], &x, self.y.place());
    }
}

impl<F: Formula, X: Location, L: Location, const OPERANDS: usize, const N: usize, const Y: usize>
    Elementwise<F, X, L, OPERANDS, N, Y>
{
    #[cfg_attr(optimized, inline(always))]
    fn run_in<P: LaneLayout>(&self, lanes: P, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (operands, mut y) = frame.split(self.y.place()?)?;
        let mut values = [Groups { cells: &[], stride: 0 }; OPERANDS];
        for (value, &place) in values.iter_mut().zip(&self.x) {
            *value = operands.get(place.place()?)?;
        }
        for group in 0..groups {
            let mut x: [&[P::Cell]; OPERANDS] = [&[]; OPERANDS];
            for (x, value) in x.iter_mut().zip(&values) {
                *x = value.get(group)?;
            }
            let y = y.get(group)?.first_chunk_mut::<Y>()?;
            for at in P::positions(N) {
                lanes.write(self.formula.at(lanes, &x, at)?, y, at);
            }
        }
        Some(())
    }
}

/// Applies a function to the `N` features of `y` in place, where `Y` cells may be written.
pub struct Activate<F, L, const N: usize, const Y: usize> {
    pub function: F,
    pub y: L,
}

/// The vectors that go through an activation together.
const BUNDLE: usize = 4;

impl<F: Unary, L: Location, const N: usize, const Y: usize> Kernel for Activate<F, L, N, Y> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let groups = frame.groups;
        let (_, y) = frame.split(self.y.place()?)?;
        if const { B::STEPS > 1 } {
            self.in_bundles(B::X16::new(batch.isa()), B::GROUPS, y)
        } else {
            narrowest!(batch: B, N, lanes => self.one_by_one(lanes, groups, y))
        }
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, _: B, level: Level, frame: &mut Frame) {
        precompiled::activate(level, frame, &self.function, self.y.place());
    }
}

impl<F: Unary, L, const N: usize, const Y: usize> Activate<F, L, N, Y> {
    #[cfg_attr(optimized, inline(always))]
    fn one_by_one<P: LaneLayout>(
        &self,
        lanes: P,
        groups: usize,
        mut y: GroupsMut<P::Cell>,
    ) -> Option<()> {
        for group in 0..groups {
            let y = y.get(group)?.first_chunk_mut::<Y>()?;
            for at in P::positions(N) {
                lanes.write(self.function.apply(lanes.read(y, at)), y, at);
            }
        }
        Some(())
    }

    /// For cells that are whole vectors. A last bundle that is not full repeats its last vector.
    #[cfg_attr(optimized, inline(always))]
    fn in_bundles<P: LaneLayout>(
        &self,
        lanes: P,
        groups: usize,
        y: GroupsMut<P::Cell>,
    ) -> Option<()> {
        let (cells, count) = (y.cells.get_mut(..(groups - 1) * y.stride + N)?, groups * N);
        for bundle in 0..count.div_ceil(BUNDLE) {
            let position = |member: usize| {
                let index = (bundle * BUNDLE + member).min(count - 1);
                index % groups * y.stride + index / groups
            };
            let zero = lanes.splat(0.0);
            let mut all: [_; BUNDLE] = [zero, zero, zero, zero];
            unrolled!(at < BUNDLE, at most 4 => all[at] = lanes.load(part(cells, position(at), 1)?));
            let all = self.function.apply_to_all(all);
            unrolled!(at < BUNDLE, at most 4 => lanes.store(all[at], part_mut(cells, position(at), 1)?));
        }
        Some(())
    }
}
