//! Where a dense layer keeps each weight, and so in which order it adds them up.
//!
//! `dnn-compiler` packs embedded weights by these rules, and `dnn-runtime` reads them. They follow
//! from a layer's [`DenseLayout`] alone, never from the target, which is why every instruction set gives
//! the same bits. Depend on `dnn-runtime`, not on this crate.
//!
//! Each output is the sum of [`partial_sums`](DenseLayout::partial_sums) partial sums. Partial sum `k` takes inputs `k`,
//! `k + partial_sums`, `k + 2 * partial_sums` and so on in turn. Neighbouring partial sums are then added in pairs
//! until one is left, and the bias comes last. A sum that is not split starts from the bias, and
//! may run in several [`chains`](DenseLayout::chains).
//!
//! The packed matrix has a column for each partial sum, and a row for each step of `partial_sums` inputs.
//! It is cut into panels of whole columns, stored one after another, row by row.

#![no_std]

pub mod fixed_point;
mod gates;
pub mod integer;

pub use gates::GateLayout;

/// Floats in a cache line, and in the widest vector.
pub const LINE: usize = 16;

/// The weights that fit in L1, where a lone example reads them as fast as it multiplies.
pub const L1_WEIGHTS: usize = 8 << 10;

/// The most floats of working memory that a method keeps on the stack.
pub const STACK_FLOATS: usize = (1 << 20) / size_of::<f32>();

/// The usual panel: enough vectors to keep two multiply-add units busy.
pub const PANEL: usize = 8 * LINE;

/// The most columns that splitting sums may make. They are one panel, or two halves.
pub const SPLIT_COLUMNS: usize = 10 * LINE;

/// The cells of working memory that a value takes: kernels write whole vectors.
#[must_use]
pub const fn slot_len(values: usize) -> usize {
    values.next_multiple_of(LINE)
}

/// The lanes of the widest vectors that work on so many values.
#[must_use]
pub const fn vector_len(values: usize) -> usize {
    match values {
        ..=4 => 4,
        5..=8 => 8,
        _ => LINE,
    }
}

/// What a dense layer is laid out for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tuning {
    /// Single examples and batches alike.
    #[default]
    General,
    /// Inputs that come from a `relu`, so that about half of them are zero.
    Rectified,
    /// Blocks of time steps, which have enough sums to work on without splitting any.
    Blocks,
    /// A recurrent layer's hidden product, for which the next step waits.
    Latency,
    /// The positions of a convolution, which split their sums only to fill their vectors.
    Positions,
    /// A network's own inputs, which may be mostly zeros, as an image's or a board's are.
    Inputs,
}

impl Tuning {
    /// In the order of their numbers, which stand for them as const generic arguments.
    pub const ALL: [Self; 6] = [
        Self::General,
        Self::Rectified,
        Self::Blocks,
        Self::Latency,
        Self::Positions,
        Self::Inputs,
    ];
}

/// How a dense layer is laid out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DenseLayout {
    /// The width before the layer.
    pub inputs: usize,
    /// The width after it.
    pub outputs: usize,
    /// What it is laid out for.
    pub tuning: Tuning,
    /// Whether kernels pass over the inputs that are zero.
    pub skips_zeros: bool,
    /// Whether they do so when a look at the inputs shows enough of them.
    pub may_skip_zeros: bool,
    /// The partial sums in each output, a power of two.
    pub partial_sums: usize,
    /// The running sums of each column, which take its rows in rotation. The first starts from the
    /// bias, and they are added in pairs. Unlike partial sums, they need no shuffles at the end.
    pub chains: usize,
    /// The rows of the packed matrix.
    pub steps: usize,
    /// The columns that hold partial sums.
    pub sums: usize,
    /// The columns with their padding, which fills the last vector with zeros.
    pub columns: usize,
    /// The columns in each panel. The last may have fewer.
    pub panel: usize,
    /// Whether its panels come in pairs, each of which makes a usual one.
    pub has_half_panels: bool,
    /// The length of the packed matrix.
    pub weights: usize,
    /// The biases with their padding.
    pub biases: usize,
}

/// The order of a matrix before it is packed.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// A row for each input.
    InOut,
    /// A row for each output.
    OutIn,
}

/// Where the weights of one output are.
#[derive(Clone, Copy, Debug)]
pub struct WeightPositions {
    /// The position of the first input's weight.
    pub start: usize,
    /// The distance from one step to the next.
    pub stride: usize,
    /// The neighbouring weights in each step.
    pub partial_sums: usize,
}

impl WeightPositions {
    /// The position of the weight of `input`.
    #[inline(always)]
    #[must_use]
    pub const fn at(&self, input: usize) -> usize {
        self.start + input / self.partial_sums * self.stride + input % self.partial_sums
    }
}

impl DenseLayout {
    /// The layout of a layer of these widths.
    #[must_use]
    pub const fn new(inputs: usize, outputs: usize, tuning: Tuning) -> Self {
        // Finding the zeros pays only if there are many, and each has many weights.
        let skips_zeros =
            matches!(tuning, Tuning::Rectified) && inputs >= 2 * LINE && outputs > 3 * LINE;
        let partial_sums = match tuning {
            Tuning::Blocks | Tuning::Latency => 1,
            Tuning::Rectified if skips_zeros => 1,
            Tuning::General | Tuning::Rectified | Tuning::Inputs => quickest_split(inputs, outputs),
            Tuning::Positions => fullest_split(inputs, outputs),
        };
        let (steps, sums) = (inputs.div_ceil(partial_sums), outputs * partial_sums);
        let vector = vector_len(sums);
        let (columns, biases) = (sums.next_multiple_of(vector), outputs.next_multiple_of(vector));
        // Eight vectors of sums keep the units busy.
        let chains = match tuning {
            Tuning::Latency if columns <= PANEL / 4 && inputs >= 8 => 4,
            Tuning::Latency if columns <= PANEL * 3 / 4 && inputs >= 4 => 2,
            _ => 1,
        };
        // Narrower vectors would take two passes over a whole panel, which L2 delivers more slowly.
        let has_half_panels =
            matches!(tuning, Tuning::General | Tuning::Rectified | Tuning::Inputs)
                && partial_sums <= PANEL / 2 / LINE
                && sums.is_multiple_of(PANEL)
                && steps * columns > L1_WEIGHTS;
        let panel = if has_half_panels {
            PANEL / 2
        } else if columns <= PANEL || partial_sums > 1 {
            columns
        } else {
            // A single step keeps the units busy only if no panel is narrower than that.
            let panels = if matches!(tuning, Tuning::Latency) {
                columns / PANEL
            } else {
                columns.div_ceil(PANEL)
            };
            columns.div_ceil(panels).next_multiple_of(LINE)
        };
        Self {
            inputs,
            outputs,
            tuning,
            skips_zeros,
            // The look must cost next to nothing beside the layer.
            may_skip_zeros: matches!(tuning, Tuning::Inputs)
                && inputs >= 8 * LINE
                && steps * columns > 3 * L1_WEIGHTS / 2,
            partial_sums,
            chains,
            steps,
            sums,
            columns,
            panel,
            has_half_panels,
            weights: steps * columns,
            biases,
        }
    }

    /// Whether a kernel can also take its rows from the last to the first.
    #[must_use]
    pub const fn is_reversible(&self) -> bool {
        self.partial_sums == 1 && self.chains == 1 && !self.skips_zeros
    }

    /// Where the weights of `output` are in the packed matrix.
    #[inline]
    #[must_use]
    pub const fn positions(&self, output: usize) -> WeightPositions {
        let column = output * self.partial_sums;
        let before = column - column % self.panel;
        let left = self.columns - before;
        WeightPositions {
            start: before * self.steps + column % self.panel,
            stride: if left < self.panel { left } else { self.panel },
            partial_sums: self.partial_sums,
        }
    }

    /// Writes each of `weights` to its place in `packed`, and leaves the padding as it is.
    ///
    /// # Panics
    ///
    /// If a slice is shorter than the layer's.
    #[inline]
    #[track_caller]
    pub const fn pack(&self, order: Order, weights: &[f32], packed: &mut [f32]) {
        let (per_input, per_output) = match order {
            Order::InOut => (self.outputs, 1),
            Order::OutIn => (1, self.inputs),
        };
        let mut output = 0;
        while output < self.outputs {
            let WeightPositions { start, stride, partial_sums } = self.positions(output);
            // Not `at`: each call would count towards the limit on constant evaluation.
            let mut input = 0;
            while input < self.inputs {
                packed[start + input / partial_sums * stride + input % partial_sums] =
                    weights[input * per_input + output * per_output];
                input += 1;
            }
            output += 1;
        }
    }
}

/// A multiply-add must wait for the previous one into the same sum. A wide layer has other sums to
/// work on meanwhile. A narrow one makes some by splitting each into partial sums.
const fn quickest_split(inputs: usize, outputs: usize) -> usize {
    let (mut best, mut partial_sums) = (1, 2);
    while partial_sums <= LINE && partial_sums * outputs <= SPLIT_COLUMNS {
        if cycles(inputs, outputs, partial_sums) < cycles(inputs, outputs, best) {
            best = partial_sums;
        }
        partial_sums *= 2;
    }
    best
}

/// A narrow layer leaves lanes empty, which partial sums can fill, for the price of adding them up.
const fn fullest_split(inputs: usize, outputs: usize) -> usize {
    const fn instructions(inputs: usize, outputs: usize, partial_sums: usize) -> usize {
        const SHUFFLES_AND_ADD: usize = 3;
        let vectors = (outputs * partial_sums).div_ceil(LINE);
        let adding_up = if partial_sums > 1 { vectors + partial_sums.ilog2() as usize } else { 0 };
        vectors * inputs / partial_sums + SHUFFLES_AND_ADD * adding_up
    }
    let (mut best, mut split) = (1, 2);
    // A wider tile would leave no registers for several positions.
    while split <= LINE && inputs.is_multiple_of(split) && split * outputs <= 3 * LINE {
        if instructions(inputs, outputs, split) < instructions(inputs, outputs, best) {
            best = split;
        }
        split *= 2;
    }
    best
}

/// A rough time for one example with this many partial sums, plus what they cost a batch.
const fn cycles(inputs: usize, outputs: usize, partial_sums: usize) -> usize {
    const MULTIPLY_ADD_LATENCY: usize = 4;
    const SHUFFLE_AND_ADD_LATENCY: usize = 6;
    const ADD_LATENCY: usize = 3;

    let (steps, vectors) = (inputs.div_ceil(partial_sums), (outputs * partial_sums).div_ceil(LINE));
    // Two loads a cycle. Calls that do not wait for each other take only this time.
    let (waiting, loading) = (MULTIPLY_ADD_LATENCY * steps, (vectors + 1) * steps / 2);
    let rounds = partial_sums.ilog2() as usize;
    let adding_up =
        if rounds == 0 { 0 } else { SHUFFLE_AND_ADD_LATENCY * rounds + ADD_LATENCY + 2 * vectors };
    // With one example a lane, each partial sum costs a register and loads, or a pass of its own.
    let batch = steps * partial_sums * outputs / LINE * partial_sums / 16;
    (if waiting > loading { waiting } else { loading }) + loading + adding_up + batch
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;

    #[test]
    fn each_weight_has_a_place_of_its_own() {
        for inputs in [1, 3, 16, 17, 33, 130] {
            for outputs in (1..70).chain([127, 128, 129, 144, 300, 400]) {
                for tuning in Tuning::ALL {
                    let layout = DenseLayout::new(inputs, outputs, tuning);
                    assert!(
                        layout.panel.is_multiple_of(layout.partial_sums * LINE)
                            || layout.panel == layout.columns,
                        "{layout:?}"
                    );
                    let mut taken = std::vec![false; layout.weights];
                    for positions in (0..outputs).map(|output| layout.positions(output)) {
                        for input in 0..inputs {
                            let place = &mut taken[positions.at(input)];
                            assert!(!core::mem::replace(place, true), "{layout:?}");
                        }
                    }
                }
            }
        }
    }
}
