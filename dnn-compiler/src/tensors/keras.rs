//! The files of Keras's `save_weights`, whose tensors get the names that binding understands.
//!
//! A `.weights.h5` file only numbers a layer's variables, and leaves out those that the layer's
//! settings turn off. Where that hides which is which, the numbers stay.

use std::collections::BTreeMap;

use super::collector::Collector;
use super::hdf5::Hdf5;
use super::names::is_among;
use super::refusals::named_twice;
use super::stored::{StoredData, StoredTensor, TensorFile, Writer};
use crate::error::Refusal;
use crate::limits::NUMBERS;

/// A tensor whose path is such as `layers/lstm/cell/vars/0`.
pub struct StoredVariable<'a> {
    /// The attributes and list items that lead to its layer.
    pub levels: Vec<&'a str>,
    pub position: usize,
}

impl<'a> StoredVariable<'a> {
    pub fn of(tensor: &'a StoredTensor) -> Option<Self> {
        // Which of an object's attributes is visited first depends on the version.
        let usual = |level: &'a str| match level {
            "_layer_checkpoint_dependencies" => "layers",
            _ => level.trim_start_matches('_'),
        };
        let mut levels: Vec<_> = tensor.name.split('/').map(usual).collect();
        let position = levels.pop()?.parse().ok()?;
        (levels.pop()? == "vars").then_some(Self { levels, position })
    }

    /// Whether it belongs to an optimizer or a metric.
    pub fn records_training(&self) -> bool {
        const RECORDS: &str = "optimizer metrics compiled_metrics compile_metrics compiled_loss \
            compile_loss loss_tracker";
        self.levels.iter().any(|level| is_among(level, RECORDS))
    }
}

/// Keras names the items of a list `dense`, `dense_1` and so on.
pub fn class_and_number(item: &str) -> (&str, u64) {
    let numbered = item.rsplit_once('_').and_then(|(class, n)| Some((class, n.parse().ok()?)));
    numbered.unwrap_or((item, 0))
}

pub fn weights(file: Hdf5) -> Result<TensorFile, Refusal> {
    let mut layers: BTreeMap<Vec<&str>, BTreeMap<usize, &StoredTensor>> = BTreeMap::new();
    let mut named = Vec::new();
    for tensor in &file.tensors {
        match StoredVariable::of(tensor) {
            Some(variable) if variable.records_training() => {}
            Some(StoredVariable { levels, position }) => {
                if layers.entry(levels).or_default().insert(position, tensor).is_some() {
                    return Err(named_twice(&tensor.name));
                }
            }
            None => named.push((without_repeated_layer(&tensor.name).to_owned(), tensor)),
        }
    }
    for (levels, variables) in layers {
        let owner = owner(&file, &levels);
        let roles = roles(&file, &levels, &Vec::from_iter(variables.values().copied()));
        for (position, tensor) in variables {
            match roles.split_whitespace().nth(position) {
                Some("count") => {}
                Some(role) => named.push((format!("{owner}{role}"), tensor)),
                None => named.push((format!("{owner}{position}"), tensor)),
            }
        }
    }
    let mut collector = Collector::new(NUMBERS);
    for (name, tensor) in named {
        collector.add_decoded(name, tensor.shape.clone(), tensor.data.clone())?;
    }
    collector.finish(Writer::Unknown)
}

/// Keras 2 keeps `dense/kernel:0` in the group `dense`.
fn without_repeated_layer(path: &str) -> &str {
    match path.split_once('/') {
        Some((layer, name)) if name.split_once('/').is_some_and(|(own, _)| own == layer) => name,
        _ => path,
    }
}

/// A layer's name, with a slash after it. In a Sequential or functional model, which lists its
/// layers as they run, `layers/dense_1` becomes `dense/1`: an index, where any other model has a
/// counter of constructions.
fn owner(file: &Hdf5, levels: &[&str]) -> String {
    let mut owner = String::new();
    for (depth, level) in levels.iter().enumerate() {
        let is_listed = depth > 0 && levels[depth - 1] == "layers";
        if is_listed && runs_in_order(file, &levels[..depth - 1]) {
            let (class, number) = class_and_number(level);
            owner += &format!("{class}/{number}/");
        } else if *level != "layers" || depth + 1 == levels.len() {
            owner += &format!("{level}/");
        }
    }
    owner
}

fn runs_in_order(file: &Hdf5, model: &[&str]) -> bool {
    let inside = |rest: &[&str]| [model, rest].concat().join("/");
    let class = match model {
        [.., "layers", item] => Some(*item),
        _ => file.text(&inside(&["vars"]), "name"),
    };
    class.is_some_and(|name| is_among(class_and_number(name).0, "sequential functional"))
        || file.has_group(&inside(&["layers", "input_layer"]))
}

/// The names of a layer's variables, or none if they cannot be told.
fn roles(file: &Hdf5, levels: &[&str], variables: &[&StoredTensor]) -> &'static str {
    // An attribute may have any name, but the layer's own, if Keras made it, is that of its class.
    let own_name = file.text(&[levels, &["vars"]].concat().join("/"), "name");
    let class = match levels {
        [.., "layers", item] => item,
        [.., "cell"] => "cell",
        _ => own_name.unwrap_or_default(),
    };
    let class = class_and_number(class).0;
    let ranks: Vec<usize> = variables.iter().map(|tensor| tensor.shape.len()).collect();
    let are_floats = variables.iter().all(|it| matches!(it.data, StoredData::Float(_)));
    match (class, &ranks[..]) {
        ("normalization", [_, _, 0]) => "mean variance count",
        _ if !are_floats => "",
        ("dense", [2] | [2, 1]) | ("conv1d", [3] | [3, 1]) => "kernel bias",
        ("cell", [2, 2] | [2, 2, 1 | 2]) => "kernel recurrent_kernel bias",
        ("batch_normalization", [1, 1, 1, 1]) => "gamma beta moving_mean moving_variance",
        ("batch_normalization", [1, 1, 1]) => "0 moving_mean moving_variance",
        ("batch_normalization", [1, 1]) => "moving_mean moving_variance",
        ("layer_normalization", [1, 1]) => "gamma beta",
        ("rms_normalization", [1]) => "scale",
        // These names imply no layout.
        (_, [2, 1]) if !is_among(class, "embedding einsum_dense") => "w b",
        _ => "",
    }
}
