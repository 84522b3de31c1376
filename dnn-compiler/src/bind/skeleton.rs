//! Shows what is in a weight file that comes without a chain.

use std::fmt::Write;

use super::class::Class;
use super::module::{self, Module, vector_length};
use super::order::KnownOrder;
use super::tensor_index::{TensorIndex, difference};
use super::wording::{described, listing};
use super::{grouping, mismatch, positional, request, temporal, widths};
use crate::declaration::{CellKind, File};
use crate::error::{Error, Refusal};
use crate::tensors::{StoredTensor, Writer};
use crate::text::printable;

/// The most tensors that the error lists, each on a line.
const MOST: usize = 256;

/// Lists the tensors, and prints a chain to fill in.
pub fn chain_needed(file: &File, tensors: &[StoredTensor], writer: Writer) -> Error {
    let path = printable(file.path.value.shown());
    let tensor_index = TensorIndex::new(tensors, &path);
    let ignored = tensor_index.ignored(&file.options).unwrap_or_default();
    let available = tensor_index.without(ignored);

    let mut cause = format!("{path} holds weights, but not the activations between them. It has:");
    // Records of the training come last, and are the first to be left out.
    let records = difference(&tensor_index.tensors, available.iter().copied());
    for tensor in available.iter().chain(&records).take(MOST) {
        let _ = write!(cause, "\n  {}", described(tensor));
    }
    if tensors.len() > MOST {
        let _ = write!(cause, "\n  and {} more", tensors.len() - MOST);
    }

    let is_image_kernel = |it: &&&StoredTensor| it.shape.len() > 3 && vector_length(it).is_none();
    if let Some(kernel) = available.iter().find(is_image_kernel) {
        let help = format!(
            "a chain has no step for {}, which is shaped as a convolution over images: save the \
             whole model, with Keras's `model.save` or as ONNX; if it is another network's, name \
             it in `ignore`",
            described(kernel)
        );
        return Refusal::new(cause, help).at(file.path.site);
    }

    let modules = match positional::sequence(&available) {
        Some(sequence) => positional::layers(&sequence),
        None => grouping::by_name(&available),
    };
    let has = |class| modules.iter().any(|module| module.class == class);
    let is_obstacle = |module: &&Module| {
        module.class == Class::Bidirectional
            || module.weight.is_some_and(|weight| vector_length(weight).is_none())
    };
    let obstacle = modules.iter().filter(is_obstacle).find_map(|m| mismatch::unusable(&path, m));
    if let Some(Refusal { cause: reason, help }) = obstacle {
        return Refusal::new(cause, format!("{reason}: {help}")).at(file.path.site);
    }
    let settled = |modules: &[Module]| {
        let readings = request::readings(modules, &file.options, writer);
        widths::settled(&readings, KnownOrder::by_name).map(|order| spelt(&order))
    };
    let chain = settled(&modules).or_else(|| settled(&module::layers(&modules)));
    let mut help = format!(
        "write the chain before the `=`, with each blank as the trainer has it and any other \
         steps between: `<{}>`. A layer is its activation and its width, as in `relu 8`, and one \
         without an activation is `linear 8`",
        chain.as_deref().unwrap_or("_ => _ _ => _ _")
    );
    if chain.is_none() && modules.iter().any(|module| module.class.is_temporal()) {
        let advice = |module: &Module| {
            let step = temporal::step(module, &file.options, writer);
            format!("`{step}` for {}", module.described())
        };
        let steps = listing(modules.iter().filter(|module| module.class.is_temporal()).map(advice));
        help = format!("{help}. Among the steps, where the trainer has them, write {steps}");
    }
    if has(Class::Recurrent(CellKind::Rnn)) {
        help.push_str(". The function of `rnn` is `tanh` or `relu`");
    }
    if has(Class::Convolution) {
        help = format!("{help}. {}", temporal::UNRECORDED);
    }
    Refusal::new(cause, help).at(file.path.site)
}

/// The modules as a chain, with `_` for each activation.
fn spelt(order: &[Module]) -> String {
    let inputs = module::input_width(order).map(|inputs| inputs.to_string());
    inputs.into_iter().chain(order.iter().map(Module::blank_step)).collect::<Vec<_>>().join(" => ")
}
