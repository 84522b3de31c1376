//! A file's path: a string literal, or `concat!` and `env!` as `include_bytes!` takes them.
//!
//! A macro cannot expand another on stable Rust, so these two are evaluated here.

use std::env::{self, VarError};

use dnn_compiler::declaration::Located;
use dnn_compiler::error::{Error, Refusal};
use dnn_compiler::files::FilePath;
use dnn_compiler::text::quoted;
use proc_macro2::Delimiter;

use super::tokens::Tokens;

const HELP: &str = "write a string literal, relative to the folder that holds this crate's \
                    Cargo.toml, or `concat!(env!(\"OUT_DIR\"), \"/model.onnx\")`";

enum Macro {
    Concat,
    Env,
}

pub fn is_next(tokens: &Tokens) -> bool {
    tokens.lookahead().string().is_some() || invocation(&mut tokens.clone()).is_some()
}

pub fn parse(tokens: &mut Tokens) -> Result<Located<FilePath>, Error> {
    tokens.peek();
    let (site, mut path) = (tokens.site(), FilePath::default());
    append(tokens, &mut path)?;
    Ok(Located { value: path, site })
}

fn append(tokens: &mut Tokens, path: &mut FilePath) -> Result<(), Error> {
    if let Some(text) = tokens.string() {
        path.push_text(&text.value);
        return Ok(());
    }
    let mut start = tokens.lookahead();
    match invocation(tokens) {
        Some((Macro::Concat, parts)) => parts.list(|part| append(part, path)).map(drop),
        Some((Macro::Env, arguments)) => append_variable(arguments, path),
        None => Err(start.expected("a path in quotes", HELP)),
    }
}

/// Takes `concat!(...)` or `env!(...)`, which may be named through `std` or `core`.
fn invocation(tokens: &mut Tokens) -> Option<(Macro, Tokens)> {
    tokens.peek();
    tokens.eat("::");
    if tokens.keyword("std").or_else(|| tokens.keyword("core")).is_some() {
        tokens.eat("::").then_some(())?;
    }
    let name = match tokens.ident()?.to_string().as_str() {
        "concat" => Macro::Concat,
        "env" => Macro::Env,
        _ => return None,
    };
    tokens.eat("!").then_some(())?;
    let delimiters = [Delimiter::Parenthesis, Delimiter::Bracket, Delimiter::Brace];
    Some((name, delimiters.into_iter().find_map(|delimiter| tokens.group(delimiter))?.value))
}

/// As for `env!` itself, a second argument is what to tell a user who has not set the variable.
fn append_variable(arguments: Tokens, path: &mut FilePath) -> Result<(), Error> {
    let (site, usage) = (arguments.site(), "write it as `env!(\"OUT_DIR\")`");
    let texts = arguments.list(|text| text.expect_string("a string", usage))?;
    let (name, advice) = match texts.as_slice() {
        [name] => (name, None),
        [name, advice] => (name, Some(advice.value.as_str())),
        _ => return Err(Refusal::new("`env!` takes the name of a variable", usage).at(site)),
    };
    let value = env::var(&name.value).map_err(|error| {
        let (state, help) = match (error, name.value.as_str()) {
            (VarError::NotUnicode(_), _) => ("is not UTF-8", "move the file to a path that is"),
            (_, "OUT_DIR") => ("is not set", "cargo sets it only for a crate that has a build.rs"),
            _ => ("is not set", "set it, or print `cargo::rustc-env=NAME=VALUE` in build.rs"),
        };
        let cause = format!("the environment variable {} {state}", quoted(&name.value));
        Refusal::new(cause, advice.unwrap_or(help)).at(name.site)
    })?;
    path.push_variable(&name.value, &value);
    Ok(())
}
