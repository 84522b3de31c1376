//! The WaveNets of Neural Amp Modeler, with random weights.

use std::iter::zip;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::Conv;
use crate::spec::Sizes;
use crate::{Activation, matrix};

/// Leaves outputs near 1, where the check is strictest. Trained captures have smaller scales.
pub(super) const HEAD_SCALE: f32 = 0.5;

/// Arrays of residual layers, from one audio channel to one.
pub struct WaveNet {
    pub(super) generation: Generation,
    pub(super) arrays: Vec<Array>,
}

/// The two families of captures, whose files differ too.
#[derive(Clone, Copy)]
pub(super) enum Generation {
    A1,
    A2,
}

pub(super) struct Array {
    pub rechannel: Conv,
    pub layers: Vec<Residual>,
    pub head: Conv,
    pub has_head_bias: bool,
}

pub(super) struct Residual {
    pub dilated: Conv,
    /// Brings the audio to every layer.
    pub mixin: Conv,
    pub pointwise: Conv,
}

impl WaveNet {
    /// `channels` and `layers` have a number for each array. Dilations are the first `cycle` powers
    /// of `growth`, over and over, and go on from one array to the next.
    pub(crate) fn random_a1(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let (channels, layers) = (sizes.list("channels")?, sizes.list("layers")?);
        ensure!(channels.len() == layers.len(), "`channels` and `layers` differ in length");
        let [taps, growth, cycle] = sizes.get(["taps", "growth", "cycle"])?;
        let powers = (0..cycle as u32).map(|power| growth.checked_pow(power));
        let powers: Vec<_> = powers.collect::<Option<_>>().context("the dilations overflow")?;
        let mut windows = powers.into_iter().cycle().map(|dilation| (taps, dilation));

        let widths = [&[1], &channels[..], &[1]].concat();
        let mut arrays = Vec::new();
        for (widths, &count) in zip(widths.windows(3), &layers) {
            let has_head_bias = arrays.len() + 1 == layers.len();
            let head = Conv::pointwise(rng, [widths[1], widths[2]]);
            let head = if has_head_bias { head } else { head.without_biases() };
            let windows = windows.by_ref().take(count);
            arrays.push(Array::random(rng, widths[0], windows, head, has_head_bias));
        }
        Ok(Self { generation: Generation::A1, arrays })
    }

    /// A2 fixes all but the number of channels.
    pub(crate) fn random_a2(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [channels] = sizes.get(["channels"])?;
        let stack = [1, 3, 7, 17, 41, 101, 239].map(|dilation| (6, dilation));
        let windows = [&stack[..], &stack, &[(15, 1), (15, 13)], &stack].concat();
        let head = Conv::random(rng, [channels, 1], 16, 1);
        let arrays = vec![Array::random(rng, 1, windows.into_iter(), head, true)];
        Ok(Self { generation: Generation::A2, arrays })
    }

    /// The convolutions that may look back.
    pub(super) fn convs(&self) -> impl Iterator<Item = &Conv> {
        self.arrays
            .iter()
            .flat_map(|array| array.layers.iter().map(|layer| &layer.dilated).chain([&array.head]))
    }

    pub(super) fn reach(&self) -> usize {
        self.convs().map(Conv::reach).sum()
    }

    pub(super) fn evaluate(&self, audio: &[f64]) -> Vec<f64> {
        let activation = match self.generation {
            Generation::A1 => Activation::Tanh,
            Generation::A2 => Activation::LeakyRelu,
        };
        // The resting state is what silence leaves.
        let audio = [&vec![0.0; self.reach()], audio].concat();
        let (mut x, mut skips) = (audio.clone(), vec![0.0]);
        for array in &self.arrays {
            x = array.rechannel.evaluate(&x);
            for Residual { dilated, mixin, pointwise } in &array.layers {
                let sums = matrix::add(&dilated.evaluate(&x), &mixin.evaluate(&audio));
                let activated = activation.evaluate(&sums, dilated.dense.outputs);
                skips = matrix::add(&activated, &skips);
                x = matrix::add(&x, &pointwise.evaluate(&activated));
            }
            skips = array.head.evaluate(&skips);
        }
        skips[self.reach()..].iter().map(|y| y * f64::from(HEAD_SCALE)).collect()
    }
}

impl Array {
    /// `windows` gives each layer's taps and dilation.
    fn random(
        rng: &mut Rng,
        inputs: usize,
        windows: impl Iterator<Item = (usize, usize)>,
        head: Conv,
        has_head_bias: bool,
    ) -> Self {
        let channels = head.inputs();
        let rechannel = Conv::pointwise(rng, [inputs, channels]).without_biases();
        let layer = |(taps, dilation)| Residual {
            dilated: Conv::random(rng, [channels; 2], taps, dilation),
            mixin: Conv::pointwise(rng, [1, channels]).without_biases(),
            pointwise: Conv::pointwise(rng, [channels; 2]),
        };
        Self { rechannel, layers: windows.map(layer).collect(), head, has_head_bias }
    }
}
