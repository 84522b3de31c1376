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

/// All that decides how a dense layer is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The width before the layer.
    pub inputs: usize,
    /// The width after it.
    pub outputs: usize,
    /// The inputs come from a `relu`, so about half of them are zero.
    pub rectified: bool,
}

/// Where the weights of one output are: that of input `i` is at
/// `start + i / ways * stride + i % ways`.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The position of the first input's weight.
    pub start: usize,
    /// The distance from one step to the next.
    pub stride: usize,
}

impl Shape {
    /// Whether kernels pass over the inputs that are zero. It pays only if each has many weights.
    pub const fn skips_zeros(self) -> bool {
        self.rectified && self.inputs >= 2 * LINE && self.outputs > 3 * LINE
    }

    /// The number of partial sums in each output, a power of two.
    ///
    /// A multiply-add must wait for the last one into the same sum. A wide layer has other sums to
    /// work on meanwhile. A narrow one is given as many as make it quickest.
    pub const fn ways(self) -> usize {
        let (mut best, mut ways) = (1, 2);
        while !self.skips_zeros() && ways <= LINE && ways * self.outputs <= SPLIT_COLUMNS {
            if self.cycles(ways) < self.cycles(best) {
                best = ways;
            }
            ways *= 2;
        }
        best
    }

    /// A rough time for one example with this many partial sums, plus what they cost a batch.
    const fn cycles(self, ways: usize) -> usize {
        let (steps, vectors) = (self.inputs.div_ceil(ways), (self.outputs * ways).div_ceil(LINE));
        let (waiting, loading) = (4 * steps, (vectors + 1) * steps);
        let adding_up = if ways == 1 { 0 } else { 6 * ways.ilog2() as usize + 3 + vectors };
        // With one example a lane, each partial sum takes a register and loads its own inputs.
        let batch = steps * ways * self.outputs / LINE * ways / 16;
        (if waiting > loading { waiting } else { loading }) + loading / 2 + adding_up + batch
    }

    /// The rows of the packed matrix.
    pub const fn steps(self) -> usize {
        self.inputs.div_ceil(self.ways())
    }

    /// The columns that hold partial sums.
    pub const fn sums(self) -> usize {
        self.outputs * self.ways()
    }

    /// The columns with their padding, which fills the last vector with zeros.
    pub const fn columns(self) -> usize {
        match self.sums() {
            ..=4 => 4,
            5..=8 => 8,
            sums => sums.next_multiple_of(LINE),
        }
    }

    /// The columns in each panel. The last may have fewer.
    pub const fn panel(self) -> usize {
        let columns = self.columns();
        if columns <= PANEL || self.ways() > 1 {
            return columns;
        }
        columns.div_ceil(columns.div_ceil(PANEL)).next_multiple_of(LINE)
    }

    /// The biases with their padding.
    pub const fn biases(self) -> usize {
        let columns = self.columns();
        self.outputs.next_multiple_of(if columns < LINE { columns } else { LINE })
    }

    /// The length of the packed matrix.
    pub const fn weights(self) -> usize {
        self.steps() * self.columns()
    }

    /// Where the weights of `output` are in the packed matrix.
    pub const fn run(self, output: usize) -> Run {
        let (column, panel) = (output * self.ways(), self.panel());
        let before = column - column % panel;
        let left = self.columns() - before;
        Run {
            start: before * self.steps() + column % panel,
            stride: if left < panel { left } else { panel },
        }
    }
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
                    let shape = Shape { inputs, outputs, rectified };
                    let ways = shape.ways();
                    assert!(ways == 1 || shape.panel() == shape.columns(), "{shape:?}");
                    let mut taken = std::vec![false; shape.weights()];
                    for Run { start, stride } in (0..outputs).map(|output| shape.run(output)) {
                        for input in 0..inputs {
                            let place = &mut taken[start + input / ways * stride + input % ways];
                            assert!(!core::mem::replace(place, true), "{shape:?}");
                        }
                    }
                }
            }
        }
    }
}
