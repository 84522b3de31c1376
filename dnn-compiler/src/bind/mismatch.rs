//! Explains why a file does not fit a chain. Nothing here decides what is bound.

use super::class::Class;
use super::module::{self, Module, count_layers};
use super::order::KnownOrder;
use super::request::{LayerSlot, Request};
use super::tensor_index::difference;
use super::wording::{LAYOUTS, LIST_TENSORS, all_described, counted, described, listing};
use super::{temporal, widths};
use crate::declaration::MatrixLayout;
use crate::error::{Error, Refusal};
use crate::tensors::StoredTensor;
use crate::text::quoted;

const ADD_UNKNOWN_STEP: &str = "add the trainer's step. Vectors alone do not tell whether that is \
    `layer_norm`, `rms_norm`, `scale` or `standardize`, or a PReLU or a group norm, which need ONNX";

const SAVE_STATISTICS: &str = "save its statistics too: PyTorch's whole `state_dict()`, Flax's `batch_stats` or Haiku's state";

const OVERRIDE_NAME: &str = "name the step's tensors in parentheses in `layers`";

/// The likeliest mistake, when none of the `readings` fits.
pub fn explain(request: &Request, readings: &[Vec<Module>], available: &[&StoredTensor]) -> Error {
    let modules = &readings[0];
    contradiction(request, modules)
        .or_else(|| temporal::wrong_kind(request, modules))
        .or_else(|| wrong_class(request, modules))
        .or_else(|| wrong_count(request, readings, available))
        .or_else(|| wrong_layout(request, readings))
        .or_else(|| temporal::grouped(request, readings))
        .or_else(|| wrong_widths(request, readings))
        .or_else(|| wrong_order(request, readings))
        .or_else(|| broken_link(request, readings))
        .unwrap_or_else(|| no_order(request, modules))
}

/// Help for vectors that no step uses. It names a step only where the file tells which.
pub fn add_steps(modules: &[Module]) -> String {
    let norms: Vec<_> = modules.iter().filter(|module| !module.class.is_layer()).collect();
    let is_known = |norm: &&Module| norm.weight.is_some() && norm.class.blank_step() != "_";
    if norms.is_empty() || !norms.iter().all(is_known) {
        return ADD_UNKNOWN_STEP.to_owned();
    }
    let step = |norm: &&Module| format!("`{}` for {}", norm.class.blank_step(), norm.entry());
    format!("write each norm where the trainer has it: {}", listing(norms.iter().map(step)))
}

/// The refusal of a module that no step can take.
pub fn unusable(path: &str, module: &Module) -> Option<Refusal> {
    let (lack, help) = match module.class {
        Class::IncompleteBatchNorm => (
            "but its running statistics are missing",
            format!(
                "{SAVE_STATISTICS}; if they have other names, or its name misleads, {OVERRIDE_NAME}"
            ),
        ),
        Class::Unsupported(_) => (
            "for which a chain has no step",
            format!("export the network to ONNX; if the name misleads, {OVERRIDE_NAME}"),
        ),
        Class::Bidirectional => (
            "which needs the future, so no stream can run it",
            "export the network to ONNX, which runs over a whole window; or train the layer with \
             one direction"
                .to_owned(),
        ),
        Class::Dense
        | Class::Recurrent(_)
        | Class::Convolution
        | Class::LayerNorm
        | Class::RmsNorm
        | Class::BatchNorm
        | Class::Vectors => {
            return None;
        }
    };
    let (name, class) = (module.described(), module.class.indefinite());
    let cause = format!("{name} in {path} is named as part of {class}, {lack}");
    Some(Refusal::new(cause, format!("{help}; if it is another network's, name it in `ignore`")))
}

/// The refusal of a norm's step for a module that is neither a layer nor of its class.
pub fn other_class(request: &Request, slot: &LayerSlot, module: &Module) -> Refusal {
    let step = format!("write `{}` with the trainer's epsilon", module.class.blank_step());
    let (found, help) = match (module.class, slot.class) {
        (Class::Vectors, Class::BatchNorm) => (
            "has no running statistics beside it".to_owned(),
            format!("if the trainer has a batch norm there, {SAVE_STATISTICS}"),
        ),
        (Class::Vectors, _) => (
            "has a bias beside it".to_owned(),
            format!("compare the step with the trainer's; if it is right, {OVERRIDE_NAME}"),
        ),
        (Class::BatchNorm, _) => {
            ("is part of a batch norm, with running statistics".to_owned(), step)
        }
        (class, _) => (
            format!("is named as part of {}", class.indefinite()),
            format!("if it is one, {step}; if the name misleads, {OVERRIDE_NAME}"),
        ),
    };
    let (written, name) = (&slot.step.text, module.described());
    Refusal::new(format!("the chain has `{written}`, but {name} in {} {found}", request.path), help)
}

/// The module with its matrix in the other layout.
fn flipped<'a>(module: &Module<'a>) -> Module<'a> {
    let is_in_out = module.layout == Some(MatrixLayout::InOut);
    Module {
        layout: Some(if is_in_out { MatrixLayout::OutIn } else { MatrixLayout::InOut }),
        ..*module
    }
}

/// The error if the shapes within one module contradict each other in both layouts.
fn contradiction(request: &Request, modules: &[Module]) -> Option<Error> {
    let module = modules.iter().find(|module| {
        module.anchor().is_some() && module.widths().or(flipped(module).widths()).is_none()
    })?;
    let shapes = listing(module.tensors().map(described));
    let class = module.class.indefinite();
    let cause = format!("these tensors of {} do not make {class}: {shapes}", request.path);
    let needs = match module.class {
        Class::Dense => "a matrix, and a bias with one number for each output",
        Class::Convolution => {
            "a weight with three axes, and a bias with one number for each output"
        }
        Class::Recurrent(_) => return Some(request.refuse(cause, temporal::cell_shapes())),
        _ => "vectors of one length",
    };
    Some(request.refuse(cause, format!("it takes {needs}; {LIST_TENSORS}")))
}

/// The error if one norm of the chain has no module, while one of the file has no step.
fn wrong_class(request: &Request, modules: &[Module]) -> Option<Error> {
    let mut steps: Vec<_> = request.slots.iter().filter(|slot| !slot.class.is_layer()).collect();
    let norms = modules.iter().filter(|module| !module.class.is_layer());
    // Modules of unknown class choose last, and take an RMS norm before a layer norm, which more
    // modules suit.
    let (mut norms, unknown): (Vec<&Module>, _) =
        norms.partition(|module| module.class != Class::Vectors);
    norms.extend(unknown);
    norms.retain(|module| {
        let suited = steps.iter().enumerate().filter(|(_, slot)| module.suits(slot.class));
        let position = suited
            .min_by_key(|(_, slot)| slot.class == Class::LayerNorm)
            .map(|(position, _)| position);
        position.map(|position| steps.remove(position)).is_none()
    });
    let (slot, module) = steps.first().zip(norms.first())?;
    Some(other_class(request, slot, module).at(slot.step.site))
}

/// The error if the chain and the file differ in their number of layers, or else of norms.
fn wrong_count(
    request: &Request,
    readings: &[Vec<Module>],
    available: &[&StoredTensor],
) -> Option<Error> {
    let modules = &readings[0];
    let are_layers = count_layers(modules) != request.count_layers();
    let is_counted = |class: Class| class.is_layer() == are_layers;
    let slots: Vec<_> = request.slots.iter().filter(|slot| is_counted(slot.class)).collect();
    let found: Vec<_> = modules.iter().filter(|module| is_counted(module.class)).collect();
    if slots.len() == found.len() {
        return None;
    }
    let mut classes = slots.iter().map(|slot| slot.class).chain(found.iter().map(|m| m.class));
    let noun = if classes.any(Class::is_temporal) { "layer" } else { "dense layer" };
    let (declared, present) = match are_layers {
        true => (counted(slots.len(), noun), found.len().to_string()),
        false => {
            (counted(slots.len(), "norm"), format!("vectors for {}", counted(found.len(), "step")))
        }
    };
    let mut cause = format!("the chain has {declared}, but {} has {present}", request.path);
    if !found.is_empty() {
        cause = format!("{cause}: {}", listing(found.iter().map(|module| module.described())));
    }
    let unknown = difference(available, modules.iter().flat_map(Module::tensors));
    let surplus = slots.get(found.len());
    let help = match surplus {
        Some(_) if !unknown.is_empty() => {
            let unknown = all_described(&unknown);
            cause = format!("{cause}; the names of these tensors describe no layer: {unknown}");
            LIST_TENSORS.to_owned()
        }
        _ if are_layers => widths::advice(request, readings),
        Some(_) => "compare the chain with the trainer's network, and save all of that network's \
            tensors, with the statistics of its batch norms"
            .to_owned(),
        None => add_steps(modules),
    };
    Some(Refusal::new(cause, help).at(surplus.map_or(request.site, |slot| slot.step.site)))
}

/// The error if the chain would fit with the matrices in the other layout.
fn wrong_layout(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let modules = &readings[0];
    let matrix = modules.iter().find(|module| module.depends_on_layout())?;
    let layout = flipped(matrix).layout;
    let turned: Vec<_> = modules.iter().map(|module| Module { layout, ..*module }).collect();
    request.fit(&turned, &request.order(&turned)).ok()??;
    let name = if layout == Some(MatrixLayout::InOut) { "in_out" } else { "out_in" };
    let (reason, site) = match &request.options.layout {
        Some(given) => ("`layout`".to_owned(), given.site),
        None => (format!("the name {}", quoted(&matrix.anchor()?.name)), request.site),
    };
    let cause = format!(
        "the matrices in {} fit the chain only as {name}, but {reason} says otherwise",
        request.path
    );
    // Only a bias can tell that the layout is at fault, and not the chain.
    let help = match module::layers(modules).iter().any(|layer| layer.widths().is_none()) {
        true => format!("write `layout = {name}`, which the lengths of the biases bear out"),
        false => format!(
            "compare the widths with the trainer's; if they are right, write `layout = _`, with \
             {LAYOUTS}"
        ),
    };
    Some(Refusal::new(cause, help).at(site))
}

/// The errors of the reading that needs the fewest widths changed.
fn wrong_widths(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let help = widths::advice(request, readings);
    let errors = readings.iter().filter_map(|modules| {
        let classes = request.slots.iter().map(|slot| Some(slot.class));
        let order = widths::chained(classes, modules, &request.order(modules))?;
        widths::compare(request, &order, &help).err()
    });
    errors.min_by_key(|error| error.refusals().len())
}

/// The error if the modules would fit in another order than their numbers or `layers` give. Either
/// that order or the chain may be at fault.
fn wrong_order(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let fit = readings
        .iter()
        .find_map(|modules| request.fit(modules, &KnownOrder::free(modules.len())).ok()?)?;
    let (source, site) = match &request.options.layers {
        Some(layers) => ("`layers`", layers.site),
        None => ("their numbers", request.site),
    };
    let cause = format!(
        "the modules of {} do not fit the chain in the order of {source}: {}",
        request.path,
        listing(readings[0].iter().map(Module::described)),
    );
    let help = format!(
        "compare the chain's order of steps with the trainer's; if it is right, write {}, and fill \
         the blanks in the order that the modules run",
        module::layers_line(fit.iter().map(|_| None))
    );
    Some(Refusal::new(cause, help).at(site))
}

/// The error if a module does not take as many values as the one before it gives, so that no chain
/// could fit. It is reported for the layout in which this happens latest.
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
