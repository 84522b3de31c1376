//! Compares a network with its trainer's sample outputs.

#[cfg(test)]
mod tests;

use std::slice::ChunksExact;

use crate::error::{Error, Refusal};
use crate::files::{FilePath, Files};
use crate::graph::{Graph, Network, Node, Op};
use crate::limits;
use crate::tensors::{self, StoredData, StoredTensor};
use crate::text::{printable, quoted};

const HOW_TO_SAVE: &str = "save `np.savez(path, inputs=x, outputs=y)`, with one example a row";

/// What may be to blame for a disagreement, beside the chain.
#[derive(Clone, Copy, Default)]
pub struct Suspects<'a> {
    /// The network before `storage = f16`.
    pub unrounded: Option<&'a Network>,
    /// Why the weight file would have been refused without samples.
    pub doubt: Option<&'a Error>,
}

/// Fails unless `network` maps each row of the file's `inputs` to that row of its `outputs`, within
/// `tolerance` times the row's largest magnitude, which counts as at least 1.
pub fn samples(
    files: &mut Files,
    path: &FilePath,
    network: &Network,
    suspects: Suspects,
    tolerance: f64,
) -> Result<(), Refusal> {
    let tensors = tensors::read(path.shown(), &files.read(path)?)?.tensors;
    Samples::new(&printable(path.shown()), &tensors, network)?.compare(network, suspects, tolerance)
}

struct Samples<'a> {
    path: &'a str,
    inputs: Rows<'a>,
    outputs: Rows<'a>,
}

struct Rows<'a> {
    rows: ChunksExact<'a, f32>,
    are_integers: bool,
}

/// How one output differs from the trainer's.
struct Difference {
    row: usize,
    column: usize,
    found: f64,
    expected: f32,
    /// The row's largest magnitude, or 1.
    scale: f64,
    allowed: f64,
}

impl<'a> Samples<'a> {
    fn new(path: &'a str, tensors: &'a [StoredTensor], network: &Network) -> Result<Self, Refusal> {
        let find = |name| tensors.iter().find(|tensor| tensor.name == name);
        let (Some(inputs), Some(outputs)) = (find("inputs"), find("outputs")) else {
            let mut names: Vec<_> = tensors.iter().take(6).map(|t| quoted(&t.name)).collect();
            names.extend((tensors.len() > names.len()).then(|| "…".to_owned()));
            let cause = format!(
                "`check` needs `inputs` and `outputs`, but {path} has {}",
                names.join(", ")
            );
            return Err(Refusal::new(cause, HOW_TO_SAVE));
        };
        let inputs = Rows::new(path, inputs, network.inputs())?;
        let outputs = Rows::new(path, outputs, network.outputs())?;

        let (count, output_count) = (inputs.rows.len(), outputs.rows.len());
        if count != output_count {
            let cause = format!(
                "the rows of {path} differ in number: {count} in `inputs`, {output_count} in `outputs`"
            );
            return Err(Refusal::new(cause, HOW_TO_SAVE));
        }
        let most = (limits::CHECK_WORK / work(&network.graph)).max(1);
        if count > most {
            return Err(Refusal::new(
                format!("{path} has {count} rows, but at most {most} are checked for this network"),
                "save fewer rows: every build runs them all, and a few dozen catch a mistake",
            ));
        }
        Ok(Self { path, inputs, outputs })
    }

    fn compare(
        &self,
        network: &Network,
        suspects: Suspects,
        tolerance: f64,
    ) -> Result<(), Refusal> {
        let failures = self.failures(network, tolerance)?;
        let failed = failures.len();
        let Some(worst) = worst(failures) else { return Ok(()) };
        let help = match (suspects.unrounded, suspects.doubt) {
            (Some(unrounded), _) if self.failures(unrounded, tolerance)?.is_empty() => {
                worst.help_for_rounding(self.outputs.are_integers)
            }
            (_, Some(doubt)) => {
                format!("{}\nnote: the cause may also be that {}", worst.help(), doubt.first().1)
            }
            (_, None) => worst.help().to_owned(),
        };
        Err(Refusal::new(worst.cause(self.path, failed, self.inputs.rows.len()), help))
    }

    /// The worst difference in each row that fails.
    fn failures(&self, network: &Network, tolerance: f64) -> Result<Vec<Difference>, Refusal> {
        let path = self.path;
        let rows = self.inputs.rows.clone().zip(self.outputs.rows.clone());
        let mut failures = Vec::new();
        for (row, (input, expected)) in rows.enumerate() {
            if let Some(number) = expected.iter().find(|number| !number.is_finite()) {
                return Err(Refusal::new(
                    format!(
                        "row {row} of `outputs` in {path} holds {number}, which matches nothing"
                    ),
                    "save only samples whose outputs are finite",
                ));
            }
            let input: Vec<f64> = input.iter().map(|&x| x.into()).collect();
            let found = network.evaluate(&input).ok_or_else(hidden_constants)?;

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

impl Difference {
    fn size(&self) -> f64 {
        (self.found - f64::from(self.expected)).abs()
    }

    fn fails(&self) -> bool {
        self.size().is_nan() || self.size() > self.allowed
    }

    fn cause(&self, path: &str, failed: usize, count: usize) -> String {
        let Self { row, column, expected, allowed, .. } = self;
        let (found, size) = (self.found as f32, self.size());
        format!(
            "the network disagrees with {path} in {failed} of {count} rows, most in row {row}: \
             output {column} is {found:?} instead of {expected:?}, a difference of {size:.1e} where \
             {allowed:.1e} is allowed"
        )
    }

    fn help(&self) -> &'static str {
        if !self.size().is_finite() {
            "look for NaN, infinity or a huge number in that row of `inputs`"
        } else if self.size() < 0.01 * self.scale {
            "compare the form of GELU, each slope and each epsilon with the trainer's; if \
             the trainer's lower precision explains it, raise `tolerance`"
        } else {
            "compare each activation, the last one too, and any scaling of inputs with the \
             trainer's; make the samples in evaluation mode, from these very weights"
        }
    }

    /// No tolerance lets a wrong integer pass.
    fn help_for_rounding(&self, is_integer: bool) -> String {
        let help = "it agrees until its weights are rounded: remove `storage = f16`";
        // Twice the difference is still above it when cut to one digit.
        let tolerance = 2.0 * self.size() / self.scale;
        match is_integer || !tolerance.is_finite() {
            true => help.to_owned(),
            false => format!("{help}, or accept the difference with `tolerance = {tolerance:.0e}`"),
        }
    }
}

/// The first of the largest differences, where NaN is larger than any.
fn worst(differences: impl IntoIterator<Item = Difference>) -> Option<Difference> {
    let relative = |difference: &Difference| (difference.size() / difference.scale).abs();
    differences.into_iter().min_by(|a, b| relative(b).total_cmp(&relative(a)))
}

/// About what evaluating the graph once costs, in multiplications.
fn work(graph: &Graph) -> usize {
    let of_node = |Node { op, len }: &Node| {
        let for_each_number = match op {
            Op::Dense(layer, _) => layer.inputs,
            Op::MatMul(product, ..) => product.depth,
            Op::Reduce { length, .. } => 32 * length,
            Op::Scan(scan, ..) => work(&scan.body).saturating_mul(scan.steps) / len,
            Op::Input(_)
            | Op::Parameter(_)
            | Op::Unary(..)
            | Op::Binary(..)
            | Op::Select(..)
            | Op::Rowwise { .. }
            | Op::View(..)
            | Op::Concat { .. }
            | Op::Lookup { .. }
            | Op::Gate(..)
            | Op::State { .. }
            | Op::History { .. } => 0,
        };
        len.saturating_mul(32 + for_each_number).saturating_add(256)
    };
    graph.nodes.iter().map(of_node).fold(0, usize::saturating_add)
}

fn hidden_constants() -> Refusal {
    Refusal::new(
        "`check` cannot see the value of a Rust constant in `standardize`, `scale` or `clip`",
        "write the numbers out in the chain, or save vectors in the weight file and write their \
         names, as in `standardize(\"mean\", \"std\")`",
    )
}
