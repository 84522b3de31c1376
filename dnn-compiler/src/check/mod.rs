//! Compares a network with its trainer's sample outputs.

mod difference;
mod sequences;
#[cfg(test)]
mod tests;

use std::slice::ChunksExact;

use self::difference::{Difference, worst};

use crate::error::{Error, Refusal};
use crate::files::{FilePath, Files};
use crate::graph::{Network, Sequence};
use crate::limits;
use crate::model::Model;
use crate::storage::Rounding;
use crate::tensors::{self, StoredData, StoredTensor};
use crate::text::{printable, quoted};

const HOW_TO_SAVE: &str = "save `np.savez(path, inputs=x, outputs=y)`, with one example a row";

/// What may be to blame for a disagreement, beside the chain.
#[derive(Clone, Copy, Default)]
pub struct Suspects<'a> {
    /// The network before `storage` and `precision`, and what those are.
    pub unrounded: Option<(&'a Network, Rounding)>,
    /// Why the weight file would have been refused without samples.
    pub doubt: Option<&'a Error>,
}

/// Fails unless the model maps each row of the file's `inputs` to that row of its `outputs`, within
/// `tolerance` times the row's largest magnitude, which counts as at least 1. A stream's rows are the
/// steps of its sequences, each of which starts from rest.
pub fn samples(
    files: &mut Files,
    path: &FilePath,
    model: &Model,
    suspects: Suspects,
    tolerance: f64,
) -> Result<(), Refusal> {
    let tensors = tensors::read(path.shown(), &files.read(path)?)?.tensors;
    let (path, network) = (printable(path.shown()), &model.network);
    Samples::new(&path, &tensors, network, model.stream.is_some())?
        .compare(network, suspects, tolerance)
}

struct Samples<'a> {
    path: &'a str,
    inputs: Rows<'a>,
    outputs: Rows<'a>,
    /// The rows in each sequence, if the network is a stream.
    steps: Option<usize>,
}

struct Rows<'a> {
    rows: ChunksExact<'a, f32>,
    are_integers: bool,
}

impl<'a> Samples<'a> {
    fn new(
        path: &'a str,
        tensors: &'a [StoredTensor],
        network: &Network,
        is_stream: bool,
    ) -> Result<Self, Refusal> {
        let find = |name| tensors.iter().find(|tensor| tensor.name == name);
        let (Some(inputs), Some(outputs)) = (find("inputs"), find("outputs")) else {
            let mut names: Vec<_> = tensors.iter().take(6).map(|t| quoted(&t.name)).collect();
            names.extend((tensors.len() > names.len()).then(|| "…".to_owned()));
            let names = names.join(", ");
            let cause = format!("`check` needs `inputs` and `outputs`, but {path} has {names}");
            return Err(Refusal::new(cause, HOW_TO_SAVE));
        };
        let steps = is_stream.then(|| sequences::steps(path, [inputs, outputs], network));
        let steps = steps.transpose()?;
        let inputs = Rows::new(path, inputs, network.inputs())?;
        let outputs = Rows::new(path, outputs, network.outputs())?;

        let (count, output_count) = (inputs.rows.len(), outputs.rows.len());
        if count != output_count {
            let cause = format!(
                "the rows of {path} differ in number: {count} in `inputs`, {output_count} in `outputs`"
            );
            return Err(Refusal::new(cause, HOW_TO_SAVE));
        }
        let work = network.graph.work();
        if work > limits::CHECK_ROW_WORK {
            return Err(Refusal::new(
                format!("even one row of {path} would take this network too long to check"),
                "remove `check`, and compare the results in a test",
            ));
        }
        let most = (limits::CHECK_WORK / work).max(1);
        if count > most {
            let (rows, enough) = match is_stream {
                true => ("steps", "a little more than the stream remembers catches"),
                false => ("rows", "a few dozen catch"),
            };
            return Err(Refusal::new(
                format!(
                    "{path} has {count} {rows}, but at most {most} are checked for this network"
                ),
                format!("save fewer {rows}: every build runs them all, and {enough} a mistake"),
            ));
        }
        Ok(Self { path, inputs, outputs, steps })
    }

    /// A row as messages name it.
    fn place(&self, row: usize) -> String {
        match self.steps {
            None => format!("row {row}"),
            Some(steps) if steps == self.inputs.rows.len() => format!("step {row}"),
            Some(steps) => format!("step {} of sequence {}", row % steps, row / steps),
        }
    }

    fn compare(
        &self,
        network: &Network,
        suspects: Suspects,
        tolerance: f64,
    ) -> Result<(), Refusal> {
        let failures = self.failures(network, tolerance)?;
        let failed = failures.len();
        let first_step =
            self.steps.and_then(|steps| failures.iter().map(|at| at.row % steps).min());
        let Some(worst) = worst(failures) else { return Ok(()) };
        let help = worst.help(first_step);
        let help = match (suspects.unrounded, suspects.doubt) {
            (Some((unrounded, rounding)), _) if self.failures(unrounded, tolerance)?.is_empty() => {
                worst.help_for_rounding(rounding, self.outputs.are_integers)
            }
            (_, Some(doubt)) => {
                format!("{help}\nnote: the cause may also be that {}", doubt.first().1)
            }
            (_, None) if network.graph.is_quantized() || network.parameters.were_bytes => format!(
                "{help}\nnote: the model is quantized, and interpreters differ in their rounding. \
                 TensorFlow Lite Micro's is ours, where values are in 8 bits"
            ),
            (_, None) => help,
        };
        let (path, count, place) = (self.path, self.inputs.rows.len(), self.place(worst.row));
        let rows = if self.steps.is_some() { "steps" } else { "rows" };
        let cause = format!(
            "the network disagrees with {path} in {failed} of {count} {rows}, most in {place}: {worst}"
        );
        Err(Refusal::new(cause, help))
    }

    /// The worst difference in each row that fails.
    fn failures(&self, network: &Network, tolerance: f64) -> Result<Vec<Difference>, Refusal> {
        let path = self.path;
        let rows = self.inputs.rows.clone().zip(self.outputs.rows.clone());
        let mut failures = Vec::new();
        let mut sequence = Sequence::from_rest(network);
        for (row, (input, expected)) in rows.enumerate() {
            if row.is_multiple_of(self.steps.unwrap_or(1)) {
                sequence = Sequence::from_rest(network);
            }
            if let Some(number) = expected.iter().find(|number| !number.is_finite()) {
                let place = self.place(row);
                return Err(Refusal::new(
                    format!("{place} of `outputs` in {path} holds {number}, which matches nothing"),
                    "save only samples whose outputs are finite",
                ));
            }
            let input: Vec<f64> = input.iter().map(|&x| x.into()).collect();
            let found = sequence.step(&input).ok_or_else(hidden_constants)?;

            let scale = f64::from(expected.iter().fold(1.0, |scale, x| x.abs().max(scale)));
            // However large a label is, its neighbour is another class.
            let ceiling = if self.outputs.are_integers { 0.5 } else { f64::INFINITY };
            let allowed = (tolerance * scale).min(ceiling);
            let differences =
                found.into_iter().zip(expected).enumerate().map(|(column, (found, &expected))| {
                    Difference { row, column, found, expected, scale, allowed }
                });
            failures.extend(worst(differences.filter(Difference::fails)));
        }
        Ok(failures)
    }
}

impl<'a> Rows<'a> {
    /// Takes as one row the last axes that make up `width`, so that images need no flattening
    /// and one output or one example needs no axis of its own.
    fn new(path: &str, tensor: &'a StoredTensor, width: usize) -> Result<Self, Refusal> {
        let StoredTensor { name, shape, data } = tensor;
        let refuse = |cause: String, help: &str| {
            Err(Refusal::new(format!("`{name}` in {path} {cause}"), help))
        };
        let (numbers, are_integers) = match data {
            StoredData::Float(numbers) => (numbers, false),
            StoredData::Integer(numbers) => (numbers, true),
            StoredData::Other(kind) => {
                return refuse(format!("holds {kind} values"), "save it as float32");
            }
        };
        if numbers.is_empty() {
            return refuse("is empty, so there is nothing to check".into(), HOW_TO_SAVE);
        }
        // Labels for as many examples as there are classes must not pass for one row.
        let are_labels = are_integers && name == "outputs" && shape.len() == 1 && width > 1;
        let fits = |axis| shape[axis..].iter().product::<usize>() == width;
        if are_labels || !(0..=shape.len()).any(fits) {
            let help = match shape[..] {
                _ if are_labels => {
                    "save the network's own outputs, one example a row, not labels: for \
                     scikit-learn, `predict_proba(x)`"
                }
                [rows, _] if rows == width => "save its transpose, which has one example a row",
                [_, 2] if width == 1 && name == "outputs" => {
                    "for a binary classifier from scikit-learn, save `predict_proba(x)[:, 1]`"
                }
                _ => HOW_TO_SAVE,
            };
            let cause = format!("has the shape {shape:?}, but the network needs [rows, {width}]");
            return refuse(cause, help);
        }
        Ok(Self { rows: numbers.chunks_exact(width), are_integers })
    }
}

fn hidden_constants() -> Refusal {
    Refusal::new(
        "`check` cannot see the value of a Rust constant in `standardize`, `scale` or `clip`",
        "write the numbers out in the chain, or save vectors in the weight file and write their \
         names, as in `standardize(\"mean\", \"std\")`",
    )
}
