//! The one flat list of a capture, from which the layers take their numbers in turn.

use crate::audio::activation::Activation;
use crate::audio::layer::{Convolution, Layer, Operation};
use crate::audio::within_layer_limit;
use crate::error::Refusal;
use crate::graph::Taps;
use crate::json::Json;

pub struct Weights {
    numbers: Vec<f32>,
    /// It goes on counting past the end, so that the error can say how many were expected.
    taken: usize,
    layers: Vec<Layer>,
    /// How many of the numbers belong to `layers`.
    assigned: usize,
}

impl Weights {
    pub fn of(list: &Json) -> Result<Self, Refusal> {
        let array = list.finite_array()?;
        if array.shape.len() != 1 {
            return Err(list.is_not("one flat list of numbers"));
        }
        Ok(Self { numbers: array.numbers, taken: 0, layers: Vec::new(), assigned: 0 })
    }

    /// The next tensor. Past the end it is empty, and [`Self::finish`] will fail.
    pub fn take(&mut self, shape: &[usize]) -> Vec<f32> {
        let start = self.taken;
        self.taken = start.saturating_add(shape.iter().copied().fold(1, usize::saturating_mul));
        self.numbers.get(start..self.taken).unwrap_or_default().to_vec()
    }

    pub fn convolution(
        &mut self,
        [inputs, outputs]: [usize; 2],
        taps: Taps,
        has_bias: bool,
    ) -> Convolution {
        let weights = self.take(&[outputs, inputs, taps.count]);
        let bias = has_bias.then(|| self.take(&[outputs]));
        Convolution { outputs, taps, groups: 1, weights, bias }
    }

    pub fn dense(&mut self, widths: [usize; 2], has_bias: bool) -> Convolution {
        self.convolution(widths, Taps::causal(1, 1), has_bias)
    }

    /// Adds a layer, which owns the numbers that were taken since the last one.
    pub fn push(
        &mut self,
        operation: Operation,
        activation: Option<Activation>,
    ) -> Result<(), Refusal> {
        let (start, end) = (self.assigned, self.taken);
        let source = format!("weights[{start}..{end}]");
        self.layers.push(Layer { operation, activation, source, params: end - start });
        self.assigned = end;
        within_layer_limit(self.layers.len())
    }

    pub fn finish(self) -> Result<Vec<Layer>, Refusal> {
        let (expected, found) = (self.taken, self.numbers.len());
        if expected != found {
            return Err(Refusal::new(
                format!("has {found} weights, but its `config` needs {expected}"),
                "export or download the capture again",
            ));
        }
        Ok(self.layers)
    }
}
