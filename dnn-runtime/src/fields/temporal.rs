//! Recurrent layers and convolutions, whose dense layers have their rows or their inputs in another
//! order than the flat list.

use dnn_layout::{DenseLayout, GateLayout, WeightPositions};

use super::{Blank, Parameters};
use crate::Layout;
use crate::layer::{CausalConv, Dense, Layer, Recurrent};
use crate::params::assert_finite;

/// Where a dense layer keeps a tensor that is `[rows][channels][taps]` in [`Layout::OutIn`], and
/// `[taps][channels][rows]` in [`Layout::InOut`].
#[derive(Clone, Copy)]
struct Placement {
    dense: DenseLayout,
    gates: GateLayout,
    taps: usize,
}

impl Placement {
    const fn rows(&self) -> usize {
        self.gates.gates * self.gates.cells
    }

    const fn weights(&self) -> usize {
        self.rows() * self.dense.inputs
    }

    /// The dense layer's output for a row.
    const fn output(&self, row: usize) -> usize {
        self.gates.position(row / self.gates.cells, row % self.gates.cells)
    }

    #[track_caller]
    const fn pack<
        const I: usize,
        const O: usize,
        const T: usize,
        const B: usize,
        const W: usize,
    >(
        &self,
        layout: Layout,
        (weights, bias): (&[f32], &[f32]),
        layer: &mut Dense<f32, I, O, T, B, W>,
    ) {
        let (rows, channels) = (self.rows(), I / self.taps);
        let (per_row, per_channel, per_tap) = match layout {
            Layout::InOut => (1, rows, channels * rows),
            Layout::OutIn => (I, self.taps, 1),
        };
        let mut row = 0;
        while row < rows {
            let output = self.output(row);
            let WeightPositions { start, stride, partial_sums } = self.dense.positions(output);
            // No calls in this loop: each would count towards the limit on constant evaluation.
            let mut input = 0;
            while input < I {
                let (tap, channel) = (input / channels, input % channels);
                layer.weights[start + input / partial_sums * stride + input % partial_sums] =
                    weights[row * per_row + channel * per_channel + tap * per_tap];
                input += 1;
            }
            layer.bias[output] = bias[row];
            row += 1;
        }
    }

    /// The weight at `index` in the flat tensor.
    fn weight(
        &self,
        layer: &impl Layer<Weight = f32>,
        layout: Layout,
        index: usize,
    ) -> Option<f32> {
        let (inputs, taps) = (self.dense.inputs, self.taps);
        let (row, input) = match layout {
            Layout::InOut => (index % self.rows(), index / self.rows()),
            Layout::OutIn => {
                (index / inputs, index % taps * (inputs / taps) + index % inputs / taps)
            }
        };
        layer.weights().get(self.dense.positions(self.output(row)).at(input)).copied()
    }

    fn bias(&self, layer: &impl Layer, row: usize) -> Option<f32> {
        layer.bias().get(self.output(row)).copied()
    }
}

impl<const GATES: usize, Input: Blank, Hidden: Blank> Blank for Recurrent<GATES, Input, Hidden> {
    const BLANK: Self = Self { input: Input::BLANK, hidden: Hidden::BLANK };
}

impl<const GATES: usize, Input: Layer, Hidden: Layer> Recurrent<GATES, Input, Hidden> {
    const GATE_LAYOUT: GateLayout = GateLayout { gates: GATES, cells: Hidden::LAYOUT.inputs };
    const INPUT: Placement = Placement { dense: Input::LAYOUT, gates: Self::GATE_LAYOUT, taps: 1 };
    const HIDDEN: Placement = Placement { dense: Hidden::LAYOUT, ..Self::INPUT };
}

impl<
    const GATES: usize,
    const INPUTS: usize,
    const CELLS: usize,
    const SUMS: usize,
    const T: usize,
    const B: usize,
    const W: usize,
    const HIDDEN_T: usize,
    const HIDDEN_B: usize,
    const HIDDEN_W: usize,
>
    Recurrent<
        GATES,
        Dense<f32, INPUTS, SUMS, T, B, W>,
        Dense<f32, CELLS, SUMS, HIDDEN_T, HIDDEN_B, HIDDEN_W>,
    >
{
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    #[track_caller]
    pub const fn load<'a>(&mut self, layout: Layout, params: &'a [f32]) -> &'a [f32] {
        let (input, rest) = params.split_at(Self::INPUT.weights());
        let (hidden, rest) = rest.split_at(Self::HIDDEN.weights());
        let (input_bias, rest) = rest.split_at(GATES * CELLS);
        let (hidden_bias, rest) = rest.split_at(GATES * CELLS);
        Self::INPUT.pack(layout, (input, input_bias), &mut self.input);
        Self::HIDDEN.pack(layout, (hidden, hidden_bias), &mut self.hidden);
        rest
    }

    /// Takes its argument of `from_layers`, where `ROWS` is `GATES * CELLS`.
    #[track_caller]
    pub const fn set<const ROWS: usize>(&mut self, tensors: CellTensors<INPUTS, CELLS, ROWS>) {
        let (input, hidden, input_bias, hidden_bias) = tensors;
        let (input, hidden) = (finite(input, input_bias), finite(hidden, hidden_bias));
        Self::INPUT.pack(Layout::OutIn, input, &mut self.input);
        Self::HIDDEN.pack(Layout::OutIn, hidden, &mut self.hidden);
    }
}

/// PyTorch's `weight_ih`, `weight_hh`, `bias_ih` and `bias_hh`.
type CellTensors<'a, const INPUTS: usize, const CELLS: usize, const ROWS: usize> =
    (&'a [[f32; INPUTS]; ROWS], &'a [[f32; CELLS]; ROWS], &'a [f32; ROWS], &'a [f32; ROWS]);

impl<const GATES: usize, Input, Hidden> Parameters for Recurrent<GATES, Input, Hidden>
where
    Input: Layer<Weight = f32> + Sync,
    Hidden: Layer<Weight = f32> + Sync,
{
    fn count(&self) -> usize {
        Self::INPUT.weights() + Self::HIDDEN.weights() + 2 * Self::INPUT.rows()
    }

    fn get(&self, layout: Layout, index: usize) -> Option<f32> {
        let Some(index) = index.checked_sub(Self::INPUT.weights()) else {
            return Self::INPUT.weight(&self.input, layout, index);
        };
        let Some(row) = index.checked_sub(Self::HIDDEN.weights()) else {
            return Self::HIDDEN.weight(&self.hidden, layout, index);
        };
        match row.checked_sub(Self::INPUT.rows()) {
            None => Self::INPUT.bias(&self.input, row),
            Some(row) => Self::HIDDEN.bias(&self.hidden, row),
        }
    }
}

impl<const TAPS: usize, Input: Blank> Blank for CausalConv<TAPS, Input> {
    const BLANK: Self = Self { input: Input::BLANK };
}

impl<const TAPS: usize, Input: Layer> CausalConv<TAPS, Input> {
    const INPUT: Placement = Placement {
        dense: Input::LAYOUT,
        gates: GateLayout { gates: 1, cells: Input::LAYOUT.outputs },
        taps: TAPS,
    };
}

impl<
    const TAPS: usize,
    const I: usize,
    const O: usize,
    const T: usize,
    const B: usize,
    const W: usize,
> CausalConv<TAPS, Dense<f32, I, O, T, B, W>>
{
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    #[track_caller]
    pub const fn load<'a>(&mut self, layout: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weights, rest) = params.split_at(I * O);
        let (bias, rest) = rest.split_at(O);
        Self::INPUT.pack(layout, (weights, bias), &mut self.input);
        rest
    }

    /// Takes its argument of `from_layers`, where `CHANNELS` is `I / TAPS`.
    #[track_caller]
    pub const fn set<const CHANNELS: usize>(
        &mut self,
        (weights, bias): (&[[[f32; TAPS]; CHANNELS]; O], &[f32; O]),
    ) {
        Self::INPUT.pack(Layout::OutIn, finite(weights.as_flattened(), bias), &mut self.input);
    }
}

impl<const TAPS: usize, Input: Layer<Weight = f32> + Sync> Parameters for CausalConv<TAPS, Input> {
    fn count(&self) -> usize {
        Self::INPUT.weights() + Self::INPUT.rows()
    }

    fn get(&self, layout: Layout, index: usize) -> Option<f32> {
        match index.checked_sub(Self::INPUT.weights()) {
            None => Self::INPUT.weight(&self.input, layout, index),
            Some(row) => Self::INPUT.bias(&self.input, row),
        }
    }
}

/// The weights and the bias as flat lists, once they are known to be finite.
#[track_caller]
const fn finite<'a, const N: usize>(
    weights: &'a [[f32; N]],
    bias: &'a [f32],
) -> (&'a [f32], &'a [f32]) {
    assert_finite(weights.as_flattened());
    assert_finite(bias);
    (weights.as_flattened(), bias)
}
