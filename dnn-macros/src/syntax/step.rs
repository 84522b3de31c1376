//! The name and the arguments of one step.

use dnn_compiler::constants::Number;
use dnn_compiler::declaration::{
    Activation, CellKind, Located, StepKind, Vector, advice, spelling,
};
use dnn_compiler::error::{Error, Refusal, Site, both};
use dnn_compiler::graph::Unary;
use dnn_compiler::limits;

use super::argument::{self, epsilon, literal, number, vector};
use super::temporal::{self, Temporal};
use super::tokens::Tokens;

/// The steps beside `linear` and [`Unary::ACTIVATIONS`]. Each means what it does in PyTorch.
const STEPS: [(&str, Signature); 14] = [
    ("gelu_exact", Signature::Plain(Activation::Unary(Unary::Gelu))),
    ("softmax", Signature::Plain(Activation::Softmax)),
    ("log_softmax", Signature::Plain(Activation::LogSoftmax)),
    ("layer_norm", Signature::Norm(|epsilon| StepKind::LayerNorm { epsilon })),
    ("rms_norm", Signature::RmsNorm),
    ("batch_norm", Signature::Norm(|epsilon| StepKind::BatchNorm { epsilon })),
    ("standardize", Signature::Standardize),
    ("scale", Signature::Scale),
    ("clip", Signature::Clip),
    ("residual", Signature::Residual),
    ("lstm", Signature::Recurrent(CellKind::Lstm)),
    ("gru", Signature::Recurrent(CellKind::Gru)),
    ("rnn", Signature::Recurrent(CellKind::Rnn)),
    ("causal_conv", Signature::CausalConv),
];

const DEFAULT_EPSILON: f32 = 1e-5;

/// The arguments that a step takes.
#[derive(Clone, Copy)]
enum Signature {
    Plain(Activation),
    /// An activation with one optional number, such as a slope. It holds the default.
    Parameter(Unary),
    Norm(fn(f32) -> StepKind),
    RmsNorm,
    Standardize,
    Scale,
    Clip,
    Residual,
    Recurrent(CellKind),
    CausalConv,
}

/// A step as far as its name and arguments tell.
pub enum Head {
    /// A width may follow.
    Activation(Activation),
    /// A width must follow.
    Temporal(Temporal),
    /// The inner steps, not yet parsed.
    Residual(Tokens),
    Complete(StepKind),
}

fn steps() -> impl Iterator<Item = (&'static str, Signature)> {
    let activation = |&function: &Unary| match function.arguments().is_empty() {
        true => (function.names().step, Signature::Plain(Activation::Unary(function))),
        false => (function.names().step, Signature::Parameter(function)),
    };
    let linear = ("linear", Signature::Plain(Activation::Linear));
    [linear].into_iter().chain(Unary::ACTIVATIONS.iter().map(activation)).chain(STEPS)
}

pub fn exists(name: &str) -> bool {
    steps().any(|(known, _)| known == name)
}

/// The step, and its text for tables and messages. `has_width` tells whether more follows.
pub fn parse(
    name: String,
    site: Site,
    arguments: Option<Located<Tokens>>,
    has_width: bool,
) -> Result<(Head, String), Error> {
    let Some((_, signature)) = steps().find(|(known, _)| *known == name) else {
        return Err(unknown(&name).at(site));
    };
    let site = arguments.as_ref().map_or(site, |arguments| arguments.site);
    let items = arguments.map_or(Vec::new(), |arguments| arguments.value.items());
    let misuse = |takes: &str, example: &str| {
        let help = format!("write it as `{name}{example}`");
        Err(Refusal::new(format!("`{name}` takes {takes}"), help).at(site))
    };
    let with_number = |number: f32| format!("{name}({number})");

    Ok(match (signature, items.as_slice()) {
        (Signature::Plain(activation), []) => (Head::Activation(activation), name),
        (Signature::Plain(activation), _) => {
            let width = misplaced_width(activation, &items).filter(|_| !has_width);
            return misuse("no arguments", &width.map_or(" WIDTH".to_owned(), |n| format!(" {n}")));
        }
        (Signature::Parameter(function), []) => {
            (Head::Activation(Activation::Unary(function)), name)
        }
        (Signature::Parameter(mut function), [argument]) => {
            let number = literal(argument)?;
            *function.arguments_mut()[0] = number;
            (Head::Activation(Activation::Unary(function)), with_number(number))
        }
        (Signature::Parameter(_), _) => return misuse("one number at most", "(NUMBER) WIDTH"),
        (Signature::Norm(make), []) => (Head::Complete(make(DEFAULT_EPSILON)), name),
        (Signature::Norm(make), [argument]) => {
            let epsilon = epsilon(argument)?;
            (Head::Complete(make(epsilon)), with_number(epsilon))
        }
        (Signature::RmsNorm, []) => {
            let help = format!("write the trainer's; the defaults are {}", advice::RMS_EPSILONS);
            return Err(Refusal::new("`rms_norm` needs its epsilon", help).at(site));
        }
        (Signature::RmsNorm, [argument]) => {
            let epsilon = epsilon(argument)?;
            (Head::Complete(StepKind::RmsNorm { epsilon }), with_number(epsilon))
        }
        (Signature::Norm(_) | Signature::RmsNorm, _) => {
            return misuse("one number at most, its epsilon", "(EPSILON)");
        }
        (Signature::Standardize, [mean, std]) if !mean.is_empty() && !std.is_empty() => {
            let (mean, (std, divisor)) = both(vector(mean), argument::divisor(std))?;
            (Head::Complete(StepKind::Standardize { mean, std, divisor }), name)
        }
        (Signature::Standardize, _) => {
            return misuse("a mean and a standard deviation", "(MEAN, STD)");
        }
        (Signature::Scale, [factor]) if !factor.is_empty() => {
            let factor = argument::factor(factor)?;
            let text = match factor.value {
                Vector::Uniform(number) => with_number(number),
                Vector::Tensor(_) | Vector::Constant(_) => name,
            };
            (Head::Complete(StepKind::Scale(factor)), text)
        }
        (Signature::Scale, _) => return misuse("a number, an array or a tensor", "(FACTOR)"),
        (Signature::Clip, [low, high]) if !low.is_empty() && !high.is_empty() => {
            let (low, high) = both(number(low), number(high))?;
            clip(low, high, site)?
        }
        (Signature::Clip, _) => return misuse("two bounds", "(LOW, HIGH)"),
        (Signature::Residual, [steps]) => (Head::Residual(steps.clone()), name),
        (Signature::Residual, _) => return misuse("steps joined by `=>`", "(relu 8 => linear 4)"),
        (Signature::Recurrent(cell), arguments) => {
            let (step, text) = temporal::recurrent(cell, name, arguments, site)?;
            (Head::Temporal(step), text)
        }
        (Signature::CausalConv, arguments) => {
            let (step, text) = temporal::convolution(arguments, site)?;
            (Head::Temporal(step), text)
        }
    })
}

/// A width that was written as an argument, as in `tanh(4)`. The 1 of `softmax(1)` is not one: it
/// is PyTorch's axis.
fn misplaced_width(activation: Activation, arguments: &[Tokens]) -> Option<usize> {
    let [argument] = arguments else { return None };
    let mut rest = argument.clone();
    let least =
        if matches!(activation, Activation::Softmax | Activation::LogSoftmax) { 2 } else { 1 };
    let width = rest.integer().filter(|_| rest.is_empty())?.value;
    (least..=limits::WIDTH).contains(&width).then_some(width)
}

fn unknown(name: &str) -> Refusal {
    if name == "_" {
        let help =
            "replace `_` with the trainer's activation or step; a layer with none is `linear`";
        return Refusal::new("the chain has a blank", help);
    }
    let known: Vec<&str> = steps().map(|(known, _)| known).collect();
    let suggestion = || spelling::suggest(name, &known, "steps");
    let help = advice::foreign_step(name).map_or_else(suggestion, str::to_owned);
    Refusal::new(format!("`{name}` is not an activation or a step"), help)
}

fn clip(low: Number, high: Number, site: Site) -> Result<(Head, String), Error> {
    if let (Number::Literal(low), Number::Literal(high)) = (&low, &high)
        && low > high
    {
        let cause = format!("the lower bound, {low}, is above the upper bound, {high}");
        return Err(Refusal::new(cause, "write the trainer's bounds as `clip(LOW, HIGH)`").at(site));
    }
    let text = format!("clip({low}, {high})");
    Ok((Head::Complete(StepKind::Clip { low, high }), text))
}
