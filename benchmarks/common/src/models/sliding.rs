//! Where the windows of a convolution or a pool lie. A position is a row-major index into all the
//! axes after the channels.

use std::iter::zip;

use anyhow::{Result, ensure};

use crate::onnx::{Attribute, Graph, Value};

/// How a window moves along one axis.
#[derive(Clone, Copy)]
pub struct Slide {
    taps: usize,
    dilation: usize,
    stride: usize,
    /// Before the axis and after it.
    pads: [usize; 2],
}

impl Slide {
    pub const POINT: Self = Self::padded(1, 0);

    /// With this much padding at each end.
    pub const fn padded(taps: usize, pad: usize) -> Self {
        Self { taps, dilation: 1, stride: 1, pads: [pad; 2] }
    }

    /// Keeps the length of the axis, as PyTorch's `padding="same"` does.
    pub fn same(taps: usize, dilation: usize) -> Self {
        let reach = (taps - 1) * dilation;
        Self { taps, dilation, stride: 1, pads: [reach / 2, reach.div_ceil(2)] }
    }

    /// Keeps the length of the axis, and reads no later step.
    pub fn causal(taps: usize, dilation: usize) -> Self {
        Self { taps, dilation, stride: 1, pads: [(taps - 1) * dilation, 0] }
    }

    pub fn strided(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    fn span(self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }
}

/// The windows over the positions of one channel.
pub struct Windows {
    /// The lengths of the axes that they cover.
    lengths: Vec<usize>,
    slides: Vec<Slide>,
}

impl Windows {
    /// `slides` has one for each axis, or one for all.
    pub fn new(lengths: &[usize], slides: &[Slide]) -> Result<Self> {
        let slides = Vec::from_iter(slides.iter().copied().cycle().take(lengths.len()));
        for (length, slide) in zip(lengths, &slides) {
            let (span, [before, after]) = (slide.span(), slide.pads);
            ensure!(span <= before + length + after, "a window of {span} does not fit in {length}");
        }
        Ok(Self { lengths: lengths.into(), slides })
    }

    /// How many windows there are along each axis.
    pub fn counts(&self) -> Vec<usize> {
        self.travels().map(|(travel, stride)| travel / stride + 1).collect()
    }

    /// How much of each padded axis lies after its last window.
    pub fn remainders(&self) -> Vec<usize> {
        self.travels().map(|(travel, stride)| travel % stride).collect()
    }

    /// The taps along each axis.
    pub fn kernel(&self) -> Vec<usize> {
        self.slides.iter().map(|slide| slide.taps).collect()
    }

    /// The number of taps in a window.
    pub fn taps(&self) -> usize {
        self.kernel().iter().product()
    }

    /// The number of positions in a channel.
    pub fn positions(&self) -> usize {
        self.lengths.iter().product()
    }

    /// For each window, the position under each tap, or `None` in the padding.
    pub fn reads(&self) -> Vec<Vec<Option<usize>>> {
        let mut windows = vec![vec![Some(0)]];
        for ((&length, slide), count) in zip(zip(&self.lengths, &self.slides), self.counts()) {
            let extend = |outer: &[Option<usize>], window: usize| {
                let inner = (0..slide.taps).map(|tap| {
                    let padded = window * slide.stride + tap * slide.dilation;
                    padded.checked_sub(slide.pads[0]).filter(|&index| index < length)
                });
                let join = |&outer| inner.clone().map(move |inner| Option::zip(outer, inner));
                let pairs = outer.iter().flat_map(join);
                pairs.map(|pair| pair.map(|(outer, inner)| outer * length + inner)).collect()
            };
            let along = windows.iter().flat_map(|outer| (0..count).map(|i| extend(outer, i)));
            windows = along.collect();
        }
        windows
    }

    /// Adds a node with the attributes of these windows, and `own`.
    pub fn write(
        &self,
        graph: &mut Graph,
        operator: &str,
        inputs: &[Value],
        own: (&str, Attribute),
    ) -> Value {
        let each = |size: fn(&Slide) -> usize| {
            Vec::from_iter(self.slides.iter().map(|slide| size(slide) as i64))
        };
        let pads = [each(|slide| slide.pads[0]), each(|slide| slide.pads[1])].concat();
        let attributes = [
            ("dilations", Attribute::Ints(&each(|slide| slide.dilation))),
            ("kernel_shape", Attribute::Ints(&each(|slide| slide.taps))),
            ("pads", Attribute::Ints(&pads)),
            ("strides", Attribute::Ints(&each(|slide| slide.stride))),
            own,
        ];
        graph.op_with(operator, inputs, &attributes)
    }

    /// For each axis, how far a window can move, and its stride.
    fn travels(&self) -> impl Iterator<Item = (usize, usize)> {
        zip(&self.lengths, &self.slides).map(|(length, slide)| {
            (slide.pads[0] + length + slide.pads[1] - slide.span(), slide.stride)
        })
    }
}
