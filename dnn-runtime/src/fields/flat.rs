//! Walks a network's parameters in flat order, through the places where its layers keep them.

use core::ops::Range;

use dnn_layout::{DenseLayout, GateLayout, LINE};

use crate::Layout;
use crate::bounds::part_mut;
use crate::params::NOT_FINITE;

/// A layer's part of the flat list.
pub trait Parameters: Sync {
    fn count(&self) -> usize;
    /// The run that starts at `index`, which is 0 or the end of another.
    fn run(&self, layout: Layout, index: usize) -> Run;
    /// The stored array that runs call `array`.
    fn array(&self, array: usize) -> &[f32];
    fn array_mut(&mut self, array: usize) -> &mut [f32];

    /// Copies parameters from a `mark` on, until `out` is full or the layer ends. Gives their count.
    fn read(&self, layout: Layout, mark: &mut Mark, out: &mut [f32]) -> Option<usize> {
        // Each arm gets its layout's constants.
        match layout {
            Layout::InOut => self.read_in(Layout::InOut, mark, out),
            Layout::OutIn => self.read_in(Layout::OutIn, mark, out),
        }
    }

    #[inline(always)]
    fn read_in(&self, layout: Layout, mark: &mut Mark, out: &mut [f32]) -> Option<usize> {
        let mut filled = 0;
        while filled < out.len() && mark.run < self.count() {
            let run = self.run(layout, mark.run);
            let (array, count) =
                (self.array(run.array), (run.len - mark.done).min(out.len() - filled));
            for (out, index) in part_mut(out, filled, count)?.iter_mut().zip(mark.done..) {
                *out = *array.get(run.position(index))?;
            }
            (filled, mark.done) = (filled + count, mark.done + count);
            if mark.done == run.len {
                *mark = Mark { run: mark.run + run.len, done: 0 };
            }
        }
        Some(filled)
    }
}

/// A place in a layer's parameters: where a run starts, and how much of that is done.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    run: usize,
    done: usize,
}

/// Neighbours in the flat list. An array has them in bunches that are `stride` apart.
#[derive(Clone, Copy)]
pub struct Run {
    pub array: usize,
    len: usize,
    start: usize,
    stride: usize,
    /// A power of two.
    bunch: usize,
}

impl Run {
    #[inline(always)]
    pub const fn neighbours(array: usize, start: usize, len: usize) -> Self {
        Self { array, len, start, stride: 1, bunch: 1 }
    }

    #[inline(always)]
    const fn position(&self, index: usize) -> usize {
        self.start
            + (index >> self.bunch.trailing_zeros()) * self.stride
            + (index & (self.bunch - 1))
    }
}

/// Where a dense layer keeps a tensor that is `[rows][channels][taps]` in [`Layout::OutIn`], and
/// `[taps][channels][rows]` in [`Layout::InOut`]. Its weights are array 0, and its biases array 1.
#[derive(Clone, Copy)]
pub struct Placement {
    pub dense: DenseLayout,
    pub gates: GateLayout,
    pub taps: usize,
}

impl Placement {
    pub const fn without_gates(dense: DenseLayout, taps: usize) -> Self {
        Self { dense, gates: GateLayout { gates: 1, cells: dense.outputs }, taps }
    }

    #[inline(always)]
    pub const fn rows(&self) -> usize {
        self.gates.gates * self.gates.cells
    }

    #[inline(always)]
    pub const fn weights(&self) -> usize {
        self.rows() * self.dense.inputs
    }

    /// The dense layer's output for a row.
    #[inline(always)]
    pub const fn output(&self, row: usize) -> usize {
        self.gates.position(row / self.gates.cells, row % self.gates.cells)
    }

    /// How many rows from this one on are neighbouring outputs.
    #[inline(always)]
    fn neighbours(&self, row: usize) -> usize {
        let left = self.gates.cells - row % self.gates.cells;
        if self.gates.gates == 1 { left } else { left.min(LINE) }
    }

    /// A run of the weights or, after those, of the biases.
    #[inline(always)]
    pub fn run(&self, layout: Layout, index: usize) -> Run {
        let DenseLayout { inputs, partial_sums, panel, .. } = self.dense;
        if let Some(row) = index.checked_sub(self.weights()) {
            // With the bunches of the weights, the optimizer sees one constant for all runs.
            let bunch = if layout == Layout::OutIn { partial_sums } else { 1 };
            return Run {
                stride: bunch,
                bunch,
                ..Run::neighbours(1, self.output(row), self.neighbours(row))
            };
        }
        match layout {
            Layout::InOut => {
                let (input, row) = (index / self.rows(), index % self.rows());
                let (output, in_panel) = (self.output(row), panel / partial_sums);
                let len = self.neighbours(row).min(in_panel - output % in_panel);
                let start = self.dense.positions(output).at(input);
                Run { array: 0, len, start, stride: partial_sums, bunch: 1 }
            }
            Layout::OutIn if self.taps == 1 => {
                let row = self.dense.positions(self.output(index / inputs));
                Run {
                    array: 0,
                    len: inputs,
                    start: row.start,
                    stride: row.stride,
                    bunch: partial_sums,
                }
            }
            // The taps of one channel. No layer with taps splits its sums.
            Layout::OutIn => {
                let row = self.dense.positions(self.output(index / inputs));
                let (start, stride) =
                    (row.at(index % inputs / self.taps), inputs / self.taps * row.stride);
                Run { array: 0, len: self.taps, start, stride, bunch: 1 }
            }
        }
    }
}

/// Replaces each of a layer's parameters, the first of which is at `first` in the network's list.
/// Gives the index after its last.
#[inline]
#[track_caller]
pub fn map_layer(
    layer: &mut impl Parameters,
    layout: Layout,
    first: usize,
    map: &mut impl FnMut(usize, f32) -> f32,
) -> usize {
    let mut done = 0;
    while done < layer.count() {
        let run = layer.run(layout, done);
        let array = layer.array_mut(run.array);
        for index in 0..run.len {
            let param = &mut array[run.position(index)];
            let next = map(first + done + index, *param);
            assert!(next.is_finite(), "{}", NOT_FINITE);
            *param = next;
        }
        done += run.len;
    }
    first + done
}

/// The parameters that an iterator reads ahead.
const AHEAD: usize = 64;

/// The parameters of `layers`, in flat order.
#[inline]
pub fn flatten<const N: usize>(
    layers: [&dyn Parameters; N],
    layout: Layout,
) -> impl ExactSizeIterator<Item = f32> + Clone {
    let unread = layers.iter().map(|layer| layer.count()).sum();
    Flat {
        layers,
        layout,
        layer: 0,
        mark: Mark::default(),
        unread,
        buffer: [0.0; AHEAD],
        ready: 0..0,
    }
}

/// With a buffer, `next` is a few instructions, and each layer's own code finds its weights.
#[derive(Clone)]
struct Flat<'a, const N: usize> {
    layers: [&'a dyn Parameters; N],
    layout: Layout,
    layer: usize,
    mark: Mark,
    unread: usize,
    buffer: [f32; AHEAD],
    ready: Range<usize>,
}

impl<const N: usize> Flat<'_, N> {
    #[inline(never)]
    fn refill(&mut self) -> Option<()> {
        let mut filled = 0;
        while filled < AHEAD.min(self.unread) {
            let layer = self.layers.get(self.layer)?;
            filled += layer.read(self.layout, &mut self.mark, self.buffer.get_mut(filled..)?)?;
            if self.mark.run == layer.count() {
                (self.layer, self.mark) = (self.layer + 1, Mark::default());
            }
        }
        (self.unread, self.ready) = (self.unread - filled, 0..filled);
        (filled > 0).then_some(())
    }
}

impl<const N: usize> Iterator for Flat<'_, N> {
    type Item = f32;

    #[inline]
    fn next(&mut self) -> Option<f32> {
        if self.ready.start == self.ready.end {
            self.refill()?;
        }
        self.ready.start += 1;
        Some(self.buffer[(self.ready.start - 1) % AHEAD])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.unread + self.ready.len();
        (left, Some(left))
    }
}

impl<const N: usize> ExactSizeIterator for Flat<'_, N> {}
