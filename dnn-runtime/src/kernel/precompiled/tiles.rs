//! The products of a dense layer where this crate is optimized: the usual tiles, one example tall.

use dnn_layout::{DenseLayout, LINE, PANEL, SPLIT_COLUMNS};

use crate::kernel::chained::Chained;
use crate::kernel::frame::GroupsMut;
use crate::kernel::kernel_select::{Known, TileKernel, kernel, nothing, with_constant};
use crate::kernel::lane_layout::ByFeature;
use crate::kernel::microkernel::{AllInputs, DenseOperands, Fused, Plain};
use crate::kernel::tiling::Tiling;
use crate::math::Linear;
use crate::simd::{Dispatch, Isa, Level, Task, Vector};

#[inline]
pub fn multiply(
    level: Level,
    layout: &DenseLayout,
    is_backward: bool,
    operands: DenseOperands<f32, f32>,
) -> Option<()> {
    level.dispatch(Multiply { layout, is_backward, operands })
}

struct Multiply<'a> {
    layout: &'a DenseLayout,
    is_backward: bool,
    operands: DenseOperands<'a, f32, f32>,
}

impl Task for Multiply<'_> {
    type Output = Option<()>;

    #[inline]
    fn run<I: Isa>(self, isa: I) -> Option<()> {
        let Self { layout, is_backward, operands: DenseOperands { weights, bias, groups, x, y } } =
            self;
        if const { !I::FUSES } {
            return None;
        }
        let (mut first_panel, mut first_tile) = (0, 0);
        while first_panel < layout.columns {
            let stride = layout.panel.min(layout.columns - first_panel);
            let columns =
                if layout.partial_sums > 1 { stride } else { PANEL.min(stride - first_tile) };
            let tiling = &Tiling {
                inputs: layout.inputs,
                groups: 1,
                vectors: columns.div_ceil(I::X16::LANES),
                panels: 1,
                first_panel,
                stride: stride as u16,
                tiles: 1,
                first_tile,
            };
            let operands = DenseOperands {
                weights,
                bias,
                groups,
                x,
                y: GroupsMut { cells: &mut *y.cells, ..y },
            };
            match is_backward {
                true => {
                    of_width::<I, _, 1, 1>(columns)(isa, Linear, tiling, operands, Plain::<true>)
                }
                false => of_layout::<I>(layout, columns)(isa, Linear, tiling, operands, Plain),
            }
            first_tile += columns;
            if first_tile == stride {
                (first_panel, first_tile) = (first_panel + stride, 0);
            }
        }
        Some(())
    }
}

type Kernel<I, E> = TileKernel<I, f32, f32, Linear, E>;

#[inline]
fn of_layout<I: Isa>(layout: &DenseLayout, columns: usize) -> Kernel<I, Plain<false>> {
    match layout.chains {
        1 => {
            with_constant!(PARTIALS = layout.partial_sums, one of [1 2 4 8 16] => of_width::<I, _, PARTIALS, 1>(columns))
        }
        chains => {
            with_constant!(CHAINS = chains, one of [2 4] => of_width::<I, _, 1, CHAINS>(columns))
        }
    }
}

/// A constant for each width, so that only the tiles which a layer can have are compiled.
#[inline]
fn of_width<I: Isa, E: Fused<f32>, const PARTIALS: usize, const CHAINS: usize>(
    columns: usize,
) -> Kernel<I, E> {
    match columns {
        4 => const { tile::<I::X4, E, PARTIALS, CHAINS>(4) },
        8 => const { tile::<I::X8, E, PARTIALS, CHAINS>(8) },
        _ => with_constant!(LINES = columns / LINE, one of [1 2 3 4 5 6 7 8 9 10] => {
            const { tile::<I::X16, E, PARTIALS, CHAINS>(LINES * LINE) }
        }),
    }
}

const fn tile<V: Vector, E: Fused<f32>, const PARTIALS: usize, const CHAINS: usize>(
    columns: usize,
) -> Kernel<V::Isa, E> {
    let widest = if PARTIALS > 1 {
        SPLIT_COLUMNS
    } else if CHAINS > 2 {
        2 * LINE
    } else {
        PANEL
    };
    if !V::Isa::FUSES || columns < PARTIALS || columns > widest {
        return nothing;
    }
    with_constant!(VECTORS = columns / V::LANES, one of [1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 24 28 32 36 40] => {
        match CHAINS {
            1 => kernel::<AllInputs<ByFeature<V>, 1, VECTORS, PARTIALS>, f32, Linear, E>(Known::Tile),
            _ => kernel::<Chained<ByFeature<V>, 1, VECTORS, CHAINS>, f32, Linear, E>(Known::Tile),
        }
    })
}
