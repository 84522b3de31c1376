//! Explains why a file does not fit a chain. Nothing here decides what is bound.

use super::catalog::{difference, ignore_line};
use super::module::{self, Class, Module, vector_length};
use super::order::Order;
use super::{Request, counted, described, fit, listing, widths};
use crate::error::{Error, Refusal};
use crate::syntax::Layout;
use crate::tensors::Tensor;
use crate::text::quoted;

/// The likeliest mistake, when none of the `readings` fits.
pub fn explain(request: &Request, readings: &[Vec<Module>], available: &[&Tensor]) -> Error {
    let modules = &readings[0];
    contradiction(request, modules)
        .or_else(|| wrong_count(request, readings, available))
        .or_else(|| wrong_layout(request, modules))
        .or_else(|| wrong_widths(request, readings))
        .or_else(|| wrong_order(request, readings))
        .or_else(|| broken_link(request, readings))
        .unwrap_or_else(|| no_order(request, modules))
}

/// A tensor that is left over may be a step that the chain forgot.
pub fn nothing_left_over(
    request: &Request,
    bound: &[Module],
    all: &[Module],
    available: &[&Tensor],
) -> Result<(), Error> {
    let used: Vec<_> = bound.iter().flat_map(Module::tensors).collect();
    let left = difference(available, used.iter().copied());
    if left.is_empty() {
        return Ok(());
    }
    let names = listing(left.iter().map(|tensor| described(tensor)));
    let cause =
        format!("no step uses {} of {}: {names}", counted(left.len(), "tensor"), request.path);
    let is_bias_of = |module: &Module, tensor: &Tensor| {
        let lacks_bias = module.class == Class::Dense && module.bias.is_none();
        lacks_bias && module.widths().map(|(_, outputs)| outputs) == vector_length(tensor)
    };
    let remedy = if count(all, Class::Dense) > request.count(Class::Dense) {
        let widths = widths::of_file(all, request.options.layout.as_ref());
        widths.map_or("add the missing layers".to_owned(), |widths| {
            format!("add the missing layers: {widths}")
        })
    } else if count(&module::by_name(&left), Class::Dense) > 0 {
        "add the missing layers to the chain and to `layers`".to_owned()
    } else if left.iter().any(|tensor| bound.iter().any(|module| is_bias_of(module, tensor))) {
        format!("if these are biases, {}", fit::LIST_TENSORS)
    } else {
        r#"add the missing step, such as a norm or `standardize("mean", "std")`"#.to_owned()
    };
    let ignore = ignore_line(&left, &used, request.options);
    let help = format!("{remedy}; or if the network does not need them, write {ignore}");
    Err(request.refuse(cause, help))
}

fn count(modules: &[Module], class: Class) -> usize {
    modules.iter().filter(|module| module.class == class).count()
}

fn flipped<'a>(module: &Module<'a>) -> Module<'a> {
    let is_in_out = module.layout == Some(Layout::InOut);
    Module { layout: Some(if is_in_out { Layout::OutIn } else { Layout::InOut }), ..*module }
}

/// A module whose own tensors disagree in either layout.
fn contradiction(request: &Request, modules: &[Module]) -> Option<Error> {
    let module = modules.iter().find(|module| {
        module.anchor().is_some() && module.widths().or(flipped(module).widths()).is_none()
    })?;
    let shapes = listing(module.tensors().map(described));
    let cause = format!(
        "these tensors of {} do not make a {}: {shapes}",
        request.path,
        module.class.noun()
    );
    let needs = match module.class {
        Class::Dense => "a matrix, and a bias with one number for each output",
        _ => "vectors of one length",
    };
    Some(request.refuse(cause, format!("it takes {needs}; {}", fit::LIST_TENSORS)))
}

fn wrong_count(
    request: &Request,
    readings: &[Vec<Module>],
    available: &[&Tensor],
) -> Option<Error> {
    let modules = &readings[0];
    let class =
        Class::ALL.into_iter().find(|&class| count(modules, class) != request.count(class))?;
    let (declared, present) = (request.count(class), count(modules, class));
    let found: Vec<_> = modules.iter().filter(|module| module.class == class).collect();
    let mut cause = format!(
        "the chain has {}, but {} has {present}",
        counted(declared, class.noun()),
        request.path
    );
    if present > 0 {
        cause = format!("{cause}: {}", listing(found.iter().map(|module| module.described())));
    }
    let unknown = difference(available, modules.iter().flat_map(Module::tensors));
    let widths = readings.iter().find_map(|modules| widths::of_file(modules, None));
    let is_short = |other: &Class| count(modules, *other) < request.count(*other);
    let is_spare = |other: &Class| count(modules, *other) > request.count(*other);
    let norms = [Class::LayerNorm, Class::BatchNorm];

    let help = match (class, widths) {
        _ if present < declared && !unknown.is_empty() => {
            let unknown = listing(unknown.iter().map(|tensor| described(tensor)));
            cause = format!("{cause}; the names of these tensors describe no layer: {unknown}");
            fit::LIST_TENSORS.to_owned()
        }
        (Class::Dense, Some(widths)) => widths,
        _ if class != Class::Dense && norms.iter().any(is_short) && norms.iter().any(is_spare) => {
            "a norm with running statistics is `batch_norm`, and one without is `layer_norm`"
                .to_owned()
        }
        _ if present < declared => {
            "remove the steps that the trainer's network does not have".to_owned()
        }
        _ => {
            "add the missing steps, or put the modules to use in `layers` and the rest in `ignore`"
                .to_owned()
        }
    };
    let mut slots = request.slots.iter().filter(|slot| slot.class == class);
    let span = slots.nth(present).map_or(request.span, |surplus| surplus.step.span);
    Some(Refusal::new(cause, help).at(span))
}

fn wrong_layout(request: &Request, modules: &[Module]) -> Option<Error> {
    let matrix = modules.iter().find(|module| module.depends_on_layout())?;
    let layout = flipped(matrix).layout;
    let turned: Vec<_> = modules.iter().map(|module| Module { layout, ..*module }).collect();
    request.fit(&turned, &request.order(&turned)).ok()??;
    let name = if layout == Some(Layout::InOut) { "in_out" } else { "out_in" };
    let (reason, span) = match &request.options.layout {
        Some(given) => ("`layout`".to_owned(), given.span),
        None => (format!("the name {}", quoted(&matrix.anchor()?.name)), request.span),
    };
    let cause = format!(
        "the matrices in {} fit the chain only as {name}, but {reason} says otherwise",
        request.path
    );
    let help = format!("write `layout = {name}` if that is how they are stored");
    let help = match widths::of_file(modules, None) {
        Some(widths) => format!("{help}; if not, {widths}"),
        None => help,
    };
    Some(Refusal::new(cause, help).at(span))
}

/// The errors of the reading that needs the fewest widths changed.
fn wrong_widths(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let errors = readings.iter().filter_map(|modules| {
        let classes = request.slots.iter().map(|slot| slot.class);
        let order = widths::chained(classes, modules, &request.order(modules))?;
        widths::compare(request, &order).err()
    });
    errors.min_by_key(|error| error.into_iter().count())
}

/// The modules would fit if their numbers, or `layers`, did not order them.
fn wrong_order(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let fit = readings
        .iter()
        .find_map(|modules| request.fit(modules, &Order::free(modules.len())).ok()?)?;
    let (source, span) = match &request.options.layers {
        Some(layers) => ("`layers`", layers.span),
        None => ("their numbers", request.span),
    };
    let cause = format!(
        "the modules of {} do not fit the chain in the order of {source}: {}",
        request.path,
        listing(readings[0].iter().map(Module::described)),
    );
    let line = fit::layers_line(fit.iter().map(Option::as_ref));
    let help = format!("correct the chain's order of steps, or if it is right, write {line}");
    Some(Refusal::new(cause, help).at(span))
}

/// Two neighbours in a fixed order that no chain could join, in the layout that gets furthest.
fn broken_link(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let links = readings.iter().filter_map(|modules| {
        let [order] = &request.order(modules).families[..] else { return None };
        order.windows(2).enumerate().find_map(|(position, pair)| {
            let (before, after) = (modules[pair[0]], modules[pair[1]]);
            let ((_, given), (taken, _)) = (before.widths()?, after.widths()?);
            (given != taken).then_some((position, before, given, after, taken))
        })
    });
    let (_, before, given, after, taken) = links.max_by_key(|link| link.0)?;
    let cause = format!(
        "{} in {} takes {taken} values, but {} before it gives {given}",
        after.described(),
        request.path,
        before.described(),
    );
    let help = "a chain cannot branch or join: export such a network to ONNX";
    Some(request.refuse(cause, help))
}

fn no_order(request: &Request, modules: &[Module]) -> Error {
    let (path, found) = (&request.path, listing(modules.iter().map(Module::described)));
    let cause = format!("found no order in which the modules of {path} fit the chain: {found}");
    request.refuse(cause, "compare the chain with these shapes, and give the order in `layers`")
}
