//! Groups tensors into modules by their names.

use std::collections::{BTreeMap, HashMap};

use super::cell_names;
use super::class::Class;
use super::module::{Module, vector_length};
use super::tensor_index::difference;
use crate::tensors::StoredTensor;
use crate::tensors::names::{Name, NamedRole};

/// The modules that the names describe, in natural order. Other tensors are in none of them.
pub fn by_name<'a>(tensors: &[&'a StoredTensor]) -> Vec<Module<'a>> {
    let mut modules = cell_names::modules(tensors);
    let mut groups: BTreeMap<_, HashMap<NamedRole, &StoredTensor>> = BTreeMap::new();
    for tensor in difference(tensors, modules.iter().flat_map(Module::tensors)) {
        if let Some(name) = Name::parse(&tensor.name) {
            // A second tensor in one role is left over, and so reported.
            groups.entry(name.key()).or_default().entry(name.role).or_insert(tensor);
        }
    }
    for mut roles in groups.into_values() {
        let layer = layer(&mut roles);
        // `W1`, `b1`, `gamma1` and `beta1` are two modules, and cannot share a label.
        let norm = norm(&roles).map(|norm| labelled(norm, layer.is_none()));
        modules.extend(layer.map(|layer| labelled(layer, true)).into_iter().chain(norm));
    }
    modules.sort_by_cached_key(Module::rank);
    modules
}

/// Takes the tensors of a dense layer or a convolution out of `roles`, if they are there.
fn layer<'a>(roles: &mut HashMap<NamedRole, &'a StoredTensor>) -> Option<Module<'a>> {
    let (weight, bias) = (*roles.get(&NamedRole::Weight)?, roles.get(&NamedRole::Bias).copied());
    let owner = Name::parse(&weight.name)?.owner();
    let class = match weight.shape[..] {
        [_, _] => Class::Dense,
        // A layer with one output is often saved as a vector and a number.
        [inputs] if inputs > 1 && bias.and_then(vector_length) == Some(1) => Class::Dense,
        [_, _, _] => {
            // A norm's vectors may have axes of length 1, to be broadcast.
            let is_norm = vector_length(weight).is_some()
                && (bias.is_some_and(|bias| bias.shape == weight.shape)
                    || roles.contains_key(&NamedRole::Mean)
                    || Class::named(&owner) != Class::Vectors);
            (!is_norm).then(|| Class::of_convolution(&owner))?
        }
        _ => return None,
    };
    let [weight, bias, gain] =
        [NamedRole::Weight, NamedRole::Bias, NamedRole::Gain].map(|role| roles.remove(&role));
    Some(Module { class, weight, bias, gain, ..Module::default() })
}

/// The norm that the tensors in `roles` make, if their names and shapes suggest one.
fn norm<'a>(roles: &HashMap<NamedRole, &'a StoredTensor>) -> Option<Module<'a>> {
    let get = |role| roles.get(&role).copied();
    let weight = get(NamedRole::Scale).or(get(NamedRole::Weight));
    let bias = get(NamedRole::Shift).or(get(NamedRole::Bias));
    let module = Module { weight, bias, ..Module::default() };
    let module = match (get(NamedRole::Mean), get(NamedRole::Variance)) {
        (None, None) => {
            let anchor = module.anchor()?;
            let name = Name::parse(&anchor.name)?;
            let class = Class::named(&name.owner());
            // Alone, `class_weights`, `input_scale` or a discount `gamma` is no norm.
            let is_in_module = name.module().is_some() && !anchor.shape.is_empty();
            let is_evident = weight.is_some() && (is_in_module || bias.is_some());
            (is_evident || class != Class::Vectors).then_some(Module { class, ..module })?
        }
        (None, _) | (_, None) => return None,
        (mean, variance) => Module { class: Class::BatchNorm, mean, variance, ..module },
    };
    vector_length(module.anchor()?).map(|_| module)
}

/// Labels a module with its own name if it has one, and else with its first tensor's.
fn labelled(module: Module, has_own_name: bool) -> Module {
    let label = module.anchor().map(|anchor| {
        let own = Name::parse(&anchor.name).and_then(|name| name.module());
        own.filter(|own| has_own_name && !own.is_empty()).unwrap_or(&anchor.name)
    });
    Module { label, ..module }
}
