//! The chain that a graph's steps make, if they make one.

use std::fmt::{self, Display};

use super::steps::{GraphStep, Kind};
use crate::declaration::Activation;
use crate::graph::Graph;
use crate::limits;

/// For each step, how many residual blocks start at it. `None` unless each step feeds the next,
/// and the blocks nest.
fn openings(graph: &Graph, steps: &[GraphStep]) -> Option<Vec<usize>> {
    let mut openings = vec![0; steps.len()];
    // The values that a skip connection could still come from, each with the step after it.
    let mut sources = vec![(Graph::INPUT, 0)];
    for (position, step) in steps.iter().enumerate() {
        if sources.last()?.0 != step.input {
            return None;
        }
        if let Kind::Add(skipped) = step.kind {
            let source = sources.iter().rposition(|source| source.0 == skipped)?;
            sources.truncate(source + 1);
            openings[sources[source].1] += 1;
        }
        sources.push((step.output, position + 1));
    }
    (sources.last()?.0 == graph.result()).then_some(openings)
}

/// For each step, how many residual blocks it is in or closes, if a chain could nest them so.
pub fn nesting(graph: &Graph, steps: &[GraphStep]) -> Option<Vec<usize>> {
    let mut depth = 0;
    let nested = |(step, openings): (&GraphStep, usize)| {
        let inside = depth + openings;
        depth = inside - usize::from(matches!(step.kind, Kind::Add(_)));
        (inside <= limits::NESTING).then_some(inside)
    };
    steps.iter().zip(openings(graph, steps)?).map(nested).collect()
}

/// The smallest things that a chain says. `relu 8` is two, and so the same as `linear 8 => relu`.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Dense(usize),
    Activation(Activation),
    /// A clip, a norm or an affine step.
    Step(&'a Kind<'a>),
    Open,
    Close,
}

pub struct Outline<'a> {
    pub inputs: usize,
    pub parts: Vec<Part<'a>>,
}

impl<'a> Outline<'a> {
    /// The reason, if no chain says what the steps do.
    pub fn of(graph: &Graph, steps: &'a [GraphStep]) -> Result<Self, String> {
        if let Some(step) = steps.iter().find(|step| matches!(step.kind, Kind::Other(_))) {
            return Err(format!("a chain has no step for its `{}`", step.kind));
        }
        if let Some(GraphStep { kind, rows, .. }) = steps.iter().find(|step| step.rows > 1) {
            return Err(format!("its `{kind}` works on {rows} rows of each example"));
        }
        if !(1..=limits::STEPS).contains(&steps.len()) {
            return Err(format!("it has {} steps", steps.len()));
        }
        let depths = nesting(graph, steps).ok_or("its steps do not follow one another")?;

        let mut parts = Vec::new();
        let (mut open, mut may_activate) = (0, false);
        for (step, depth) in steps.iter().zip(depths) {
            parts.extend((open..depth).map(|_| Part::Open));
            open = depth;
            match step.kind {
                Kind::Dense(activation) => {
                    parts.push(Part::Dense(graph[step.output].len));
                    if activation != Activation::Linear {
                        parts.push(Part::Activation(activation));
                    }
                }
                Kind::Activation(activation) if may_activate => {
                    parts.push(Part::Activation(activation));
                }
                Kind::Activation(_) => {
                    return Err(format!("its `{}` belongs to no layer", step.kind));
                }
                Kind::Add(_) => {
                    parts.push(Part::Close);
                    open -= 1;
                }
                Kind::Clip(..)
                | Kind::LayerNorm(_)
                | Kind::RmsNorm(_)
                | Kind::Affine(_)
                | Kind::Other(_) => parts.push(Part::Step(&step.kind)),
            }
            may_activate = !matches!(parts.last(), Some(Part::Activation(_)));
        }
        Ok(Self { inputs: graph[Graph::INPUT].len, parts })
    }
}

/// A chain that the macro accepts beside the file.
impl Display for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.inputs)?;
        let mut previous = None;
        let mut parts = self.parts.iter().copied().peekable();
        while let Some(part) = parts.next() {
            if !matches!((previous, part), (Some(Part::Open), _) | (_, Part::Close)) {
                f.write_str(" => ")?;
            }
            match part {
                Part::Dense(width) => {
                    let next = parts.next_if(|next| matches!(next, Part::Activation(_)));
                    let activation = match next {
                        Some(Part::Activation(activation)) => activation,
                        _ => Activation::Linear,
                    };
                    write!(f, "{activation} {width}")
                }
                Part::Step(Kind::Affine(affine)) if affine.is_scale() => {
                    f.write_str(r#"scale("scale")"#)
                }
                // Either word fits any affine step, whatever the exporter has made of it.
                Part::Step(Kind::Affine(affine)) if previous.is_some() && affine.has_bias() => {
                    f.write_str("batch_norm")
                }
                Part::Step(Kind::Affine(_)) => f.write_str(r#"standardize("mean", "std")"#),
                Part::Open => f.write_str("residual("),
                Part::Close => f.write_str(")"),
                Part::Activation(activation) => activation.fmt(f),
                Part::Step(kind) => write!(f, "{kind}"),
            }?;
            previous = Some(part);
        }
        Ok(())
    }
}
