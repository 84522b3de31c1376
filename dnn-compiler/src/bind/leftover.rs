//! Reports the tensors that no step uses.

use super::module::{Module, count_layers, vector_length};
use super::request::Request;
use super::tensor_index::{difference, ignore_line, patterns};
use super::wording::{LIST_TENSORS, all_described, counted};
use super::{grouping, mismatch, widths};
use crate::error::Error;
use crate::tensors::StoredTensor;
use crate::tensors::names::{self, SEPARATORS};

/// Fails if a tensor is left over, since it may belong to a step that the chain forgot.
pub fn refuse(
    request: &Request,
    bound: &[Module],
    all: &[Module],
    available: &[&StoredTensor],
) -> Result<(), Error> {
    let used: Vec<_> = bound.iter().flat_map(Module::tensors).collect();
    let left = difference(available, used.iter().copied());
    if left.is_empty() {
        return Ok(());
    }
    let names = all_described(&left);
    let cause =
        format!("no step uses {} of {}: {names}", counted(left.len(), "tensor"), request.path);

    let runs_critic = used.iter().any(|tensor| mentions_critic(&tensor.name));
    let (spare, doubtful): (Vec<_>, Vec<_>) = patterns(&left, &used)
        .into_iter()
        .partition(|pattern| serves_training(pattern) && !runs_critic);
    let ignore = ignore_line(&spare, !doubtful.is_empty(), request.options);
    let help = match doubtful.is_empty() {
        true => format!("their names say that only training uses them: write {ignore}"),
        false => format!(
            "{}; only if the trainer's network does not use them, name them in {ignore}, where \
             `*` stands for any text",
            remedy(request, bound, all, &left)
        ),
    };
    Err(request.refuse(cause, help))
}

/// Advice on how the chain could use the tensors that are `left`.
fn remedy(request: &Request, bound: &[Module], all: &[Module], left: &[&StoredTensor]) -> String {
    let is_bias_of = |module: &Module, tensor: &StoredTensor| {
        let lacks_bias = module.class.matrices() == 1 && module.bias.is_none();
        lacks_bias && module.outputs() == vector_length(tensor)
    };
    let may_be_bias =
        |tensor: &&StoredTensor| bound.iter().any(|module| is_bias_of(module, tensor));
    // PyTorch's states are `[layers, batch, cells]`.
    let may_be_state = |tensor: &&StoredTensor| {
        let mut cells =
            bound.iter().filter(|module| module.cell.is_some()).filter_map(Module::outputs);
        cells.any(|cells| matches!(tensor.shape[..], [_, 1, last] if last == cells))
    };
    let unused = grouping::by_name(left);
    if count_layers(all) > request.count_layers() {
        let widths = widths::of_file(request, &request.readings(all));
        widths.map_or("add the missing layers".to_owned(), |widths| {
            format!("add the missing layers: {widths}")
        })
    } else if count_layers(&unused) > 0 {
        "add the missing layers to the chain and to `layers`".to_owned()
    } else if left.iter().any(may_be_state) {
        "a chain's recurrent layers start from zeros; for a learnt first state, export the network \
         to ONNX and use `time`"
            .to_owned()
    } else if unused.is_empty() && left.iter().any(may_be_bias) {
        format!("if these are biases, {LIST_TENSORS}")
    } else {
        mismatch::add_steps(&unused)
    }
}

/// Whether a pattern covers an actor's critic, or the spread of its actions.
fn serves_training(pattern: &str) -> bool {
    let level = pattern.trim_end_matches('*').rsplit(SEPARATORS).find(|level| !level.is_empty());
    let letters = names::lowercase_words(level.unwrap_or(pattern)).concat();
    names::is_among(&letters, "critic critics logstd actorlogstd")
}

fn mentions_critic(name: &str) -> bool {
    name.to_lowercase().contains("critic")
}
