//! The axes of a stream's samples.

use crate::error::Refusal;
use crate::graph::Network;
use crate::tensors::StoredTensor;

const HOW_TO_SAVE: &str = "save `inputs` and `outputs` as [sequences, steps, width], as PyTorch's \
    `batch_first=True` has them, with an output for every step";

/// The number of steps in each sequence.
pub fn steps(
    path: &str,
    [inputs, outputs]: [&StoredTensor; 2],
    network: &Network,
) -> Result<usize, Refusal> {
    let (sequences, steps) = axes(path, inputs, network.inputs())?;
    let cause = if axes(path, outputs, network.outputs())? != (sequences, steps) {
        let (inputs, outputs) = (&inputs.shape, &outputs.shape);
        format!(
            "`inputs` {inputs:?} and `outputs` {outputs:?} in {path} differ in their sequences or steps"
        )
    } else if steps == 1 && network.graph.has_memory() {
        format!("each sequence in {path} has one step, which cannot test what the stream remembers")
    } else {
        return Ok(steps);
    };
    Err(Refusal::new(cause, HOW_TO_SAVE))
}

/// Sequences and steps. The axes after those make up `width`, and one sequence needs no axis.
fn axes(path: &str, tensor: &StoredTensor, width: usize) -> Result<(usize, usize), Refusal> {
    let StoredTensor { name, shape, .. } = tensor;
    let is_step = |axes: &[usize]| axes.iter().product::<usize>() == width;
    let help = match shape[..] {
        // With a width of 1, this is not many sequences of one step.
        [steps, 1] if width == 1 => return Ok((1, steps)),
        [sequences, steps, ref rest @ ..] if is_step(rest) => return Ok((sequences, steps)),
        [steps, ref rest @ ..] if is_step(rest) => return Ok((1, steps)),
        [.., channels, _] if channels == width => {
            "if the channels come before time, as in PyTorch's convolutions, save `x.swapaxes(-1, -2)`"
        }
        _ => HOW_TO_SAVE,
    };
    let cause = format!(
        "`{name}` in {path} has the shape {shape:?}, but the stream needs [sequences, steps, {width}] \
         or [steps, {width}]"
    );
    Err(Refusal::new(cause, help))
}
