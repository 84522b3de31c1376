//! Finds the instance of [`tiles`] for a tiling.
//!
//! A constant cannot yet be turned into a generic argument, but it can choose a function pointer.
//! That way only the chosen instance is compiled, and layers that have tiles of the same size share
//! it, across networks too. Behind `if const`, rustc would still visit every alternative.

use dnn_layout::{DenseLayout, LINE, PANEL, Tuning};

use super::chained::Chained;
use super::in_turn::InTurn;
use super::lane_layout::LaneLayout;
use super::microkernel::{AllInputs, DenseOperands, Fused, Microkernel, tiles};
use super::skip_zeros::SkipZeros;
use super::tiling::{Budget, SHORT_TILE, STEPS_TILE, TALL_TILE, Tiling};
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::{Isa, Vector};

/// Up to this many multiply-adds, a layer is inlined with its sizes. Beyond it, a call costs little,
/// unless the next step waits for it.
const INLINED: usize = 4096;

pub type TileKernel<I, Cell, W, F, E> = fn(I, F, &Tiling, DenseOperands<Cell, W>, E);
type TileKernelFor<P, W, F, E> =
    TileKernel<<P as LaneLayout>::Isa, <P as LaneLayout>::Cell, W, F, E>;

pub type Parts<P, W, F, E> = [Part<<P as LaneLayout>::Isa, <P as LaneLayout>::Cell, W, F, E>; 4];

/// What a kernel is compiled for.
#[derive(Clone, Copy)]
pub enum Known {
    /// All of one layer's sizes: it is inlined.
    Sizes,
    /// That its tiles are whole panels. Their loop then needs no bounds check, and reads L2 faster.
    Stride,
    /// Only the size of its tiles.
    Tile,
}

/// Some of a layer's tiles, and the code for them.
pub struct Part<I, Cell, W, F, E> {
    pub tiling: Tiling,
    pub kernel: TileKernel<I, Cell, W, F, E>,
}

/// All of a layer's tiles, which are at most `groups` tall. Most layers leave three parts empty.
pub const fn parts<P: LaneLayout, W: Weight, F: Unary, E: Fused<P::Cell>>(
    layout: DenseLayout,
    groups: usize,
    is_sparse: bool,
) -> Parts<P, W, F, E> {
    // An input that is zero in one example is not in those of the other lanes.
    let skips = (layout.skips_zeros || is_sparse) && P::CELLS == P::Vector::LANES;
    let budget = Budget { layout, cells: P::CELLS, registers: P::Isa::REGISTERS, skips };
    [
        part::<P, W, F, E>(budget, groups, false, false),
        part::<P, W, F, E>(budget, groups, false, true),
        part::<P, W, F, E>(budget, groups, true, false),
        part::<P, W, F, E>(budget, groups, true, true),
    ]
}

/// Evaluates `$result` with `$name` as a constant that equals `$value`.
macro_rules! with_constant {
    ($name:ident = $value:expr, one of [$($number:tt)*] => $result:expr) => {
        match $value {
            $($number => {
                const $name: usize = $number;
                $result
            })*
            _ => panic!(concat!("no kernel has this ", stringify!($name))),
        }
    };
}
pub(super) use with_constant;

macro_rules! with_up_to_16 {
    ($name:ident = $value:expr => $result:expr) => {
        with_constant!($name = $value, one of [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16] => $result)
    };
}
pub(super) use with_up_to_16;

const fn part<P: LaneLayout, W: Weight, F: Unary, E: Fused<P::Cell>>(
    budget: Budget,
    groups: usize,
    last_panel: bool,
    last_tile: bool,
) -> Part<P::Isa, P::Cell, W, F, E> {
    let Budget { layout, skips, .. } = budget;
    // With 32 registers, a tile of partial sums side by side is large enough.
    let takes_turns = P::CELLS < P::Vector::LANES
        && groups == SHORT_TILE
        && layout.partial_sums >= 4
        && P::Isa::REGISTERS <= 16;
    let budget = if takes_turns { budget.in_turn() } else { budget };
    let tiling = budget.tiling(groups, last_panel, last_tile);
    let is_inlined = layout.inputs * layout.outputs * groups <= INLINED
        || groups == 1 && matches!(layout.tuning, Tuning::Latency);
    let known = match tiling.vectors * budget.cells == tiling.stride as usize {
        _ if is_inlined => Known::Sizes,
        true => Known::Stride,
        false => Known::Tile,
    };
    if tiling.is_empty() {
        return Part { tiling, kernel: nothing };
    }
    // Half a panel of the widest vectors has too few sums for one example.
    if layout.has_half_panels && tiling.groups == 1 && P::CELLS == LINE {
        const VECTORS: usize = PANEL / LINE;
        let kernel = with_constant!(PARTIALS = layout.partial_sums, one of [1 2 4] => match skips {
            true => kernel::<SkipZeros<P, VECTORS, PARTIALS, 2>, W, F, E>(known),
            false => kernel::<AllInputs<P, 1, VECTORS, PARTIALS, 2>, W, F, E>(known),
        });
        return Part { tiling: tiling.in_pairs(), kernel };
    }
    let kernel = if skips {
        with_constant!(PARTIALS = layout.partial_sums, one of [1 2 4 8 16] => {
            skip_zeros::<P, W, F, E, PARTIALS>(tiling.vectors, known)
        })
    } else if takes_turns {
        with_constant!(PARTIALS = layout.partial_sums, one of [4 8 16] => {
            with_up_to_16!(OUTPUTS = tiling.vectors => {
                kernel::<InTurn<P, SHORT_TILE, OUTPUTS, PARTIALS>, W, F, E>(known)
            })
        })
    } else if layout.chains > 1 {
        with_constant!(CHAINS = layout.chains, one of [2 4] => {
            with_constant!(GROUPS = tiling.groups, one of [1 SHORT_TILE STEPS_TILE TALL_TILE] => {
                chained::<P, W, F, E, GROUPS, CHAINS>(tiling.vectors, known)
            })
        })
    } else {
        with_constant!(PARTIALS = layout.partial_sums, one of [1 2 4 8 16] => {
            with_constant!(GROUPS = tiling.groups, one of [1 SHORT_TILE STEPS_TILE TALL_TILE] => {
                all_inputs::<P, W, F, E, GROUPS, PARTIALS>(tiling.vectors, known)
            })
        })
    };
    Part { tiling, kernel }
}

const fn all_inputs<
    P: LaneLayout,
    W: Weight,
    F: Unary,
    E: Fused<P::Cell>,
    const GROUPS: usize,
    const PARTIALS: usize,
>(
    vectors: usize,
    known: Known,
) -> TileKernelFor<P, W, F, E> {
    with_up_to_16!(VECTORS = vectors => kernel::<AllInputs<P, GROUPS, VECTORS, PARTIALS>, W, F, E>(known))
}

const fn skip_zeros<
    P: LaneLayout,
    W: Weight,
    F: Unary,
    E: Fused<P::Cell>,
    const PARTIALS: usize,
>(
    vectors: usize,
    known: Known,
) -> TileKernelFor<P, W, F, E> {
    with_up_to_16!(VECTORS = vectors => kernel::<SkipZeros<P, VECTORS, PARTIALS>, W, F, E>(known))
}

const fn chained<
    P: LaneLayout,
    W: Weight,
    F: Unary,
    E: Fused<P::Cell>,
    const GROUPS: usize,
    const CHAINS: usize,
>(
    vectors: usize,
    known: Known,
) -> TileKernelFor<P, W, F, E> {
    with_up_to_16!(VECTORS = vectors => kernel::<Chained<P, GROUPS, VECTORS, CHAINS>, W, F, E>(known))
}

pub(super) const fn kernel<
    S: Microkernel,
    W: Weight,
    F: Unary,
    E: Fused<<S::LaneLayout as LaneLayout>::Cell>,
>(
    known: Known,
) -> TileKernelFor<S::LaneLayout, W, F, E> {
    match known {
        Known::Sizes => tiles::<S, W, F, E>,
        Known::Stride => shared::<S, W, F, E, true>,
        Known::Tile => shared::<S, W, F, E, false>,
    }
}

fn shared<
    S: Microkernel,
    W: Weight,
    F: Unary,
    E: Fused<<S::LaneLayout as LaneLayout>::Cell>,
    const KNOWS_STRIDE: bool,
>(
    isa: <S::LaneLayout as LaneLayout>::Isa,
    activation: F,
    tiling: &Tiling,
    operands: DenseOperands<<S::LaneLayout as LaneLayout>::Cell, W>,
    fused: E,
) {
    isa.call(
        #[inline(always)]
        move || {
            let stride = if KNOWS_STRIDE { (S::COLUMNS / S::PANELS) as u16 } else { tiling.stride };
            tiles::<S, W, F, E>(isa, activation, &Tiling { stride, ..*tiling }, operands, fused);
        },
    );
}

pub(super) fn nothing<I, Cell, W, F, E>(_: I, _: F, _: &Tiling, _: DenseOperands<Cell, W>, _: E) {}
