//! Finds the instance of [`tiles`] for a tiling.
//!
//! A constant cannot yet be turned into a generic argument, but it can choose a function pointer.
//! That way only the chosen instance is compiled, and layers that have tiles of the same size share
//! it, across networks too. Behind `if const`, rustc would still visit every alternative.

use dnn_layout::Shape;

use super::Packing;
use super::sweep::{Every, Nonzero, Operands, Sweep, tiles};
use super::tiling::{Budget, Tiling};
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::{Isa, Vector};

/// Up to this many multiply-adds, a layer is inlined with its sizes. Beyond it, a call costs little.
const INLINED: usize = 4096;

pub type Kernel<I, Cell, W, F> = fn(I, F, &Tiling, Operands<Cell, W>);
type KernelFor<P, W, F> = Kernel<<P as Packing>::Isa, <P as Packing>::Cell, W, F>;

pub type Parts<P, W, F> = [Part<<P as Packing>::Isa, <P as Packing>::Cell, W, F>; 4];

/// Some of a layer's tiles, and the code for them.
pub struct Part<I, Cell, W, F> {
    pub tiling: Tiling,
    pub kernel: Kernel<I, Cell, W, F>,
}

/// All of a layer's tiles, which are at most `groups` tall. Most layers leave three parts empty.
pub const fn parts<P: Packing, W: Weight, F: Unary>(shape: Shape, groups: usize) -> Parts<P, W, F> {
    // An input that is zero in one example is not in those of the other lanes.
    let skips = shape.skips_zeros && P::CELLS == P::Vector::LANES;
    let budget = Budget { shape, cells: P::CELLS, registers: P::Isa::REGISTERS, skips };
    [
        part::<P, W, F>(budget, groups, false, false),
        part::<P, W, F>(budget, groups, false, true),
        part::<P, W, F>(budget, groups, true, false),
        part::<P, W, F>(budget, groups, true, true),
    ]
}

/// Evaluates `$result` with `$name` as a constant that equals `$value`.
macro_rules! with_constant {
    ($name:ident = $value:expr, one of $($number:literal)* => $result:expr) => {
        match $value {
            $($number => {
                const $name: usize = $number;
                $result
            })*
            _ => panic!(concat!("no kernel has this ", stringify!($name))),
        }
    };
}

macro_rules! with_vectors {
    ($name:ident = $value:expr => $result:expr) => {
        with_constant!($name = $value, one of 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 => $result)
    };
}

const fn part<P: Packing, W: Weight, F: Unary>(
    budget: Budget,
    groups: usize,
    last_panel: bool,
    last_tile: bool,
) -> Part<P::Isa, P::Cell, W, F> {
    let Budget { shape, skips, .. } = budget;
    let tiling = budget.tiling(groups, last_panel, last_tile);
    let inlined = shape.inputs * shape.outputs * groups <= INLINED;
    let kernel = if tiling.is_empty() {
        nothing
    } else if skips {
        with_vectors!(VECTORS = tiling.vectors => kernel::<Nonzero<P, VECTORS>, W, F>(inlined))
    } else {
        with_constant!(WAYS = shape.ways, one of 1 2 4 8 16 => {
            with_constant!(GROUPS = tiling.groups, one of 1 2 6 => {
                every::<P, W, F, GROUPS, WAYS>(tiling.vectors, inlined)
            })
        })
    };
    Part { tiling, kernel }
}

const fn every<P: Packing, W: Weight, F: Unary, const GROUPS: usize, const WAYS: usize>(
    vectors: usize,
    inlined: bool,
) -> KernelFor<P, W, F> {
    with_vectors!(VECTORS = vectors => kernel::<Every<P, GROUPS, VECTORS, WAYS>, W, F>(inlined))
}

const fn kernel<S: Sweep, W: Weight, F: Unary>(inlined: bool) -> KernelFor<S::Packing, W, F> {
    if inlined {
        return tiles::<S, W, F>;
    }
    |isa, activation, tiling, operands| {
        isa.call(
            #[inline(always)]
            move || tiles::<S, W, F>(isa, activation, tiling, operands),
        );
    }
}

fn nothing<I, Cell, W, F>(_: I, _: F, _: &Tiling, _: Operands<Cell, W>) {}
