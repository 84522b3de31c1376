//! The tensors that `standardize` and `scale` name.

use std::rc::Rc;

use super::module::{Module, vector_length};
use super::reader::Reader;
use super::request::Request;
use super::tensor_index::TensorIndex;
use super::wording::{described, literal};
use crate::declaration::{Divisor, Located, Purpose, Step, Vector};
use crate::error::{Error, Errors, Refusal};
use crate::tensors::names::{self, SEPARATORS};
use crate::tensors::{StoredData, StoredTensor};
use crate::text::quoted;

/// A tensor that a step names, and what the step does with it.
pub struct Statistic<'a> {
    pub tensor: Located<&'a StoredTensor>,
    step: &'a Step,
    purpose: Purpose,
    /// How many layers come before the step. Norms do not count.
    depth: usize,
}

/// What a name can say that a tensor holds.
#[derive(Clone, Copy, PartialEq)]
enum StatisticKind {
    Mean,
    Deviation,
    Variance,
    /// `log_std`, `inv_var`.
    Transformed,
}

/// Looks up the tensors that the steps name, in the order of the chain.
pub fn find<'a>(
    request: &Request<'a>,
    tensor_index: &TensorIndex<'a>,
) -> Result<Vec<Statistic<'a>>, Error> {
    let mut errors = Errors::default();
    let (mut statistics, mut depth) = (Vec::new(), 0);
    for step in request.chain.flattened() {
        depth += usize::from(step.kind.width().is_some());
        for (purpose, &Located { ref value, site }) in step.kind.vectors() {
            let Vector::Tensor(name) = value else { continue };
            let Some(tensor) = errors.keep(tensor_index.tensor(name, site)) else { continue };
            if !request.presumes
                && let Some(refusal) = misuse(tensor, purpose, &request.path)
            {
                errors.push(refusal.at(site));
            }
            let tensor = Located { value: tensor, site };
            statistics.push(Statistic { tensor, step, purpose, depth });
        }
    }
    errors.finish().map(|()| statistics)
}

/// The refusal of a tensor whose name says that it is something else than the step takes it for.
fn misuse(tensor: &StoredTensor, purpose: Purpose, path: &str) -> Option<Refusal> {
    let name = literal(&tensor.name);
    let epsilon = "with the trainer's epsilon for the blank, or without the sum if it adds none";
    let (wanted, noun) = match purpose {
        Purpose::Mean => (StatisticKind::Mean, "the mean"),
        Purpose::Divisor(Divisor { inside_root: Some(_), .. }) => {
            (StatisticKind::Variance, "a variance")
        }
        Purpose::Divisor(_) => (StatisticKind::Deviation, "a standard deviation"),
        Purpose::Factor => return None,
    };
    let (found, help) = match (named_kind(&tensor.name).filter(|&found| found != wanted)?, wanted) {
        (StatisticKind::Mean, _) | (_, StatisticKind::Mean) => {
            ("another statistic", "name the mean first, and then what divides".to_owned())
        }
        (StatisticKind::Variance, _) => (
            "a variance",
            format!(
                "write `sqrt({name} + _)` or `sqrt({name}) + _`, as the trainer does, {epsilon}"
            ),
        ),
        (StatisticKind::Deviation, _) => {
            ("a standard deviation", format!("write `{name} + _` without `sqrt`, {epsilon}"))
        }
        (StatisticKind::Transformed, _) => {
            ("a logarithm or a reciprocal", "save what the trainer divides by".to_owned())
        }
    };
    let tensor = quoted(&tensor.name);
    let cause = format!("{tensor} in {path} is named as {found}, but is used as {noun}");
    Some(Refusal::new(cause, help))
}

/// The statistic that the last level of a name says it is, if it says exactly one: `mean_std.var`
/// is a variance, but `sqrt_var` and `var_scale` may be anything.
fn named_kind(name: &str) -> Option<StatisticKind> {
    const WORDS: [(StatisticKind, &str); 3] = [
        (StatisticKind::Mean, "mean means mu"),
        (StatisticKind::Deviation, "std stds stdev stddev deviation deviations sd scale sqrt"),
        (StatisticKind::Variance, "var vars variance variances"),
    ];
    let mut levels = name.rsplit(SEPARATORS).map(names::lowercase_words);
    // NNX keeps an array in `value`, and Haiku a moving average in `average`.
    let words =
        levels.find(|words| !matches!(words.concat().as_str(), "" | "value" | "average"))?;
    let has = |list: &str| words.iter().any(|word| names::is_among(word, list));
    let mut said = WORDS.iter().filter(|(_, list)| has(list)).map(|(kind, _)| *kind);
    match (said.next(), said.next()) {
        _ if has("logvar logstd invstd rstd") => Some(StatisticKind::Transformed),
        (Some(StatisticKind::Deviation | StatisticKind::Variance), None) if has("inv inverse") => {
            Some(StatisticKind::Transformed)
        }
        (only, None) => only,
        _ => None,
    }
}

impl Statistic<'_> {
    /// The numbers that the step applies, of which the tensor has one for each value or one for
    /// all. `layers` are those of the chain.
    pub fn read(
        &self,
        reader: &Reader,
        inputs: usize,
        layers: &[&Module],
    ) -> Result<Rc<[f32]>, Refusal> {
        let tensor = self.tensor.value;
        let width = layers[..self.depth].last().and_then(|layer| layer.outputs()).unwrap_or(inputs);
        if !vector_length(tensor).is_some_and(|length| length == width || length == 1) {
            let cause = format!(
                "`{}` is applied to {width} values, but takes {} from {}",
                self.step.text,
                described(tensor),
                reader.path
            );
            let help = format!(
                "move the step to where the trainer has it, or name a vector of {width} numbers"
            );
            return Err(Refusal::new(cause, help));
        }
        let mut numbers = match &tensor.data {
            StoredData::Integer(numbers) => Rc::clone(numbers),
            _ => reader.floats(tensor)?,
        };
        if let Purpose::Divisor(divisor) = self.purpose {
            let deviation = |(index, &number)| {
                deviation(divisor, number)
                    .map_err(|(found, help)| reader.wrong_number(tensor, index, found, help))
            };
            numbers = numbers.iter().enumerate().map(deviation).collect::<Result<_, _>>()?;
        }
        Ok(numbers.iter().copied().cycle().take(width).collect())
    }
}

/// What `standardize` divides by, or what is wrong with the tensor's number and the help for it.
fn deviation(divisor: Divisor, number: f32) -> Result<f32, (&'static str, &'static str)> {
    let deviation = match divisor.inside_root {
        Some(_) if number < 0.0 => {
            return Err(("a negative variance", "check that this tensor is the variance"));
        }
        Some(epsilon) => (f64::from(number) + f64::from(epsilon)).sqrt(),
        None => number.into(),
    };
    match (deviation + f64::from(divisor.added)) as f32 {
        0.0 => Err((
            "a standard deviation of zero",
            "add the trainer's epsilon with `+ _`, or save what the trainer divides by",
        )),
        f32::INFINITY => Err(("a number that overflows in the sum", "write the trainer's epsilon")),
        deviation => Ok(deviation),
    }
}
