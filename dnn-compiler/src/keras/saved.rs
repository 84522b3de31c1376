//! The files that Keras saves. The cause of each refusal continues a sentence that starts with the
//! file's path.

use serde_json::Value;

use crate::error::Refusal;
use crate::json::Document;
use crate::limits::keras::CONFIG_BYTES;
use crate::tensors::archive::Archive;
use crate::tensors::hdf5::Hdf5;
use crate::tensors::refusals::{damaged, too_large};
use crate::tensors::{self, TensorFile};
use crate::text::{printable, quoted};

pub enum Saved {
    Model(SavedModel),
    Weights(TensorFile),
}

#[derive(Clone)]
pub struct SavedModel {
    pub(super) config: Value,
    pub(super) writer: Writer,
    pub(super) weights: Weights,
}

#[derive(Clone)]
pub enum Weights {
    /// In a `.keras` file, where a variable's path follows the tree of layers.
    ByPath(Hdf5),
    /// In an `.h5` file, which has a list for each of the outermost layers.
    InLists(Hdf5),
}

/// The Keras that saved a model.
#[derive(Clone, Copy)]
pub struct Writer {
    /// Major and minor.
    pub version: (u32, u32),
    pub is_theano: bool,
}

impl Writer {
    fn of(version: Option<&str>, backend: Option<&str>) -> Result<Self, Refusal> {
        let text = version.ok_or_else(|| damaged("it does not say which Keras saved it"))?;
        let mut numbers = text.split('.').map(|number| number.parse().ok());
        match numbers.next().flatten().zip(numbers.next().flatten()) {
            Some(version @ (2 | 3, _)) => {
                Ok(Self { version, is_theano: backend == Some("theano") })
            }
            _ => Err(Refusal::new(
                format!("was saved by Keras {}", printable(text)),
                "load the model in Keras 2 or 3, and save it again",
            )),
        }
    }

    pub fn is_keras_3(self) -> bool {
        self.version.0 == 3
    }
}

impl Saved {
    pub fn open(bytes: &[u8]) -> Result<Self, Refusal> {
        if bytes.starts_with(b"PK") {
            return SavedModel::unzip(bytes).map(Self::Model);
        }
        let file = Hdf5::read(bytes)?;
        let Some(config) = file.text("", "model_config") else {
            return tensors::keras::weights(file).map(Self::Weights);
        };
        let writer = Writer::of(file.text("", "keras_version"), file.text("", "backend"))?;
        let config = parse(config.as_bytes())?;
        Ok(Self::Model(SavedModel { config, writer, weights: Weights::InLists(file) }))
    }
}

impl SavedModel {
    fn unzip(bytes: &[u8]) -> Result<Self, Refusal> {
        let archive = Archive::open(bytes)?;
        let read = |name| {
            let lacks = || damaged(format!("it lacks {}", quoted(name)));
            archive.read(archive.member(name).ok_or_else(lacks)?)
        };
        if archive.member("model.weights.npz").is_some() {
            let help = "save it with `model.save(path)`, which keeps the weights as HDF5";
            return Err(Refusal::new("has its weights in `model.weights.npz`", help));
        }
        let writer = Writer::of(parse(&read("metadata.json")?)?["keras_version"].as_str(), None)?;
        let config = parse(&read("config.json")?)?;
        let weights = Weights::ByPath(Hdf5::read(&read("model.weights.h5")?)?);
        Ok(Self { config, writer, weights })
    }
}

fn parse(json: &[u8]) -> Result<Value, Refusal> {
    if json.len() > CONFIG_BYTES {
        let limit = CONFIG_BYTES >> 20;
        return Err(too_large(format!(
            "describes its layers in more than the limit of {limit} MiB"
        )));
    }
    let mut value = Document::parse(json)?.tree()?;
    untag_lists(&mut value);
    Ok(value)
}

/// Some versions wrap tuples and shapes in objects, and others write them as lists.
fn untag_lists(value: &mut Value) {
    if matches!(value["class_name"].as_str(), Some("__tuple__" | "TensorShape")) {
        let key = if value["items"].is_null() { "config" } else { "items" };
        *value = value[key].take();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(untag_lists),
        Value::Object(members) => members.values_mut().for_each(untag_lists),
        _ => {}
    }
}
