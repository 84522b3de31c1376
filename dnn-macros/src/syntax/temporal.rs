//! The arguments of the steps that work along time.

use dnn_compiler::declaration::{CellKind, StepKind, Width};
use dnn_compiler::error::{Error, Refusal, Site, both};
use dnn_compiler::graph::{Taps, Unary};
use dnn_compiler::limits;

use super::argument::refuse_blank;
use super::tokens::Tokens;

const CONVOLUTION_HELP: &str =
    "write it as `causal_conv(TAPS) WIDTH` or `causal_conv(TAPS, dilation = STEPS) WIDTH`";

/// A step that waits for its width.
#[derive(Clone, Copy)]
pub enum Temporal {
    Recurrent(CellKind, Unary),
    CausalConv(Taps),
}

impl Temporal {
    pub fn with_width(self, width: Width) -> StepKind {
        match self {
            Self::Recurrent(cell, function) => StepKind::Recurrent { cell, function, width },
            Self::CausalConv(taps) => StepKind::CausalConv { taps, width },
        }
    }
}

/// The step and its text. The argument is Keras's `activation`, or PyTorch's `nonlinearity`.
pub fn recurrent(
    cell: CellKind,
    name: String,
    arguments: &[Tokens],
    site: Site,
) -> Result<(Temporal, String), Error> {
    let help = format!(
        "write `{name} WIDTH` once for each layer, or `{name}(relu) WIDTH` if the trainer's cell has \
         relu in place of tanh; its inputs come from the step before"
    );
    let mut argument = match arguments {
        [] => return Ok((Temporal::Recurrent(cell, Unary::Tanh), name)),
        [argument] => argument.clone(),
        _ => {
            return Err(Refusal::new(format!("`{name}` takes one argument at most"), help).at(site));
        }
    };
    refuse_blank(&argument)?;
    let is_next = |function: &Unary| argument.keyword(function.names().step).is_some();
    let Some(function) = [Unary::Tanh, Unary::Relu].into_iter().find(is_next) else {
        return Err(argument.expected("`tanh` or `relu`", &help));
    };
    argument.end("`)`", &help)?;
    Ok((Temporal::Recurrent(cell, function), format!("{name}({function})")))
}

/// The step and its text.
pub fn convolution(arguments: &[Tokens], site: Site) -> Result<(Temporal, String), Error> {
    let taps = |tokens: &Tokens| count(tokens.clone(), "number of taps", limits::WIDTH);
    let (count, dilation) = match arguments {
        [first] => (taps(first)?, 1),
        [first, second] => both(taps(first), dilation(second.clone()))?,
        _ => {
            let cause = "`causal_conv` takes its number of taps, and perhaps a dilation";
            return Err(Refusal::new(cause, CONVOLUTION_HELP).at(site));
        }
    };
    let text = match dilation {
        1 => format!("causal_conv({count})"),
        _ => format!("causal_conv({count}, dilation = {dilation})"),
    };
    Ok((Temporal::CausalConv(Taps::causal(count, dilation)), text))
}

fn dilation(mut tokens: Tokens) -> Result<usize, Error> {
    if let Some(name) = tokens.lookahead().ident()
        && ["stride", "strides", "groups", "padding"].iter().any(|option| name == option)
    {
        let help = "it has a stride of 1 and one group, and zeros come before the first step; for \
            groups, export the network to ONNX and use `time`";
        return Err(Refusal::new(format!("`causal_conv` has no `{name}`"), help).at(tokens.site()));
    }
    if tokens.keyword("dilation").is_none() || !tokens.eat("=") {
        return Err(tokens.expected("`dilation =`", CONVOLUTION_HELP));
    }
    count(tokens, "dilation", limits::STATE)
}

/// A literal from 1 to `most`, which must be all of the tokens.
fn count(mut tokens: Tokens, noun: &str, most: usize) -> Result<usize, Error> {
    refuse_blank(&tokens)?;
    let site = tokens.site();
    let problem = match tokens.integer().filter(|_| tokens.is_empty()).map(|count| count.value) {
        Some(0) => "zero",
        Some(count) if count <= most => return Ok(count),
        Some(_) => "past the limit",
        None => "not a literal whole number",
    };
    let help = format!("write the number itself, from 1 to {most}");
    Err(Refusal::new(format!("the {noun} is {problem}"), help).at(site))
}
