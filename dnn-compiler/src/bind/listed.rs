//! The modules that the `layers` option names.

use super::class::Class;
use super::mismatch;
use super::module::Module;
use super::request::{LayerSlot, Request};
use super::temporal;
use super::tensor_index::TensorIndex;
use super::wording::{counted, listing, literal};
use crate::declaration::{Listed, Located};
use crate::error::{Error, Errors, Refusal};
use crate::text::quoted;

/// One module for each slot, of that slot's class.
pub fn modules<'a>(
    request: &Request,
    layers: &Located<Vec<Listed>>,
    tensor_index: &TensorIndex<'a>,
) -> Result<Vec<Module<'a>>, Error> {
    if layers.value.len() != request.slots.len() {
        let cause = format!(
            "`layers` has {}, but the chain has {} with tensors",
            counted(layers.value.len(), "item"),
            counted(request.slots.len(), "step"),
        );
        let steps = listing(request.slots.iter().map(|slot| format!("`{}`", slot.step.text)));
        let help = format!("name a module for each layer and each norm, in order: {steps}");
        return Err(Refusal::new(cause, help).at(layers.site));
    }
    let named = request.modules(&tensor_index.tensors);
    let mut errors = Errors::default();
    let modules = layers.value.iter().zip(&request.slots).filter_map(|(entry, slot)| {
        errors.keep(match entry {
            Listed::Module(name) => by_label(request, &name.value, slot, &named, tensor_index)
                .map_err(|refusal| refusal.at(name.site)),
            Listed::Tensors(names) => by_tensors(names, slot, tensor_index),
        })
    });
    let modules = modules.collect();
    errors.finish().map(|()| modules)
}

fn by_label<'a>(
    request: &Request,
    label: &str,
    slot: &LayerSlot,
    named: &[Module<'a>],
    tensor_index: &TensorIndex<'a>,
) -> Result<Module<'a>, Refusal> {
    let found = tensor_index.one(named, |module| module.label.unwrap_or(""), "module", label);
    let module = *found.map_err(|refusal| {
        if tensor_index.tensors.iter().all(|tensor| tensor.name != label) {
            return refusal;
        }
        let help = format!("list tensors in parentheses: `({}, \"its bias\")`", literal(label));
        Refusal::new(format!("{} is a tensor, not a module", quoted(label)), help)
    })?;
    if let Some(refusal) = mismatch::unusable(&request.path, &module) {
        return Err(refusal);
    }
    if !module.suits(slot.class) {
        if !module.class.is_layer() && !slot.class.is_layer() {
            let Refusal { cause, help } = mismatch::other_class(request, slot, &module);
            return Err(Refusal::new(cause, format!("check the order of `layers`; {help}")));
        }
        let cause = format!(
            "{} is {}, but its step, `{}`, needs {}",
            quoted(label),
            module.class.indefinite(),
            slot.step.text,
            slot.class.indefinite(),
        );
        let mut help = "list the modules in the order of the chain's steps".to_owned();
        if module.class.is_temporal() {
            let step = temporal::step(&module, request.options, request.writer);
            help = format!("{help}; this one's is `{step}`");
        }
        return Err(Refusal::new(cause, help));
    }
    Ok(module)
}

fn by_tensors<'a>(
    names: &Located<Vec<Option<Located<String>>>>,
    slot: &LayerSlot,
    tensor_index: &TensorIndex<'a>,
) -> Result<Module<'a>, Error> {
    let mut errors = Errors::default();
    let find = |name: &Option<Located<String>>| {
        name.as_ref().and_then(|name| errors.keep(tensor_index.tensor(&name.value, name.site)))
    };
    let parts: Vec<_> = names.value.iter().map(find).collect();
    errors.finish()?;
    Module::of(slot.class, &parts).ok_or_else(|| {
        let class = slot.class.indefinite();
        let cause = match slot.class {
            Class::Dense | Class::Convolution if matches!(parts[..], [None] | [None, _]) => {
                format!("{class} needs its weight")
            }
            Class::Recurrent(_) if (1..=4).contains(&parts.len()) => {
                format!("{class} needs its two matrices")
            }
            Class::BatchNorm if matches!(parts.len(), 2 | 4) => {
                format!("{class} needs its statistics")
            }
            _ => format!("{class} cannot have {}", counted(parts.len(), "part")),
        };
        let optional = if slot.class.is_layer() { "a bias" } else { "a weight or a bias" };
        let forms = slot.class.parts().join(", ");
        let help = match slot.class {
            Class::Recurrent(_) => format!("name its tensors {}", temporal::CELL_PARTS),
            _ => {
                format!("name its tensors as `({forms})`, with `none` for {optional} that it lacks")
            }
        };
        Refusal::new(cause, help).at(names.site)
    })
}
