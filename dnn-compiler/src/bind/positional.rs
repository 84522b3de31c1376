//! Files whose tensors are only numbered, as `np.savez(path, *arrays)` writes them.

use std::collections::{BTreeMap, HashMap};

use super::class::Class;
use super::module::{self, Module, vector_length};
use super::request::{LayerSlot, Request};
use super::wording::{described, listing};
use crate::error::Error;
use crate::tensors::{StoredData, StoredTensor};

/// Every way to gather the tensors into modules, with each weight before its bias.
pub fn groupings<'a>(
    request: &Request,
    tensors: &[&'a StoredTensor],
) -> Result<Vec<Vec<Module<'a>>>, Error> {
    let has_norms = request.count(Class::Dense) < request.slots.len();
    let mut groupings = Vec::new();
    groupings.extend(step_by_step(&request.slots, tensors));
    if !has_norms && tensors.len().is_multiple_of(2) {
        let (weights, biases) = tensors.split_at(tensors.len() / 2);
        groupings.extend(pairs(weights.iter().zip(biases).map(|(w, b)| [*w, *b])));
        groupings.extend(in_turn(tensors));
    }
    // A grouping of another length cannot be right, but can explain the mistake.
    if groupings.iter().any(|modules| modules.len() == request.slots.len()) {
        groupings.retain(|modules| modules.len() == request.slots.len());
    }
    if groupings.is_empty() {
        return Err(unclear(request, tensors));
    }
    Ok(groupings)
}

/// The dense layers among the tensors, as far as they can be told without a chain.
pub fn layers<'a>(tensors: &[&'a StoredTensor]) -> Vec<Module<'a>> {
    // A list that starts with a vector may be sorted by name, with each bias before its weight.
    if tensors.first().is_some_and(|first| first.shape.len() != 2) {
        return Vec::new();
    }
    in_turn(tensors).unwrap_or_else(|| {
        let matrices = tensors.iter().filter(|tensor| tensor.shape.len() == 2);
        matrices.filter_map(|&matrix| Module::of(Class::Dense, &[Some(matrix)])).collect()
    })
}

/// `jax.tree.leaves` sorts by name: each bias before its kernel or scale, and the norms anywhere.
/// Fails if the tensors that were taken for `modules` could be such a list of the same steps.
pub fn refuse_sorted(
    request: &Request,
    tensors: &[&StoredTensor],
    modules: &[Module],
) -> Result<(), Error> {
    let mut outputs = HashMap::new();
    // For each width: the biases in this reading, less the vectors that a sorted list would have as
    // biases, which are those just before a matrix. A sorted list is possible only if none is
    // positive.
    let mut surplus: HashMap<usize, isize> = HashMap::new();
    for module in modules {
        let Some((weight, (_, width))) = module.weight.zip(module.widths()) else { continue };
        if module.class == Class::Dense {
            outputs.insert(&weight.name, width);
            *surplus.entry(width).or_default() += isize::from(module.bias.is_some());
        }
    }
    for pair in tensors.windows(2).filter(|pair| !outputs.contains_key(&pair[0].name)) {
        if let Some(&width) = outputs.get(&pair[1].name)
            && vector_length(pair[0]) == Some(width)
        {
            *surplus.entry(width).or_default() -= 1;
        }
    }
    let has_vectors = tensors.len() > outputs.len();
    let may_lead_with_biases = has_vectors && surplus.values().all(|&surplus| surplus <= 0);
    match may_lead_with_biases || modules.iter().any(looks_swapped) {
        true => Err(unclear(request, tensors)),
        false => Ok(()),
    }
}

/// Whether a norm's weight and bias seem to have changed places. The sorted list `W`, `b`, `beta`,
/// `gamma` has the same shapes as Keras's `W`, `b`, `gamma`, `beta`. Only the numbers tell them
/// apart: a norm's weight starts as ones, and its bias as zeros.
fn looks_swapped(module: &Module) -> bool {
    let data = [module.weight, module.bias].map(|tensor| tensor.map(|tensor| &tensor.data));
    let [Some(StoredData::Float(weight)), Some(StoredData::Float(bias))] = data else {
        return false;
    };
    let is_near = |numbers: &[f32], start: f32| {
        let distance: f32 = numbers.iter().map(|number| (number - start).abs()).sum();
        distance < 0.5 * numbers.len() as f32
    };
    module.class != Class::Dense && is_near(weight, 0.0) && is_near(bias, 1.0)
}

/// The tensors whose names differ from the first matrix's only in a final number, in order. `None`
/// if their names say more than that.
pub fn sequence<'a>(tensors: &[&'a StoredTensor]) -> Option<Vec<&'a StoredTensor>> {
    let stem =
        |tensor: &'a StoredTensor| tensor.name.trim_end_matches(|c: char| c.is_ascii_digit());
    let shared =
        stem(tensors.iter().find(|tensor| vector_length(tensor).is_none()).or(tensors.first())?);
    let members: Vec<_> =
        tensors.iter().copied().filter(|&tensor| stem(tensor) == shared).collect();
    // `w0`, `w1`, … may be weights and biases in turn, but a matrix called `W2` is never a bias.
    let are_matrices = members.iter().all(|tensor| tensor.shape.len() == 2);
    let is_named = (are_matrices || members.len() < tensors.len())
        && module::by_name(tensors).iter().any(|module| module.class == Class::Dense);
    let numbered: BTreeMap<u64, _> = members
        .iter()
        .filter_map(|&tensor| Some((tensor.name[shared.len()..].parse().ok()?, tensor)))
        .collect();
    (!is_named && numbered.len() == members.len()).then(|| numbered.into_values().collect())
}

/// Reads the tensors as weight, bias, weight, bias.
fn in_turn<'a>(tensors: &[&'a StoredTensor]) -> Option<Vec<Module<'a>>> {
    let (whole, []) = tensors.as_chunks() else { return None };
    pairs(whole.iter().copied())
}

fn pairs<'a>(pairs: impl Iterator<Item = [&'a StoredTensor; 2]>) -> Option<Vec<Module<'a>>> {
    let dense = |pair: [&'a StoredTensor; 2]| {
        let is_dense = pair[0].shape.len() == 2 && vector_length(pair[1]).is_some();
        Module::of(Class::Dense, &pair.map(Some)).filter(|_| is_dense)
    };
    pairs.map(dense).collect()
}

/// Gives each slot as many of the next tensors as it has parts. A dense layer may lack its bias
/// only where the list cannot be read in another way.
fn step_by_step<'a>(slots: &[LayerSlot], tensors: &[&'a StoredTensor]) -> Option<Vec<Module<'a>>> {
    let is_matrix = |tensor: &StoredTensor| tensor.shape.len() == 2;
    let size = |slot: &LayerSlot| slot.class.parts().len();
    let slot_runs: Vec<_> = slots.chunk_by(|_, next| next.class != Class::Dense).collect();
    let tensor_runs: Vec<_> = tensors.chunk_by(|_, next| !is_matrix(next)).collect();
    if slot_runs.len() != tensor_runs.len() || has_wandering_bias(tensors) {
        return None;
    }
    let mut modules = Vec::new();
    for (slots, mut tensors) in slot_runs.into_iter().zip(tensor_runs) {
        let is_dense = slots[0].class == Class::Dense;
        let missing = slots.iter().map(size).sum::<usize>().checked_sub(tensors.len())?;
        // Before a norm, the tensor that is missing might as well be one of the norm's.
        let may_lack_bias = is_dense && slots.len() == 1;
        if is_dense != is_matrix(tensors[0]) || missing > usize::from(may_lack_bias) {
            return None;
        }
        for slot in slots {
            let count = size(slot) - if slot.class == Class::Dense { missing } else { 0 };
            let parts: Vec<_> = tensors.split_off(..count)?.iter().copied().map(Some).collect();
            modules.push(Module::of(slot.class, &parts)?);
        }
    }
    Some(modules)
}

/// Whether the list is matrices and then one bias, which could also belong to an earlier matrix.
fn has_wandering_bias(tensors: &[&StoredTensor]) -> bool {
    let [earlier @ .., last, bias] = tensors else { return false };
    let [length] = bias.shape[..] else { return false };
    earlier.iter().chain([last]).all(|tensor| tensor.shape.len() == 2)
        && earlier.iter().any(|matrix| matrix.shape.contains(&length))
}

fn unclear(request: &Request, tensors: &[&StoredTensor]) -> Error {
    let cause = format!(
        "the tensors in {} are only numbered, and their shapes do not settle their steps: {}",
        request.path,
        listing(tensors.iter().map(|tensor| described(tensor))),
    );
    let blanks = |slot: &LayerSlot| format!("({})", vec!["_"; slot.class.parts().len()].join(", "));
    let entries: Vec<_> = request.slots.iter().map(blanks).collect();
    let help = format!(
        "compare the chain with the trainer's layers, and add `layers = [{}]` with each step's \
         weight, bias, mean and variance, and `none` for a part that it lacks. Keras's \
         `get_weights` lists a weight before its bias, but `jax.tree.leaves` sorts by name: \
         `bias` before `kernel`, and `beta` before `gamma`",
        entries.join(", ")
    );
    request.refuse(cause, help)
}
