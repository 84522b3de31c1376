//! Takes tiles down their columns of weights.

use core::hint::black_box;

use bytemuck::Zeroable;

use super::frame::{Groups, GroupsMut};
use super::lane_layout::LaneLayout;
use super::tile::Tile;
use super::tiling::{Origin, Tiling};
use crate::bounds::{in_bounds, part};
use crate::layer::Weight;
use crate::math::Unary;
use crate::simd::Vector;
use crate::unroll::short_loop;

pub struct DenseOperands<'a, Cell, W> {
    pub weights: &'a [W],
    pub bias: &'a [f32],
    pub groups: usize,
    pub x: Groups<'a, Cell>,
    pub y: GroupsMut<'a, Cell>,
}

/// What a layer does beside its product with `x`, while its sums are in registers.
pub trait Fused<Cell>: Copy {
    /// The inputs that it supplies, which come before those in `x`.
    const INPUTS: usize;
    /// Whether the layer takes its weights from the last to the first. Its sums are not split.
    const IS_BACKWARD: bool = false;

    /// The same, for a tile that starts so many groups and outputs further on.
    fn skip(self, groups: usize, outputs: usize) -> Option<Self>;

    /// Adds the products of its inputs. The rows of `weights` are `stride` apart.
    fn accumulate<
        P: LaneLayout<Cell = Cell>,
        W: Weight,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        self,
        tile: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        weights: &[W],
        stride: usize,
    ) -> Option<()>;

    /// What is added after the activation.
    fn addend(&self) -> Option<Groups<'_, Cell>>;
}

/// Nothing is fused.
#[derive(Clone, Copy)]
pub struct Plain<const IS_BACKWARD: bool>;

impl<Cell, const IS_BACKWARD: bool> Fused<Cell> for Plain<IS_BACKWARD> {
    const INPUTS: usize = 0;
    const IS_BACKWARD: bool = IS_BACKWARD;

    #[inline(always)]
    fn skip(self, _: usize, _: usize) -> Option<Self> {
        Some(self)
    }

    #[inline(always)]
    fn accumulate<
        P: LaneLayout<Cell = Cell>,
        W: Weight,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
    >(
        self,
        _: &mut Tile<P, GROUPS, VECTORS, PARTIALS>,
        _: &[W],
        _: usize,
    ) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn addend(&self) -> Option<Groups<'_, Cell>> {
        None
    }
}

/// A way to compute the tiles under some neighbouring columns of weights.
pub trait Microkernel {
    type LaneLayout: LaneLayout;
    const COLUMNS: usize;
    const PARTIALS: usize;
    /// The panels that a tile lies in.
    const PANELS: usize = 1;

    /// The operands start at the first of those columns, and their rows are `stride` apart.
    fn run<W: Weight, E: Fused<Cell<Self>>>(
        lanes: Self::LaneLayout,
        activation: impl Unary,
        inputs: usize,
        stride: usize,
        operands: DenseOperands<Cell<Self>, W>,
        fused: E,
    ) -> Option<()>;
}

type Cell<S> = <<S as Microkernel>::LaneLayout as LaneLayout>::Cell;

/// Computes the tiles that `tiling` describes.
#[cfg_attr(optimized, inline(always))]
pub fn tiles<S: Microkernel, W: Weight, F: Unary, E: Fused<Cell<S>>>(
    isa: <S::LaneLayout as LaneLayout>::Isa,
    activation: F,
    tiling: &Tiling,
    operands: DenseOperands<Cell<S>, W>,
    fused: E,
) {
    in_bounds(try_tiles::<S, W, E>(LaneLayout::new(isa), activation, tiling, operands, fused));
}

#[cfg_attr(optimized, inline(always))]
fn try_tiles<S: Microkernel, W: Weight, E: Fused<Cell<S>>>(
    lanes: S::LaneLayout,
    activation: impl Unary,
    tiling: &Tiling,
    DenseOperands { weights, bias, groups, x, y }: DenseOperands<Cell<S>, W>,
    fused: E,
) -> Option<()> {
    // A `u16` stride cannot make an offset overflow, which saves a check for each row.
    let (inputs, stride) = (tiling.inputs, usize::from(tiling.stride));
    for panel in 0..tiling.panels {
        for tile in 0..tiling.tiles {
            let (panel, tile) = match E::IS_BACKWARD {
                true => (tiling.panels - 1 - panel, tiling.tiles - 1 - tile),
                false => (panel, tile),
            };
            let Origin { weight, output } = tiling.origin(panel, tile, S::COLUMNS, S::PARTIALS);
            let operands = DenseOperands {
                weights: weights.get(weight..)?,
                bias: bias.get(output..)?,
                groups,
                x,
                y: GroupsMut { cells: y.cells.get_mut(output..)?, ..y },
            };
            S::run(lanes, activation, inputs, stride, operands, fused.skip(0, output)?)?;
        }
    }
    Some(())
}

/// The most steps that become straight-line code.
pub const UNROLLED: usize = 6;

/// Every input, for `GROUPS` groups at a time. A tile lies in one panel, or is two whole ones.
pub struct AllInputs<
    P,
    const GROUPS: usize,
    const VECTORS: usize,
    const PARTIALS: usize,
    const PANELS: usize = 1,
>(P);

impl<
    P: LaneLayout,
    const GROUPS: usize,
    const VECTORS: usize,
    const PARTIALS: usize,
    const PANELS: usize,
> Microkernel for AllInputs<P, GROUPS, VECTORS, PARTIALS, PANELS>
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
        fused: E,
    ) -> Option<()> {
        let (inputs, (of_fused, weights)) =
            (inputs - E::INPUTS, (weights, weights.get(E::INPUTS * stride..).unwrap_or_default()));
        let (bias, whole) =
            (bias.get(..Tile::<P, GROUPS, VECTORS, PARTIALS>::CELLS)?, inputs / PARTIALS);
        // Given a long loop to unroll, LLVM finishes one sum before it starts the next, and the
        // processor waits for each. So it is not told the count.
        let unrolled = whole <= UNROLLED || GROUPS * VECTORS == 1 || P::Vector::LANES == 1;
        let rolled = if unrolled { whole } else { black_box(whole).min(whole) };
        let mut panels = [weights; PANELS];
        find_panels(&mut panels, inputs.div_ceil(PARTIALS) * stride)?;
        for block in 0..groups / GROUPS {
            let mut steps: [&[[P::Cell; PARTIALS]]; GROUPS] = [&[]; GROUPS];
            // If the inputs run out in the last step, zeros make it up.
            let mut last = [[P::Cell::zeroed(); PARTIALS]; GROUPS];
            short_loop!(group < GROUPS => {
                let rest;
                (steps[group], rest) = x.get(block * GROUPS + group)?.get(..inputs)?.as_chunks();
                copy_rest(rest, &mut last[group]);
            });

            let mut tile = Tile::<P, GROUPS, VECTORS, PARTIALS>::new(lanes, bias);
            let fused = fused.skip(block * GROUPS, 0)?;
            fused.accumulate(&mut tile, of_fused, stride)?;
            for step in 0..rolled {
                let step = if E::IS_BACKWARD { rolled - 1 - step } else { step };
                let mut x = [&last[0]; GROUPS];
                short_loop!(group < GROUPS => x[group] = steps[group].get(step)?);
                tile.step_at(x, panels, step * stride)?;
            }
            if const { PARTIALS > 1 } && !inputs.is_multiple_of(PARTIALS) {
                let mut x = [&last[0]; GROUPS];
                short_loop!(group < GROUPS => x[group] = &last[group]);
                tile.step_at(x, panels, whole * stride)?;
            }
            let y_stride = y.stride;
            tile.write(bias, activation, fused.addend(), y.get(block * GROUPS)?, y_stride)?;
        }
        Some(())
    }
}

/// Moves each copy of a tile's weights on to its own panel. Those are `len` apart.
///
/// It returns no array, since the optimizer would keep a test of that `Option` in tiny layers.
#[cfg_attr(optimized, inline(always))]
pub fn find_panels<W, const PANELS: usize>(panels: &mut [&[W]; PANELS], len: usize) -> Option<()> {
    if const { PANELS > 1 } {
        // With equal lengths, one check serves all parts of a row.
        short_loop!(panel < PANELS => panels[panel] = part(panels[panel], panel * len, len)?);
    }
    Some(())
}

/// Copies the inputs of a last step, of which there are fewer than `PARTIALS`.
#[cfg_attr(optimized, inline(always))]
pub fn copy_rest<Cell: Copy, const PARTIALS: usize>(rest: &[Cell], last: &mut [Cell; PARTIALS]) {
    short_loop!(index < PARTIALS - 1 => last[index] = *rest.get(index).unwrap_or(&last[index]));
}
