//! Chains: an input width, then steps joined by `=>`.

use dnn_compiler::constants::Count;
use dnn_compiler::declaration::advice::width_range;
use dnn_compiler::declaration::{Activation, Chain, Located, Step, StepKind, Width};
use dnn_compiler::error::{Error, Errors, Refusal, Site, both};
use dnn_compiler::limits;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::step::{self, Head};
use super::tokens::Tokens;

const WIDTH_HELP: &str = "a width is a number, a constant's name or a `{ const expression }`";
const ARROW_HELP: &str = "join the steps with `=>`, as in `3 => relu 4 => linear 2`";

pub fn parse(mut tokens: Tokens) -> Result<Chain, Error> {
    let input = input(tokens.until(|next| next.at("=>")));
    if !tokens.eat("=>") {
        let help = "follow the input width with a layer, as in `3 => linear 2`";
        return Err(Refusal::new("the network has no layers", help).at(input?.site));
    }
    let mut parser = Parser { count: 0, previous: Previous::Input };
    let (input, steps) = both(input, parser.steps(tokens, 0))?;
    Ok(Chain { input, steps })
}

fn input(mut tokens: Tokens) -> Result<Width, Error> {
    if starts_step(&tokens) {
        let help = "start with the number of inputs, as in `3 => relu 4`";
        return Err(tokens.expected("the input width", help));
    }
    width(tokens)
}

fn starts_step(tokens: &Tokens) -> bool {
    let mut start = tokens.lookahead();
    start.ident().is_some_and(|name| step::exists(&name.to_string())) && !start.at("::")
}

/// What the next step would be applied to.
#[derive(Clone, Copy)]
enum Previous {
    Input,
    Activation,
    Other,
}

impl Previous {
    fn of(step: &StepKind) -> Self {
        match step {
            StepKind::Dense { activation: Activation::Linear, .. }
            | StepKind::Recurrent { .. }
            | StepKind::CausalConv { .. }
            | StepKind::LayerNorm { .. }
            | StepKind::RmsNorm { .. }
            | StepKind::BatchNorm { .. }
            | StepKind::Standardize { .. }
            | StepKind::Scale(_)
            | StepKind::Clip { .. }
            | StepKind::Residual(_) => Self::Other,
            StepKind::Dense { .. } | StepKind::Activation(_) => Self::Activation,
        }
    }
}

struct Parser {
    count: usize,
    previous: Previous,
}

impl Parser {
    fn steps(&mut self, tokens: Tokens, depth: usize) -> Result<Vec<Step>, Error> {
        let mut errors = Errors::default();
        let mut steps = Vec::new();
        for part in tokens.split("=>") {
            self.count += 1;
            if self.count == limits::STEPS + 1 {
                let cause = format!("the chain has more than the limit of {} steps", limits::STEPS);
                errors.push(Refusal::new(cause, "split it into several networks").at(part.site()));
            }
            if self.count > limits::STEPS {
                break;
            }
            let step = errors.keep(self.step(part, depth));
            self.previous = step.as_ref().map_or(Previous::Other, |step| Previous::of(&step.kind));
            steps.extend(step);
        }
        errors.finish().map(|()| steps)
    }

    fn step(&mut self, mut tokens: Tokens, depth: usize) -> Result<Step, Error> {
        let Some(name) = tokens.ident() else {
            let help = "a dense layer is an activation and a width, as in `relu 8` or `linear 8`";
            return Err(tokens.expected("a step", help));
        };
        let site = tokens.site_of(&name);
        // A fragment here is the width, even if it starts with a parenthesis.
        let arguments =
            if tokens.at_fragment() { None } else { tokens.group(Delimiter::Parenthesis) };
        let (head, text) = step::parse(name.to_string(), site, arguments, !tokens.is_empty())?;
        let kind = match head {
            Head::Activation(activation) if tokens.is_empty() => {
                self.allow_alone(activation, &text, site)?;
                StepKind::Activation(activation)
            }
            Head::Activation(activation) if !starts_step(&tokens) => {
                let kind = StepKind::Dense { activation, width: width(tokens)? };
                return Ok(Step { kind, text, site });
            }
            Head::Activation(_) => return Err(tokens.expected("a width or `=>`", ARROW_HELP)),
            Head::Temporal(_) if tokens.is_empty() => return Err(no_width(&text, "", site)),
            Head::Temporal(_) if starts_step(&tokens) => {
                let help = format!("an activation is a step of its own: `{text} WIDTH => relu`");
                return Err(tokens.expected("a width", &help));
            }
            Head::Temporal(step) => {
                return Ok(Step { kind: step.with_width(width(tokens)?), text, site });
            }
            Head::Residual(_) if depth == limits::NESTING => {
                let cause = format!("`residual` is nested past the limit of {depth} levels");
                return Err(Refusal::new(cause, "put the blocks one after another").at(site));
            }
            Head::Residual(inner) => StepKind::Residual(self.steps(inner, depth + 1)?),
            Head::Complete(kind) => kind,
        };
        if tokens.lookahead().integer().is_some() {
            let help = format!("remove the width: `{name}` keeps the width of the step before it");
            return Err(tokens.expected("`=>`", &help));
        }
        tokens.end("`=>`", ARROW_HELP)?;
        Ok(Step { kind, text, site })
    }

    /// Refuses an activation without a width wherever the width was probably forgotten.
    fn allow_alone(&self, activation: Activation, text: &str, site: Site) -> Result<(), Error> {
        let reason = match (activation, self.previous) {
            (Activation::Linear, _) => "",
            (_, Previous::Input) => ", and directly follows the input",
            (_, Previous::Activation) => ", and directly follows another activation",
            (_, Previous::Other) => return Ok(()),
        };
        Err(no_width(text, reason, site))
    }
}

fn no_width(text: &str, reason: &str, site: Site) -> Error {
    let help = format!("write the layer's number of outputs after it, as in `{text} WIDTH`");
    Refusal::new(format!("`{text}` has no width{reason}"), help).at(site)
}

/// Parses a width, which must be the last thing in its step.
fn width(mut tokens: Tokens) -> Result<Width, Error> {
    let site = tokens.site();
    if tokens.lookahead().blank().is_some() {
        return Err(Refusal::new("this width is a blank", WIDTH_HELP).at(site));
    }
    let whole = tokens.fragment().or_else(|| Some(tokens.group(Delimiter::Brace)?.value));
    let count = if let Some(whole) = whole {
        expression(whole)?
    } else if let Some(literal) = tokens.integer() {
        known(literal)?
    } else {
        let path = path(&mut tokens)?;
        Count::Constant(tokens.constant(path))
    };
    let is_arithmetic = ["+", "-", "*", "/", "%"].iter().any(|operator| tokens.at(operator));
    let help = if is_arithmetic { "put arithmetic in braces: `{ 2 * N }`" } else { ARROW_HELP };
    tokens.end("`=>`", help)?;
    Ok(Width { value: count, site })
}

fn expression(mut tokens: Tokens) -> Result<Count, Error> {
    let mut alone = tokens.clone();
    // A `block` fragment has braces of its own, and a second pair would draw a warning.
    if let Some(block) = alone.group(Delimiter::Brace) {
        return if alone.is_empty() {
            expression(block.value)
        } else {
            Ok(Count::Constant(tokens.to_constant()))
        };
    }
    match alone.integer() {
        Some(literal) if alone.is_empty() => known(literal),
        _ if tokens.is_empty() || tokens.as_number().is_some() => {
            Err(tokens.expected("a width", WIDTH_HELP))
        }
        _ => Ok(Count::Constant(tokens.to_constant())),
    }
}

fn known(Located { value, site }: Located<usize>) -> Result<Count, Error> {
    match value {
        1..=limits::WIDTH => Ok(Count::Known(value)),
        0 => Err(Refusal::new("a width cannot be zero", width_range()).at(site)),
        _ => Err(Refusal::new("this width is past the limit", width_range()).at(site)),
    }
}

/// A constant's path. Generic arguments, as in `Sizes::<2>::HIDDEN`, come with the separators.
fn path(tokens: &mut Tokens) -> Result<TokenStream, Error> {
    let mut path = TokenStream::new();
    loop {
        path.extend(tokens.until(|next| !next.at("::") && !next.at("<")).into_expression());
        let name = tokens.ident().ok_or_else(|| tokens.expected("a width", WIDTH_HELP))?;
        path.extend([TokenTree::from(name)]);
        if !tokens.at("::") {
            return Ok(path);
        }
    }
}
