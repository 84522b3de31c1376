//! The dense layer. `dnn_layout` describes its weights and its order of summation.

use core::hint::black_box;
use core::marker::PhantomData;

use dnn_layout::DenseLayout;

use super::batch_layout::BatchLayout;
use super::frame::{Frame, Groups, GroupsMut, Place};
use super::kernel_select::{self, Parts};
use super::lane_layout::LaneLayout;
use super::microkernel::{DenseOperands, Fused, Plain};
use super::precompiled;
use super::skip_zeros::is_sparse;
use super::statement::{Kernel, outline};
use crate::layer::{Layer, Weight};
use crate::math::Unary;
use crate::simd::Level;

/// `y = activation(weights · x + bias)`.
pub struct DenseLayer<'a, L, F> {
    pub layer: &'a L,
    /// Its code is repeated for each register, so it should be an instruction or two.
    pub activation: F,
    pub x: Place,
    pub y: Place,
}

impl<L: Layer, F: Unary> Kernel for DenseLayer<'_, L, F> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        self.sweep::<B, false>(batch, frame)
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, batch: B, level: Level, frame: &mut Frame) {
        if const { L::Weight::IS_FLOAT } {
            precompiled::Dense::of(self.layer, false).run(
                level,
                frame,
                &self.activation,
                [&self.x, &self.y],
            );
        } else {
            outline(batch, frame, self);
        }
    }
}

impl<L: Layer, F: Unary> DenseLayer<'_, L, F> {
    #[cfg_attr(optimized, inline(always))]
    fn sweep<B: BatchLayout, const IS_BACKWARD: bool>(
        &self,
        batch: B,
        frame: &mut Frame,
    ) -> Option<()> {
        let groups = frame.groups;
        let (operands, y) = frame.split(self.y)?;
        let x = operands.get(self.x)?;
        multiply(batch, self.layer, self.activation, groups, x, y, Plain::<IS_BACKWARD>)
    }
}

/// A layer in a loop, and the loop's turn. Every other turn takes the weights backwards, and so
/// starts with those that are still in L1.
pub struct BackAndForth<'a, L, F>(pub DenseLayer<'a, L, F>, pub usize);

impl<L: Layer, F: Unary> Kernel for BackAndForth<'_, L, F> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        const { assert!(L::LAYOUT.is_reversible()) };
        match self.1.is_multiple_of(2) {
            true => self.0.sweep::<B, false>(batch, frame),
            false => self.0.sweep::<B, true>(batch, frame),
        }
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, batch: B, level: Level, frame: &mut Frame) {
        if const { L::Weight::IS_FLOAT } {
            let DenseLayer { layer, activation, x, y } = &self.0;
            precompiled::Dense::of(*layer, !self.1.is_multiple_of(2)).run(
                level,
                frame,
                activation,
                [x, y],
            );
        } else {
            outline(batch, frame, self);
        }
    }
}

#[cfg_attr(optimized, inline(always))]
pub(super) fn multiply<B: BatchLayout, L: Layer, F: Unary, E: Fused<B::Cell>>(
    batch: B,
    layer: &L,
    activation: F,
    groups: usize,
    x: Groups<B::Cell>,
    mut y: GroupsMut<B::Cell>,
    fused: E,
) -> Option<()> {
    if !groups.is_multiple_of(B::GROUP_STEP) {
        return None;
    }
    // Weights that the compiler can see become constants, which it loads less well in a batch.
    let layer = if B::GROUPS > 1 { black_box(layer) } else { layer };
    if const { sparse_below::<B>(L::LAYOUT) > 0 && !E::IS_BACKWARD } {
        let (first, partials) = (x.get(0)?.get(..L::LAYOUT.inputs)?, L::LAYOUT.partial_sums);
        let eighths = const { sparse_below::<B>(L::LAYOUT) };
        if is_sparse(B::X16::new(batch.isa()), first, partials, eighths) {
            Tiles::<B, L, F, E, SPARSE>::run(batch, layer, activation, groups, x, &mut y, fused);
            return Some(());
        }
    }
    let tall = groups - groups % Tiles::<B, L, F, E, TALL>::HEIGHT;
    Tiles::<B, L, F, E, TALL>::run(batch, layer, activation, tall, x, &mut y, fused);
    if const { Tiles::<B, L, F, E, TALL>::HEIGHT > B::GROUP_STEP } && tall < groups {
        let (x, fused) = (Groups { cells: x.get(tall)?, ..x }, fused.skip(tall, 0)?);
        let mut y = GroupsMut { stride: y.stride, cells: y.get(tall)? };
        Tiles::<B, L, F, E, SHORT>::run(batch, layer, activation, groups - tall, x, &mut y, fused);
    }
    Some(())
}

/// Skipping zeros pays if fewer than so many eighths of the steps are left.
const fn sparse_below<B: BatchLayout>(layout: DenseLayout) -> usize {
    // A batch has more to lose, since its tiles would share their weights. So has a narrow layer,
    // whose steps take little longer than it does to find them.
    match (B::GROUPS, layout.partial_sums) {
        _ if !layout.may_skip_zeros || B::EXAMPLES > 1 => 0,
        (1, ..=2) => 6,
        (1, _) | (_, 1) => 3,
        (_, 2) => 2,
        _ => 0,
    }
}

// The kinds of tile: the tallest that the layout allows, the shortest, and those that skip zeros.
const TALL: u8 = 0;
const SHORT: u8 = 1;
const SPARSE: u8 = 2;

/// A layer cut into tiles of one kind.
struct Tiles<B, L, F, E, const KIND: u8>(PhantomData<(B, L, F, E)>);

impl<B: BatchLayout, L: Layer, F: Unary, E: Fused<B::Cell>, const KIND: u8>
    Tiles<B, L, F, E, KIND>
{
    const PARTS: Parts<B::X16, L::Weight, F, E> = {
        let groups = if KIND == SHORT { B::GROUP_STEP } else { B::GROUPS };
        match L::LAYOUT.sums {
            ..=4 => kernel_select::parts::<B::X4, _, _, _>(L::LAYOUT, groups, KIND == SPARSE),
            5..=8 => kernel_select::parts::<B::X8, _, _, _>(L::LAYOUT, groups, KIND == SPARSE),
            _ => kernel_select::parts::<B::X16, _, _, _>(L::LAYOUT, groups, KIND == SPARSE),
        }
    };
    const HEIGHT: usize = Self::PARTS[0].tiling.groups;

    #[cfg_attr(optimized, inline(always))]
    fn run(
        batch: B,
        layer: &L,
        activation: F,
        groups: usize,
        x: Groups<B::Cell>,
        y: &mut GroupsMut<B::Cell>,
        fused: E,
    ) {
        // Not a loop: the compiler must see each kernel as a constant in order to inline it.
        macro_rules! run {
            ($($part:literal)*) => {$(
                if const { !Self::PARTS[$part].tiling.is_empty() } {
                    let (weights, bias) = (layer.weights(), layer.bias());
                    let y = GroupsMut { cells: &mut *y.cells, stride: y.stride };
                    let operands = DenseOperands { weights, bias, groups, x, y };
                    let tiling = const { &Self::PARTS[$part].tiling };
                    (const { Self::PARTS[$part].kernel })(batch.isa(), activation, tiling, operands, fused);
                }
            )*};
        }
        if const { E::IS_BACKWARD } {
            run!(3 2 1 0);
        } else {
            run!(0 1 2 3);
        }
    }
}
