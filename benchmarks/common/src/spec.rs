//! A model as one line of text: a chain such as `3 => tanh 4 => softmax 2`, or a kind and its sizes
//! such as `gram rows=16 columns=32`. The weights follow from the text, so every process draws the
//! same ones.

use std::num::NonZero;

use anyhow::{Context, Result, bail};
use fastrand::Rng;

use crate::axes::{elementwise, lookups, rows, tokens};
use crate::models::{images, series};
use crate::quantized::{self, Quantized};
use crate::streams::{Detector, Stream, StreamChain, WaveNet};
use crate::{Chain, Model, Network};

/// The network that `spec` describes.
pub fn parse(spec: &str) -> Result<Network> {
    let rng = &mut Rng::with_seed(0);
    let (kind, sizes) = spec.split_once(' ').unwrap_or((spec, ""));
    let sizes = Sizes(sizes);
    Ok(match kind {
        "a2" => Network::Stream(Stream::WaveNet(WaveNet::random_a2(rng, sizes)?)),
        "wavenet" => Network::Stream(Stream::WaveNet(WaveNet::random_a1(rng, sizes)?)),
        "speech_detector" => Network::Stream(Stream::Detector(Detector::random(rng, sizes)?)),
        _ if spec.starts_with(quantized::PREFIX) => Network::Quantized(Quantized::read(spec)?),
        _ if StreamChain::is_spelt_by(spec) => Network::Stream(Stream::Chain(spec.parse()?)),
        _ if kind.parse::<usize>().is_ok() => Network::Model(Box::new(spec.parse::<Chain>()?)),
        _ => Network::Model(model(rng, kind, sizes)?),
    })
}

fn model(rng: &mut Rng, kind: &str, sizes: Sizes) -> Result<Box<dyn Model>> {
    Ok(match kind {
        "attention" => Box::new(tokens::Attention::random(rng, sizes)?),
        "autoencoder" => Box::new(images::autoencoder(rng, sizes)?),
        "bidirectional_gru" => Box::new(series::bidirectional_gru(rng, sizes)?),
        "deep_cnn" => Box::new(images::deep_cnn(rng, sizes)?),
        "deep_sets" => Box::new(rows::DeepSets::random(rng, sizes)?),
        "embedding" => Box::new(lookups::Embedding::random(rng, sizes)?),
        "encoder" => Box::new(tokens::Encoder::random(rng, sizes)?),
        "fourier_features" => Box::new(elementwise::FourierFeatures::random(rng, sizes)?),
        "functions" => Box::new(elementwise::Functions::new(sizes)?),
        "gram" => Box::new(rows::Gram::new(sizes)?),
        "image_cnn" => Box::new(images::image_cnn(rng, sizes)?),
        "keyword_spotter" => Box::new(images::keyword_spotter(rng, sizes)?),
        "mixer" => Box::new(tokens::Mixer::random(rng, sizes)?),
        "points" => Box::new(rows::Points::random(rng, sizes)?),
        "resnet" => Box::new(images::resnet(rng, sizes)?),
        "sensor_cnn" => Box::new(series::sensor_cnn(rng, sizes)?),
        "siren" => Box::new(elementwise::Siren::random(rng, sizes)?),
        "softmax_rows" => Box::new(rows::SoftmaxRows::new(sizes)?),
        "stacked_lstm" => Box::new(series::stacked_lstm(rng, sizes)?),
        "tabular" => Box::new(lookups::Tabular::random(rng, sizes)?),
        "tcn" => Box::new(series::tcn(rng, sizes)?),
        "tied_steps" => Box::new(elementwise::TiedSteps::random(rng, sizes)?),
        "transpose" => Box::new(rows::Transpose::new(sizes)?),
        _ => bail!("unknown kind of model `{kind}`"),
    })
}

/// The `NAME=NUMBER` pairs after a kind.
#[derive(Clone, Copy)]
pub(crate) struct Sizes<'a>(&'a str);

impl Sizes<'_> {
    /// The sizes with these names.
    pub fn get<const N: usize>(self, names: [&str; N]) -> Result<[usize; N]> {
        let mut sizes = [0; N];
        for (size, name) in sizes.iter_mut().zip(names) {
            let [number] = self.list(name)?[..] else { bail!("`{name}` takes one number") };
            *size = number;
        }
        Ok(sizes)
    }

    /// The sizes of `NAME=NUMBER,NUMBER`.
    pub fn list(self, name: &str) -> Result<Vec<usize>> {
        let text = self.0.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let number = |text: &str| text.parse().ok().map(NonZero::<usize>::get);
        let numbers = text.and_then(|text| text.split(',').map(number).collect());
        numbers.with_context(|| format!("`{}` needs a positive `{name}`", self.0))
    }
}
