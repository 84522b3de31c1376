//! A dense layer of any size.

use dnn_layout::DenseLayout;

use super::functions::MapInPlace;
use super::products;
use crate::bounds::in_bounds;
use crate::kernel::frame::{Frame, GroupsMut, Place};
use crate::kernel::microkernel::DenseOperands;
use crate::simd::{Half, Level};

pub struct Dense<'a, W> {
    pub layout: &'a DenseLayout,
    pub weights: &'a [W],
    pub bias: &'a [f32],
    pub activation: &'a dyn MapInPlace,
    pub is_backward: bool,
    pub x: &'a Place,
    pub y: &'a Place,
}

/// A type of weights for which there may be such a layer.
pub trait PrecompiledWeight: Sized {
    const IS_SERVED: bool = false;

    fn run(_: &Dense<Self>, _: Level, _: &mut Frame) {}
}

impl PrecompiledWeight for Half {}

impl PrecompiledWeight for f32 {
    const IS_SERVED: bool = true;

    #[cfg_attr(precompiled, inline(never))]
    #[cfg_attr(not(precompiled), inline)]
    fn run(layer: &Dense<f32>, level: Level, frame: &mut Frame) {
        let mut run = || {
            let (&Dense { layout, weights, bias, is_backward, .. }, groups) = (layer, frame.groups);
            let (operands, y) = frame.split(*layer.y)?;
            let (x, sums) = (operands.get(*layer.x)?, GroupsMut { cells: &mut *y.cells, ..y });
            products::multiply(
                level,
                layout,
                is_backward,
                DenseOperands { weights, bias, groups, x, y: sums },
            )?;
            layer.activation.map_in_place(level, y.cells);
            Some(())
        };
        in_bounds(run());
    }
}
