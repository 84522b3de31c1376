//! One compiled instance of each function, for slices of any length.

use dnn_layout::LINE;

use super::vectorized;
use crate::bounds::in_bounds;
use crate::kernel::frame::{Frame, Place};
use crate::kernel::lane_layout::{ByFeature, LaneLayout};
use crate::kernel::rowwise::{ArgMax, LogSoftmax, Normalize, Reduce, Row, RowFunction, Softmax};
use crate::math::*;
use crate::simd::{Level, Vector};

pub trait MapInPlace {
    fn map_in_place(&self, level: Level, x: &mut [f32]);
}

pub trait ZipInPlace {
    /// Leaves the results in `a`. Zeros make up for what `b` lacks.
    fn zip_in_place(&self, level: Level, a: &mut [f32], b: &[f32]);
}

pub trait EachRow {
    fn each_row(&self, level: Level, frame: &mut Frame, rows: &Rows);
}

/// The operand and the result of a function of rows.
pub struct Rows {
    pub len: usize,
    pub x: Place,
    pub y: Place,
    /// The cells that may be read, and those that may be written.
    pub extents: [usize; 2],
}

macro_rules! compile {
    ($trait:ident::$method:ident $parameters:tt => $helper:ident $arguments:tt: $($function:ty),* $(,)?) => {$(
        compile!(@one $trait $method $parameters $helper $arguments $function);
    )*};
    (@one $trait:ident $method:ident ($($parameter:tt)*) $helper:ident ($($argument:ident),*) $function:ty) => {
        impl $trait for $function {
            #[cfg_attr(precompiled, inline(never))]
            #[cfg_attr(not(precompiled), inline)]
            fn $method(&self, $($parameter)*) {
                $helper(*self, $($argument),*);
            }
        }
    };
}

compile! {
    MapInPlace::map_in_place(level: Level, x: &mut [f32]) => map(level, x):
    Abs, Atan, BoundedExp, Ceil, Clip, Cos, Elu, Erf, Erfc, Exp, Floor, FlushSubnormal, GateSigmoid,
    GateTanh, Gelu, GeluTanh, LeakyRelu, Log, Mish, Neg, Relu, Round, Selu, Sigmoid, Silu, Sin,
    Softplus, Sqrt, Tanh, Trunc,
}

compile! {
    ZipInPlace::zip_in_place(level: Level, a: &mut [f32], b: &[f32]) => zip(level, a, b):
    Add, Div, Equal, Less, LessOrEqual, Max, Min, Mul, Pow, QuickMax, Sub,
}

compile! {
    EachRow::each_row(level: Level, frame: &mut Frame, rows: &Rows) => each_row(level, frame, rows):
    ArgMax, LogSoftmax, Normalize<false>, Normalize<true>, Reduce<Add>, Reduce<Max>, Reduce<Min>,
    Reduce<Mul>, Softmax,
}

impl MapInPlace for Linear {
    #[inline]
    fn map_in_place(&self, _: Level, _: &mut [f32]) {}
}

#[inline(always)]
fn map<F: Unary>(function: F, level: Level, x: &mut [f32]) {
    vectorized!(level, <F: Unary> |isa, function: F, x: &'a mut [f32]| {
        let lanes = ByFeature::<I::X16>(isa);
        for at in ByFeature::<I::X16>::positions(x.len()) {
            x.write(lanes, at, function.apply(x.read(lanes, at)));
        }
    });
}

#[inline(always)]
fn zip<F: Binary>(function: F, level: Level, a: &mut [f32], b: &[f32]) {
    vectorized!(level, <F: Binary> |isa, function: F, a: &'a mut [f32], b: &'a [f32]| {
        let lanes = ByFeature::<I::X16>(isa);
        for at in ByFeature::<I::X16>::positions(a.len()) {
            a.write(lanes, at, function.apply(a.read(lanes, at), b.read(lanes, at)));
        }
    });
}

#[inline(always)]
fn each_row<F: RowFunction>(function: F, level: Level, frame: &mut Frame, rows: &Rows) {
    let mut run = || {
        let (groups, &Rows { len, extents: [readable, writable], .. }) = (frame.groups, rows);
        let (operands, mut y) = frame.split::<f32>(rows.y)?;
        let x = operands.get::<f32>(rows.x)?;
        for group in 0..groups {
            let (x, y) = (x.get(group)?.get(..readable)?, y.get(group)?.get_mut(..writable)?);
            vectorized!(level, <F: RowFunction> |isa, function: F, len: usize, x: &'a [f32], y: &'a mut [f32]| {
                function.run(ByFeature::<I::X16>(isa), len, x, y);
            });
        }
        Some(())
    };
    in_bounds(run());
}

/// Applies a function to `y`, which is a whole slot.
#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn activate(level: Level, frame: &mut Frame, function: &dyn MapInPlace, y: Option<Place>) {
    // The padding between the groups may hold anything, so one call takes them all.
    let y = y.and_then(|y| frame.split::<f32>(y));
    in_bounds(y.map(|(_, y)| function.map_in_place(level, y.cells)));
}

impl<V: Vector> Row<ByFeature<V>> for [f32] {
    #[cfg_attr(optimized, inline(always))]
    fn read(&self, lanes: ByFeature<V>, at: usize) -> V {
        if at + V::LANES <= self.len() {
            return lanes.load(&self[at..at + V::LANES]);
        }
        let (mut whole, rest) = ([0.0; LINE], self.get(at..).unwrap_or_default());
        whole[..rest.len()].copy_from_slice(rest);
        lanes.load(&whole[..V::LANES])
    }

    #[cfg_attr(optimized, inline(always))]
    fn write(&mut self, _: ByFeature<V>, at: usize, vector: V) {
        if at + V::LANES <= self.len() {
            return vector.store(&mut self[at..at + V::LANES]);
        }
        let count = self.len() - at;
        self[at..].copy_from_slice(&vector.lanes()[..count]);
    }

    #[cfg_attr(optimized, inline(always))]
    fn first(&self, lanes: ByFeature<V>) -> V {
        lanes.splat(self[0])
    }
}
