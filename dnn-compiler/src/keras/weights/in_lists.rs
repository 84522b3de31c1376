//! The weights of an `.h5` file. Each of the outermost layers has a list of all the variables in it:
//! first those that are being trained, and then the others.
//!
//! As in Keras, position decides. A variable's name is the one it was made with, which need not be
//! its layer's present one, so names can only contradict.

use std::collections::HashSet;

use super::{Filled, Identity, left_over};
use crate::builder::fault::{Result, invalid};
use crate::error::Refusal;
use crate::keras::layer::{Flaw, Flawed, Layer, Variable};
use crate::keras::saved::Writer;
use crate::tensors::hdf5::Hdf5;
use crate::text::quoted;

const NEVER_TRAINED: [&str; 5] = ["moving_mean", "moving_variance", "mean", "variance", "count"];

pub fn fill(model: &mut Layer, file: &Hdf5, writer: Writer) -> Flawed<()> {
    for layer in &mut model.parts {
        fill_list(layer, file, writer).map_err(|reason| Flaw::from(reason).within(&layer.name))?;
    }
    Ok(())
}

/// A variable's place in a list.
struct Entry<'a> {
    is_frozen: bool,
    /// The innermost layer around it that a model lists.
    owner: String,
    variable: &'a mut Variable,
}

fn fill_list(layer: &mut Layer, file: &Hdf5, writer: Writer) -> Result<()> {
    let folder = format!("model_weights/{}", layer.name);
    let names = file.list(&folder, "weight_names");
    let (mut entries, keeps_order) = (Vec::new(), layer.is_frozen && writer.is_keras_3());
    list(layer, false, "", &mut HashSet::new(), &mut entries);
    entries.sort_by_key(|entry| entry.is_frozen && !keeps_order);
    if let Some(extra) = names.get(entries.len()) {
        return Err(left_over(extra));
    }
    if let Some(entry) = entries.get(names.len()) {
        return Err(invalid(format!("the file lacks its `{}`", entry.variable.role)));
    }

    let owners: HashSet<String> = entries.iter().map(|entry| entry.owner.clone()).collect();
    for (Entry { owner, variable, .. }, name) in entries.into_iter().zip(names) {
        let (scopes, leaf) = name.rsplit_once('/').unwrap_or(("", name));
        let is_of_another = !scopes.split('/').any(|scope| scope == owner)
            && scopes.split('/').any(|scope| owners.contains(scope));
        if is_of_another || !has_role(leaf, variable.role) {
            return Err(Refusal::new(
                format!(
                    "it has {} in the place of a `{}` of {}",
                    quoted(name),
                    variable.role,
                    quoted(&owner)
                ),
                "save the model as a `.keras` file, which says where each variable belongs",
            ));
        }
        let lacks = || invalid(format!("the file lacks its {}", quoted(name)));
        variable.assign(file.tensor(&format!("{folder}/{name}")).ok_or_else(lacks)?)?;
    }
    fill_repeats(layer, &mut Filled::default())
}

/// TensorFlow may number a variable, as in `kernel_1:0`.
fn has_role(name: &str, role: &str) -> bool {
    let name =
        name.trim_end_matches(|letter: char| letter.is_ascii_digit() || "_:".contains(letter));
    // Only Keras 2 calls the one kernel of a depthwise convolution so.
    name == role || (name, role) == ("depthwise_kernel", "kernel")
}

fn list<'a>(
    layer: &'a mut Layer,
    is_frozen: bool,
    owner: &str,
    seen: &mut HashSet<Identity>,
    entries: &mut Vec<Entry<'a>>,
) {
    if Identity::earlier(layer).any(|identity| seen.contains(&identity)) {
        return;
    }
    seen.insert(Identity::of(layer));
    // Freezing a model freezes its layers, which can then be thawed one by one.
    let is_frozen = is_frozen || layer.is_frozen && !layer.is_model();
    let owner = if layer.attribute == "layers" { &layer.name } else { owner };
    for variable in &mut layer.variables {
        let is_frozen = is_frozen || NEVER_TRAINED.contains(&variable.role);
        entries.push(Entry { is_frozen, owner: owner.to_owned(), variable });
    }
    layer.parts.iter_mut().for_each(|part| list(part, is_frozen, owner, seen, entries));
}

/// A list has a shared layer's variables once.
fn fill_repeats(layer: &mut Layer, filled: &mut Filled) -> Result<()> {
    if !filled.repeat(layer)? {
        layer.parts.iter_mut().try_for_each(|part| fill_repeats(part, filled))?;
        filled.note(layer);
    }
    Ok(())
}
