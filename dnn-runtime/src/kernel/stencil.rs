//! Convolutions and pooling, on images whose channels come last.
//!
//! The groups of a [`Tile`] are neighbouring positions in a line of the result. They read the
//! image where it is, at distances that are constants, so that one pointer serves them all.

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::{Pod, must_cast_slice_mut};

use super::batch_layout::BatchLayout;
use super::filter::{Filter, Run};
use super::frame::{Frame, Groups, Location, Place};
use super::kernel_select::{with_constant, with_up_to_16};
use super::lane_layout::LaneLayout;
use super::precompiled;
use super::statement::{Kernel, outline};
use super::tile::{Tile, for_each_group};
use super::tiling::{Budget, Origin};
use crate::bounds::{in_bounds, part, part_mut};
use crate::math::Unary;
use crate::simd::{Isa, Level};

/// `y = after(before(filter(x)) + addend)`.
///
/// Each line of the result has `POSITIONS` positions of `OUTPUTS` cells. From one position to the
/// next, the filter moves by `STEP` cells.
pub struct Stencil<
    'a,
    F,
    Before,
    After,
    X,
    const POSITIONS: usize,
    const STEP: usize,
    const OUTPUTS: usize,
> {
    pub filter: F,
    pub sweep: &'a Sweep,
    /// As in a dense layer, each should be an instruction or two.
    pub before: Before,
    pub after: After,
    pub x: Place,
    pub addend: X,
    pub y: Place,
}

/// The part of a stencil's geometry that needs no code of its own.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub images: usize,
    /// The lines of an image, and the cells in each.
    pub input_lines: usize,
    pub line_len: usize,
    /// The lines of its result.
    pub lines: usize,
    /// The cells from one line of the result to the next.
    pub result_stride: usize,
    /// How the filter moves from line to line, and the lines of padding before the first.
    pub taps: usize,
    pub dilation: usize,
    pub stride: usize,
    pub padding: usize,
    /// The runs that one position reads in a line, and the distance between them.
    pub runs: usize,
    pub run_stride: usize,
}

impl<
    F: Filter,
    Before: Unary,
    After: Unary,
    X: Location,
    const POSITIONS: usize,
    const STEP: usize,
    const OUTPUTS: usize,
> Kernel for Stencil<'_, F, Before, After, X, POSITIONS, STEP, OUTPUTS>
{
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        let Self { ref filter, sweep, before, after, .. } = *self;
        let (groups, none) = (frame.groups, Groups { cells: &[], stride: 0 });
        let (operands, mut y) = frame.split(self.y)?;
        let x = operands.get(self.x)?;
        let addend = if X::EXISTS { operands.get(self.addend.place()?)? } else { none };
        let (positions, adds) = (POSITIONS, PhantomData::<X>);
        let pass =
            Pass::<_, _, _, _, STEP, OUTPUTS> { filter, sweep, positions, before, after, adds };
        let parts = const {
            match F::LAYOUT.sums {
                ..=4 => Pass::parts::<B::X4>(POSITIONS),
                5..=8 => Pass::parts::<B::X8>(POSITIONS),
                _ => Pass::parts::<B::X16>(POSITIONS),
            }
        };
        for group in 0..groups {
            for part in parts.into_iter().flatten() {
                let (x, addend, y) = (x.get(group)?, addend.get(group)?, y.get(group)?);
                part(&pass, batch.isa(), Images { x, addend, y });
            }
        }
        Some(())
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, batch: B, level: Level, frame: &mut Frame) {
        let (Self { sweep, before, after, .. }, [positions, step, outputs]) =
            (self, [POSITIONS, STEP, OUTPUTS]);
        let with = |(filter, run)| precompiled::Stencil {
            filter,
            sweep,
            run,
            positions,
            step,
            outputs,
            before,
            after,
        };
        match self.filter.precompiled().map(with).filter(|stencil| stencil.at_once() > 0) {
            Some(stencil) => stencil.run(level, frame, [&self.x, &self.y], self.addend.place()),
            None => outline(batch, frame, self),
        }
    }
}

/// One group's cells.
struct Images<'a, Cell> {
    x: &'a [Cell],
    addend: &'a [Cell],
    y: &'a mut [Cell],
}

/// What the tiles need. Stencils that agree in its type, and in their tiles, share their code.
struct Pass<'a, F, Before, After, X, const STEP: usize, const OUTPUTS: usize> {
    filter: &'a F,
    sweep: &'a Sweep,
    positions: usize,
    before: Before,
    after: After,
    adds: PhantomData<X>,
}

/// The code for the tiles of one size, if there are any.
type Part<S, P> = Option<fn(&S, <P as LaneLayout>::Isa, Images<<P as LaneLayout>::Cell>)>;

impl<F: Filter, Before: Unary, After: Unary, X: Location, const STEP: usize, const OUTPUTS: usize>
    Pass<'_, F, Before, After, X, STEP, OUTPUTS>
{
    const fn budget<P: LaneLayout>() -> Budget {
        Budget { layout: F::LAYOUT, cells: P::CELLS, registers: P::Isa::REGISTERS, skips: false }
    }

    const fn parts<P: LaneLayout>(positions: usize) -> [Part<Self, P>; 4] {
        let height = Self::budget::<P>().height_for_line(positions, F::IS_BY_CHANNEL);
        with_up_to_16!(GROUPS = height => Self::parts_of_height::<P, GROUPS>())
    }

    const fn parts_of_height<P: LaneLayout, const GROUPS: usize>() -> [Part<Self, P>; 4] {
        with_constant!(PARTIALS = F::LAYOUT.partial_sums, one of [1 2 4 8 16] => [
            Self::part::<P, GROUPS, PARTIALS, false, false>(),
            Self::part::<P, GROUPS, PARTIALS, false, true>(),
            Self::part::<P, GROUPS, PARTIALS, true, false>(),
            Self::part::<P, GROUPS, PARTIALS, true, true>(),
        ])
    }

    const fn part<
        P: LaneLayout,
        const GROUPS: usize,
        const PARTIALS: usize,
        const LAST_PANEL: bool,
        const LAST_TILE: bool,
    >() -> Part<Self, P> {
        let tiling = Self::budget::<P>().tiling(GROUPS, LAST_PANEL, LAST_TILE);
        if tiling.is_empty() {
            return None;
        }
        Some(with_up_to_16!(VECTORS = tiling.vectors => {
            Self::columns::<P, GROUPS, VECTORS, PARTIALS, LAST_PANEL, LAST_TILE>
        }))
    }

    /// Takes some columns of tiles over the whole result, one after another, so that each column's
    /// weights stay in the cache.
    fn columns<
        P: LaneLayout,
        const GROUPS: usize,
        const VECTORS: usize,
        const PARTIALS: usize,
        const LAST_PANEL: bool,
        const LAST_TILE: bool,
    >(
        &self,
        isa: P::Isa,
        mut images: Images<P::Cell>,
    ) {
        isa.call(
            #[inline(always)]
            move || {
                let tiling = const { Self::budget::<P>().tiling(GROUPS, LAST_PANEL, LAST_TILE) };
                for column in 0..tiling.panels * tiling.tiles {
                    let (panel, tile) = (column / tiling.tiles, column % tiling.tiles);
                    let origin = tiling.origin(panel, tile, VECTORS * P::CELLS, PARTIALS);
                    let (lanes, stride) = (P::new(isa), usize::from(tiling.stride));
                    in_bounds(self.column::<P, GROUPS, VECTORS, PARTIALS>(
                        lanes,
                        origin,
                        stride,
                        &mut images,
                    ));
                }
            },
        );
    }

    #[cfg_attr(optimized, inline(always))]
    fn column<P: LaneLayout, const GROUPS: usize, const VECTORS: usize, const PARTIALS: usize>(
        &self,
        lanes: P,
        Origin { weight, output }: Origin,
        stride: usize,
        Images { x, addend, y }: &mut Images<P::Cell>,
    ) -> Option<()> {
        let (sweep, positions, (weights, bias)) =
            (*self.sweep, self.positions, self.filter.parameters());
        let (weights, bias) = match F::IDENTITY {
            Some(_) => (weights, bias),
            None => (
                weights.get(weight..)?,
                part(bias, output, Tile::<P, GROUPS, VECTORS, PARTIALS>::CELLS)?,
            ),
        };
        let Sweep { runs, run_stride, .. } = sweep;
        let to_next_line = (sweep.dilation * sweep.line_len).wrapping_sub((runs - 1) * run_stride);
        for image in 0..sweep.images {
            for line in 0..sweep.lines {
                let (taps, start) = sweep.taps_of(image, line);
                let line = image * sweep.lines + line;
                for tile in 0..positions.div_ceil(GROUPS) {
                    let first = (tile * GROUPS).min(positions - GROUPS);
                    let mut tile = match F::IDENTITY {
                        Some(identity) => {
                            Tile::<P, GROUPS, VECTORS, PARTIALS>::filled(lanes, identity)
                        }
                        None => Tile::new(lanes, bias),
                    };
                    let (mut at, mut left) = (start.wrapping_add(first * STEP), runs);
                    for index in taps.start * runs..taps.end * runs {
                        let run = Run { index, x: x.get(at..)?, output, weights, stride };
                        self.filter
                            .accumulate::<P, STEP, GROUPS, VECTORS, PARTIALS>(&mut tile, run)?;
                        (at, left) = match left {
                            1 => (at.wrapping_add(to_next_line), runs),
                            _ => (at + run_stride, left - 1),
                        };
                    }
                    let addend = match X::EXISTS {
                        true => {
                            part(addend, (line * positions + first) * OUTPUTS, GROUPS * OUTPUTS)?
                        }
                        false => &[],
                    };
                    let y = part_mut(
                        y,
                        line * sweep.result_stride + first * OUTPUTS,
                        GROUPS * OUTPUTS,
                    )?;
                    self.finish(tile, bias, output, addend, y)?;
                }
            }
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<P: LaneLayout, const GROUPS: usize, const VECTORS: usize, const PARTIALS: usize>(
        &self,
        Tile { lanes, mut sums }: Tile<P, GROUPS, VECTORS, PARTIALS>,
        bias: &[f32],
        output: usize,
        addend: &[P::Cell],
        y: &mut [P::Cell],
    ) -> Option<()> {
        let (addend, y) = (addend.as_chunks::<OUTPUTS>().0, y.as_chunks_mut::<OUTPUTS>().0);
        for_each_group!(group => {
            Tile::<P, GROUPS, VECTORS, PARTIALS>::add_up(lanes, &mut sums[group], bias);
            for (vector, &sum) in sums[group][..VECTORS.div_ceil(PARTIALS)].iter().enumerate() {
                let (mut result, at) = (self.before.apply(sum), output + vector * P::CELLS);
                if const { X::EXISTS } {
                    result = self.after.apply(result + lanes.try_read(addend.get(group)?, at)?);
                }
                lanes.try_write(result, y.get_mut(group)?, at)?;
            }
        });
        Some(())
    }
}

impl Sweep {
    /// The taps that see no padding from a line of the result, and where the first one's line starts.
    #[inline(always)]
    pub(super) fn taps_of(&self, image: usize, line: usize) -> (Range<usize>, usize) {
        let seen =
            |tap: usize| (line * self.stride + tap * self.dilation).wrapping_sub(self.padding);
        let mut taps = 0..self.taps;
        while !taps.is_empty() && seen(taps.start) >= self.input_lines {
            taps.start += 1;
        }
        while !taps.is_empty() && seen(taps.end - 1) >= self.input_lines {
            taps.end -= 1;
        }
        let first = (image * self.input_lines).wrapping_add(seen(taps.start));
        (taps, first.wrapping_mul(self.line_len))
    }
}

/// Fills the cells around each of some lines.
pub struct Margins {
    pub padding: f32,
    pub lines: usize,
    /// The cells before a line, in it and after it.
    pub lens: [usize; 3],
    pub y: Place,
}

impl Kernel for Margins {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, _: B, frame: &mut Frame) -> Option<()> {
        self.fill::<B::Cell>(frame)
    }

    #[inline(always)]
    fn run_precompiled<B: BatchLayout>(&self, _: B, _: Level, frame: &mut Frame) {
        precompiled::fill_margins(frame, self);
    }
}

impl Margins {
    #[cfg_attr(optimized, inline(always))]
    pub(super) fn fill<Cell: Pod>(&self, frame: &mut Frame) -> Option<()> {
        let examples = size_of::<Cell>() / size_of::<f32>();
        let (groups, [before, len, after]) = (frame.groups, self.lens.map(|len| len * examples));
        let (_, mut y) = frame.split::<Cell>(self.y)?;
        for group in 0..groups {
            let y: &mut [f32] = must_cast_slice_mut(y.get(group)?);
            for line in 0..self.lines {
                let start = line * (before + len + after);
                part_mut(y, start, before)?.fill(self.padding);
                part_mut(y, start + before + len, after)?.fill(self.padding);
            }
        }
        Some(())
    }
}
