//! The tensors of a TorchScript archive. Its code is never read.
//!
//! `data.pkl` has the modules as objects with their attributes, and `constants.pkl` has a tuple of
//! the tensors that are written into the code.

use std::collections::HashSet;

use super::checkpoint::{UNKNOWN, needs_python};
use super::pickle::{Id, Object, Pickle};
use super::tensor::{Rebuilt, Storages, rebuild};
use crate::error::Refusal;
use crate::tensors::collector::Collector;
use crate::tensors::refusals::damaged;

/// Makes the modules plain dicts, so that their tensors get the names of a `state_dict`.
pub fn as_checkpoint(pickle: &mut Pickle) {
    pickle.redirect(|pickle, object| {
        let Object::Call(call) = object else { return None };
        match pickle.global(call.callee)? {
            // These only say what type a list or dict has.
            ("torch.jit._pickle", _) => pickle.sequence(call.arguments)?.first().copied(),
            (module, _) if module.starts_with("__torch__") => {
                call.state.filter(|&state| matches!(pickle[state], Object::Dict(_)))
            }
            _ => None,
        }
    });
    for at in 0..pickle.objects.len() {
        if let Some(position) = flat_weights(pickle, pickle.objects[at].items())
            && let Object::Dict(items) = &mut pickle.objects[at]
        {
            items.drain(2 * position..2 * position + 2);
        }
    }
}

/// The position of the list in which a recurrent module repeats its parameters.
fn flat_weights(pickle: &Pickle, attributes: &[[Id; 2]]) -> Option<usize> {
    let position =
        attributes.iter().position(|&[key, _]| pickle.text(key) == Some("_flat_weights"))?;
    let listed = pickle.sequence(attributes[position][1])?;
    let named: HashSet<Id> = attributes.iter().map(|&[_, value]| value).collect();
    (listed.len() < attributes.len() && listed.iter().all(|id| named.contains(id)))
        .then_some(position)
}

/// Adds the constants under the names that the code has for them. The network computes with each,
/// so the chain must account for each.
pub fn add_constants(
    constants: &Pickle,
    storages: &Storages,
    tensors: &mut Collector,
) -> Result<(), Refusal> {
    let listed = constants.sequence(constants.root);
    let listed = listed.ok_or_else(|| damaged("its constants are not a tuple"))?;
    for (position, &id) in listed.iter().enumerate() {
        let name = format!("CONSTANTS.c{position}");
        match constants.call(id).and_then(|call| rebuild(constants, call)) {
            Some(Rebuilt::Tensor(key, view)) => storages.collect(name, key, view, tensors)?,
            Some(Rebuilt::Other(shape, kind)) => tensors.add_other(name, shape, kind)?,
            Some(Rebuilt::Wrapper(_) | Rebuilt::Foreign) | None => {
                tensors.add_other(name, Vec::new(), UNKNOWN)?;
            }
        }
    }
    Ok(())
}

/// Refuses an archive whose layers are all in its code. Only that says which constant is which, and
/// whether a matrix has been transposed or has had a norm folded into it.
pub fn refuse_frozen(modules: &Pickle, constants: &Pickle) -> Result<(), Refusal> {
    let has_matrix = |pickle: &Pickle| {
        pickle.objects.iter().any(|object| match object {
            Object::Call(call) => matches!(
                rebuild(pickle, call),
                Some(Rebuilt::Tensor(_, view)) if view.shape.iter().filter(|&&n| n > 1).count() > 1
            ),
            _ => false,
        })
    };
    if has_matrix(constants) && !has_matrix(modules) {
        return Err(needs_python(
            "is TorchScript that was frozen, or traced from a function, so its weights have no names",
        ));
    }
    Ok(())
}
