//! Slides an 8-bit filter that keeps channels apart: a depthwise convolution, a pooling or a mean.
//!
//! It needs no padding in memory, which would be most of a small network's RAM.

use core::marker::PhantomData;

use bytemuck::must_cast_slice_mut;
use dnn_layout::integer::Windows;

use super::Shape;
use super::bytes::{Source, for_each_example};
use super::filter::TapFilter;
use crate::bounds::{part, part_mut};
use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::frame::{Frame, Place};
use crate::kernel::statement::Kernel;
use crate::kernel::tiling::min;
use crate::simd::{Isa, Words};
use crate::unroll::unrolled;

/// The most neighbouring places that are computed together.
const MAX_PLACES: usize = 8;

pub struct Sliding<S, F> {
    pub shape: S,
    pub filter: F,
    pub x: Place,
    pub y: Place,
}

impl<S: Shape<Windows>, F: TapFilter> Kernel for Sliding<S, F> {
    #[cfg_attr(optimized, inline(always))]
    fn run<B: BatchLayout>(&self, batch: B, frame: &mut Frame) -> Option<()> {
        for_each_example::<B>(
            frame,
            self.y,
            #[inline(always)]
            |operands, group, y| {
                let (x, y) = (self.x.bytes(operands, group)?, must_cast_slice_mut(y));
                Slide::<B::Isa, S>::run(batch.isa(), self.filter, x, y)
            },
        )
    }
}

struct Slide<I, S>(PhantomData<(I, S)>);

/// For each place of a tile, one vector of channels, and the taps that were not in the padding.
type Sums<I> = [(<I as Isa>::Words, usize); MAX_PLACES];

impl<I: Isa, S: Shape<Windows>> Slide<I, S> {
    /// The tiles of a line, whose places share their inputs and weights. The last may overlap another.
    const TILES: usize = S::GEOMETRY.places[1].div_ceil(min(MAX_PLACES, I::Words::REGISTERS / 2));
    const TILE: usize = S::GEOMETRY.places[1].div_ceil(Self::TILES);

    /// Each shape has one function for each kind of filter.
    #[inline(always)]
    fn run(isa: I, filter: impl TapFilter, x: &[u8], y: &mut [u8]) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || {
                // The last vector may reach into the next position, so it comes first.
                for vector in (0..S::GEOMETRY.channels.div_ceil(I::Words::LANES)).rev() {
                    Self::channels(isa, filter, vector * I::Words::LANES, x, y)?;
                }
                Some(())
            },
        )
    }

    /// The bytes from a vector of channels to the end of the same one at the last of some positions.
    const fn reach(positions: usize) -> usize {
        (positions - 1) * S::GEOMETRY.channels + I::Words::LANES
    }

    /// Computes the vector of channels from `first` on, at every place.
    #[cfg_attr(optimized, inline(always))]
    fn channels(
        isa: I,
        filter: impl TapFilter,
        first: usize,
        x: &[u8],
        y: &mut [u8],
    ) -> Option<()> {
        let Windows { images, channels, sizes, places, .. } = S::GEOMETRY;
        let (positions, results) = (sizes[0] * sizes[1], places[0] * places[1]);
        let columns = filter.columns(isa, first)?;
        for image in 0..images {
            let x = part(x, image * positions * channels + first, Self::reach(positions))?;
            let y = part_mut(y, image * results * channels + first, Self::reach(results))?;
            for line in 0..places[0] {
                for tile in 0..Self::TILES {
                    let place = (tile * Self::TILE).min(places[1] - Self::TILE);
                    let sums = Self::sums(isa, filter, first, [line, place], x)?;
                    let y = part_mut(
                        y,
                        (line * places[1] + place) * channels,
                        Self::reach(Self::TILE),
                    )?;
                    unrolled!(at < Self::TILE, at most 8 => {
                        let (sums, seen) = sums[at];
                        filter.finish(columns, sums, seen).store_bytes(y.get_mut(at * channels..)?)?
                    });
                }
            }
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn sums(
        isa: I,
        filter: impl TapFilter,
        first: usize,
        [line, place]: [usize; 2],
        x: &[u8],
    ) -> Option<Sums<I>> {
        let Windows { channels, sizes, taps, dilations, strides, padding, .. } = S::GEOMETRY;
        let mut sums = [(filter.start(isa, first, taps[0] * taps[1])?, 0); MAX_PLACES];
        for across in 0..taps[0] {
            let line = (line * strides[0] + across * dilations[0]).wrapping_sub(padding[0]);
            let weight = across * taps[1] * channels + first;
            if line < sizes[0] {
                let x = part(x, line * sizes[1] * channels, Self::reach(sizes[1]))?;
                Self::take_line(isa, filter, &mut sums, weight, place, Some(x))?;
            } else {
                Self::take_line(isa, filter, &mut sums, weight, place, None)?;
            }
        }
        Some(sums)
    }

    /// Takes the taps in one line, which is `None` in the padding.
    #[cfg_attr(optimized, inline(always))]
    fn take_line(
        isa: I,
        filter: impl TapFilter,
        sums: &mut Sums<I>,
        weight: usize,
        place: usize,
        x: Option<&[u8]>,
    ) -> Option<()> {
        let Windows { channels, sizes, taps, dilations, strides, padding, .. } = S::GEOMETRY;
        for along in 0..taps[1] {
            unrolled!(at < Self::TILE, at most 8 => {
                let position = ((place + at) * strides[1] + along * dilations[1]).wrapping_sub(padding[1]);
                let (sums, seen) = &mut sums[at];
                let codes = match x {
                    Some(x) if position < sizes[1] => {
                        *seen += 1;
                        I::Words::load(isa, x.get(position * channels..)?)?
                    }
                    _ => I::Words::splat(isa, filter.padding().into()),
                };
                *sums = filter.take(isa, *sums, codes, weight + along * channels)?;
            });
        }
        Some(())
    }
}
