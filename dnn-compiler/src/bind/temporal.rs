//! The refusals that only recurrent layers and convolutions meet.

use std::ptr;

use super::cell::{Doubt, Form, Naming};
use super::class::Class;
use super::module::{self, Module};
use super::request::{self, LayerSlot, Request};
use super::wording::{LIST_TENSORS, counted};
use crate::declaration::{CellKind, Options, Step, StepKind};
use crate::error::{Error, Refusal};
use crate::tensors::Writer;

pub const CELL_PARTS: &str = "as `(weight_ih, weight_hh, bias_ih, bias_hh)` if the gates are \
    PyTorch's, or as `(kernel, recurrent_kernel, bias)` if they are Keras's";

pub const UNRECORDED: &str = "No file records a convolution's dilation, stride, padding or groups: \
    `causal_conv` has a stride of 1, one group, and zeros before the first step";

pub fn cell_shapes() -> String {
    format!(
        "it takes a matrix for its input, one for its state, and biases, each with an output for \
         every cell of every gate; in `layers`, name its tensors {CELL_PARTS}"
    )
}

/// The step that takes a module which is not yet part of a reading.
pub fn step(module: &Module, options: &Options, writer: Writer) -> String {
    let readings = request::readings(&[*module], options, writer);
    let possible = readings.iter().flatten().filter(|module| module.widths().is_some());
    let mut steps: Vec<_> = possible.map(Module::blank_step).collect();
    steps.dedup();
    match &steps[..] {
        [only] => only.clone(),
        _ => format!("{} _", module.class.blank_step()),
    }
}

/// How the file holds the module, if that is a recurrent layer.
pub fn form(request: &Request, slot: &LayerSlot, module: &Module) -> Result<Option<Form>, Error> {
    let (Some(cell), Class::Recurrent(kind)) = (module.cell, module.class) else { return Ok(None) };
    cell.form(kind, module.layout, request.presumes).map(Some).map_err(|doubt| {
        let (unknown, help) = match doubt {
            Doubt::GateOrder => (
                "whose tensors do not tell whether its gates are in PyTorch's order or in Keras's",
                "save it under the framework's own names, or add `check = \"samples.npz\"`",
            ),
            Doubt::Reset => (
                "without biases, whose shape would tell Keras's `reset_after`",
                "add `check = \"samples.npz\"`, which confirms the default of `True`; or save \
                 zeros as its `bias`, in two rows for `True` and in one for `False`",
            ),
        };
        let cause =
            format!("{} in {} is part of a GRU {unknown}", module.described(), request.path);
        Refusal::new(cause, help).at(slot.step.site)
    })
}

/// The error if a layer of the chain has no module of its class, while one of the file has no step.
pub fn wrong_kind(request: &Request, modules: &[Module]) -> Option<Error> {
    let mut spare = module::layers(modules);
    let mut steps = request.slots.iter().filter(|slot| slot.class.is_layer()).collect::<Vec<_>>();
    // Those that agree in their widths too are paired first, so that the odd ones are left.
    for any_width in [false, true] {
        steps.retain(|slot| {
            let width = slot.width.and_then(|width| width.value.known());
            let position = spare.iter().position(|module| {
                module.class == slot.class && (any_width || module.outputs() == width)
            });
            position.map(|position| spare.remove(position)).is_none()
        });
    }
    let (slot, module) = (steps.first()?, spare.first()?);
    let (written, name, class) = (&slot.step.text, module.described(), module.class.indefinite());
    let step = step(module, request.options, request.writer);
    let (found, help) = match (module.class, slot.class) {
        (Class::Recurrent(CellKind::Rnn), Class::Dense) => {
            (class, format!("its step is `{step}`; if these are two dense layers, {LIST_TENSORS}"))
        }
        (Class::Recurrent(kind), _) => (
            format!("{class}, with {}", counted(kind.gates(), "gate")),
            format!("its step is `{step}`"),
        ),
        (Class::Convolution, _) => {
            (class, format!("its step is `{step}`, with any activation as the next step"))
        }
        (_, Class::Recurrent(_)) => (
            format!("{class}, as far as its name tells"),
            format!(
                "if it belongs to this step, list the step's tensors in `layers`, {CELL_PARTS}. \
                 Convert any other cell, such as Haiku's LSTM, before saving it"
            ),
        ),
        _ => (class, "write the trainer's activation and the width, as in `linear 8`".to_owned()),
    };
    let cause =
        format!("the chain has `{written}`, but {name} in {} is part of {found}", request.path);
    Some(Refusal::new(cause, help).at(slot.step.site))
}

/// The error if a convolution would fit its step with groups. Its weight has the inputs of one
/// group, and does not record how many there are.
pub fn grouped(request: &Request, readings: &[Vec<Module>]) -> Option<Error> {
    let wanted = request.wanted_shapes();
    let mut width = wanted.inputs;
    for (slot, wanted) in request.slots.iter().zip(wanted.slots) {
        let inputs = width;
        width = if slot.class.is_layer() { wanted.outputs } else { width };
        let (Some(inputs), Some(outputs), Some(taps)) = (inputs, width, wanted.taps) else {
            continue;
        };
        let alike = readings.iter().flatten().filter_map(|module| match module.kernel()? {
            [a, channels, b] if (a, b) == (outputs, taps) => Some((module, channels)),
            _ => None,
        });
        if alike.clone().any(|(_, channels)| channels == inputs) {
            continue;
        }
        let divides = |&(_, channels): &(_, usize)| {
            inputs.is_multiple_of(channels) && outputs.is_multiple_of(inputs / channels)
        };
        if let Some((module, channels)) = alike.clone().find(divides) {
            let cause = format!(
                "`{}` takes {inputs} values, but each output of {} in {} reads {channels}",
                slot.step.text,
                module.described(),
                request.path
            );
            let help = format!(
                "compare the width before it with the trainer's. If the convolution has {} groups, \
                 which a chain cannot compute, export the network to ONNX and use `time`",
                inputs / channels
            );
            return Some(Refusal::new(cause, help).at(slot.step.site));
        }
    }
    None
}

/// PyTorch runs nothing between the layers of one `num_layers`, so neither may the chain, unless
/// `layers` or `check` vouches for it.
pub fn stacks_are_whole(request: &Request, modules: &[Module]) -> Result<(), Error> {
    if request.options.layers.is_some() || request.presumes {
        return Ok(());
    }
    let bound = || request.slots.iter().zip(modules);
    for (slot, module) in bound() {
        let Some(Naming::Pytorch { owner, layer: Some(layer @ 1..) }) = module.naming() else {
            continue;
        };
        let below = Some(Naming::Pytorch { owner, layer: Some(layer - 1) });
        if let Some((first, earlier)) = bound().find(|(_, module)| module.naming() == below)
            && !are_neighbours(&request.chain.steps, first.step, slot.step)
        {
            let cause = format!(
                "{} in {} directly follows {}, but the chain has something between them",
                module.described(),
                request.path,
                earlier.described()
            );
            let help = "write the layers of one `num_layers` one after another";
            return Err(Refusal::new(cause, help).at(slot.step.site));
        }
    }
    Ok(())
}

fn are_neighbours(steps: &[Step], first: &Step, second: &Step) -> bool {
    let are_inside = |step: &Step| {
        let StepKind::Residual(inner) = &step.kind else { return false };
        are_neighbours(inner, first, second)
    };
    steps.windows(2).any(|pair| ptr::eq(&pair[0], first) && ptr::eq(&pair[1], second))
        || steps.iter().any(are_inside)
}
