//! Convolutions and pooling: a filter that slides over images whose channels come last.

use super::function::Reduction;
use super::op::Layer;
use super::parameter::Parameters;

/// Takes its operand for `[images, lines, positions, channels]`, and gives the same axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stencil {
    pub filter: Filter,
    pub images: usize,
    /// The lines, and the positions in each.
    pub sizes: [usize; 2],
    pub channels: usize,
    pub slides: [Slide; 2],
}

/// What becomes of the taps at one place. Those in the padding are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The layer's inputs are all channels of one tap after another.
    Full(Layer),
    /// The layer has an output for each channel, whose inputs are that channel's taps.
    Depthwise(Layer),
    /// `Sum` or `Max`, of each channel's taps.
    Pool(Reduction),
}

/// How a kernel moves along one axis. Its numbers are positive, but for `pads`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slide {
    pub taps: usize,
    pub dilation: usize,
    pub stride: usize,
    /// Before and after.
    pub pads: [usize; 2],
}

impl Slide {
    /// It visits each entry by itself.
    pub const POINT: Self = Self { taps: 1, dilation: 1, stride: 1, pads: [0, 0] };

    /// Padded so that it has a place for every `stride` of `size` entries.
    pub fn same(
        taps: usize,
        dilation: usize,
        stride: usize,
        size: usize,
        is_odd_after: bool,
    ) -> Self {
        let slide = Self { taps, dilation, stride, ..Self::POINT };
        // How far the kernel's last place is from the input's end.
        let spare = size.saturating_sub(1) % stride;
        let total = slide.reach().saturating_sub(spare);
        let before = if is_odd_after { total / 2 } else { total.div_ceil(2) };
        Self { pads: [before, total - before], ..slide }
    }

    pub fn is_point(self) -> bool {
        Self { dilation: 1, ..self } == Self::POINT
    }

    /// From the first tap to the last.
    pub fn reach(self) -> usize {
        (self.taps - 1) * self.dilation
    }

    /// `size` entries with their padding.
    pub fn padded(self, size: usize) -> usize {
        self.pads[0] + size + self.pads[1]
    }

    /// How many places it has along `size` entries.
    pub fn places(self, size: usize) -> usize {
        let spare = self.padded(size).checked_sub(self.reach() + 1);
        spare.map_or(0, |spare| spare / self.stride + 1)
    }

    /// How many of its taps read an entry at a place.
    pub fn taps_within(self, size: usize, place: usize) -> usize {
        let before = |end: usize| end.saturating_sub(place * self.stride).div_ceil(self.dilation);
        before(self.pads[0] + size).min(self.taps).saturating_sub(before(self.pads[0]))
    }

    /// The entry that a tap reads at a place, unless that is padding.
    pub fn entry(self, size: usize, place: usize, tap: usize) -> Option<usize> {
        let padded = place * self.stride + tap * self.dilation;
        padded.checked_sub(self.pads[0]).filter(|&entry| entry < size)
    }
}

impl Filter {
    pub fn layer(self) -> Option<Layer> {
        match self {
            Self::Full(layer) | Self::Depthwise(layer) => Some(layer),
            Self::Pool(_) => None,
        }
    }

    /// This filter with another layer in place of any that it has.
    pub fn with_layer(self, layer: Layer) -> Self {
        match self {
            Self::Full(_) => Self::Full(layer),
            Self::Depthwise(_) => Self::Depthwise(layer),
            Self::Pool(_) => self,
        }
    }
}

impl Stencil {
    /// A dense layer on so many rows.
    pub fn of_rows(layer: Layer, rows: usize) -> Self {
        let (filter, slides) = (Filter::Full(layer), [Slide::POINT; 2]);
        Self { filter, images: 1, sizes: [1, rows], channels: layer.inputs, slides }
    }

    /// Joins the rows of each matrix of `[matrices, rows, columns]`.
    pub fn of_columns(reduction: Reduction, [matrices, rows, columns]: [usize; 3]) -> Self {
        let slides = [Slide::POINT, Slide { taps: rows, ..Slide::POINT }];
        Self {
            filter: Filter::Pool(reduction),
            images: matrices,
            sizes: [1, rows],
            channels: columns,
            slides,
        }
    }

    pub fn input_len(&self) -> usize {
        self.images * self.sizes[0] * self.sizes[1] * self.channels
    }

    /// The result's lines, and the positions in each.
    pub fn places(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.slides[axis].places(self.sizes[axis]))
    }

    /// The result's channels.
    pub fn outputs(&self) -> usize {
        self.filter.layer().map_or(self.channels, |layer| layer.outputs)
    }

    pub fn result_len(&self) -> usize {
        self.images * self.places().iter().product::<usize>() * self.outputs()
    }

    /// How many numbers go into each of the result's.
    pub fn terms(&self) -> usize {
        let taps = self.slides[0].taps * self.slides[1].taps;
        if matches!(self.filter, Filter::Full(_)) { taps * self.channels } else { taps }
    }

    /// The terms that are neighbours in memory, and so are one run of a full filter's weights.
    pub fn run(&self) -> usize {
        let Slide { taps, dilation, .. } = self.slides[1];
        let is_whole = dilation == 1 && matches!(self.filter, Filter::Full(_));
        if is_whole { taps * self.channels } else { self.channels }
    }

    /// The number that a tap in the padding may read without changing the result.
    pub fn padding(&self) -> f32 {
        if self.filter == Filter::Pool(Reduction::Max) { f32::NEG_INFINITY } else { 0.0 }
    }

    pub(super) fn evaluate(&self, parameters: &Parameters, x: &[f64]) -> Option<Vec<f64>> {
        let ([lines, positions], mut y) = (self.places(), Vec::new());
        for image in x.chunks(x.len() / self.images) {
            for place in 0..lines * positions {
                let patch = self.patch(image, [place / positions, place % positions]);
                let taps_of = |channel: usize| -> Vec<f64> {
                    patch[channel..].iter().step_by(self.channels).copied().collect()
                };
                match self.filter {
                    Filter::Full(layer) => y.extend(layer.evaluate(parameters, &patch)?),
                    Filter::Depthwise(layer) => {
                        for channel in 0..self.channels {
                            y.push(layer.output(parameters, channel, &taps_of(channel))?);
                        }
                    }
                    Filter::Pool(reduction) => {
                        y.extend((0..self.channels).map(|at| reduction.apply(&taps_of(at))));
                    }
                }
            }
        }
        Some(y)
    }

    /// All channels of one tap after another.
    fn patch(&self, image: &[f64], place: [usize; 2]) -> Vec<f64> {
        let ([across, along], [lines, positions]) = (self.slides, self.sizes);
        let mut patch = Vec::new();
        for tap in 0..across.taps * along.taps {
            let line = across.entry(lines, place[0], tap / along.taps);
            match line.zip(along.entry(positions, place[1], tap % along.taps)) {
                Some((line, position)) => {
                    let start = (line * positions + position) * self.channels;
                    patch.extend_from_slice(&image[start..start + self.channels]);
                }
                None => patch.resize(patch.len() + self.channels, self.padding().into()),
            }
        }
        patch
    }
}
