//! A convolution or a pooling of any size, on patches that are gathered a few positions at a time.

use dnn_layout::slot_len;

use super::dense::Dense;
use super::functions::{MapInPlace, ZipInPlace};
use super::{PATCHES, vectorized};
use crate::bounds::{in_bounds, part, part_mut};
use crate::kernel::frame::{Frame, Groups, GroupsMut, Place};
use crate::kernel::lane_layout::{ByFeature, LaneLayout};
use crate::kernel::rowwise::Row;
use crate::kernel::stencil::Sweep;
use crate::math::Add;
use crate::simd::{Level, Vector};

pub enum Filter<'a> {
    Full(Dense<'a>),
    Depthwise(Dense<'a>),
    /// With its identity.
    Pool(&'a dyn ZipInPlace, f32),
}

/// As the generic `Stencil`, whose constants are fields here.
pub struct Stencil<'a> {
    pub filter: Filter<'a>,
    pub sweep: &'a Sweep,
    /// The cells in a run.
    pub run: usize,
    pub positions: usize,
    pub step: usize,
    pub outputs: usize,
    pub before: &'a dyn MapInPlace,
    pub after: &'a dyn MapInPlace,
}

#[repr(align(64))]
struct Buffer([f32; PATCHES]);

impl Stencil<'_> {
    /// The cells in one position's patch.
    #[inline]
    fn terms(&self) -> usize {
        self.sweep.taps * self.sweep.runs * self.run
    }

    /// The positions that its buffers hold. It cannot run if that is none.
    #[inline]
    pub fn at_once(&self) -> usize {
        PATCHES / self.terms().max(slot_len(self.outputs))
    }

    #[cfg_attr(precompiled, inline(never))]
    #[cfg_attr(not(precompiled), inline)]
    pub fn run(&self, level: Level, frame: &mut Frame, [x, y]: [&Place; 2], addend: Option<Place>) {
        let mut run = || {
            let (groups, &Self { sweep, positions, outputs, .. }) = (frame.groups, self);
            let (at_once, stride) = (self.at_once(), slot_len(outputs));
            let [Buffer(patches), Buffer(results)] = &mut [const { Buffer([0.0; PATCHES]) }; 2];
            let (operands, mut y) = frame.split::<f32>(*y)?;
            for (group, line) in (0..groups)
                .flat_map(|group| (0..sweep.images * sweep.lines).map(move |line| (group, line)))
            {
                let (x, y) = (
                    operands.get(*x)?.get(group)?,
                    y.get(group)?.get_mut(line * sweep.result_stride..)?,
                );
                for first in (0..positions).step_by(at_once) {
                    let count = at_once.min(positions - first);
                    let (patches, results) = (
                        patches.get_mut(..count * self.terms())?,
                        results.get_mut(..count * stride)?,
                    );
                    self.gather(x, line, first, patches)?;
                    self.filter(level, patches, results, stride)?;
                    self.before.map_in_place(level, results);
                    let y = part_mut(y, first * outputs, count * outputs)?;
                    for (y, result) in y.chunks_exact_mut(outputs).zip(results.chunks_exact(stride))
                    {
                        y.copy_from_slice(&result[..outputs]);
                    }
                    if let Some(addend) = addend {
                        Add.zip_in_place(
                            level,
                            y,
                            operands
                                .get(addend)?
                                .get(group)?
                                .get((line * positions + first) * outputs..)?,
                        );
                        self.after.map_in_place(level, y);
                    }
                }
            }
            Some(())
        };
        in_bounds(run());
    }

    /// Fills the patches of a line's positions from the `first` on. Padding changes no result.
    #[inline]
    fn gather(&self, x: &[f32], line: usize, first: usize, patches: &mut [f32]) -> Option<()> {
        let Self { sweep, run, step, .. } = *self;
        let (taps, start) = sweep.taps_of(line / sweep.lines, line % sweep.lines);
        if taps.len() < sweep.taps {
            patches.fill(if let Filter::Pool(_, identity) = self.filter { identity } else { 0.0 });
        }
        for (patch, position) in patches.chunks_exact_mut(self.terms()).zip(first..) {
            for tap in taps.clone() {
                let from =
                    start + (tap - taps.start) * sweep.dilation * sweep.line_len + position * step;
                for index in 0..sweep.runs {
                    let cells = part(x, from + index * sweep.run_stride, run)?;
                    part_mut(patch, (tap * sweep.runs + index) * run, run)?.copy_from_slice(cells);
                }
            }
        }
        Some(())
    }

    /// The `results` of the patches are `stride` apart.
    #[inline]
    fn filter(
        &self,
        level: Level,
        patches: &[f32],
        results: &mut [f32],
        stride: usize,
    ) -> Option<()> {
        let (terms, channels) = (self.terms(), self.outputs);
        match &self.filter {
            Filter::Full(layer) => {
                let x = Groups { cells: patches, stride: terms };
                return layer.multiply(
                    level,
                    patches.len() / terms,
                    x,
                    GroupsMut { cells: results, stride },
                );
            }
            &Filter::Pool(function, identity) => {
                results.fill(identity);
                for (position, result) in results.chunks_exact_mut(stride).enumerate() {
                    for at in (0..terms).step_by(channels) {
                        function.zip_in_place(level, result, patches.get(position * terms + at..)?);
                    }
                }
            }
            Filter::Depthwise(layer) => {
                vectorized!(level, <> |isa, layer: &'a Dense<'a>, patches: &'a [f32], results: &'a mut [f32]| {
                    let (lanes, channels, taps) = (ByFeature::<I::X16>(isa), layer.layout.outputs, layer.layout.inputs);
                    for at in ByFeature::<I::X16>::positions(channels) {
                        let (weights, bias) = (layer.layout.positions(at), layer.bias.read(lanes, at));
                        for position in 0..patches.len() / (taps * channels) {
                            let mut sum = bias;
                            for tap in 0..taps {
                                let x = patches.read(lanes, (position * taps + tap) * channels + at);
                                sum = x.mul_add(layer.weights.read(lanes, weights.start + tap * weights.stride), sum);
                            }
                            results.write(lanes, position * slot_len(channels) + at, sum);
                        }
                    }
                });
            }
        }
        Some(())
    }
}
