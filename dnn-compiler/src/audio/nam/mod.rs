//! The `.nam` captures of Neural Amp Modeler.

mod activation;
mod plain;
mod wavenet;
mod weights;

use self::weights::Weights;
use super::layer::AudioModel;
use super::{metadata_number, no_other_keys, not_computed, sample_rate, width};
use crate::error::Refusal;
use crate::json::{Json, Object};
use crate::model::Stream;
use crate::tensors::refusals::damaged;
use crate::text::quoted;

const CONTAINER: &str = "SlimmableContainer";

/// A file's one model, or those of its container.
pub struct Models<'a> {
    root: Capture<'a>,
    /// Empty unless it is a container. The last is the one to read.
    pub submodels: Vec<Json<'a>>,
}

/// A whole `.nam` object.
struct Capture<'a> {
    architecture: String,
    config: Object<'a>,
    stream: Stream,
    rest: Object<'a>,
}

impl<'a> Models<'a> {
    pub fn of(root: Object<'a>) -> Result<Self, Refusal> {
        let (mut root, mut submodels) = (Capture::of(root)?, Vec::new());
        if root.architecture == CONTAINER {
            submodels = root.config.require("submodels")?.list()?;
            if submodels.is_empty() {
                return Err(damaged("its container is empty"));
            }
        }
        Ok(Self { root, submodels })
    }

    pub fn choose(&mut self, index: usize) -> Result<(), Refusal> {
        match self.submodels.len() {
            0 => Err(Refusal::new(
                "holds a single model, so `submodel` does not apply",
                "remove `submodel`",
            )),
            count if index >= count => Err(Refusal::new(
                format!("has no submodel {index}"),
                format!("choose from 0, the smallest, to {}, the default", count - 1),
            )),
            _ => {
                self.submodels.truncate(index + 1);
                Ok(())
            }
        }
    }

    pub fn read(self) -> Result<AudioModel, Refusal> {
        let Some(entry) = self.submodels.last() else { return self.root.read() };
        no_other_keys(self.root.config)?;
        let mut entry = entry.object()?;
        let mut capture = Capture::of(entry.require("model")?.object()?)?;
        // Where the plugin's slider changes to the next model.
        entry.take("max_value");
        no_other_keys(entry)?;

        let (own, shared) = (&mut capture.stream, self.root.stream);
        if let Some((own, shared)) = own.sample_rate.zip(shared.sample_rate)
            && own != shared
        {
            return Err(damaged(format!("it is for {shared} Hz, but its submodel for {own} Hz")));
        }
        own.sample_rate = own.sample_rate.or(shared.sample_rate);
        own.loudness = own.loudness.or(shared.loudness);
        capture.read()
    }
}

impl<'a> Capture<'a> {
    fn of(mut object: Object<'a>) -> Result<Self, Refusal> {
        let version = object.require("version")?.string()?;
        if !["0.5.", "0.6.", "0.7."].iter().any(|known| version.starts_with(known)) {
            return Err(Refusal::new(
                format!("is a NAM capture of version {}", quoted(&version)),
                "versions 0.5 to 0.7 are read: export it with a trainer that writes one of those",
            ));
        }
        let metadata = object.take("metadata").and_then(|metadata| metadata.object().ok());
        let stream = Stream {
            sample_rate: sample_rate(object.get("sample_rate")),
            loudness: metadata.and_then(|metadata| metadata_number(metadata.get("loudness"))),
        };
        let architecture = object.require("architecture")?.string()?;
        Ok(Self { architecture, config: object.require("config")?.object()?, stream, rest: object })
    }

    fn read(mut self) -> Result<AudioModel, Refusal> {
        let read = match self.architecture.as_str() {
            "WaveNet" => wavenet::read,
            "LSTM" => plain::lstm,
            "ConvNet" => plain::convnet,
            "Linear" => {
                return Err(Refusal::new(
                    "has the architecture `Linear`, whose taps NAM's trainer and its plugin read \
                     in opposite orders",
                    "save the taps as a weight file, and declare a `causal_conv`",
                ));
            }
            CONTAINER => return Err(not_computed("a container inside a container")),
            other => return Err(not_computed(format!("the architecture {}", quoted(other)))),
        };
        let mut weights = Weights::of(&self.rest.require("weights")?)?;
        let inputs = self.config.take_or("in_channels", 1, width)?;
        read(&mut self.config, inputs, &mut weights)?;
        no_other_keys(self.config)?;
        let (layers, settles) = (weights.finish()?, self.architecture != "LSTM");
        Ok(AudioModel { inputs, layers, settles, stream: self.stream })
    }
}

/// Refuses a size that differs from the one that the layers before it give.
fn expect_width(size: &Json, expected: usize) -> Result<(), Refusal> {
    match width(size)? == expected {
        true => Ok(()),
        false => Err(size.is_not(format!("the {expected} that it is given"))),
    }
}

fn ungrouped(config: &mut Object, key: &str) -> Result<(), Refusal> {
    match config.take(key) {
        Some(groups) if width(&groups)? > 1 => {
            Err(not_computed(format!("a grouped convolution in {groups}")))
        }
        _ => Ok(()),
    }
}
