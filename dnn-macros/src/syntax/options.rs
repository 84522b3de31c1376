//! The options that follow a file's path.

use dnn_compiler::declaration::{Listed, Located, MatrixLayout, Options, OutputChoice, spelling};
use dnn_compiler::error::{Error, Refusal};
use dnn_compiler::graph::Storage;
use dnn_compiler::storage::Precision;
use proc_macro2::Delimiter;

use super::tokens::Tokens;
use super::{inputs, path};

const NAMES: [&str; 13] = [
    "layers",
    "ignore",
    "layout",
    "outputs",
    "state",
    "time",
    "shapes",
    "constants",
    "submodel",
    "check",
    "tolerance",
    "storage",
    "precision",
];

const LAYERS_HELP: &str = r#"write it as `layers = ["encoder", ("W2", "b2")]`"#;
const IGNORE_HELP: &str = r#"write it as `ignore = ["a_tensor", "a_module.*"]`"#;
const OUTPUTS_HELP: &str = r#"write it as `outputs = ["action", 2]`"#;

pub fn parse(tokens: Tokens) -> Result<Options, Error> {
    let mut options = Options::default();
    tokens.list(|tokens| option(tokens, &mut options))?;
    if let (Some(tolerance), None) = (&options.tolerance, &options.check) {
        let help = r#"add `check = "samples.npz"`, or remove `tolerance`"#;
        return Err(Refusal::new("`tolerance` applies only to `check`", help).at(tolerance.site));
    }
    Ok(options)
}

fn option(tokens: &mut Tokens, options: &mut Options) -> Result<(), Error> {
    let help = format!("the options are {}", NAMES.join(", "));
    let name = tokens.ident().ok_or_else(|| tokens.expected("an option", &help))?;
    let site = tokens.site_of(&name);
    let name = Located { value: name.to_string(), site };
    let word = &name.value;
    if NAMES.contains(&word.as_str()) && !tokens.eat("=") {
        return Err(tokens.expected("`=`", &format!("write it as `{word} = ...`")));
    }
    match word.as_str() {
        "layers" => set(&mut options.layers, &name, layers(tokens)?),
        "ignore" => set(&mut options.ignore, &name, ignore(tokens)?),
        "layout" => {
            let choices = [("out_in", MatrixLayout::OutIn), ("in_out", MatrixLayout::InOut)];
            let help = "write `out_in` if a matrix has a row for each output, and else `in_out`";
            set(&mut options.layout, &name, choice(tokens, choices, help)?)
        }
        "outputs" => set(&mut options.outputs, &name, outputs(tokens)?),
        "state" => set(&mut options.state, &name, inputs::state(tokens)?),
        "time" => set(&mut options.time, &name, inputs::time(tokens)?),
        "shapes" => set(&mut options.shapes, &name, inputs::shapes(tokens)?),
        "constants" => set(&mut options.constants, &name, inputs::constants(tokens)?),
        "submodel" => {
            let help = "write it as `submodel = 0`, for the first model of the container";
            let index = tokens.integer().ok_or_else(|| tokens.expected("a position", help))?;
            set(&mut options.submodel, &name, index.value)
        }
        "check" => set(&mut options.check, &name, path::parse(tokens)?),
        "tolerance" => set(&mut options.tolerance, &name, tolerance(tokens)?),
        "storage" => {
            let choices = [("f32", Storage::F32), ("f16", Storage::F16)];
            let help = "write `storage = f16` to keep the weights in 16 bits";
            set(&mut options.storage, &name, choice(tokens, choices, help)?)
        }
        "precision" => {
            let choices = [("f32", Precision::F32), ("int16", Precision::Int16)];
            let help = "write `precision = int16` to multiply 16-bit integers in wide layers";
            set(&mut options.precision, &name, choice(tokens, choices, help)?)
        }
        _ => {
            let help = spelling::suggest(word, &NAMES, "options");
            Err(Refusal::new(format!("`{word}` is not an option"), help).at(site))
        }
    }
}

fn set<T>(option: &mut Option<Located<T>>, name: &Located<String>, value: T) -> Result<(), Error> {
    let (name, site) = (&name.value, name.site);
    match option.replace(Located { value, site }) {
        Some(_) => Err(Refusal::new(format!("`{name}` is given twice"), "keep one").at(site)),
        None => Ok(()),
    }
}

fn choice<T>(tokens: &mut Tokens, choices: [(&str, T); 2], help: &str) -> Result<T, Error> {
    let expected = format!("`{}` or `{}`", choices[0].0, choices[1].0);
    let chosen = choices.into_iter().find(|(word, _)| tokens.keyword(word).is_some());
    chosen.map(|(_, value)| value).ok_or_else(|| tokens.expected(&expected, help))
}

fn ignore(tokens: &mut Tokens) -> Result<Vec<Located<String>>, Error> {
    tokens
        .expect_array(IGNORE_HELP)?
        .list(|item| item.expect_string("a name in quotes", IGNORE_HELP))
}

fn layers(tokens: &mut Tokens) -> Result<Vec<Listed>, Error> {
    let mut first_blank = None;
    let mut name = |item: &mut Tokens| match item.blank() {
        Some(site) => Ok(Located { value: String::new(), site: *first_blank.get_or_insert(site) }),
        None => item.expect_string("a name in quotes", LAYERS_HELP),
    };
    let entries = tokens.expect_array(LAYERS_HELP)?.list(|item| {
        let Some(Located { value: parts, site }) = item.group(Delimiter::Parenthesis) else {
            return name(item).map(Listed::Module);
        };
        let part = |part: &mut Tokens| match part.keyword("none") {
            Some(_) => Ok(None),
            None => name(part).map(Some),
        };
        Ok(Listed::Tensors(Located { value: parts.list(part)?, site }))
    })?;
    if let Some(site) = first_blank {
        let help =
            "replace each `_` with the name of the module or tensor that belongs there, in quotes";
        return Err(Refusal::new("`layers` has a blank", help).at(site));
    }
    Ok(entries)
}

fn outputs(tokens: &mut Tokens) -> Result<Vec<Located<OutputChoice>>, Error> {
    let site = tokens.site();
    let outputs = tokens.expect_array(OUTPUTS_HELP)?.list(|item| {
        let site = item.site();
        let name = item.string().map(|name| OutputChoice::Name(name.value));
        let output = name.or_else(|| Some(OutputChoice::Position(item.integer()?.value)));
        let expected = || item.expected("a name in quotes or a position", OUTPUTS_HELP);
        Ok(Located { value: output.ok_or_else(expected)?, site })
    })?;
    if outputs.is_empty() {
        let help = "name at least one, or remove `outputs` to get them all";
        return Err(Refusal::new("`outputs` is empty", help).at(site));
    }
    Ok(outputs)
}

fn tolerance(tokens: &mut Tokens) -> Result<f64, Error> {
    let mut number = tokens.until(|_| false);
    let tolerance = number.as_number().filter(|number| (0.0..f64::INFINITY).contains(number));
    tolerance.ok_or_else(|| {
        number.expected("a number that is not negative", "write it as `tolerance = 1e-3`")
    })
}
