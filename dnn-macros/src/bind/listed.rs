//! The modules that the `layers` option names.

use super::catalog::Catalog;
use super::module::{self, Class, Module};
use super::{Request, Slot, counted, listing, literal};
use crate::error::{Error, Errors, Refusal};
use crate::syntax::{Listed, Spanned};
use crate::text::quoted;

/// One module for each slot, of that slot's class.
pub fn modules<'a>(
    request: &Request,
    layers: &Spanned<Vec<Listed>>,
    catalog: &Catalog<'a>,
) -> Result<Vec<Module<'a>>, Error> {
    if layers.value.len() != request.slots.len() {
        let cause = format!(
            "`layers` has {}, but the chain has {} with tensors",
            counted(layers.value.len(), "item"),
            counted(request.slots.len(), "step"),
        );
        let steps = listing(request.slots.iter().map(|slot| format!("`{}`", slot.step.text)));
        let help = format!("name a module for each dense layer and each norm, in order: {steps}");
        return Err(Refusal::new(cause, help).at(layers.span));
    }
    let named = module::by_name(&catalog.tensors);
    let mut errors = Errors::default();
    let modules = layers.value.iter().zip(&request.slots).filter_map(|(entry, slot)| {
        errors.keep(match entry {
            Listed::Module(name) => by_label(&name.value, slot, &named, catalog)
                .map_err(|refusal| refusal.at(name.span)),
            Listed::Tensors(names) => by_tensors(names, slot, catalog),
        })
    });
    let modules = modules.collect();
    errors.finish().map(|()| modules)
}

fn by_label<'a>(
    label: &str,
    slot: &Slot,
    named: &[Module<'a>],
    catalog: &Catalog<'a>,
) -> Result<Module<'a>, Refusal> {
    let found = catalog.one(named, |module| module.label.unwrap_or(""), "module", label);
    let module = *found.map_err(|refusal| {
        if catalog.tensors.iter().all(|tensor| tensor.name != label) {
            return refusal;
        }
        let help = format!("list tensors in parentheses: `({}, \"its bias\")`", literal(label));
        Refusal::new(format!("{} is a tensor, not a module", quoted(label)), help)
    })?;
    if module.class != slot.class {
        let cause = format!(
            "{} is a {}, but its step, `{}`, needs a {}",
            quoted(label),
            module.class.noun(),
            slot.step.text,
            slot.class.noun(),
        );
        return Err(Refusal::new(cause, "list the modules in the order of the chain's steps"));
    }
    Ok(module)
}

fn by_tensors<'a>(
    names: &Spanned<Vec<Spanned<String>>>,
    slot: &Slot,
    catalog: &Catalog<'a>,
) -> Result<Module<'a>, Error> {
    let mut errors = Errors::default();
    let found =
        names.value.iter().filter_map(|name| errors.keep(catalog.tensor(&name.value, name.span)));
    let tensors: Vec<_> = found.collect();
    errors.finish()?;
    Module::of(slot.class, &tensors).ok_or_else(|| {
        let forms = match slot.class {
            Class::Dense => "`(weight, bias)` or `(weight)`",
            Class::LayerNorm => "`(weight, bias)`, `(weight)` or `()`",
            Class::BatchNorm => "`(weight, bias, mean, variance)` or `(mean, variance)`",
        };
        let cause =
            format!("a {} cannot have {}", slot.class.noun(), counted(tensors.len(), "tensor"));
        Refusal::new(cause, format!("name its tensors as {forms}")).at(names.span)
    })
}
