//! The tiles of split sums with one example a lane, which take one partial sum after another.
//!
//! Side by side, the partial sums of an output would share no input and no weight, so in the small
//! tile that 16 registers allow, the loads would take longer than the products.

use core::array;
use core::hint::black_box;

use super::lane_layout::LaneLayout;
use super::microkernel::{DenseOperands, Fused, Microkernel};
use super::tile::Tile;
use crate::bounds::part;
use crate::layer::Weight;
use crate::math::Unary;
use crate::unroll::short_loop;

/// Every input, for `OUTPUTS` outputs. Nothing is [`Fused`] with such a layer.
pub struct InTurn<P, const GROUPS: usize, const OUTPUTS: usize, const PARTIALS: usize>(P);

impl<P: LaneLayout, const GROUPS: usize, const OUTPUTS: usize, const PARTIALS: usize> Microkernel
    for InTurn<P, GROUPS, OUTPUTS, PARTIALS>
{
    type LaneLayout = P;
    const COLUMNS: usize = OUTPUTS * PARTIALS;
    const PARTIALS: usize = PARTIALS;

    #[cfg_attr(optimized, inline(always))]
    fn run<W: Weight, E: Fused<P::Cell>>(
        lanes: P,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        DenseOperands { weights, bias, groups, x, mut y }: DenseOperands<P::Cell, W>,
        _: E,
    ) -> Option<()> {
        let (bias, zeros) =
            (bias.get(..OUTPUTS)?, Tile::<P, GROUPS, OUTPUTS, 1>::filled(lanes, 0.0));
        for block in 0..groups / GROUPS {
            let mut rows: [&[P::Cell]; GROUPS] = [&[]; GROUPS];
            short_loop!(group < GROUPS => rows[group] = x.get(block * GROUPS + group)?.get(..inputs)?);
            // The sums of 1, 2, 4 and 8 partial sums that wait for their neighbours.
            let (mut waiting, mut tile) = ([zeros; 4], zeros);
            for partial in 0..PARTIALS {
                tile = zeros;
                let steps = (inputs + PARTIALS - 1 - partial) / PARTIALS;
                for step in 0..black_box(steps).min(steps) {
                    let input = step * PARTIALS + partial;
                    let mut x = [array::from_ref(rows[0].get(input)?); GROUPS];
                    short_loop!(group < GROUPS => x[group] = array::from_ref(rows[group].get(input)?));
                    let row = part(weights, step * stride + partial, Self::COLUMNS + 1 - PARTIALS)?;
                    let mut own = [*row.first()?; OUTPUTS];
                    short_loop!(output < OUTPUTS => own[output] = row[output * PARTIALS]);
                    tile.step(x, &own);
                }
                let rounds = partial.trailing_ones() as usize;
                for round in 0..rounds {
                    tile = waiting.get(round)?.plus(tile);
                }
                if partial + 1 < PARTIALS {
                    *waiting.get_mut(rounds)? = tile;
                }
            }
            let (sums, y_stride) = (tile.plus(Tile::new(lanes, bias)), y.stride);
            sums.write(bias, activation, None, y.get(block * GROUPS)?, y_stride)?;
        }
        Some(())
    }
}
