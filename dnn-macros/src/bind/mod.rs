//! Decides which tensor of a weight file belongs to which step of a chain.
//!
//! A wrong guess would compile and give plausible numbers. So every reading that the names allow
//! is tried against the shapes, and exactly one must fit.

mod bookkeeping;
mod catalog;
mod fit;
mod listed;
mod mismatch;
mod module;
pub mod names;
mod order;
mod positional;
mod search;
#[cfg(test)]
mod tests;
mod values;
mod widths;

use proc_macro2::Span;

use crate::chain::Binding;
use crate::error::{Error, Errors, Refusal};
use crate::model::Assertion;
use crate::syntax::{self, Chain, File, Kind, Options, Spanned, Step, Vector, Width, both};
use crate::tensors::Tensor;
use crate::text::{printable, quoted};
use catalog::Catalog;
use module::{Class, Module};

/// A step that takes a module from the file.
struct Slot<'a> {
    step: &'a Step,
    class: Class,
    /// A dense layer's outputs.
    width: Option<&'a Width>,
}

/// What the declaration asks of the file.
struct Request<'a> {
    chain: &'a Chain,
    slots: Vec<Slot<'a>>,
    options: &'a Options,
    /// The path as messages show it.
    path: String,
    /// Takes the blame for what is wrong with the file as a whole.
    span: Span,
}

/// The chain's numbers, and the assertions that its constant widths are the file's.
pub fn bind(
    chain: &Chain,
    file: &File,
    tensors: &[Tensor],
) -> Result<(Binding, Vec<Assertion>), Error> {
    let request = Request::new(chain, file);
    let catalog = Catalog::new(tensors, &request.path);
    let (statistics, ignored) = both(statistics(chain, &catalog), catalog.ignored(&file.options))?;
    let available = catalog.without(ignored.iter().chain(&statistics).copied());

    let groupings = match &file.options.layers {
        Some(layers) => vec![listed::modules(&request, layers, &catalog)?],
        None => match positional::groupings(&request, &available)? {
            Some(groupings) => groupings,
            None => vec![module::by_name(&available)],
        },
    };
    let modules = fit::only(&request, &groupings, &available)?;

    let checks = both(
        mismatch::nothing_left_over(&request, &modules, &groupings[0], &available),
        defaults_are_meant(chain, &modules, &request.path),
    );
    let (_, binding) = both(checks, values::extract(&request, &modules, &statistics))?;
    Ok((binding, widths::compare(&request, &modules)?))
}

/// The refusal of a weight file that comes without a chain.
pub fn chain_needed(file: &File, tensors: &[Tensor]) -> Error {
    let path = printable(file.path.value.shown());
    let modules = module::by_name(&Catalog::new(tensors, &path).without([]));
    let example = "write the chain before the `=`, as in `<3 => relu 4 => linear 2>`";
    let help = match widths::of_file(&modules, file.options.layout.as_ref()) {
        Some(widths) => format!("{example}; {widths}"),
        None => example.to_owned(),
    };
    let cause = format!("{path} holds weights, but not the activations between them");
    Refusal::new(cause, help).at(file.path.span)
}

impl<'a> Request<'a> {
    fn new(chain: &'a Chain, file: &'a File) -> Self {
        let slot = |step: &'a Step| match &step.kind {
            Kind::Dense { width, .. } => {
                Some(Slot { step, class: Class::Dense, width: Some(width) })
            }
            Kind::LayerNorm { .. } => Some(Slot { step, class: Class::LayerNorm, width: None }),
            Kind::BatchNorm { .. } => Some(Slot { step, class: Class::BatchNorm, width: None }),
            _ => None,
        };
        Self {
            chain,
            slots: chain.flattened().into_iter().filter_map(slot).collect(),
            options: &file.options,
            path: printable(file.path.value.shown()),
            span: file.path.span,
        }
    }

    fn count(&self, class: Class) -> usize {
        self.slots.iter().filter(|slot| slot.class == class).count()
    }

    fn refuse(&self, cause: String, help: impl Into<String>) -> Error {
        Refusal::new(cause, help).at(self.span)
    }
}

/// The tensors that `standardize` names, in order.
fn statistics<'a>(chain: &Chain, catalog: &Catalog<'a>) -> Result<Vec<&'a Tensor>, Error> {
    let mut errors = Errors::default();
    let mut tensors = Vec::new();
    for step in chain.flattened() {
        let Kind::Standardize { mean, std } = &step.kind else { continue };
        for Spanned { value, span } in [mean, std] {
            if let Vector::Tensor(name) = value {
                tensors.extend(errors.keep(catalog.tensor(name, *span)));
            }
        }
    }
    errors.finish().map(|()| tensors)
}

/// PyTorch's defaults may be taken for granted only beside PyTorch's names.
fn defaults_are_meant(chain: &Chain, modules: &[Module], path: &str) -> Result<(), Error> {
    let mut anchors = modules.iter().filter_map(Module::anchor);
    let Some(foreign) = anchors.find(|tensor| !names::is_pytorch(&tensor.name)) else {
        return Ok(());
    };
    let mut errors = Errors::default();
    for Step { text, span, .. } in chain.flattened() {
        if let Some(choices) = syntax::disputed_default(text) {
            let cause = format!(
                "frameworks disagree on `{text}`, and {} in {path} is not a PyTorch name",
                quoted(&foreign.name)
            );
            errors.push(Refusal::new(cause, format!("write {choices}")).at(*span));
        }
    }
    errors.finish()
}

/// Items with commas between them. A file with thousands of tensors must not flood the terminal.
fn listing(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 24;
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MOST).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    if shown.is_empty() { "none".to_owned() } else { shown.join(", ") }
}

/// A name as a string literal, for the user to copy.
fn literal(name: &str) -> String {
    printable(&format!("{name:?}"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A tensor's name and shape.
fn described(tensor: &Tensor) -> String {
    format!("{} {}", quoted(&tensor.name), printable(&format!("{:?}", tensor.shape)))
}
