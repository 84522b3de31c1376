//! Copies, within a frame and between it and the states.

use crate::bounds::{in_bounds, part, part_mut};
use crate::kernel::copy::{Each, Fill, Pick, Run, Transpose};
use crate::kernel::frame::{Frame, Place};
use crate::kernel::region::Region;
use crate::kernel::stencil::Margins;
use crate::simd::flush_subnormal;

pub trait Walked {
    fn walk(&self) -> Walk<'_>;
}

/// The outermost part of a pattern.
#[derive(Clone, Copy)]
pub enum Walk<'a> {
    Run(usize),
    Fill(usize),
    /// The rows and the columns, and the strides in `x` and in `y`.
    Transpose([usize; 4]),
    Each(Each<&'a dyn Walked>),
    Pick(Pick<'a, &'a dyn Walked>),
}

super::describe! {
    Walked::walk -> Walk:
    [const N: usize] Run<N>: _ => Walk::Run(N);
    [const N: usize] Fill<N>: _ => Walk::Fill(N);
    [const R: usize, const C: usize, const X: usize, const Y: usize] Transpose<R, C, X, Y>: _ => Walk::Transpose([R, C, X, Y]);
    [P: Walked] Each<P>: &Each { count, x_stride, y_stride, ref inner } => Walk::Each(Each { count, x_stride, y_stride, inner });
    [P: Walked] Pick<'_, P>: &Pick { offsets, y_stride, ref inner } => Walk::Pick(Pick { offsets, y_stride, inner });
}

impl Walk<'_> {
    #[inline]
    fn copy(self, x: &[f32], from: usize, y: &mut [f32]) -> Option<()> {
        match self {
            Self::Run(len) => y.get_mut(..len)?.copy_from_slice(part(x, from, len)?),
            Self::Fill(len) => y.get_mut(..len)?.fill(*x.get(from)?),
            Self::Transpose([rows, columns, x_stride, y_stride]) => {
                for column in 0..columns {
                    for (row, cell) in part_mut(y, column * y_stride, rows)?.iter_mut().enumerate()
                    {
                        *cell = *x.get(from + row * x_stride + column)?;
                    }
                }
            }
            Self::Each(Each { count, x_stride, y_stride, inner }) => {
                let inner = inner.walk();
                for index in 0..count {
                    let from = from.wrapping_add_signed(index.cast_signed() * x_stride);
                    inner.copy(x, from, y.get_mut(index * y_stride..)?)?;
                }
            }
            Self::Pick(Pick { offsets, y_stride, inner }) => {
                let inner = inner.walk();
                for (index, &offset) in offsets.iter().enumerate() {
                    inner.copy(x, from + offset as usize, y.get_mut(index * y_stride..)?)?;
                }
            }
        }
        Some(())
    }
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn copy(frame: &mut Frame, pattern: &dyn Walked, from: usize, [x, y]: [&Place; 2]) {
    let mut run = || {
        let (groups, walk) = (frame.groups, pattern.walk());
        let (operands, mut y) = frame.split::<f32>(*y)?;
        let x = operands.get(*x)?;
        (0..groups).try_for_each(|group| walk.copy(x.get(group)?, from, y.get(group)?))
    };
    in_bounds(run());
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn fill_margins(frame: &mut Frame, margins: &Margins) {
    in_bounds(margins.fill::<f32>(frame));
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn remember(frame: &mut Frame, region: &Region, x: Option<Place>) {
    /// More channels than are unrolled, so that the region's own count holds.
    const ANY: usize = usize::MAX;
    let mut run = || {
        let (x, states) = frame.with_states::<f32>(x?)?;
        for (group, state) in states.enumerate() {
            let x = x.get(group)?;
            region.append::<f32, ANY>(state, (1, 1), |channel, cells| {
                *cells.first_mut()? = flush_subnormal(*x.get(channel)?);
                Some(())
            })?;
        }
        Some(())
    };
    in_bounds(run());
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn load_feedback(frame: &mut Frame, region: &Region, width: usize, slot: Place) {
    let mut run = || {
        let (operands, mut y) = frame.split::<f32>(slot)?;
        for (group, state) in operands.past.states.iter().enumerate() {
            y.get(group)?.get_mut(..width)?.copy_from_slice(region.floats(state)?.get(..width)?);
        }
        Some(())
    };
    in_bounds(run());
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn store_feedback(frame: &mut Frame, region: &Region, width: usize, slot: Place) {
    let mut run = || {
        let (x, states) = frame.with_states::<f32>(slot)?;
        for (group, state) in states.enumerate() {
            region
                .floats_mut(state)?
                .get_mut(..width)?
                .copy_from_slice(x.get(group)?.get(..width)?);
        }
        Some(())
    };
    in_bounds(run());
}
