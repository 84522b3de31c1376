//! Files whose tensors are only numbered, as `np.savez(path, *arrays)` writes them.

use std::collections::BTreeMap;

use super::module::{self, Class, Module, vector_length};
use super::{Request, Slot, described, fit, listing};
use crate::error::Error;
use crate::tensors::Tensor;

/// Every way to gather the tensors into modules, or `None` if their names say more than an order.
pub fn groupings<'a>(
    request: &Request,
    available: &[&'a Tensor],
) -> Result<Option<Vec<Vec<Module<'a>>>>, Error> {
    let Some(tensors) = sequence(available) else { return Ok(None) };
    let has_norms = request.count(Class::Dense) < request.slots.len();
    let mut groupings = Vec::new();
    groupings.extend(step_by_step(&request.slots, &tensors, false));
    if !has_norms && tensors.len() % 2 == 0 {
        let (weights, biases) = tensors.split_at(tensors.len() / 2);
        groupings.extend(pairs(weights.iter().zip(biases).map(|(w, b)| [*w, *b])));
        groupings.extend(pairs(tensors.chunks(2).map(|pair| [pair[0], pair[1]])));
    }
    // A grouping of another length cannot be right, but can explain the mistake.
    if groupings.iter().any(|modules| modules.len() == request.slots.len()) {
        groupings.retain(|modules| modules.len() == request.slots.len());
    }
    if groupings.is_empty() {
        return Err(unclear(request, &tensors));
    }
    Ok(Some(groupings))
}

/// The tensors whose names differ from the first matrix's only in a final number, in order.
fn sequence<'a>(tensors: &[&'a Tensor]) -> Option<Vec<&'a Tensor>> {
    let stem = |tensor: &'a Tensor| tensor.name.trim_end_matches(|c: char| c.is_ascii_digit());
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

fn pairs<'a>(pairs: impl Iterator<Item = [&'a Tensor; 2]>) -> Option<Vec<Module<'a>>> {
    let dense = |pair: [&'a Tensor; 2]| {
        let is_dense = pair[0].shape.len() == 2 && vector_length(pair[1]).is_some();
        Module::of(Class::Dense, &pair).filter(|_| is_dense)
    };
    pairs.map(dense).collect()
}

/// Each step's tensors in turn. Unless `presume`, a bias may be absent only where no other
/// reading exists.
fn step_by_step<'a>(
    slots: &[Slot],
    tensors: &[&'a Tensor],
    presume: bool,
) -> Option<Vec<Module<'a>>> {
    let is_matrix = |tensor: &Tensor| tensor.shape.len() == 2;
    let size = |slot: &Slot| if slot.class == Class::BatchNorm { 4 } else { 2 };
    let slot_runs: Vec<_> = slots.chunk_by(|_, next| next.class != Class::Dense).collect();
    let tensor_runs: Vec<_> = tensors.chunk_by(|_, next| !is_matrix(next)).collect();
    if slot_runs.len() != tensor_runs.len() || !presume && has_wandering_bias(tensors) {
        return None;
    }
    let mut modules = Vec::new();
    for (slots, mut tensors) in slot_runs.into_iter().zip(tensor_runs) {
        let is_dense = slots[0].class == Class::Dense;
        let missing = slots.iter().map(size).sum::<usize>().checked_sub(tensors.len())?;
        // Before a norm, the tensor that is missing might as well be one of the norm's.
        let may_lack_bias = is_dense && (slots.len() == 1 || presume);
        if is_dense != is_matrix(tensors[0]) || missing > usize::from(may_lack_bias) {
            return None;
        }
        for slot in slots {
            let count = size(slot) - if slot.class == Class::Dense { missing } else { 0 };
            modules.push(Module::of(slot.class, tensors.split_off(..count)?)?);
        }
    }
    Some(modules)
}

/// Whether all the matrices come before one bias that would suit more than the last of them.
fn has_wandering_bias(tensors: &[&Tensor]) -> bool {
    let [earlier @ .., last, bias] = tensors else { return false };
    let [length] = bias.shape[..] else { return false };
    earlier.iter().chain([last]).all(|tensor| tensor.shape.len() == 2)
        && earlier.iter().any(|matrix| matrix.shape.contains(&length))
}

fn unclear(request: &Request, tensors: &[&Tensor]) -> Error {
    let cause = format!(
        "the tensors in {} are only numbered, and their shapes do not settle their steps: {}",
        request.path,
        listing(tensors.iter().map(|tensor| described(tensor))),
    );
    let help = match step_by_step(&request.slots, tensors, true) {
        Some(modules) => {
            let line = fit::layers_line(modules.iter().map(Some));
            format!("if these are each step's tensors, add {line}; correct it if not")
        }
        None => format!("compare the chain with the trainer's layers, or {}", fit::LIST_TENSORS),
    };
    request.refuse(cause, help)
}
