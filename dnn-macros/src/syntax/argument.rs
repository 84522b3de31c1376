//! The arguments of steps: numbers, constants and the names of tensors.

use std::rc::Rc;

use dnn_compiler::constants::Number;
use dnn_compiler::declaration::{ConstantArray, Divisor, Located, Vector};
use dnn_compiler::error::{Error, Refusal};
use proc_macro2::Delimiter;
use syn::{BinOp, Expr, Lit, UnOp};

use super::tokens::Tokens;

const DIVISOR_HELP: &str = r#"write `"std"`, `"std" + EPSILON`, `sqrt("var" + EPSILON)` or `sqrt("var") + EPSILON`, with the tensor's name in the quotes"#;

pub fn number(tokens: &Tokens) -> Result<Number, Error> {
    refuse_blank(tokens)?;
    match tokens.as_number().map(|number| number as f32) {
        Some(number) if number.is_finite() => Ok(Number::Literal(number)),
        Some(_) => {
            let help = format!("write a number no larger than {:e}", f32::MAX);
            Err(Refusal::new("this number is too large for an `f32`", help).at(tokens.site()))
        }
        None => Ok(Number::Constant(tokens.to_constant(), written_number(tokens))),
    }
}

pub fn literal(tokens: &Tokens) -> Result<f32, Error> {
    match number(tokens)? {
        Number::Literal(number) => Ok(number),
        Number::Constant(..) => {
            let help = "write the number itself: a macro cannot evaluate constants or arithmetic";
            Err(Refusal::new("this argument is not a literal number", help).at(tokens.site()))
        }
    }
}

/// A norm's epsilon. It must be below 1, or PyTorch's `layer_norm(64)`, where 64 is the width,
/// would pass for one.
pub fn epsilon(tokens: &Tokens) -> Result<f32, Error> {
    let epsilon = literal(tokens)?;
    if (0.0..1.0).contains(&epsilon) {
        return Ok(epsilon);
    }
    let cause = format!("a norm's epsilon is at least 0 and less than 1, but this is {epsilon}");
    let help = "write the trainer's epsilon; the width comes from the step before";
    Err(Refusal::new(cause, help).at(tokens.site()))
}

pub fn vector(tokens: &Tokens) -> Result<Located<Vector>, Error> {
    refuse_blank(tokens)?;
    let mut rest = tokens.clone();
    let value = match (rest.string(), tokens.as_number()) {
        (Some(name), _) if rest.is_empty() => Vector::Tensor(name.value),
        _ if has_name(tokens) => {
            let help = "write the name alone, and do any other arithmetic before saving the tensor";
            let refusal = Refusal::new("this step cannot compute with a tensor", help);
            return Err(refusal.at(tokens.site()));
        }
        (_, Some(number)) => {
            let help = format!(
                "write an array such as `[{number:?}; WIDTH]`, a constant, or a tensor's name in quotes"
            );
            return Err(tokens.clone().expected("one number for each value", &help));
        }
        _ => Vector::Constant(ConstantArray {
            expression: tokens.to_constant(),
            numbers: written_array(tokens),
        }),
    };
    Ok(Located { value, site: tokens.site() })
}

/// The argument of `scale`, which may also be one number for all values.
pub fn factor(tokens: &Tokens) -> Result<Located<Vector>, Error> {
    match number(tokens)?.value() {
        Some(number) if number.is_finite() => {
            Ok(Located { value: Vector::Uniform(number), site: tokens.site() })
        }
        Some(_) => {
            let refusal = Refusal::new("this factor is NaN or infinite", "write a finite number");
            Err(refusal.at(tokens.site()))
        }
        None => vector(tokens),
    }
}

/// The second argument of `standardize`. `sqrt` and `+` are this macro's syntax only around a
/// tensor's name. Otherwise the argument is a Rust expression, and `sqrt` is the user's function.
pub fn divisor(tokens: &Tokens) -> Result<(Located<Vector>, Divisor), Error> {
    let mut rest = tokens.clone();
    let root = rest.keyword("sqrt").and_then(|_| rest.group(Delimiter::Parenthesis));
    let (name, inside_root) = match root.map(|root| root.value).filter(has_name) {
        Some(mut inner) => (tensor(&mut inner)?, Some(addend(inner)?)),
        None if has_name(tokens) => {
            rest = tokens.clone();
            (tensor(&mut rest)?, None)
        }
        None => return Ok((vector(tokens)?, Divisor::default())),
    };
    Ok((name, Divisor { inside_root, added: addend(rest)? }))
}

fn tensor(tokens: &mut Tokens) -> Result<Located<Vector>, Error> {
    let name = tokens.expect_string("a name in quotes", DIVISOR_HELP)?;
    Ok(Located { value: Vector::Tensor(name.value), site: name.site })
}

/// The number after `+`, or zero if nothing is left.
fn addend(mut tokens: Tokens) -> Result<f32, Error> {
    if !tokens.eat("+") {
        return tokens.end("`+`", DIVISOR_HELP).map(|()| 0.0);
    }
    match literal(&tokens)? {
        ..0.0 => Err(tokens.expected("an epsilon that is not negative", DIVISOR_HELP)),
        epsilon => Ok(epsilon),
    }
}

/// Whether a string stands among the tokens, outside any call.
fn has_name(tokens: &Tokens) -> bool {
    let mut rest = tokens.clone();
    while rest.string().is_none() {
        if rest.advance().is_none() {
            return false;
        }
    }
    true
}

pub fn refuse_blank(tokens: &Tokens) -> Result<(), Error> {
    let Some(site) = tokens.lookahead().blank() else { return Ok(()) };
    let help = "replace `_` with what the trainer's code has there";
    Err(Refusal::new("this argument is a blank", help).at(site))
}

/// The numbers of `[0.1, 0.2]`, or the one number of `[0.5; N]`.
fn written_array(tokens: &Tokens) -> Option<Rc<[f32]>> {
    let mut rest = tokens.clone();
    let inner = rest.group(Delimiter::Bracket).filter(|_| rest.is_empty())?.value;
    inner.split(";").swap_remove(0).items().iter().map(written_number).collect()
}

/// The value of literals, infinities and arithmetic on them.
fn written_number(tokens: &Tokens) -> Option<f32> {
    evaluate(&syn::parse2(tokens.clone().into_expression()).ok()?)
}

fn evaluate(expression: &Expr) -> Option<f32> {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Float(digits) => digits.base10_parse().ok(),
            Lit::Int(digits) => digits.base10_parse().ok(),
            _ => None,
        },
        Expr::Paren(inner) => evaluate(&inner.expr),
        Expr::Group(inner) => evaluate(&inner.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => Some(-evaluate(&unary.expr)?),
        Expr::Binary(binary) => {
            let (left, right) = (evaluate(&binary.left)?, evaluate(&binary.right)?);
            match binary.op {
                BinOp::Add(_) => Some(left + right),
                BinOp::Sub(_) => Some(left - right),
                BinOp::Mul(_) => Some(left * right),
                BinOp::Div(_) => Some(left / right),
                _ => None,
            }
        }
        Expr::Path(path) => {
            let names: Vec<_> = path.path.segments.iter().map(|s| s.ident.to_string()).collect();
            let path = names.join("::");
            let path =
                ["core::", "std::"].iter().find_map(|k| path.strip_prefix(k)).unwrap_or(&path);
            match path.strip_prefix("f32::")? {
                "INFINITY" => Some(f32::INFINITY),
                "NEG_INFINITY" => Some(f32::NEG_INFINITY),
                "MAX" => Some(f32::MAX),
                "MIN" => Some(f32::MIN),
                "EPSILON" => Some(f32::EPSILON),
                _ => None,
            }
        }
        _ => None,
    }
}
