//! Recurrent layers and convolutions, whose dense layers have their rows or their inputs in another
//! order than the flat list.

use dnn_layout::{GateLayout, WeightPositions};

use super::finite;
use super::flat::{Parameters, Placement, Run};
use crate::Layout;
use crate::layer::{CausalConv, Dense, Layer, Recurrent};

impl Placement {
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
    Input: Layer + Parameters,
    Hidden: Layer + Parameters,
{
    #[inline]
    fn count(&self) -> usize {
        Self::INPUT.weights() + Self::HIDDEN.weights() + 2 * Self::INPUT.rows()
    }

    /// The hidden layer's two arrays follow those of the input.
    #[inline]
    fn run(&self, layout: Layout, index: usize) -> Run {
        let (input, hidden, rows) =
            (Self::INPUT.weights(), Self::HIDDEN.weights(), Self::INPUT.rows());
        let of_hidden = |index| {
            let mut run = Self::HIDDEN.run(layout, index);
            run.array += 2;
            run
        };
        if index < input {
            Self::INPUT.run(layout, index)
        } else if index < input + hidden {
            of_hidden(index - input)
        } else if index < input + hidden + rows {
            Self::INPUT.run(layout, index - hidden)
        } else {
            of_hidden(index - input - rows)
        }
    }

    #[inline]
    fn array(&self, array: usize) -> &[f32] {
        if array < 2 { self.input.array(array) } else { self.hidden.array(array - 2) }
    }

    #[inline]
    fn array_mut(&mut self, array: usize) -> &mut [f32] {
        if array < 2 { self.input.array_mut(array) } else { self.hidden.array_mut(array - 2) }
    }
}

impl<const TAPS: usize, Input: Layer> CausalConv<TAPS, Input> {
    const INPUT: Placement = Placement::without_gates(Input::LAYOUT, TAPS);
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

impl<const TAPS: usize, Input: Layer + Parameters> Parameters for CausalConv<TAPS, Input> {
    #[inline]
    fn count(&self) -> usize {
        self.input.count()
    }

    #[inline]
    fn run(&self, layout: Layout, index: usize) -> Run {
        const { assert!(TAPS == 1 || Input::LAYOUT.partial_sums == 1) };
        Self::INPUT.run(layout, index)
    }

    #[inline]
    fn array(&self, array: usize) -> &[f32] {
        self.input.array(array)
    }

    #[inline]
    fn array_mut(&mut self, array: usize) -> &mut [f32] {
        self.input.array_mut(array)
    }
}
