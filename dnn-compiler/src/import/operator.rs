//! What every operator or layer of a file goes through.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Fault, Outcome, Result, Severity};
use crate::builder::tensor::Tensor;

/// The results that `lower` makes of `inputs`, or a fault that names the `subject`, such as
/// "the layer `conv_1` in model.keras". In a stream, `lower` may be given other inputs too.
pub fn operator(
    b: &TensorBuilder,
    subject: &str,
    severity: Severity,
    inputs: &[Tensor],
    mut lower: impl FnMut(&[Tensor]) -> Result<Vec<Tensor>>,
) -> Outcome<Vec<Tensor>> {
    b.begin(subject);
    let mut attempt = |inputs: &[Tensor]| {
        inputs.iter().try_for_each(|input| b.pay_to_read(input))?;
        let results = lower(inputs)?;
        for result in &results {
            result.shape.checked_volume()?;
            b.conclude(result)?;
        }
        Ok(results)
    };
    let mut results = attempt(inputs);
    // What cannot be done along time can still be done with a fixed number of last steps.
    if results.is_err() && inputs.iter().any(|x| b.tail(x).is_some()) {
        let tails = inputs.iter().map(|x| b.tail(x).unwrap_or_else(|| x.clone()));
        results = attempt(&Vec::from_iter(tails)).or(results);
    }
    results.map_err(|reason| Fault::new(subject, b.reworded(reason), severity))
}
