//! The model's inputs: consecutive parts of one example's flat input, states, and constants.

use std::collections::HashSet;

use super::axes::{Axes, Declared};
use super::roles::{self, Role};
use crate::builder::fault::{Fault, Outcome, Result, Severity, invalid, too_large};
use crate::builder::integer::EXACT;
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::builder::{Batch, State, TensorBuilder};
use crate::declaration::{Mode, Options};
use crate::error::{Error, Errors, Refusal, Site};
use crate::limits;
use crate::table::{Encoding, Port};
use crate::text::{printable, quoted};

pub struct Inputs<'m> {
    batch: Batch,
    all: Vec<Input<'m>>,
}

struct Input<'m> {
    name: &'m str,
    role: Role<'m>,
    encoding: Option<Encoding>,
    example: Outcome<(Type, Shape)>,
}

/// An input that is the output at a position, one step later.
pub struct Feedback<'m> {
    pub input: &'m str,
    pub output: usize,
    pub site: Site,
    pub state: State,
}

/// Refuses inputs that the options could not tell apart.
pub fn confirm_names(inputs: &[Declared]) -> Result<()> {
    if inputs.is_empty() {
        return Err(invalid("it has no inputs"));
    }
    if inputs.iter().map(|input| input.name).collect::<HashSet<_>>().len() < inputs.len() {
        return Err(invalid("two of its inputs have the same name"));
    }
    Ok(())
}

impl<'m> Inputs<'m> {
    pub fn of(
        mut declared: Vec<Declared<'m>>,
        outputs: &[Declared],
        options: &'m Options,
        path: &str,
    ) -> std::result::Result<Self, Error> {
        let roles = roles::assign(&mut declared, outputs, options, path)?;
        let is_whole = options.state.is_some() || options.shapes.is_some();
        let axes = match &options.time {
            Some(time) => {
                let given =
                    declared.iter().zip(&roles).filter(|(_, role)| matches!(role, Role::Given));
                let given: Vec<_> = given.map(|(input, _)| input).collect();
                match Axes::window(&given, time.value, is_whole) {
                    // The model is one step already.
                    Err(_)
                        if options.state.is_some()
                            && given.iter().any(|input| input.has_axis(time.value)) =>
                    {
                        Axes::Whole
                    }
                    axes => axes.map_err(|refusal| refusal.at(time.site))?,
                }
            }
            None if is_whole => Axes::Whole,
            None => Axes::batched(&declared),
        };
        let describe = |(input, role): (&Declared<'m>, _)| {
            let subject = format!("input {} of {}", quoted(input.name), printable(path));
            let example = input.kind.clone().and_then(|kind| Ok((kind, axes.shape(input)?)));
            let refuse = |reason| Fault::new(&subject, reason, Severity::Usage);
            Input {
                name: input.name,
                role,
                encoding: input.encoding,
                example: example.map_err(refuse),
            }
        };
        let all: Vec<_> = declared.iter().zip(roles).map(describe).collect();
        let mut errors = Errors::default();
        for Input { name, role, example, .. } in &all {
            if let (Role::Constant(numbers), Ok((kind, shape))) = (role, example) {
                errors
                    .keep(fit(name, &numbers.value, *kind, shape).map_err(|e| e.at(numbers.site)));
            }
        }
        errors.finish().map(|()| Self { batch: axes.batch(), all })
    }

    /// Why any of them cannot be read.
    pub fn faults(&self) -> impl Iterator<Item = &std::rc::Rc<Fault>> {
        self.all.iter().filter_map(|input| input.example.as_ref().err())
    }

    /// Those that the caller passes.
    pub fn ports(&self) -> impl Iterator<Item = Port> {
        self.given().filter_map(|Input { name, encoding, example, .. }| {
            Some(Port { encoding: *encoding, ..Port::new(name, &example.as_ref().ok()?.1.dims) })
        })
    }

    fn given(&self) -> impl Iterator<Item = &Input<'m>> {
        self.all.iter().filter(|input| matches!(input.role, Role::Given))
    }

    /// The positions of the outputs that are state.
    pub fn fed_back(&self) -> Vec<usize> {
        let output = |input: &Input| match input.role {
            Role::State(output, _) => Some(output),
            Role::Given | Role::Constant(_) => None,
        };
        self.all.iter().filter_map(output).collect()
    }

    /// An empty graph, and the value of each input in it.
    pub fn start(
        &self,
        mode: Mode,
    ) -> Result<(TensorBuilder, Vec<Outcome<Tensor>>, Vec<Feedback<'m>>)> {
        let (width, limit) = (self.ports().map(|port| port.width).sum(), limits::VALUES);
        if width > limit {
            return Err(too_large(format!("it has {width} inputs, and the limit is {limit}")));
        }
        if self.given().next().is_none() {
            let help = "leave at least one input out of `state` and `constants`";
            return Err(Refusal::new("none of its inputs is left to pass", help));
        }
        let b = TensorBuilder::new(width, self.batch).in_mode(mode);
        let (mut values, mut feedback, mut start) = (Vec::new(), Vec::new(), 0);
        for Input { name, role, example, .. } in &self.all {
            let (kind, shape) = match example {
                Ok(example) => example.clone(),
                Err(fault) => {
                    values.push(Err(fault.clone()));
                    continue;
                }
            };
            let value = match *role {
                Role::Given => {
                    let part = b.slice(&b.input(), 0, start..start + shape.len())?;
                    start += shape.len();
                    convert(&b, &part.with_shape(shape), kind)?
                }
                Role::State(output, site) => {
                    let state = b.feedback(shape)?;
                    let value = state.value.clone();
                    feedback.push(Feedback { input: name, output, site, state });
                    value
                }
                Role::Constant(numbers) => constant(&b, &numbers.value, kind, shape)?,
            };
            values.push(Ok(value));
        }
        Ok((b, values, feedback))
    }
}

/// Converts an input, which callers always pass as `f32`, to its declared type.
fn convert(b: &TensorBuilder, x: &Tensor, kind: Type) -> Result<Tensor> {
    let (low, high) = kind.range();
    match kind {
        Type::Float | Type::Half => Ok(x.clone()),
        Type::Bool => b.not(&b.not(x)?),
        Type::Integer { .. } => b.truncate(x, kind, (low.max(-EXACT), high.min(EXACT))),
    }
}

/// Whether the numbers from `constants` can be this input.
fn fit(name: &str, numbers: &[f64], kind: Type, shape: &Shape) -> Result<()> {
    /// Past this, the parser's `f64` may have rounded an integer.
    const WHOLE: f64 = ((1u64 << f64::MANTISSA_DIGITS) - 1) as f64;

    let (name, count, len) = (quoted(name), numbers.len(), shape.len());
    if count != 1 && count != len {
        let cause = format!("the input {name} has {len} numbers, and is given {count}");
        return Err(Refusal::new(cause, "give them all in one flat list, or one number for all"));
    }
    let (low, high) = kind.range();
    let (low, high) =
        if kind.is_whole() { (low.max(-WHOLE), high.min(WHOLE)) } else { (low, high) };
    let fits = |n: f64| (low..=high).contains(&n) && !(kind.is_whole() && n.fract() != 0.0);
    let Some(misfit) = numbers.iter().find(|&&number| !fits(number)) else { return Ok(()) };
    let help = match kind {
        Type::Float | Type::Half => "give a number that f32 holds".to_owned(),
        Type::Bool => "give `true` or `false`".to_owned(),
        Type::Integer { .. } => format!("give a whole number from {low} to {high}"),
    };
    Err(Refusal::new(format!("the input {name} cannot hold {misfit:?}"), help))
}

fn constant(b: &TensorBuilder, numbers: &[f64], kind: Type, shape: Shape) -> Result<Tensor> {
    let flat = match kind.is_whole() {
        true => Tensor::integers(numbers.iter().map(|&number| number as i64)).with_kind(kind),
        false => Tensor::floats(&crate::numbers::map(numbers, |number| number as f32)),
    };
    if numbers.len() == 1 { b.fill(&flat, shape) } else { Ok(flat.with_shape(shape)) }
}
