//! Checks a chain against the graph of the model beside it. The model alone decides what runs.

use super::outline::{Outline, Part};
use super::steps::{self, Affine, Kind};
use crate::constants::{Array, Assertion, Condition, Number, same_width};
use crate::declaration::{
    Activation, Chain, Divisor, Located, Purpose, Step, StepKind, Vector, Width,
};
use crate::error::{Error, Errors, Refusal, Site};
use crate::graph::Network;
use crate::text::printable;

/// How far a constant statistic may be from the file's, relative to its size.
const STATISTICS_TOLERANCE: f32 = 1e-4;

/// Returns the checks on the chain's constants. `network` has been optimized.
pub fn verify(chain: &Chain, network: &Network, path: &str) -> Result<Vec<Assertion>, Error> {
    let path = printable(path);
    let help = "remove the chain: the file gives the architecture";
    if let Some(step) = chain.flattened().into_iter().find(|step| step.kind.is_temporal()) {
        let cause = format!("`{}` cannot be compared with the graph of {path}", step.text);
        return Err(Refusal::new(cause, help).at(step.site));
    }
    let steps = steps::of(network);
    let outline = Outline::of(&network.graph, &steps).map_err(|reason| {
        Refusal::new(format!("{path} is not a chain: {reason}"), help).at(chain.input.site)
    })?;

    let mut comparison = Comparison {
        parts: &outline.parts,
        position: 0,
        layers: 0,
        help: format!("the file's chain is {outline}"),
        path,
        differences: Vec::new(),
        assertions: Vec::new(),
    };
    comparison.width(&chain.input, outline.inputs, "the chain", "inputs");
    let last = chain.steps.last().map_or(chain.input.site, |step| step.site);
    let aligned = comparison.steps(&chain.steps).and_then(|()| comparison.end(last));

    let Comparison { differences, assertions, path, help, .. } = comparison;
    if let Err(parting) = aligned {
        // A step too many or too few makes the later ones differ too, and that is one mistake.
        let first = differences.into_iter().next().unwrap_or(parting);
        let is_dense = |step: &&&Step| matches!(step.kind, StepKind::Dense { .. });
        let written = chain.flattened().iter().filter(is_dense).count();
        let found = outline.parts.iter().filter(|part| matches!(part, Part::Dense(_))).count();
        if written == found {
            return Err(first);
        }
        let layers = if written == 1 { "layer" } else { "layers" };
        let cause = format!("the chain has {written} dense {layers}, but {path} has {found}");
        return Err(Refusal::new(cause, help).at(first.first().0));
    }
    let mut errors = Errors::default();
    differences.into_iter().for_each(|difference| errors.push(difference));
    errors.finish().map(|()| assertions)
}

/// Walks along the chain and the file together. An `Err` means that they have parted ways.
struct Comparison<'a> {
    parts: &'a [Part<'a>],
    position: usize,
    /// Dense layers so far.
    layers: usize,
    path: String,
    help: String,
    differences: Vec<Error>,
    assertions: Vec<Assertion>,
}

impl<'a> Comparison<'a> {
    fn steps(&mut self, steps: &[Step]) -> Result<(), Error> {
        for (index, step) in steps.iter().enumerate() {
            self.step(step)?;
            if let StepKind::Dense { activation, .. } = step.kind {
                self.layer_activation(step, activation, &steps[index + 1..]);
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        match (&step.kind, self.next()) {
            (StepKind::Dense { width, .. }, Some(Part::Dense(found))) => {
                self.layers += 1;
                self.width(width, found, &format!("layer {}", self.layers), "outputs");
            }
            (StepKind::Activation(written), Some(Part::Activation(found))) => {
                self.require(*written == found, step);
            }
            (StepKind::LayerNorm { epsilon }, Some(Part::Step(Kind::LayerNorm(found))))
            | (StepKind::RmsNorm { epsilon }, Some(Part::Step(Kind::RmsNorm(found)))) => {
                self.require(epsilon == found, step);
            }
            (StepKind::Clip { low, high }, Some(Part::Step(&Kind::Clip(min, max)))) => {
                self.clip([(low, min), (high, max)], step);
            }
            (StepKind::Standardize { mean, std, .. }, Some(Part::Step(Kind::Affine(affine)))) => {
                self.statistics(mean, std, affine);
            }
            (StepKind::Scale(factor), Some(Part::Step(Kind::Affine(affine))))
                if affine.is_scale() =>
            {
                let factors = affine.statistics().map(|(_, std)| (1.0 / std, 1.0 / std.abs()));
                self.statistic(factor, Purpose::Factor, r#"scale("scale")"#, factors.collect());
            }
            (StepKind::BatchNorm { .. }, Some(Part::Step(Kind::Affine(_)))) => {}
            (StepKind::BatchNorm { .. }, _) if self.is_beside_layer() => return Ok(()),
            (StepKind::Standardize { .. } | StepKind::Scale(_), _) if self.may_be_folded(step) => {
                return Ok(());
            }
            (StepKind::Residual(inner), Some(Part::Open)) => {
                self.position += 1;
                self.steps(inner)?;
                if !matches!(self.next(), Some(Part::Close)) {
                    return Err(self.parting("this `residual` ends").at(step.site));
                }
            }
            _ => return Err(self.other_step(step).at(step.site)),
        }
        self.position += 1;
        Ok(())
    }

    fn end(&self, last: Site) -> Result<(), Error> {
        self.next().map_or(Ok(()), |_| Err(self.parting("the chain ends").at(last)))
    }

    fn next(&self) -> Option<Part<'a>> {
        self.parts.get(self.position).copied()
    }

    /// Whether a batch norm here could have been folded away, by the exporter or by us.
    fn is_beside_layer(&self) -> bool {
        let mut neighbours = self.parts[self.position.saturating_sub(1)..].iter().take(2);
        neighbours.any(|part| matches!(part, Part::Dense(_)))
    }

    /// Whether the part before may have taken the step in. That leaves no numbers to check
    /// constants against, so only names of tensors pass.
    fn may_be_folded(&self, step: &Step) -> bool {
        let takes_it_in = match self.parts[..self.position].last() {
            Some(Part::Dense(_)) => true,
            Some(Part::Step(Kind::Affine(_))) => {
                matches!(step.kind, StepKind::Scale(_))
            }
            _ => false,
        };
        let is_name =
            |(_, vector): &(_, &Located<Vector>)| matches!(vector.value, Vector::Tensor(_));
        takes_it_in && step.kind.vectors().iter().all(is_name)
    }

    fn layer_activation(&mut self, step: &Step, written: Activation, rest: &[Step]) {
        // In `linear 8 => batch_norm => relu`, the file's activation is for a later step.
        let comes_later = rest
            .iter()
            .find(|step| !matches!(step.kind, StepKind::BatchNorm { .. }))
            .is_some_and(|step| matches!(step.kind, StepKind::Activation(_)));
        let found = match self.next() {
            _ if written == Activation::Linear && comes_later => return,
            Some(Part::Activation(found)) => {
                self.position += 1;
                found
            }
            _ => Activation::Linear,
        };
        if written != found {
            let Self { layers, path, .. } = self;
            let written = &step.text;
            let cause = format!("layer {layers} is `{written}`, but in {path} it is `{found}`");
            self.differences.push(self.refusal(cause).at(step.site));
        }
    }

    fn width(&mut self, written: &Width, found: usize, subject: &str, what: &str) {
        let shown = written.value.quoted();
        let cause = format!("{subject} has {shown} {what}, but in {} it has {found}", self.path);
        match same_width(&written.value, &found.into(), self.refusal(cause), written.site) {
            Ok(assertion) => self.assertions.extend(assertion),
            Err(difference) => self.differences.push(difference),
        }
    }

    fn clip(&mut self, bounds: [(&Number, f32); 2], step: &Step) {
        let mut literals_agree = true;
        let mut conditions = Vec::new();
        for (written, found) in bounds {
            match written {
                Number::Literal(written) => literals_agree &= *written == found,
                Number::Constant(..) => conditions.push(Condition::Is(written.clone(), found)),
            }
        }
        self.require(literals_agree, step);
        if !conditions.is_empty() {
            self.assert(Condition::All(conditions), self.other_step(step), step.site);
        }
    }

    /// The file's statistics are the ones that run, so constants must not say otherwise.
    fn statistics(&mut self, mean: &Located<Vector>, std: &Located<Vector>, found: &Affine) {
        // A mean near zero is measured against the spread about it.
        let means = found.statistics().map(|(mean, std)| (mean, mean.abs() + std.abs()));
        let stds = found.statistics().map(|(_, std)| (std, std.abs()));
        let named = r#"standardize("mean", "std")"#;
        self.statistic(mean, Purpose::Mean, named, means.collect());
        self.statistic(std, Purpose::Divisor(Divisor::default()), named, stds.collect());
    }

    /// `found` holds each number with its size. `named` is the step with names for its numbers.
    fn statistic(
        &mut self,
        written: &Located<Vector>,
        purpose: Purpose,
        named: &str,
        found: Vec<(f64, f64)>,
    ) {
        let array = match &written.value {
            Vector::Tensor(_) => return,
            Vector::Constant(constant) => constant.array(purpose, found.len().into()),
            Vector::Uniform(number) => {
                Array::Repeated(Number::Literal(*number), found.len().into())
            }
        };
        let ranges = found.into_iter().map(|(number, size)| {
            let (number, margin) = (number as f32, size as f32 * STATISTICS_TOLERANCE);
            [number - margin, number + margin]
        });
        let condition = Condition::Within(array, ranges.collect());
        let what = match purpose {
            Purpose::Mean => "means",
            Purpose::Divisor(_) => "standard deviations",
            Purpose::Factor => "factors",
        };
        let cause = format!("these {what} are not the ones in {}", self.path);
        let help = format!("write `{named}`, which stands for the file's own numbers");
        self.assert(condition, Refusal::new(cause, help), written.site);
    }

    fn assert(&mut self, condition: Condition, refusal: Refusal, site: Site) {
        self.assertions.push(Assertion { condition, refusal, site });
    }

    fn require(&mut self, agrees: bool, step: &Step) {
        if !agrees {
            self.differences.push(self.other_step(step).at(step.site));
        }
    }

    fn other_step(&self, step: &Step) -> Refusal {
        self.parting(&format!("the chain has `{}`", step.text))
    }

    /// Sets what the chain does here beside what the file does.
    fn parting(&self, written: &str) -> Refusal {
        let found = match self.next() {
            None => "ends".to_owned(),
            Some(Part::Dense(_)) => "has a dense layer".to_owned(),
            Some(Part::Activation(found)) => format!("has `{found}`"),
            Some(Part::Step(kind)) => format!("has `{kind}`"),
            Some(Part::Open) => "has `residual`".to_owned(),
            Some(Part::Close) => "ends a `residual`".to_owned(),
        };
        self.refusal(format!("{written} where {} {found}", self.path))
    }

    fn refusal(&self, cause: String) -> Refusal {
        Refusal::new(cause, &self.help)
    }
}
