//! The outer syntax: an expression, or any number of `struct` items.

use std::rc::Rc;

use dnn_compiler::declaration::{Chain, Definition, File, Mode, Options};
use dnn_compiler::error::{Error, Refusal, both};
use proc_macro2::{Delimiter, TokenStream};
use quote::ToTokens;
use syn::parse::Parser;
use syn::{Attribute, Ident, Visibility};

use super::tokens::Tokens;
use super::{chain, options, path};
use crate::origins::Origins;

const ITEM_HELP: &str =
    "write `struct Name<3 => relu 4 => linear 2>;` or `struct Name = \"model.onnx\";`";

/// One network. The form survives a mistake in the definition, so that a stub can take its name.
pub struct Declaration {
    pub form: Form,
    pub definition: Result<Definition, Error>,
}

/// How a declaration appears in the user's code.
pub enum Form {
    Expression,
    Struct { attributes: Vec<Attribute>, visibility: Visibility, name: Ident },
}

/// The declarations in one call. An item is an `Err` only if it lacks even a name.
pub fn parse(input: TokenStream, origins: &Rc<Origins>) -> Vec<Result<Declaration, Error>> {
    let mut tokens = Tokens::new(input, origins);
    if !starts_item(&tokens) {
        let definition = expression(tokens).and_then(refuse_example);
        return vec![Ok(Declaration { form: Form::Expression, definition })];
    }
    let mut items = Vec::new();
    while tokens.peek().is_some() {
        items.push(item(&mut tokens));
    }
    items
}

fn starts_item(tokens: &Tokens) -> bool {
    let mut start = tokens.lookahead();
    start.keyword("struct").is_some() || start.keyword("pub").is_some() || start.at("#")
}

fn expression(mut tokens: Tokens) -> Result<Definition, Error> {
    if tokens.is_empty() {
        let help = "write a chain such as `3 => relu 4 => linear 2`, or a model's path in quotes";
        return Err(Refusal::new("the network is empty", help).at(tokens.site()));
    }
    if path::is_next(&tokens) {
        return Ok(Definition::File(None, file(tokens, Mode::Embed)?));
    }
    if tokens.at("<") || at_file(&tokens) {
        return definition(tokens);
    }
    let chain = chain::parse(tokens.until(|next| at_file(next) || next.at_last(",")));
    with_weights(Some(chain), tokens)
}

/// Whether `=` is next, or a `like` that is no constant's name.
fn at_file(tokens: &Tokens) -> bool {
    let mut rest = tokens.lookahead();
    tokens.at("=") || rest.keyword("like").is_some() && path::is_next(&rest)
}

fn refuse_example(definition: Definition) -> Result<Definition, Error> {
    match &definition {
        Definition::File(_, file) if file.options.mode == Mode::Example => {
            let help = r#"write `struct Name like "example.onnx";`, and call `Name::from_file`"#;
            Err(Refusal::new("`like` makes a type, which needs a name", help).at(file.path.site))
        }
        Definition::File(..) | Definition::Values(_) => Ok(definition),
    }
}

fn item(tokens: &mut Tokens) -> Result<Declaration, Error> {
    let form = header(tokens);
    let body = tokens.until(|next| next.at(";") || starts_item(next));
    let ended = tokens.eat(";") || tokens.is_empty();
    let form = form?;
    let definition = definition(body).and_then(|definition| match ended {
        true => Ok(definition),
        false => Err(tokens.expected("`;`", "end each declaration with a semicolon")),
    });
    Ok(Declaration { form, definition })
}

/// Attributes, visibility, `struct` and the name.
fn header(tokens: &mut Tokens) -> Result<Form, Error> {
    let mut attributes = Vec::new();
    while tokens.at("#") {
        let site = tokens.site();
        let hash = tokens.advance();
        let attribute = hash.into_iter().chain(tokens.advance()).collect();
        attributes.extend(Attribute::parse_outer.parse2(attribute).map_err(|_| {
            let help = "write attributes as `#[...]` and documentation as `/// ...`";
            Refusal::new("this is not an attribute of a struct", help).at(site)
        })?);
    }
    let visibility = visibility(tokens)?;
    if tokens.keyword("struct").is_none() {
        return Err(tokens.expected("`struct`", ITEM_HELP));
    }
    let name = tokens.lookahead().ident().and_then(|name| syn::parse2(name.to_token_stream()).ok());
    let name = name.ok_or_else(|| tokens.expected("the network's name", ITEM_HELP))?;
    tokens.ident();
    Ok(Form::Struct { attributes, visibility, name })
}

fn visibility(tokens: &mut Tokens) -> Result<Visibility, Error> {
    let Some(keyword) = tokens.keyword("pub") else { return Ok(Visibility::Inherited) };
    let mut written = keyword.to_token_stream();
    if tokens.lookahead().group(Delimiter::Parenthesis).is_some() {
        written.extend(tokens.advance());
    }
    syn::parse2(written).map_err(|_| {
        let help = "write `pub`, `pub(crate)`, `pub(super)` or `pub(in path)`";
        Refusal::new("this is not a visibility", help).at(tokens.site_of(&keyword))
    })
}

/// A chain in angle brackets, a file after `=` or `like`, or both.
fn definition(mut tokens: Tokens) -> Result<Definition, Error> {
    if !tokens.eat("<") {
        return with_weights(None, tokens);
    }
    let chain = chain::parse(tokens.until(|next| next.at(">") || at_file(next)));
    if !tokens.eat(">") {
        return Err(
            tokens.expected("`=>` or `>`", "join steps with `=>`, and end the chain with `>`")
        );
    }
    with_weights(Some(chain), tokens)
}

/// Completes a definition with what follows its chain.
fn with_weights(
    chain: Option<Result<Chain, Error>>,
    mut tokens: Tokens,
) -> Result<Definition, Error> {
    let mode = if tokens.keyword("like").is_some() { Mode::Example } else { Mode::Embed };
    if mode == Mode::Embed && !tokens.eat("=") {
        let chain = chain.ok_or_else(|| tokens.expected("`<`, `=` or `like`", ITEM_HELP))??;
        if !tokens.at_last(",") {
            tokens
                .end("`=`", "a weight file and its options follow as `= \"model.safetensors\"`")?;
        }
        return Ok(Definition::Values(chain));
    }
    let (chain, file) = both(chain.transpose(), file(tokens, mode))?;
    Ok(Definition::File(chain, file))
}

fn file(mut tokens: Tokens, mode: Mode) -> Result<Box<File>, Error> {
    let path = path::parse(&mut tokens)?;
    if !tokens.eat(",") {
        tokens.end("`,`", "options follow the path after a comma")?;
    }
    Ok(Box::new(File { path, options: Options { mode, ..options::parse(tokens)? } }))
}
