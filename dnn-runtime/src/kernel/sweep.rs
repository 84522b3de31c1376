//! Takes tiles down their columns of weights: through every row, or past the inputs that are zero.

use core::array;
use core::hint::black_box;

use super::Packing;
use super::tile::Tile;
use super::tiling::Tiling;
use crate::bounds::{in_bounds, part, part_mut};
use crate::layer::Weight;
use crate::math::{Linear, Unary};
use crate::simd::Vector;

pub struct Operands<'a, Cell, W> {
    pub weights: &'a [W],
    pub bias: &'a [f32],
    pub groups: usize,
    /// The cells of all groups, and how many each has.
    pub x: (&'a [Cell], usize),
    pub y: (&'a mut [Cell], usize),
}

/// A way to compute the tiles under some neighbouring columns of weights.
pub trait Sweep {
    type Packing: Packing;
    const COLUMNS: usize;
    const WAYS: usize;

    /// The operands start at the first of those columns, and their rows are `stride` apart.
    fn run<W: Weight>(
        packing: Self::Packing,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        operands: Operands<Cell<Self>, W>,
    ) -> Option<()>;
}

type Cell<S> = <<S as Sweep>::Packing as Packing>::Cell;

/// Computes the tiles that `tiling` describes.
#[cfg_attr(optimized, inline(always))]
pub fn tiles<S: Sweep, W: Weight, F: Unary>(
    isa: <S::Packing as Packing>::Isa,
    activation: F,
    tiling: &Tiling,
    operands: Operands<Cell<S>, W>,
) {
    in_bounds(try_tiles::<S, W>(Packing::new(isa), activation, tiling, operands));
}

#[cfg_attr(optimized, inline(always))]
fn try_tiles<S: Sweep, W: Weight>(
    packing: S::Packing,
    activation: impl Unary,
    tiling: &Tiling,
    Operands { weights, bias, groups, x, y: (y, y_room) }: Operands<Cell<S>, W>,
) -> Option<()> {
    // Known to be small, the stride cannot make an offset overflow, which saves a check a row.
    let (inputs, stride) = (tiling.inputs, usize::from(tiling.stride));
    for panel in 0..tiling.panels {
        let start = tiling.first_panel + panel * stride;
        for tile in 0..tiling.tiles {
            let first = tiling.first_tile + tile * S::COLUMNS;
            let operands = Operands {
                weights: weights.get(start * inputs.div_ceil(S::WAYS) + first..)?,
                bias: bias.get((start + first) / S::WAYS..)?,
                groups,
                x,
                y: (y.get_mut((start + first) / S::WAYS..)?, y_room),
            };
            S::run(packing, activation, inputs, stride, operands)?;
        }
    }
    Some(())
}

/// The most steps that become straight-line code.
const UNROLLED: usize = 6;

/// Every input, for `GROUPS` groups at a time.
pub struct Every<P, const GROUPS: usize, const VECTORS: usize, const WAYS: usize>(P);

impl<P: Packing, const GROUPS: usize, const VECTORS: usize, const WAYS: usize> Sweep
    for Every<P, GROUPS, VECTORS, WAYS>
{
    type Packing = P;
    const COLUMNS: usize = VECTORS * P::CELLS;
    const WAYS: usize = WAYS;

    #[cfg_attr(optimized, inline(always))]
    fn run<W: Weight>(
        packing: P,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        Operands { weights, bias, groups, x: (x, x_room), y: (y, y_room) }: Operands<P::Cell, W>,
    ) -> Option<()> {
        let (bias, whole) = (bias.get(..Tile::<P, GROUPS, VECTORS, WAYS>::CELLS)?, inputs / WAYS);
        let row = |step: usize| weights.get(step * stride..step * stride + Self::COLUMNS);
        // Given a long loop to unroll, LLVM finishes one sum before it starts the next, and the
        // processor waits for each. So it is not told the count.
        let unrolled = whole <= UNROLLED || GROUPS * VECTORS == 1 || P::Vector::LANES == 1;
        let rolled = if unrolled { whole } else { black_box(whole).min(whole) };
        for block in 0..groups / GROUPS {
            let mut steps: [&[[P::Cell; WAYS]]; GROUPS] = [&[]; GROUPS];
            // If the inputs run out in the last step, zeros make it up.
            let mut last = [[packing.zero(); WAYS]; GROUPS];
            for group in 0..GROUPS {
                let rest;
                (steps[group], rest) =
                    part(x, (block * GROUPS + group) * x_room, inputs)?.as_chunks();
                for (index, cell) in last[group].iter_mut().enumerate() {
                    *cell = *rest.get(index).unwrap_or(cell);
                }
            }

            let mut tile = Tile::<P, GROUPS, VECTORS, WAYS>::new(packing, bias);
            for step in 0..rolled {
                let mut x = [&last[0]; GROUPS];
                for group in 0..GROUPS {
                    x[group] = steps[group].get(step)?;
                }
                tile.step(x, row(step)?);
            }
            if const { WAYS > 1 } && !inputs.is_multiple_of(WAYS) {
                tile.step(last.each_ref(), row(whole)?);
            }
            tile.write(bias, activation, y.get_mut(block * GROUPS * y_room..)?, y_room)?;
        }
        Some(())
    }
}

/// The inputs that are not zero, for one example at a time. Adding a zero changes no sum, so the
/// bits are those of [`Every`].
///
/// Each product loads its own weight, which is fast only from L1. So the examples of a batch take
/// turns with one band of rows before the next is touched.
pub struct Nonzero<P, const VECTORS: usize>(P);

/// The rows in a band: one for each bit of a word.
const BAND: usize = u64::BITS as usize;

impl<P: Packing, const VECTORS: usize> Sweep for Nonzero<P, VECTORS> {
    type Packing = P;
    const COLUMNS: usize = VECTORS * P::CELLS;
    const WAYS: usize = 1;

    #[cfg_attr(optimized, inline(always))]
    fn run<W: Weight>(
        packing: P,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        Operands { weights, bias, groups, x: (x, x_room), y: (y, y_room) }: Operands<P::Cell, W>,
    ) -> Option<()> {
        let (bias, bands) = (bias.get(..Self::COLUMNS)?, inputs.div_ceil(BAND));
        let mut upcoming = nonzero(packing, x, inputs);
        for band in 0..bands {
            let (first, weights) = (band * BAND, weights.get(band * BAND * stride..)?);
            for group in 0..groups {
                // Found a turn ahead, the bits are ready when the loop over them must be predicted.
                let mut bits = upcoming;
                let (next_group, next) =
                    if group + 1 < groups { (group + 1, first) } else { (0, first + BAND) };
                if next < inputs {
                    upcoming =
                        nonzero(packing, x.get(next_group * x_room + next..)?, inputs - next);
                }

                let x = x.get(group * x_room + first..)?;
                let y = part_mut(y, group * y_room, Self::COLUMNS)?;
                let mut tile = match band {
                    0 => Tile::<P, 1, VECTORS, 1>::new(packing, bias),
                    _ => Tile::resume(packing, y),
                };
                while bits != 0 {
                    let input = bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    let row = weights.get(input * stride..input * stride + Self::COLUMNS)?;
                    tile.step([array::from_ref(x.get(input)?)], row);
                }
                if band + 1 == bands {
                    tile.write(bias, activation, y, 0)?
                } else {
                    tile.write(bias, Linear, y, 0)?
                }
            }
        }
        Some(())
    }
}

/// A bit for each input of a band that is not zero. `left` inputs remain, and padding follows.
#[cfg_attr(optimized, inline(always))]
fn nonzero<P: Packing>(packing: P, x: &[P::Cell], left: usize) -> u64 {
    let mut bits = 0;
    if let Some(x) = x.first_chunk::<BAND>() {
        for at in P::positions(BAND) {
            bits |= packing.read(x, at).nonzero_lanes() << at;
        }
    } else {
        for (index, cells) in x.chunks_exact(P::CELLS).enumerate() {
            bits |= packing.load(cells).nonzero_lanes() << (index * P::CELLS);
        }
    }
    bits & u64::MAX >> BAND.saturating_sub(left)
}
