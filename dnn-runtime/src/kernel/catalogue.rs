//! Finds the instance of [`tiles`] for a tiling.
//!
//! A constant cannot yet be turned into a generic argument, but it can choose a function pointer.
//! That way only the chosen instance is compiled, and layers that have tiles of the same size share
//! it, across networks too. Behind `if const`, rustc would still visit every alternative.

use dnn_layout::Shape;

use super::Packing;
use super::tile::{Operands, tiles};
use super::tiling::{Budget, Tiling};
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::{Isa, Vector};

/// Up to this many multiply-adds, a layer is unrolled in its caller. Beyond it, a call costs little.
const INLINED: usize = 4096;

pub type Kernel<I, Cell, W, F> = fn(I, F, &Tiling, Operands<Cell, W>);
type KernelFor<P, W, F> = Kernel<<P as Packing>::Isa, <P as Packing>::Cell, W, F>;

/// Some of a layer's tiles, and the code for them.
pub struct Part<I, Cell, W, F> {
    pub tiling: Tiling,
    pub kernel: Kernel<I, Cell, W, F>,
}

/// All of a layer's tiles, which are at most `groups` tall. Most layers leave three parts empty.
pub const fn parts<P: Packing, W: Weight, F: Unary>(
    shape: Shape,
    groups: usize,
) -> [Part<P::Isa, P::Cell, W, F>; 4] {
    let budget = Budget { shape, cells: P::CELLS, registers: P::Isa::REGISTERS };
    [
        part::<P, W, F>(shape, budget.tiling(groups, false, false)),
        part::<P, W, F>(shape, budget.tiling(groups, false, true)),
        part::<P, W, F>(shape, budget.tiling(groups, true, false)),
        part::<P, W, F>(shape, budget.tiling(groups, true, true)),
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

const fn part<P: Packing, W: Weight, F: Unary>(
    shape: Shape,
    tiling: Tiling,
) -> Part<P::Isa, P::Cell, W, F> {
    let inlined = shape.inputs * shape.outputs * tiling.groups <= INLINED;
    // Only a lone example can skip an input: in its neighbours, that input is not zero.
    let skips = shape.skips_zeros() && tiling.groups == 1 && P::CELLS == P::Vector::LANES;
    let kernel = if tiling.is_empty() {
        nothing
    } else if skips {
        of_width::<P, W, F, 1, 1, true>(tiling.vectors, inlined)
    } else {
        with_constant!(WAYS = shape.ways(), one of 1 2 4 8 16 => {
            with_constant!(GROUPS = tiling.groups, one of 1 2 6 => {
                of_width::<P, W, F, GROUPS, WAYS, false>(tiling.vectors, inlined)
            })
        })
    };
    Part { tiling, kernel }
}

const fn of_width<
    P: Packing,
    W: Weight,
    F: Unary,
    const GROUPS: usize,
    const WAYS: usize,
    const SKIPS: bool,
>(
    vectors: usize,
    inlined: bool,
) -> KernelFor<P, W, F> {
    with_constant!(VECTORS = vectors, one of 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 => match inlined {
        true => tiles::<P, W, F, GROUPS, VECTORS, WAYS, SKIPS>,
        false => shared::<P, W, F, GROUPS, VECTORS, WAYS, SKIPS>,
    })
}

#[inline]
fn shared<
    P: Packing,
    W: Weight,
    F: Unary,
    const GROUPS: usize,
    const VECTORS: usize,
    const WAYS: usize,
    const SKIPS: bool,
>(
    isa: P::Isa,
    activation: F,
    tiling: &Tiling,
    operands: Operands<P::Cell, W>,
) {
    isa.call(
        #[inline(always)]
        move || tiles::<P, W, F, GROUPS, VECTORS, WAYS, SKIPS>(isa, activation, tiling, operands),
    );
}

fn nothing<I, Cell, W, F>(_: I, _: F, _: &Tiling, _: Operands<Cell, W>) {}
