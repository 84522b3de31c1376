//! Where a dense layer keeps each weight, and so in which order it adds them up.
//!
//! `dnn-macros` packs embedded weights by these rules, and `dnn-runtime` reads them. They follow
//! from a layer's [`Shape`] alone, never from the target, which is why every instruction set gives
//! the same bits. Depend on `dnn-runtime`, not on this crate.
//!
//! Each output is the sum of [`ways`](Shape::ways) partial sums. Partial sum `k` takes inputs `k`,
//! `k + ways`, `k + 2 * ways` and so on in turn. Neighbouring partial sums are then added in pairs
//! until one is left, and the bias comes last. A sum that is not split starts from the bias.
//!
//! The packed matrix has a column for each partial sum, and a row for each step of `ways` inputs.
//! It is cut into panels of whole columns, stored one after another, row by row.

#![no_std]

/// Floats in a cache line, and in the widest vector.
pub const LINE: usize = 16;

/// The widest panel: enough vectors to keep two multiply-add units busy.
const PANEL: usize = 8 * LINE;

/// The most columns that splitting sums may make. They are one panel.
const SPLIT_COLUMNS: usize = 10 * LINE;

/// How a dense layer is laid out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shape {
    /// The width before the layer.
    pub inputs: usize,
    /// The width after it.
    pub outputs: usize,
    /// Whether kernels pass over the inputs that are zero.
    pub skips_zeros: bool,
    /// The partial sums in each output, a power of two.
    pub ways: usize,
    /// The rows of the packed matrix.
    pub steps: usize,
    /// The columns that hold partial sums.
    pub sums: usize,
    /// The columns with their padding, which fills the last vector with zeros.
    pub columns: usize,
    /// The columns in each panel. The last may have fewer.
    pub panel: usize,
    /// The length of the packed matrix.
    pub weights: usize,
    /// The biases with their padding.
    pub biases: usize,
}

/// Where the weights of one output are.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The position of the first input's weight.
    pub start: usize,
    /// The distance from one step to the next.
    pub stride: usize,
    /// The neighbouring weights in each step.
    pub ways: usize,
}

impl Run {
    /// The position of the weight of `input`.
    #[inline(always)]
    #[must_use]
    pub const fn at(&self, input: usize) -> usize {
        self.start + input / self.ways * self.stride + input % self.ways
    }
}

impl Shape {
    /// `rectified` inputs come from a `relu`, so about half of them are zero.
    #[must_use]
    pub const fn new(inputs: usize, outputs: usize, rectified: bool) -> Self {
        // Finding the zeros pays only if there are many, and each has many weights.
        let skips_zeros = rectified && inputs >= 2 * LINE && outputs > 3 * LINE;
        let ways = if skips_zeros { 1 } else { quickest_ways(inputs, outputs) };
        let (steps, sums) = (inputs.div_ceil(ways), outputs * ways);
        let vector = match sums {
            ..=4 => 4,
            5..=8 => 8,
            _ => LINE,
        };
        let (columns, biases) = (sums.next_multiple_of(vector), outputs.next_multiple_of(vector));
        let panel = if columns <= PANEL || ways > 1 {
            columns
        } else {
            columns.div_ceil(columns.div_ceil(PANEL)).next_multiple_of(LINE)
        };
        Self {
            inputs,
            outputs,
            skips_zeros,
            ways,
            steps,
            sums,
            columns,
            panel,
            weights: steps * columns,
            biases,
        }
    }

    /// Where the weights of `output` are in the packed matrix.
    #[inline]
    #[must_use]
    pub const fn run(&self, output: usize) -> Run {
        let column = output * self.ways;
        let before = column - column % self.panel;
        let left = self.columns - before;
        Run {
            start: before * self.steps + column % self.panel,
            stride: if left < self.panel { left } else { self.panel },
            ways: self.ways,
        }
    }
}

/// A multiply-add must wait for the last one into the same sum. A wide layer has other sums to
/// work on meanwhile. A narrow one is split into as many as make it quickest.
const fn quickest_ways(inputs: usize, outputs: usize) -> usize {
    let (mut best, mut ways) = (1, 2);
    while ways <= LINE && ways * outputs <= SPLIT_COLUMNS {
        if cycles(inputs, outputs, ways) < cycles(inputs, outputs, best) {
            best = ways;
        }
        ways *= 2;
    }
    best
}

/// A rough time for one example with this many partial sums, plus what they cost a batch.
const fn cycles(inputs: usize, outputs: usize, ways: usize) -> usize {
    let (steps, vectors) = (inputs.div_ceil(ways), (outputs * ways).div_ceil(LINE));
    let (waiting, loading) = (4 * steps, (vectors + 1) * steps);
    let adding_up = if ways == 1 { 0 } else { 6 * ways.ilog2() as usize + 3 + vectors };
    // With one example a lane, each partial sum takes a register and loads its own inputs.
    let batch = steps * ways * outputs / LINE * ways / 16;
    (if waiting > loading { waiting } else { loading }) + loading / 2 + adding_up + batch
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;

    #[test]
    fn each_weight_has_a_place_of_its_own() {
        for inputs in [1, 3, 16, 17, 33, 130] {
            for outputs in (1..70).chain([127, 128, 129, 144, 300, 400]) {
                for rectified in [false, true] {
                    let shape = Shape::new(inputs, outputs, rectified);
                    assert!(shape.ways == 1 || shape.panel == shape.columns, "{shape:?}");
                    let mut taken = std::vec![false; shape.weights];
                    for run in (0..outputs).map(|output| shape.run(output)) {
                        for input in 0..inputs {
                            let place = &mut taken[run.at(input)];
                            assert!(!core::mem::replace(place, true), "{shape:?}");
                        }
                    }
                }
            }
        }
    }
}
