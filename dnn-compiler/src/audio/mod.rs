//! The JSON models of audio plugins, which bring their architecture: `.nam` captures, and the files
//! of RTNeural and AIDA-X.
//!
//! A reader checks a file and describes it as [`layer`]s, which [`lower`] makes a network of. The
//! cause of each refusal continues a sentence that starts with the file's path.

mod activation;
mod layer;
mod lower;
mod nam;
mod rtneural;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use crate::chain::Lowered;
use crate::declaration::{Chain, File};
use crate::error::{Error, Refusal};
use crate::json::{Json, Kind, Object};
use crate::limits;
use crate::text::printable;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Nam,
    Rtneural,
}

impl Format {
    /// Goes by the keys, since files get renamed. Any other JSON is a weight file.
    pub fn of(root: &Object) -> Option<Self> {
        let kind = |key| root.get(key).map(Json::kind);
        let others = [("version", Kind::String), ("config", Kind::Object), ("weights", Kind::List)];
        let others = others.into_iter().filter(|&(key, usual)| kind(key) == Some(usual)).count();
        if kind("architecture").is_some() && others >= 2 && kind("state_dict").is_none() {
            Some(Self::Nam)
        } else {
            kind("in_shape").and(kind("layers")).map(|_| Self::Rtneural)
        }
    }

    /// Completes "the file is".
    pub fn description(self) -> &'static str {
        match self {
            Self::Nam => "a NAM capture, which brings its architecture",
            Self::Rtneural => "an RTNeural model, which brings its architecture",
        }
    }
}

/// The network, which is not optimized, and the shape of its largest tensor.
pub fn import(
    format: Format,
    root: Object,
    chain: Option<&Chain>,
    file: &File,
) -> Result<(Lowered, Vec<usize>), Error> {
    let (path, submodel) = (file.path.value.shown(), file.options.submodel.as_ref());
    if let Some(chain) = chain {
        let cause = format!("{} takes no chain: it is {}", printable(path), format.description());
        let help = "remove the chain and its angle brackets; printing the network shows its layers";
        return Err(Refusal::new(cause, help).at(chain.input.site));
    }
    let in_file = |refusal: Refusal| refusal.about(path).at(file.path.site);
    let model = match format {
        Format::Nam => {
            let mut models = nam::Models::of(root).map_err(in_file)?;
            if let Some(index) = submodel {
                models.choose(index.value).map_err(|refusal| refusal.about(path).at(index.site))?;
            }
            models.read()
        }
        Format::Rtneural => rtneural::read(root, file.options.mode),
    };
    model.and_then(|model| model.lower(file.options.mode)).map_err(in_file)
}

/// How many models a file holds, if it is a container.
#[cfg(feature = "load")]
pub fn submodels(bytes: &[u8]) -> Option<usize> {
    let document = crate::json::Document::parse(bytes).ok()?;
    Some(nam::Models::of(document.root().object().ok()?).ok()?.submodels.len())
}

/// The file is sound, but asks for something that the compiler does not compute.
fn not_computed(what: impl Display) -> Refusal {
    Refusal::new(
        format!("uses {what}, which is not supported"),
        "export the model without it; dnn's docs/audio-files.md lists what is read",
    )
}

/// Refuses any member that was not read, since it may change what the model computes.
fn no_other_keys(object: Object) -> Result<(), Refusal> {
    let Some((_, member)) = object.rest().next() else { return Ok(()) };
    Err(not_computed(format!("the key {member}")))
}

/// A number of channels, cells or taps.
fn width(count: &Json) -> Result<usize, Refusal> {
    count.count(limits::WIDTH)
}

fn dilation(steps: &Json) -> Result<usize, Refusal> {
    steps.count(limits::STATE)
}

/// A list with an entry for each layer.
fn layer_list<'a>(list: &Json<'a>) -> Result<Vec<Json<'a>>, Refusal> {
    let entries = list.list()?;
    within_layer_limit(entries.len())?;
    if entries.is_empty() { Err(list.is_not("one with layers")) } else { Ok(entries) }
}

fn within_layer_limit(layers: usize) -> Result<(), Refusal> {
    let cause = format!("has more than the limit of {} layers", limits::STEPS);
    if layers > limits::STEPS { Err(Refusal::new(cause, "use a smaller model")) } else { Ok(()) }
}

/// A number that describes a model and changes no output, so that a useless one is just absent.
fn metadata_number(value: Option<&Json>) -> Option<f32> {
    let in_quotes = || value?.string().ok()?.parse().ok();
    value?.number().ok().or_else(in_quotes).filter(|number| number.is_finite())
}

/// NeuralAmpModelerCore writes -1 for a rate that it does not know.
fn sample_rate(value: Option<&Json>) -> Option<f32> {
    metadata_number(value).filter(|&rate| rate > 0.0)
}
