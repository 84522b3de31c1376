//! The name and the arguments of one step.

use proc_macro2::{Ident, Span};

use super::argument::{self, epsilon, literal, number, vector};
use super::tokens::Tokens;
use super::{Activation, Kind, Number, Spanned, Vector, advice, both, spelling};
use crate::error::{Error, Refusal};
use crate::graph::Unary;
use crate::limits;

/// Every step, with PyTorch's meaning.
const STEPS: [(&str, Signature); 22] = [
    ("linear", Signature::Plain(Activation::Linear)),
    ("relu", unary(Unary::Relu)),
    ("leaky_relu", Signature::Parameter(0.01, |slope| activation(Unary::LeakyRelu(slope)))),
    ("elu", Signature::Parameter(1.0, |alpha| activation(Unary::Elu(alpha)))),
    ("selu", unary(Unary::Selu)),
    ("gelu", unary(Unary::Gelu)),
    ("gelu_exact", unary(Unary::Gelu)),
    ("gelu_tanh", unary(Unary::GeluTanh)),
    ("silu", unary(Unary::Silu)),
    ("mish", unary(Unary::Mish)),
    ("softplus", unary(Unary::Softplus)),
    ("tanh", unary(Unary::Tanh)),
    ("sigmoid", unary(Unary::Sigmoid)),
    ("softmax", Signature::Plain(Activation::Softmax)),
    ("log_softmax", Signature::Plain(Activation::LogSoftmax)),
    ("layer_norm", Signature::Norm(|epsilon| Kind::LayerNorm { epsilon })),
    ("rms_norm", Signature::RmsNorm),
    ("batch_norm", Signature::Norm(|epsilon| Kind::BatchNorm { epsilon })),
    ("standardize", Signature::Standardize),
    ("scale", Signature::Scale),
    ("clip", Signature::Clip),
    ("residual", Signature::Residual),
];

const DEFAULT_EPSILON: f32 = 1e-5;

enum Signature {
    Plain(Activation),
    /// One number, with its default.
    Parameter(f32, fn(f32) -> Head),
    Norm(fn(f32) -> Kind),
    RmsNorm,
    Standardize,
    Scale,
    Clip,
    Residual,
}

/// A step as far as its name and arguments tell.
pub enum Head {
    /// A width may follow.
    Activation(Activation),
    /// The inner steps, not yet parsed.
    Residual(Tokens),
    Complete(Kind),
}

const fn unary(function: Unary) -> Signature {
    Signature::Plain(Activation::Unary(function))
}

fn activation(function: Unary) -> Head {
    Head::Activation(Activation::Unary(function))
}

pub fn exists(name: &str) -> bool {
    STEPS.iter().any(|(known, _)| *known == name)
}

/// The step, and its text for tables and messages. `has_width` tells whether more follows.
pub fn parse(
    name: &Ident,
    arguments: Option<Spanned<Tokens>>,
    has_width: bool,
) -> Result<(Head, String), Error> {
    let (span, name) = (name.span(), name.to_string());
    let Some((_, signature)) = STEPS.iter().find(|(known, _)| *known == name) else {
        return Err(unknown(&name).at(span));
    };
    let span = arguments.as_ref().map_or(span, |arguments| arguments.span);
    let items = arguments.map_or(Vec::new(), |arguments| arguments.value.items());
    let misuse = |takes: &str, example: &str| {
        let help = format!("write it as `{name}{example}`");
        Err(Refusal::new(format!("`{name}` takes {takes}"), help).at(span))
    };
    let with_number = |number: f32| format!("{name}({number})");

    Ok(match (signature, items.as_slice()) {
        (Signature::Plain(activation), []) => (Head::Activation(*activation), name),
        (Signature::Plain(activation), _) => {
            let width = misplaced_width(*activation, &items).filter(|_| !has_width);
            return misuse("no arguments", &width.map_or(" WIDTH".to_owned(), |n| format!(" {n}")));
        }
        (Signature::Parameter(default, make), []) => (make(*default), name),
        (Signature::Parameter(_, make), [argument]) => {
            let number = literal(argument)?;
            (make(number), with_number(number))
        }
        (Signature::Parameter(..), _) => return misuse("one number at most", "(NUMBER) WIDTH"),
        (Signature::Norm(make), []) => (Head::Complete(make(DEFAULT_EPSILON)), name),
        (Signature::Norm(make), [argument]) => {
            let epsilon = epsilon(argument)?;
            (Head::Complete(make(epsilon)), with_number(epsilon))
        }
        (Signature::RmsNorm, []) => {
            let help = format!("write the trainer's; the defaults are {}", advice::RMS_EPSILONS);
            return Err(Refusal::new("`rms_norm` needs its epsilon", help).at(span));
        }
        (Signature::RmsNorm, [argument]) => {
            let epsilon = epsilon(argument)?;
            (Head::Complete(Kind::RmsNorm { epsilon }), with_number(epsilon))
        }
        (Signature::Norm(_) | Signature::RmsNorm, _) => {
            return misuse("one number at most, its epsilon", "(EPSILON)");
        }
        (Signature::Standardize, [mean, std]) if !mean.is_empty() && !std.is_empty() => {
            let (mean, (std, divisor)) = both(vector(mean), argument::divisor(std))?;
            (Head::Complete(Kind::Standardize { mean, std, divisor }), name)
        }
        (Signature::Standardize, _) => {
            return misuse("a mean and a standard deviation", "(MEAN, STD)");
        }
        (Signature::Scale, [factor]) if !factor.is_empty() => {
            let factor = argument::factor(factor)?;
            let text = match factor.value {
                Vector::Uniform(number) => with_number(number),
                _ => name,
            };
            (Head::Complete(Kind::Scale(factor)), text)
        }
        (Signature::Scale, _) => return misuse("a number, an array or a tensor", "(FACTOR)"),
        (Signature::Clip, [low, high]) if !low.is_empty() && !high.is_empty() => {
            let (low, high) = both(number(low), number(high))?;
            clip(low, high, span)?
        }
        (Signature::Clip, _) => return misuse("two bounds", "(LOW, HIGH)"),
        (Signature::Residual, [steps]) => (Head::Residual(steps.clone()), name),
        (Signature::Residual, _) => return misuse("steps joined by `=>`", "(relu 8 => linear 4)"),
    })
}

/// The 4 of `tanh(4)`. The 1 of `softmax(1)` is PyTorch's axis.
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
    let suggestion = || spelling::suggest(name, &STEPS.map(|(known, _)| known), "steps");
    let help = advice::foreign_step(name).map_or_else(suggestion, str::to_owned);
    Refusal::new(format!("`{name}` is not an activation or a step"), help)
}

fn clip(low: Number, high: Number, span: Span) -> Result<(Head, String), Error> {
    if let (Number::Literal(low), Number::Literal(high)) = (&low, &high)
        && low > high
    {
        let cause = format!("the lower bound, {low}, is above the upper bound, {high}");
        return Err(Refusal::new(cause, "write the trainer's bounds as `clip(LOW, HIGH)`").at(span));
    }
    let shown = |bound: &Number| match bound {
        Number::Literal(number) => number.to_string(),
        Number::Constant(tokens, _) => tokens.to_string(),
    };
    let text = format!("clip({}, {})", shown(&low), shown(&high));
    Ok((Head::Complete(Kind::Clip { low, high }), text))
}
