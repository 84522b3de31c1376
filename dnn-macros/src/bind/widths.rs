//! Compares the widths of a chain with those of a file.

use std::collections::BTreeMap;

use super::module::{Class, Module};
use super::order::Order;
use super::search::{Pattern, Search};
use super::{Request, counted, fit};
use crate::chain::same_width;
use crate::error::{Error, Errors, Refusal};
use crate::limits;
use crate::model::{Assertion, Count};
use crate::syntax::{Layout, Spanned, Width};
use crate::text::quoted;

/// An error for each number that differs from the modules' own, and an assertion for each constant.
pub fn compare(request: &Request, modules: &[Module]) -> Result<Vec<Assertion>, Error> {
    let mut errors = Errors::default();
    let mut assertions: Vec<Assertion> = Vec::new();
    let help = match request.options.layers {
        Some(_) => format!("the widths of the modules in `layers` are {}", joined(modules)),
        None => shown(modules),
    };
    let mut require = |subject: &str, width: &Width, noun: &str, module: &Module, found: usize| {
        let declared = match &width.value {
            Count::Known(declared) => format!("{}, but", counted(*declared, noun)),
            Count::Expression(declared) => format!("`{declared}` {noun}s, which is wrong:"),
        };
        let tensor = module.anchor().map_or(String::new(), |tensor| quoted(&tensor.name));
        let cause = format!("{subject} has {declared} {tensor} in {} has {found}", request.path);
        let refusal = Refusal::new(cause, &help);
        let same = errors.keep(same_width(&width.value, &found.into(), refusal, width.span));
        let condition = |assertion: &Assertion| assertion.condition.to_string();
        // A wrong constant is one mistake, however often it is used.
        let is_new =
            |new: &Assertion| assertions.iter().all(|old| condition(old) != condition(new));
        assertions.extend(same.flatten().filter(is_new));
    };

    if let Some((module, (inputs, _))) = modules.iter().find_map(|m| Some((m, m.widths()?))) {
        require("the network", &request.chain.input, "input", module, inputs);
    }
    let layers = request.slots.iter().zip(modules);
    let layers = layers.filter_map(|(slot, module)| Some((slot.width?, module, module.widths()?)));
    for (number, (width, module, (_, outputs))) in (1..).zip(layers) {
        require(&format!("layer {number}"), width, "output", module, outputs);
    }
    errors.finish().map(|()| assertions)
}

/// The modules in an order in which each takes what the one before it gives, whatever the widths.
pub fn chained<'a>(
    classes: impl Iterator<Item = Class>,
    modules: &[Module<'a>],
    known: &Order,
) -> Option<Vec<Module<'a>>> {
    // Only the input is taken more often than it is given. Starting there saves most of the search.
    let mut surplus = BTreeMap::new();
    for (inputs, outputs) in modules.iter().filter_map(Module::widths) {
        *surplus.entry(inputs).or_insert(0) += 1;
        *surplus.entry(outputs).or_insert(0) -= 1;
    }
    let inputs = surplus.into_iter().find(|&(_, surplus)| surplus > 0).map(|(width, _)| width);
    let pattern = Pattern { inputs, slots: classes.map(|class| (class, None)).collect() };
    let order = Search::new(&pattern, modules, known).any().ok()??;
    Some(order.into_iter().map(|position| modules[position]).collect())
}

/// A help line with the widths of all the file's dense layers, if they make one chain.
pub fn of_file(modules: &[Module], layout: Option<&Spanned<Layout>>) -> Option<String> {
    let mut dense = modules.to_vec();
    dense.retain(|module| module.class == Class::Dense);
    if !(1..=limits::STEPS).contains(&dense.len()) {
        return None;
    }
    let known = Order::by_name(&dense);
    let mut readings = fit::readings(&dense, layout).into_iter();
    let order = readings.find_map(|dense| chained(dense.iter().map(|m| m.class), &dense, &known));
    order.map(|order| shown(&order))
}

fn shown(order: &[Module]) -> String {
    format!("the file's widths are {}", joined(order))
}

fn joined(order: &[Module]) -> String {
    let inputs = order.iter().find_map(Module::widths).map(|(inputs, _)| inputs);
    let dense = order.iter().filter(|module| module.class == Class::Dense);
    let outputs = dense.filter_map(Module::widths).map(|(_, outputs)| outputs);
    let widths: Vec<_> = inputs.into_iter().chain(outputs).map(|width| width.to_string()).collect();
    widths.join(" => ")
}
