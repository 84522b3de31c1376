//! The name and the arguments of one step.

use proc_macro2::{Ident, Span};

use super::tokens::Tokens;
use super::{Activation, Kind, Number, Spanned, Vector, both, spelling};
use crate::error::{Error, Refusal};
use crate::graph::Unary;

/// Every step, with PyTorch's meaning.
const STEPS: [(&str, Signature); 20] = [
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
    ("batch_norm", Signature::Norm(|epsilon| Kind::BatchNorm { epsilon })),
    ("standardize", Signature::Standardize),
    ("clip", Signature::Clip),
    ("residual", Signature::Residual),
];

const DEFAULT_EPSILON: f32 = 1e-5;

/// What other frameworks call our steps.
const SYNONYMS: [(&str, &str); 6] = [
    ("swish", "silu"),
    ("logistic", "sigmoid"),
    ("identity", "linear"),
    ("dense", "linear"),
    ("clamp", "clip"),
    ("hardtanh", "clip"),
];

enum Signature {
    Plain(Activation),
    /// One number, with its default.
    Parameter(f32, fn(f32) -> Head),
    Norm(fn(f32) -> Kind),
    Standardize,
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

/// How to say which default is meant, for the steps on whose defaults frameworks disagree.
pub fn disputed_default(text: &str) -> Option<&'static str> {
    Some(match text {
        "gelu" => "`gelu_exact` (PyTorch, Keras) or `gelu_tanh` (Flax)",
        "leaky_relu" => "`leaky_relu(0.01)` (PyTorch, Flax) or `leaky_relu(0.2)` (Keras)",
        "layer_norm" => {
            "`layer_norm(1e-5)` (PyTorch), `layer_norm(1e-3)` (Keras) or `layer_norm(1e-6)` (Flax)"
        }
        "batch_norm" => "`batch_norm(1e-5)` (PyTorch, Flax) or `batch_norm(1e-3)` (Keras)",
        _ => return None,
    })
}

/// The step, and its text for tables and messages.
pub fn parse(name: &Ident, arguments: Option<Spanned<Tokens>>) -> Result<(Head, String), Error> {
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
        (Signature::Plain(_), _) => return misuse("no arguments", " 8"),
        (Signature::Parameter(default, make), []) => (make(*default), name),
        (Signature::Parameter(_, make), [argument]) => {
            let number = literal(argument)?;
            (make(number), with_number(number))
        }
        (Signature::Parameter(..), _) => return misuse("one number at most", "(0.2)"),
        (Signature::Norm(make), []) => (Head::Complete(make(DEFAULT_EPSILON)), name),
        (Signature::Norm(make), [argument]) => {
            let epsilon = epsilon(argument)?;
            (Head::Complete(make(epsilon)), with_number(epsilon))
        }
        (Signature::Norm(_), _) => return misuse("one number at most, its epsilon", "(1e-3)"),
        (Signature::Standardize, [mean, std]) if !mean.is_empty() && !std.is_empty() => {
            let (mean, std) = both(vector(mean), vector(std))?;
            (Head::Complete(Kind::Standardize { mean, std }), name)
        }
        (Signature::Standardize, _) => {
            return misuse("a mean and a standard deviation", "(MEAN, STD)");
        }
        (Signature::Clip, [low, high]) if !low.is_empty() && !high.is_empty() => {
            let (low, high) = both(number(low), number(high))?;
            clip(low, high, span)?
        }
        (Signature::Clip, _) => return misuse("two bounds", "(-1.0, 1.0)"),
        (Signature::Residual, [steps]) => (Head::Residual(steps.clone()), name),
        (Signature::Residual, _) => return misuse("steps joined by `=>`", "(relu 8 => linear 4)"),
    })
}

fn unknown(name: &str) -> Refusal {
    let lowercase = name.to_lowercase();
    let help = match SYNONYMS.iter().find(|(synonym, _)| *synonym == lowercase) {
        Some((_, ours)) => format!("here it is called `{ours}`"),
        None if lowercase == "dropout" => "leave it out: dropout acts only in training".to_owned(),
        None => spelling::suggest(name, &STEPS.map(|(known, _)| known), "steps"),
    };
    Refusal::new(format!("`{name}` is not an activation or a step"), help)
}

fn number(tokens: &Tokens) -> Result<Number, Error> {
    match tokens.as_number().map(|number| number as f32) {
        Some(number) if number.is_finite() => Ok(Number::Literal(number)),
        Some(_) => {
            let help = format!("write a number no larger than {:e}", f32::MAX);
            Err(Refusal::new("this number is too large for an `f32`", help).at(tokens.span()))
        }
        None => Ok(Number::Constant(tokens.clone().into_expression())),
    }
}

fn literal(tokens: &Tokens) -> Result<f32, Error> {
    match number(tokens)? {
        Number::Literal(number) => Ok(number),
        Number::Constant(_) => {
            let help = "write the number itself: a macro cannot evaluate constants or arithmetic";
            Err(Refusal::new("this argument is not a literal number", help).at(tokens.span()))
        }
    }
}

/// `layer_norm(64)` is how PyTorch gives the width, and must not pass for an epsilon.
fn epsilon(tokens: &Tokens) -> Result<f32, Error> {
    let epsilon = literal(tokens)?;
    if (0.0..1.0).contains(&epsilon) {
        return Ok(epsilon);
    }
    let cause = format!("a norm's epsilon is at least 0 and less than 1, but this is {epsilon}");
    let help = "write the trainer's epsilon, such as `1e-5`; the width comes from the step before";
    Err(Refusal::new(cause, help).at(tokens.span()))
}

fn vector(tokens: &Tokens) -> Result<Spanned<Vector>, Error> {
    let mut rest = tokens.clone();
    let value = match rest.string() {
        Some(name) if rest.is_empty() => Vector::Tensor(name.value),
        _ if tokens.as_number().is_some() => {
            let help =
                "write an array such as `[0.5; 8]`, a constant, or a tensor's name in quotes";
            return Err(tokens.clone().expected("one number for each value", help));
        }
        _ => Vector::Constant(tokens.clone().into_expression()),
    };
    Ok(Spanned { value, span: tokens.span() })
}

fn clip(low: Number, high: Number, span: Span) -> Result<(Head, String), Error> {
    if let (Number::Literal(low), Number::Literal(high)) = (&low, &high)
        && low > high
    {
        let cause = format!("the lower bound, {low}, is above the upper bound, {high}");
        return Err(Refusal::new(cause, format!("write `clip({high}, {low})`")).at(span));
    }
    let shown = |bound: &Number| match bound {
        Number::Literal(number) => number.to_string(),
        Number::Constant(tokens) => tokens.to_string(),
    };
    let text = format!("clip({}, {})", shown(&low), shown(&high));
    Ok((Head::Complete(Kind::Clip { low, high }), text))
}
