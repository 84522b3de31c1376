//! GuitarML's files say beside their state dict whether the input is added to the output.

use super::stored::{StoredData, StoredTensor};
use crate::declaration::{Chain, File, Step, StepKind};
use crate::error::{Error, Refusal};
use crate::text::printable;

pub const SETTINGS: &str = "model_data";
/// The reader keeps this setting as a tensor, so that `ignore` can name it.
pub const SKIP: &str = "model_data.skip";

/// Holds the chain to the setting, and takes that out of `tensors` unless `ignore` will.
pub fn confirm_skip(
    chain: Option<&Chain>,
    file: &File,
    tensors: &mut Vec<StoredTensor>,
) -> Result<(), Error> {
    let position = tensors.iter().position(|tensor| tensor.name == SKIP);
    let Some(position) = position.filter(|_| tensors.len() > 1) else { return Ok(()) };
    if file.options.waives(SKIP) {
        return Ok(());
    }
    let skip = tensors.remove(position).data;
    let Some(chain) = chain else { return Ok(()) };
    let is = |count: usize| skip == StoredData::Float([count as f32].into());
    // The setting counts the inputs that are added. Any others are knobs.
    let adds_all = chain.input.value.known().is_none_or(is);
    let (verb, help) = match (is(0), adds_all, adds_input(chain)) {
        (true, _, false) | (false, true, true) => return Ok(()),
        (true, _, true) => ("does not add", "remove `residual`, or keep it and"),
        (false, true, false) => {
            ("adds", "put all the steps inside `residual(...)`, or add the input in Rust and")
        }
        (false, false, _) => {
            ("adds part of", "`residual` would add the knobs too: add the audio in Rust, and")
        }
    };
    let path = printable(file.path.value.shown());
    let cause = format!("`{SKIP}` in {path} says that the model {verb} its input to its output");
    let help = format!("{help} write `ignore = [\"{SKIP}\"]`");
    Err(Refusal::new(cause, help).at(chain.steps[0].site))
}

/// Whether one `residual` holds all the layers.
fn adds_input(chain: &Chain) -> bool {
    let is_residual = |step: &&Step| matches!(step.kind, StepKind::Residual(_));
    chain.steps.iter().filter(is_residual).count() == 1
        && chain.steps.iter().all(|step| step.kind.width().is_none())
}
