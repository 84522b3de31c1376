//! Compares a network with its trainer's sample outputs.

use crate::error::Refusal;
use crate::files::Files;
use crate::graph::Graph;
use crate::tensors::{self, Data, Tensor};
use crate::text::printable;

/// Fails unless `graph` maps each row of the file's `inputs` to that row of its `outputs`, within
/// `tolerance` times the row's largest magnitude, which counts as at least 1.
pub fn samples(
    files: &mut Files,
    path: &str,
    graph: &Graph,
    tolerance: f64,
) -> Result<(), Refusal> {
    let tensors = tensors::read(path, &files.read(path)?)?;
    let path = printable(path);
    let rows = |name: &str, width: usize| match tensors.iter().find(|tensor| tensor.name == name) {
        Some(Tensor { data: Data::Float(numbers) | Data::Integer(numbers), .. })
            if numbers.len() % width == 0 && !numbers.is_empty() =>
        {
            Ok(numbers.chunks(width))
        }
        _ => Err(Refusal::new(format!("{path} has no `{name}` of width {width}"), "save one")),
    };
    let inputs = rows("inputs", graph.nodes[0].width)?;
    let outputs = rows("outputs", graph[graph.output].width)?;
    if inputs.len() != outputs.len() {
        return Err(Refusal::new(
            format!("{path} has unequal rows"),
            "save one output row for each input row",
        ));
    }
    for (row, (input, expected)) in inputs.zip(outputs).enumerate() {
        let input: Vec<f64> = input.iter().map(|&x| x.into()).collect();
        let found = graph.evaluate(&input).ok_or_else(|| {
            Refusal::new("`check` cannot see Rust constants", "name tensors in `standardize`")
        })?;
        let allowed = tolerance * f64::from(expected.iter().fold(1.0f32, |a, b| a.max(b.abs())));
        if !found.iter().zip(expected).all(|(a, &b)| (a - f64::from(b)).abs() <= allowed) {
            return Err(Refusal::new(
                format!("the network disagrees with row {row} of {path}"),
                "compare each activation with the trainer's",
            ));
        }
    }
    Ok(())
}
