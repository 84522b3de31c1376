//! Compares the widths of a chain with those of a file.

use std::collections::BTreeMap;

use super::class::Class;
use super::module::{self, Module};
use super::order::KnownOrder;
use super::request::Request;
use super::search::{OrderSearch, WantedShapes, WantedSlot};
use super::wording::{counted, listing};
use crate::constants::{Assertion, same_width};
use crate::declaration::Width;
use crate::error::{Error, Errors, Refusal};
use crate::limits;
use crate::text::quoted;

/// Compares the chain's widths with the modules'. A literal that differs is an error, and each
/// constant gets an assertion.
pub fn compare(request: &Request, modules: &[Module], help: &str) -> Result<Vec<Assertion>, Error> {
    let mut errors = Errors::default();
    let mut assertions: Vec<Assertion> = Vec::new();
    let mut require = |subject: &str, width: &Width, noun: &str, module: &Module, found: usize| {
        let declared = match width.value.known() {
            Some(declared) => format!("{}, but", counted(declared, noun)),
            None => format!("`{}` {noun}s, which is wrong:", width.value),
        };
        let tensor = module.anchor().map_or(String::new(), |tensor| quoted(&tensor.name));
        let cause = format!("{subject} has {declared} {tensor} in {} has {found}", request.path);
        let refusal = Refusal::new(cause, help);
        let same = errors.keep(same_width(&width.value, &found.into(), refusal, width.site));
        // A wrong constant is one mistake, however often it is used.
        let is_new = |new: &Assertion| assertions.iter().all(|old| old.condition != new.condition);
        assertions.extend(same.flatten().filter(is_new));
    };

    if let Some((module, (inputs, _))) = modules.iter().find_map(|m| Some((m, m.widths()?))) {
        require("the network", &request.chain.input, "input", module, inputs);
    }
    let layers = request.slots.iter().zip(modules);
    let layers = layers.filter_map(|(slot, module)| Some((slot.width?, module, module.outputs()?)));
    for (number, (width, module, outputs)) in (1..).zip(layers) {
        require(&format!("layer {number}"), width, "output", module, outputs);
    }
    for (slot, module) in request.slots.iter().zip(modules) {
        if let Some((_, found)) = slot.taps().zip(module.taps()).filter(|(a, b)| a != b) {
            let (step, name, taps) = (&slot.step.text, module.described(), counted(found, "tap"));
            let cause =
                format!("the chain has `{step}`, but {name} in {} has {taps}", request.path);
            errors.push(Refusal::new(cause, help).at(slot.step.site));
        }
    }
    errors.finish().map(|()| assertions)
}

/// The modules in an order in which each takes what the one before it gives, whatever the widths.
pub fn chained<'a>(
    classes: impl Iterator<Item = Option<Class>>,
    modules: &[Module<'a>],
    known: &KnownOrder,
) -> Option<Vec<Module<'a>>> {
    let wanted_shapes = any_widths(classes, modules);
    let order = OrderSearch::new(&wanted_shapes, modules, known).any().ok()??;
    Some(order.into_iter().map(|position| modules[position]).collect())
}

fn any_widths(classes: impl Iterator<Item = Option<Class>>, modules: &[Module]) -> WantedShapes {
    // In a chain each width is one layer's output and the next one's input, so the width that is an
    // input more often than an output is the network's. Starting there saves most of the search.
    let mut surplus = BTreeMap::new();
    for (inputs, outputs) in modules.iter().filter_map(Module::widths) {
        *surplus.entry(inputs).or_insert(0) += 1;
        *surplus.entry(outputs).or_insert(0) -= 1;
    }
    let inputs = surplus.into_iter().find(|&(_, surplus)| surplus > 0).map(|(width, _)| width);
    WantedShapes {
        inputs,
        slots: classes.map(|class| WantedSlot { class, outputs: None, taps: None }).collect(),
    }
}

/// All the modules in the order of a chain, if every order and reading that fits gives the same
/// steps and widths. An encoder and a decoder do not: either could come first.
pub fn settled<'a>(
    readings: &[Vec<Module<'a>>],
    known: impl Fn(&[Module]) -> KnownOrder,
) -> Option<Vec<Module<'a>>> {
    let mut chains: Vec<Vec<Module>> = Vec::new();
    for modules in readings.iter().filter(|modules| (1..=limits::STEPS).contains(&modules.len())) {
        let wanted_shapes = any_widths(modules.iter().map(|_| None), modules);
        let known = known(modules).up_to_shapes(modules);
        let mut search = OrderSearch::new(&wanted_shapes, modules, &known);
        let Some(order) = search.any().ok()? else { continue };
        if !search.has_only_shapes_of(&order) {
            return None;
        }
        chains.push(order.into_iter().map(|position| modules[position]).collect());
    }
    chains.dedup_by(|a, b| a.iter().map(Module::signature).eq(b.iter().map(Module::signature)));
    chains.pop().filter(|_| chains.is_empty())
}

/// A help line with the widths of all the layers, if the file settles them.
pub fn of_file(request: &Request, readings: &[Vec<Module>]) -> Option<String> {
    let readings: Vec<_> = readings.iter().map(|modules| module::layers(modules)).collect();
    settled(&readings, |modules| request.order(modules)).map(|order| shown(request, &order))
}

/// A help line with the file's widths, or else with its shapes.
pub fn advice(request: &Request, readings: &[Vec<Module>]) -> String {
    of_file(request, readings).unwrap_or_else(|| {
        let shapes = listing(module::layers(&readings[0]).iter().map(Module::described));
        format!("write the trainer's layers, which the file alone does not settle: it has {shapes}")
    })
}

/// A help line with the widths of these modules.
pub fn shown(request: &Request, order: &[Module]) -> String {
    let inputs = module::input_width(order);
    let spelt = |module: &Module| match module.class.is_temporal() {
        true => Some(module.blank_step()),
        false => module.outputs().map(|outputs| outputs.to_string()),
    };
    let outputs = order.iter().filter(|module| module.class.is_layer()).filter_map(spelt);
    let widths: Vec<_> = inputs.iter().map(usize::to_string).chain(outputs).collect();
    match request.options.layers {
        Some(_) => format!("the widths of the modules in `layers` are {}", widths.join(" => ")),
        None => format!("the file's widths are {}", widths.join(" => ")),
    }
}
