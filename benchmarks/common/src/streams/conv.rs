//! Causal convolutions.

use fastrand::Rng;

use crate::random::fan_in_layer;
use crate::{Activation, Dense};

/// A causal convolution. The last tap is the present, and zeros come before the first step.
pub struct Conv {
    pub(crate) taps: usize,
    pub(crate) dilation: usize,
    /// Takes a window, which is channel by channel and then tap by tap, as PyTorch's weights are.
    pub(crate) dense: Dense,
}

impl Conv {
    pub(crate) fn random(
        rng: &mut Rng,
        [inputs, outputs]: [usize; 2],
        taps: usize,
        dilation: usize,
    ) -> Self {
        Self { taps, dilation, dense: fan_in_layer(rng, inputs * taps, outputs) }
    }

    pub(crate) fn pointwise(rng: &mut Rng, channels: [usize; 2]) -> Self {
        Self::random(rng, channels, 1, 1)
    }

    pub(crate) fn without_biases(mut self) -> Self {
        self.dense.biases.fill(0.0);
        self
    }

    pub(crate) fn then(mut self, activation: Activation) -> Self {
        self.dense.activation = activation;
        self
    }

    pub(crate) fn inputs(&self) -> usize {
        self.dense.inputs / self.taps
    }

    pub(crate) fn reach(&self) -> usize {
        (self.taps - 1) * self.dilation
    }

    pub(crate) fn history(&self) -> usize {
        self.reach() * self.inputs()
    }

    pub(crate) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let channels = self.inputs();
        let padded = [&vec![0.0; self.history()], x].concat();
        let mut windows = Vec::with_capacity(x.len() * self.taps);
        for step in 0..x.len() / channels {
            for channel in 0..channels {
                let times = (0..self.taps).map(|tap| step + tap * self.dilation);
                windows.extend(times.map(|time| padded[time * channels + channel]));
            }
        }
        self.dense.evaluate(&windows)
    }
}
