//! A dense layer of any size, on a value or on the taps of a history.

use dnn_layout::DenseLayout;

use super::functions::{MapInPlace, ZipInPlace};
use super::{PATCHES, products};
use crate::bounds::{in_bounds, part_mut};
use crate::kernel::frame::{Frame, Groups, GroupsMut, Place};
use crate::kernel::microkernel::DenseOperands;
use crate::kernel::region::Region;
use crate::layer::{Layer, Weight};
use crate::math::Add;
use crate::simd::Level;

pub struct Dense<'a> {
    pub layout: &'a DenseLayout,
    pub weights: &'a [f32],
    pub bias: &'a [f32],
    pub is_backward: bool,
}

/// The taps that are a layer's first inputs.
pub struct History<'a> {
    pub region: &'a Region,
    pub count: usize,
    pub channels: usize,
    pub dilation: usize,
    pub delay: usize,
}

impl<'a> Dense<'a> {
    /// Its weights must be `f32`.
    #[inline(always)]
    pub fn of<L: Layer>(layer: &'a L, is_backward: bool) -> Self {
        let weights = Weight::as_floats(layer.weights());
        Self { layout: const { &L::LAYOUT }, weights, bias: layer.bias(), is_backward }
    }

    #[inline]
    pub(super) fn multiply(
        &self,
        level: Level,
        groups: usize,
        x: Groups<f32>,
        y: GroupsMut<f32>,
    ) -> Option<()> {
        let Self { layout, weights, bias, is_backward } = *self;
        products::multiply(
            level,
            layout,
            is_backward,
            DenseOperands { weights, bias, groups, x, y },
        )
    }

    #[cfg_attr(precompiled, inline(never))]
    #[cfg_attr(not(precompiled), inline)]
    pub fn run(
        &self,
        level: Level,
        frame: &mut Frame,
        activation: &dyn MapInPlace,
        [x, y]: [&Place; 2],
    ) {
        let mut run = || {
            let groups = frame.groups;
            let (operands, y) = frame.split(*y)?;
            self.multiply(
                level,
                groups,
                operands.get(*x)?,
                GroupsMut { cells: &mut *y.cells, ..y },
            )?;
            activation.map_in_place(level, y.cells);
            Some(())
        };
        in_bounds(run());
    }

    /// As the kernel `Convolution`, for a layer of at most `N` inputs.
    #[inline]
    fn convolve_in<const N: usize>(
        &self,
        level: Level,
        frame: &mut Frame,
        (history, activation): (&History, &dyn MapInPlace),
        [x, addend, y]: [Option<Place>; 3],
    ) -> Option<()> {
        let (groups, DenseLayout { inputs, columns, .. }, mut patch) =
            (frame.groups, *self.layout, [0.0; N]);
        let (operands, mut y) = frame.split::<f32>(y?)?;
        for group in 0..groups {
            let (taps, others) =
                patch.get_mut(..inputs)?.split_at_mut_checked(history.count * history.channels)?;
            if history.count > 0 {
                history.read(operands.past.states.get(group)?, taps)?;
            }
            if let Some(x) = x {
                others.copy_from_slice(operands.get(x)?.get(group)?.get(..others.len())?);
            }
            let cells = y.get(group)?.get_mut(..columns)?;
            self.multiply(
                level,
                1,
                Groups { cells: &patch, stride: 0 },
                GroupsMut { cells, stride: 0 },
            )?;
            activation.map_in_place(level, cells);
            if let Some(addend) = addend {
                Add.zip_in_place(level, cells, operands.get(addend)?.get(group)?);
            }
        }
        Some(())
    }

    /// The places are those of any further inputs, of any addend and of the result.
    #[cfg_attr(precompiled, inline(never))]
    #[cfg_attr(not(precompiled), inline)]
    pub fn convolve(
        &self,
        level: Level,
        frame: &mut Frame,
        around: (&History, &dyn MapInPlace),
        places: [Option<Place>; 3],
    ) {
        // A narrow layer would spend most of its time clearing a long patch.
        in_bounds(match self.layout.inputs {
            ..=128 => self.convolve_in::<128>(level, frame, around, places),
            _ => self.convolve_in::<PATCHES>(level, frame, around, places),
        });
    }
}

impl History<'_> {
    /// One tap after another, from the oldest.
    #[inline]
    fn read(&self, state: &[f32], taps: &mut [f32]) -> Option<()> {
        let Self { region, count, channels, dilation, delay } = *self;
        let mut column = region.before(region.next(state)?, 1 + delay + (count - 1) * dilation);
        for tap in 0..count {
            let mut rows = region.floats(state)?;
            for cell in part_mut(taps, tap * channels, channels)? {
                *cell = *region.take_row(&mut rows)?.get(column)?;
            }
            column = region.after(column, dilation);
        }
        Some(())
    }
}
