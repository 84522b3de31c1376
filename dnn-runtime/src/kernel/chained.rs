//! The tiles of a narrow hidden product, whose sums are several chains that do not wait for each
//! other.

use core::array;
use core::hint::black_box;

use super::lane_layout::LaneLayout;
use super::microkernel::{DenseOperands, Fused, Microkernel, UNROLLED};
use super::tile::Tile;
use crate::bounds::part;
use crate::layer::Weight;
use crate::math::Unary;

/// Every input, taken in rotation by 2 or 4 tiles. Nothing is [`Fused`] with such a layer.
pub struct Chained<P, const GROUPS: usize, const VECTORS: usize, const CHAINS: usize>(P);

impl<P: LaneLayout, const GROUPS: usize, const VECTORS: usize, const CHAINS: usize> Microkernel
    for Chained<P, GROUPS, VECTORS, CHAINS>
{
    type LaneLayout = P;
    const COLUMNS: usize = VECTORS * P::CELLS;
    const PARTIALS: usize = 1;

    #[cfg_attr(optimized, inline(always))]
    fn run<W: Weight, E: Fused<P::Cell>>(
        lanes: P,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        DenseOperands { weights, bias, groups, x, mut y }: DenseOperands<P::Cell, W>,
        _: E,
    ) -> Option<()> {
        let (bias, whole) = (bias.get(..Self::COLUMNS)?, inputs / CHAINS);
        let turns = if whole <= UNROLLED { whole } else { black_box(whole).min(whole) };
        for block in 0..groups / GROUPS {
            let mut rows: [&[P::Cell]; GROUPS] = [&[]; GROUPS];
            for (group, row) in rows.iter_mut().enumerate() {
                *row = x.get(block * GROUPS + group)?.get(..inputs)?;
            }
            // Adding to minus zero changes nothing, which the optimizer knows.
            let mut tiles = [Tile::<P, GROUPS, VECTORS, 1>::filled(lanes, -0.0); 4];
            tiles[0] = Tile::new(lanes, bias);

            // Not a loop: the sums stay in registers only if each tile's index is a constant.
            macro_rules! turn {
                ($turn:expr, $count:expr) => {
                    turn!($turn, $count, 0 1 2 3)
                };
                ($turn:expr, $count:expr, $($chain:literal)*) => {$(
                    if const { $chain < CHAINS } && $chain < $count {
                        let input = $turn * CHAINS + $chain;
                        let mut x = [array::from_ref(rows[0].get(input)?); GROUPS];
                        for group in 1..GROUPS {
                            x[group] = array::from_ref(rows[group].get(input)?);
                        }
                        tiles[$chain].step(x, part(weights, input * stride, Self::COLUMNS)?);
                    }
                )*};
            }
            for turn in 0..turns {
                turn!(turn, CHAINS);
            }
            turn!(whole, inputs % CHAINS);

            let [a, b, c, d] = tiles;
            let (sums, y_stride) =
                (if CHAINS > 2 { a.plus(b).plus(c.plus(d)) } else { a.plus(b) }, y.stride);
            sums.write(bias, activation, None, y.get(block * GROUPS)?, y_stride)?;
        }
        Some(())
    }
}
