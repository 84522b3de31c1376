//! Takes a batch through the whole network a tile at a time, so that its values stay in cache.

use super::data::{ByColumn, ByRow, Data};
use super::plan::{FEW_ROWS, LANE_GROUPS, MANY_ROWS, Plan};
use super::single::Forward;
use super::{Aligned, Program};
use crate::bounds::in_bounds;
use crate::kernel::{Lanes, Rows};
use crate::simd::{Dispatch, Isa, Task, Vector};

#[inline]
#[track_caller]
pub fn forward_batch<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[[f32; INPUTS]],
    y: &mut [[f32; OUTPUTS]],
) {
    on.dispatch(Batch::<_, _, INPUTS, OUTPUTS, SCRATCH> { program, data: ByRow::new(x, y) });
}

#[inline]
#[track_caller]
pub fn forward_columns<const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    on: impl Dispatch,
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[&[f32]; INPUTS],
    y: &mut [&mut [f32]; OUTPUTS],
) {
    on.dispatch(Batch::<_, _, INPUTS, OUTPUTS, SCRATCH> { program, data: ByColumn::new(x, y) });
}

pub struct Batch<'a, P, D, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize> {
    pub program: &'a P,
    pub data: D,
}

impl<P, D, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize> Task
    for Batch<'_, P, D, INPUTS, OUTPUTS, SCRATCH>
where
    P: Program<INPUTS, OUTPUTS, SCRATCH>,
    D: Data<INPUTS, OUTPUTS>,
{
    type Output = ();

    #[inline]
    fn run<I: Isa>(mut self, isa: I) {
        let rows = self.data.len();
        let done = match const { Self::plan::<I>() } {
            Plan::Lanes { least } => {
                let left = rows % (LANE_GROUPS * I::X16::LANES);
                if left < least { rows - left } else { rows }
            }
            Plan::Rows { unit, least, .. } if rows >= least => rows - rows % unit,
            _ => 0,
        };
        if done > 0 {
            // Only `if const` keeps the other plans from being compiled. A short batch of rows
            // does not pay for clearing the memory of a long one.
            if const { matches!(Self::plan::<I>(), Plan::Lanes { .. }) } {
                in_bounds(isa.call(
                    #[inline(always)]
                    || self.in_lanes(isa, done),
                ));
            } else if const { matches!(Self::plan::<I>(), Plan::Rows { most: MANY_ROWS, .. }) }
                && done > 2 * FEW_ROWS
            {
                in_bounds(self.in_rows::<I, MANY_ROWS>(isa, done));
            } else if const { matches!(Self::plan::<I>(), Plan::Rows { .. }) } {
                in_bounds(self.in_rows::<I, FEW_ROWS>(isa, done));
            }
        }
        if done < rows {
            in_bounds(self.singly(isa, done));
        }
    }
}

impl<P, D, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>
    Batch<'_, P, D, INPUTS, OUTPUTS, SCRATCH>
where
    P: Program<INPUTS, OUTPUTS, SCRATCH>,
    D: Data<INPUTS, OUTPUTS>,
{
    const fn plan<I: Isa>() -> Plan {
        if I::BATCHES { P::NEEDS.plan(I::X16::LANES, D::FORM) } else { Plan::Singly }
    }

    #[cfg_attr(optimized, inline(always))]
    fn in_lanes<I: Isa>(&mut self, isa: I, rows: usize) -> Option<()> {
        let (zero, lanes, program) = (I::X16::splat(isa, 0.0), I::X16::LANES, self.program);
        let mut x = [[zero; INPUTS]; LANE_GROUPS];
        let mut y = [[zero; OUTPUTS]; LANE_GROUPS];
        let mut scratch = [[zero; SCRATCH]; LANE_GROUPS];
        for first in (0..rows).step_by(LANE_GROUPS * lanes) {
            let groups = (rows - first).div_ceil(lanes).min(LANE_GROUPS);
            for (group, x) in x[..groups].iter_mut().enumerate() {
                self.data.read_lanes(isa, first + group * lanes, x)?;
            }
            run_lanes(isa, program, &x, &mut scratch, &mut y)?;
            for (group, y) in y[..groups].iter().enumerate() {
                self.data.write_lanes(isa, first + group * lanes, y)?;
            }
        }
        Some(())
    }

    #[inline(never)]
    fn in_rows<I: Isa, const ROWS: usize>(&mut self, isa: I, rows: usize) -> Option<()> {
        let mut scratch = Aligned::<SCRATCH, ROWS>::ZEROS;
        self.data.in_rows::<I, ROWS>(isa, 0, rows, |x, y| {
            run_rows(isa, self.program, x, scratch.cells(), y)
        })
    }

    #[inline]
    fn singly<I: Isa>(&mut self, isa: I, first: usize) -> Option<()> {
        self.data.in_rows::<I, 1>(isa, first, self.data.len() - first, |x, y| {
            Forward { program: self.program, x: x.first()?, y: y.first_mut()? }.run(isa);
            Some(())
        })
    }
}

/// Rows and columns share this function and the next, so the network is compiled once for both.
#[inline(always)]
fn run_lanes<I: Isa, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    isa: I,
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[[I::X16; INPUTS]; LANE_GROUPS],
    scratch: &mut [[I::X16; SCRATCH]; LANE_GROUPS],
    y: &mut [[I::X16; OUTPUTS]; LANE_GROUPS],
) -> Option<()> {
    isa.call(
        #[inline(always)]
        move || program.run(Lanes::<I, LANE_GROUPS>(isa), x, scratch.as_flattened_mut(), y),
    )
}

#[inline(always)]
fn run_rows<I: Isa, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    isa: I,
    program: &impl Program<INPUTS, OUTPUTS, SCRATCH>,
    x: &[[f32; INPUTS]],
    scratch: &mut [f32],
    y: &mut [[f32; OUTPUTS]],
) -> Option<()> {
    isa.call(
        #[inline(always)]
        move || program.run(Rows::<I, FEW_ROWS>(isa), x, scratch, y),
    )
}
