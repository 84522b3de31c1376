//! A dense layer's tiles that pass over the inputs that are zero.

use bytemuck::Zeroable;

use super::lane_layout::LaneLayout;
use super::microkernel::{DenseOperands, Fused, Microkernel, copy_rest, find_panels};
use super::tile::Tile;
use crate::layer::Weight;
use crate::math::{Linear, Unary};
use crate::simd::Vector;
use crate::unroll::short_loop;

/// The steps that have an input that is not zero, for one example at a time. Adding a zero changes
/// no sum, so the bits are those of all inputs. Nothing is [`Fused`] with such a layer.
///
/// Each product loads its own weight, which is fast only from L1. So the examples of a batch take
/// turns with one band of rows before the next is touched, unless their sums are split.
pub struct SkipZeros<P, const VECTORS: usize, const PARTIALS: usize, const PANELS: usize = 1>(P);

/// The inputs in a band: one for each bit of a word.
const BAND: usize = u64::BITS as usize;

impl<P: LaneLayout, const VECTORS: usize, const PARTIALS: usize, const PANELS: usize> Microkernel
    for SkipZeros<P, VECTORS, PARTIALS, PANELS>
{
    type LaneLayout = P;
    const COLUMNS: usize = VECTORS * P::CELLS;
    const PARTIALS: usize = PARTIALS;
    const PANELS: usize = PANELS;

    #[cfg_attr(optimized, inline(always))]
    fn run<W: Weight, E: Fused<P::Cell>>(
        lanes: P,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        DenseOperands { weights, bias, groups, x, mut y }: DenseOperands<P::Cell, W>,
        _: E,
    ) -> Option<()> {
        let (cells, whole) = (Tile::<P, 1, VECTORS, PARTIALS>::CELLS, inputs - inputs % PARTIALS);
        let (bias, bands) = (bias.get(..cells)?, whole.div_ceil(BAND));
        let (turns, bands_in_turn) = if PARTIALS == 1 { (bands, 1) } else { (1, bands) };
        let mut panels = [weights; PANELS];
        find_panels(&mut panels, inputs.div_ceil(PARTIALS) * stride)?;
        let mut upcoming = nonzero_steps::<P, PARTIALS>(lanes, x.cells, whole);
        for turn in 0..turns {
            for group in 0..groups {
                let y = y.get(group)?.get_mut(..cells)?;
                let mut tile = match turn {
                    0 => Tile::<P, 1, VECTORS, PARTIALS>::new(lanes, bias),
                    _ => Tile::resume(lanes, y),
                };
                for band in 0..bands_in_turn {
                    // The next bits are found now, so that their branches need not wait for them.
                    let (mut bits, first) = (upcoming, (turn + band) * BAND);
                    let (next_group, next) = match band + 1 == bands_in_turn {
                        true if group + 1 < groups => (group + 1, turn * BAND),
                        true => (0, first + BAND),
                        false => (group, first + BAND),
                    };
                    if next < whole {
                        let x = x.get(next_group)?.get(next..)?;
                        upcoming = nonzero_steps::<P, PARTIALS>(lanes, x, whole - next);
                    }

                    let (x, mut band) = (x.get(group)?.get(first..)?, panels);
                    short_loop!(panel < PANELS => band[panel] = band[panel].get(first / PARTIALS * stride..)?);
                    while bits != 0 {
                        let input = bits.trailing_zeros() as usize;
                        bits &= bits - 1;
                        let row = input / PARTIALS * stride;
                        let x = x.get(input..input + PARTIALS)?.first_chunk()?;
                        tile.step_at([x], band, row)?;
                    }
                }
                if const { PARTIALS > 1 } && whole < inputs {
                    let mut last = [P::Cell::zeroed(); PARTIALS];
                    copy_rest(x.get(group)?.get(whole..inputs)?, &mut last);
                    let row = whole / PARTIALS * stride;
                    tile.step_at([&last], panels, row)?;
                }
                if turn + 1 == turns {
                    tile.write(bias, activation, None, y, 0)?
                } else {
                    tile.write(bias, Linear, None, y, 0)?
                }
            }
        }
        Some(())
    }
}

/// A bit at the first input of each step of a band that may add something. `left` inputs remain.
#[cfg_attr(optimized, inline(always))]
fn nonzero_steps<P: LaneLayout, const PARTIALS: usize>(
    lanes: P,
    x: &[P::Cell],
    left: usize,
) -> u64 {
    let mut bits = 0;
    if let Some(x) = x.first_chunk::<BAND>() {
        for at in P::positions(BAND) {
            bits |= lanes.read(x, at).nonzero_lanes() << at;
        }
    } else {
        // A network's input may end within a vector.
        bits = u64::MAX << (x.len() - x.len() % P::CELLS);
        for (index, cells) in x.chunks_exact(P::CELLS).enumerate() {
            bits |= lanes.load(cells).nonzero_lanes() << (index * P::CELLS);
        }
    }
    firsts_of_steps(bits, PARTIALS) & u64::MAX >> BAND.saturating_sub(left)
}

/// Of the bits of some inputs, makes one at the first of each step that has any.
#[inline(always)]
fn firsts_of_steps(mut bits: u64, partials: usize) -> u64 {
    for round in 0..partials.ilog2() {
        bits |= bits >> (1 << round);
    }
    bits & (u64::MAX / ((1 << partials) - 1))
}

/// Whether fewer than so many `eighths` of an example's steps seem to add something.
#[cfg_attr(optimized, inline(always))]
pub fn is_sparse<P: LaneLayout>(lanes: P, x: &[P::Cell], partials: usize, eighths: usize) -> bool {
    /// The inputs that it looks at, in some runs. That is too few to cost anything.
    const RUNS: usize = 4;
    const RUN: usize = BAND / RUNS;
    let mut bits = 0;
    for run in 0..RUNS {
        // Not at the ends, where a picture has its margins.
        let start = (x.len() - RUN) * (2 * run + 1) / (2 * RUNS);
        let Some(x) = x.get(start - start % RUN..).and_then(<[_]>::first_chunk::<RUN>) else {
            return false;
        };
        for at in P::positions(RUN) {
            bits |= lanes.read(x, at).nonzero_lanes() << (run * RUN + at);
        }
    }
    firsts_of_steps(bits, partials).count_ones() as usize * partials < eighths * BAND / 8
}
