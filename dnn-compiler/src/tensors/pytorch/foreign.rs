//! Looks for tensors inside objects of unknown classes. What they mean there only the class knows,
//! so they are never read, but an object that holds one must not be left out in silence.

use std::collections::HashSet;

use super::array::NumpyArray;
use super::budget::Budget;
use super::pickle::{Call, Id, Pickle};
use super::tensor::{Rebuilt, rebuild};
use crate::error::Refusal;
use crate::limits::pickle::NAME_BYTES;
use crate::tensors::names::{Name, NamedRole};

/// The modules whose objects serve training alone.
const TRAINING: [&str; 4] =
    ["torch.optim", "torch.nn.modules.loss", "torch.utils.data", "numpy.random"];

/// Identifies a tensor, whichever keys lead to it.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity<'a> {
    Storage(&'a str),
    Object(Id),
}

/// Whether `object` holds a tensor of floats that is not among those `named` elsewhere, as the
/// tensors of a module beside its own state dict are.
pub fn hides_weights(
    pickle: &Pickle,
    object: Id,
    named: &HashSet<Identity>,
    budget: &mut Budget,
) -> Result<bool, Refusal> {
    let (mut pending, mut seen) = (vec![(object, None)], HashSet::new());
    while let Some((id, role)) = pending.pop() {
        budget.spend(1)?;
        if !pickle[id].is_container() || !seen.insert(id) || named.contains(&Identity::Object(id)) {
            continue;
        }
        pending.extend(pickle.sequence(id).unwrap_or_default().iter().map(|&id| (id, role)));
        // The object's own items have been searched as any dict's are.
        if id != object {
            pending.extend(with_roles(pickle, id));
            pending.extend(
                pickle.call(id).iter().flat_map(|call| &call.elements).map(|&id| (id, role)),
            );
        }
        let Some(call) = pickle.call(id) else { continue };

        // A single number is a metric, unless it is called a bias.
        let counts = |shape: &[usize]| !shape.is_empty() || role == Some(NamedRole::Bias);
        let array = NumpyArray::of(pickle, call);
        let is_weight = match (&array, rebuild(pickle, call)) {
            (Some(array), _) => array.has_fractions() && counts(&array.shape),
            (_, Some(Rebuilt::Tensor(key, view))) => {
                view.element.is_float()
                    && counts(&view.shape)
                    && !named.contains(&Identity::Storage(key))
            }
            (_, Some(Rebuilt::Other(..)) | None) => true,
            (_, Some(Rebuilt::Wrapper(_) | Rebuilt::Foreign)) => false,
        };
        if is_weight {
            return Ok(true);
        }
        if class(pickle, call) == Some(("argparse", "Namespace")) {
            // These are settings, unless their names say otherwise.
            let attributes = call.state.into_iter().flat_map(|state| with_roles(pickle, state));
            pending.extend(attributes.filter(|(_, role)| role.is_some()));
        } else if !serves_training(pickle, call, budget)? {
            let parts = call.state.iter().chain([&call.arguments]);
            pending.extend(parts.map(|&id| (id, role)));
        }
    }
    Ok(false)
}

/// The values of a dict, each with the role that its key names.
fn with_roles<'a>(
    pickle: &'a Pickle,
    dict: Id,
) -> impl Iterator<Item = (Id, Option<NamedRole>)> + 'a {
    let role = |key| {
        let key = pickle.text(key).filter(|key| key.len() <= NAME_BYTES)?;
        Some(Name::parse(key)?.role)
    };
    pickle.items(dict).iter().map(move |&[key, value]| (value, role(key)))
}

/// The module and name of an object's class, which protocol 1 passes to a helper.
fn class<'a>(pickle: &Pickle<'a>, call: &Call) -> Option<(&'a str, &'a str)> {
    match pickle.global(call.callee)? {
        (_, "_reconstructor") => pickle.global(*pickle.sequence(call.arguments)?.first()?),
        class => Some(class),
    }
}

fn serves_training(pickle: &Pickle, call: &Call, budget: &mut Budget) -> Result<bool, Refusal> {
    let (module, _) = class(pickle, call).unwrap_or_default();
    let is_optimizer = attribute(pickle, call, "param_groups", budget)?.is_some();
    Ok(is_optimizer || TRAINING.iter().any(|prefix| module.starts_with(prefix)))
}

/// Whether this is a `torch.nn.Module` with parameters or children, which a loss has not.
pub fn is_module(pickle: &Pickle, call: &Call, budget: &mut Budget) -> Result<bool, Refusal> {
    let parts = [
        attribute(pickle, call, "_parameters", budget)?,
        attribute(pickle, call, "_modules", budget)?,
    ];
    Ok(parts.into_iter().flatten().any(|part| !pickle.items(part).is_empty()))
}

fn attribute(
    pickle: &Pickle,
    call: &Call,
    name: &str,
    budget: &mut Budget,
) -> Result<Option<Id>, Refusal> {
    let attributes = call.state.map(|state| pickle.items(state)).unwrap_or_default();
    budget.spend(attributes.len())?;
    Ok(attributes.iter().find(|&&[key, _]| pickle.text(key) == Some(name)).map(|&[_, value]| value))
}
