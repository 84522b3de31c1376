//! Decides which tensor of a weight file belongs to which step of a chain.
//!
//! The tensors are grouped into *modules*, one for each layer or norm, and the chain has a
//! *slot* for each. A *reading* is the file's modules with a layout chosen for their matrices.
//!
//! A wrong guess would compile and give plausible numbers. So every reading and order that the
//! names allow is tried against the shapes, and exactly one must fit. Only where `check` will test
//! the result is the likeliest one taken.

mod bookkeeping;
mod cell;
mod cell_names;
mod class;
mod fit;
mod grouping;
mod leftover;
mod listed;
mod mismatch;
mod module;
mod numbering;
mod order;
mod policy;
mod positional;
mod reader;
mod request;
mod search;
mod skeleton;
mod statistics;
mod temporal;
mod tensor_index;
mod values;
mod widths;
mod wording;

use self::module::Module;
use self::request::Request;
use self::tensor_index::TensorIndex;
use crate::chain::Binding;
use crate::constants::Assertion;
use crate::declaration::{Chain, File, Step, advice};
use crate::error::{Error, Errors, Refusal, both};
use crate::tensors::{StoredTensor, TensorFile, Writer};
use crate::text::quoted;

pub use self::skeleton::chain_needed;

/// A file's tensors in a chain's steps.
pub struct Bound {
    pub binding: Binding,
    /// Assertions that the widths written as constants equal the file's.
    pub assertions: Vec<Assertion>,
    /// Why the file would have been refused, if only `check` can confirm this reading.
    pub doubt: Option<Error>,
}

pub fn bind(chain: &Chain, file: &File, stored: &TensorFile) -> Result<Bound, Error> {
    let bound = bind_tensors(chain, file, &policy::with_waivers(stored, file), stored.writer)?;
    if let Some(policy) = &stored.policy {
        policy::confirm(policy, chain, &bound.binding, file)?;
    }
    Ok(bound)
}

/// Binds without guessing. If that fails and there is a `check`, binds the likeliest reading.
fn bind_tensors(
    chain: &Chain,
    file: &File,
    tensors: &[StoredTensor],
    writer: Writer,
) -> Result<Bound, Error> {
    let request = Request::new(chain, file, writer);
    let tensor_index = TensorIndex::new(tensors, &request.path);
    match attempt(&request, &tensor_index) {
        Err(doubt) if file.options.check.is_some() => {
            let request = Request { presumes: true, ..Request::new(chain, file, writer) };
            Ok(Bound { doubt: Some(doubt), ..attempt(&request, &tensor_index)? })
        }
        certain => certain,
    }
}

fn attempt<'a>(request: &Request<'a>, tensor_index: &TensorIndex<'a>) -> Result<Bound, Error> {
    let (statistics, ignored) =
        both(statistics::find(request, tensor_index), tensor_index.ignored(request.options))?;
    let named = statistics.iter().map(|statistic| statistic.tensor.value);
    let available = tensor_index.without(ignored.into_iter().chain(named));

    let sequence = positional::sequence(&available).filter(|_| request.options.layers.is_none());
    let groupings = match (&request.options.layers, &sequence) {
        (Some(layers), _) => vec![listed::modules(request, layers, tensor_index)?],
        (None, Some(sequence)) => positional::groupings(request, sequence)?,
        (None, None) => vec![request.modules(&available)],
    };
    let modules = fit::only(request, &groupings, &available)?;
    if let Some(sequence) = sequence.filter(|_| !request.presumes) {
        positional::refuse_sorted(request, &sequence, &modules)?;
    }

    let checks = both(
        leftover::refuse(request, &modules, &groupings[0], &available),
        both(defaults_are_meant(request, &modules), temporal::stacks_are_whole(request, &modules)),
    );
    let (_, binding) = both(checks, values::extract(request, &modules, &statistics))?;
    let assertions = widths::compare(request, &modules, &widths::shown(request, &modules))?;
    Ok(Bound { binding, assertions, doubt: None })
}

/// Refuses a step such as a bare `gelu`, whose default differs between frameworks, unless the
/// tensors' names show that PyTorch trained the network.
fn defaults_are_meant(request: &Request, modules: &[Module]) -> Result<(), Error> {
    let Some(foreign) = modules.iter().find_map(|module| module.foreign_tensor(request.writer))
    else {
        return Ok(());
    };
    let mut errors = Errors::default();
    for Step { text, site, .. } in request.chain.flattened() {
        if let Some(defaults) = advice::disputed_default(text) {
            let cause = format!(
                "frameworks disagree on `{text}`, and {} in {} is not a PyTorch name",
                quoted(&foreign.name),
                request.path
            );
            let help = format!("write what the trainer has; the defaults are {defaults}");
            errors.push(Refusal::new(cause, help).at(*site));
        }
    }
    errors.finish()
}
