//! Turns a checked [`Model`] into Rust.
//!
//! Nothing emitted is `unsafe` or allows a lint. Every path is absolute, and names that share a
//! scope with the user's constants start with two underscores.

mod describe;
mod embed;
mod methods;
mod named;
mod program;
mod refusal;
mod schedule;
mod trace;
mod values;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Attribute, Ident, Visibility};

pub use refusal::refusal;

use crate::graph::Graph;
use crate::model::{Assertion, Count, Form, Model, Weights};

/// What every part of one expansion needs.
struct Context<'a> {
    /// The path to the runtime's `__private`.
    rt: TokenStream,
    /// The path to the runtime.
    runtime: &'a TokenStream,
    model: &'a Model,
    name: Ident,
    visibility: Visibility,
    attributes: &'a [Attribute],
    inputs: &'a Count,
    outputs: &'a Count,
}

pub fn network(runtime: &TokenStream, form: &Form, model: &Model) -> TokenStream {
    let (attributes, visibility, name) = match form {
        Form::Expression => (&[][..], Visibility::Inherited, format_ident!("AnonymousNetwork")),
        Form::Struct { attributes, visibility, name } => {
            (&attributes[..], visibility.clone(), name.clone())
        }
    };
    let cx = Context {
        rt: quote!(#runtime::__private),
        runtime,
        model,
        name,
        visibility,
        attributes,
        inputs: &model.graph[Graph::<Count>::INPUT].width,
        outputs: &model.graph[model.graph.output].width,
    };

    let items = items(&cx);
    match (form, &model.weights) {
        (Form::Struct { .. }, _) => items,
        (Form::Expression, Weights::Embedded { .. }) => quote!({ #items AnonymousNetwork }),
        (Form::Expression, Weights::Values(fields)) => {
            let blueprint = values::blueprint(&cx, fields);
            quote!({ #items #blueprint })
        }
    }
}

/// The public types, and then all else in an anonymous constant.
fn items(cx: &Context) -> TokenStream {
    let Context { model, name, visibility, attributes, .. } = cx;
    let (derives, body, weights) = match &model.weights {
        Weights::Values(fields) => {
            (cx.derives(false), values::fields(cx, fields), values::constructors(cx, fields))
        }
        Weights::Embedded { files, .. } => (cx.derives(true), quote!(;), embed::watch(files)),
    };
    let (conditions, documentation) = (conditions(attributes), describe::documentation(cx));
    let traced = trace::Layers::of(&model.graph);
    let (trace_type, port_types) = (traced.definition(cx), named::definitions(cx));
    let assertions = model.assertions.iter().map(assertion);
    let implementations = [
        embed::statics(cx),
        program::forward(cx),
        traced.implementation(cx),
        methods::methods(cx),
        named::forward_named(cx).unwrap_or_default(),
        describe::display(cx),
    ];
    quote! {
        #(#attributes)*
        #documentation
        #derives
        #visibility struct #name #body

        #trace_type
        #port_types

        #conditions
        const _: () = {
            #(#assertions)*
            #weights
            #(#implementations)*
        };
    }
}

impl Context<'_> {
    /// A type named after the network, such as `PolicyInputs`.
    fn companion(&self, suffix: &str) -> Ident {
        companion(&self.name, suffix)
    }

    /// A public struct of `[f32; N]` fields, each given by its documentation, name and width.
    fn record(
        &self,
        suffix: &str,
        documentation: &str,
        fields: impl Iterator<Item = (String, Ident, Count)>,
    ) -> TokenStream {
        let Self { rt, visibility, attributes, .. } = self;
        let (conditions, name) = (conditions(attributes), self.companion(suffix));
        let fields =
            fields.map(|(doc, name, width)| quote!(#[doc = #doc] pub #name: [#rt::f32; #width]));
        quote! {
            #conditions
            #[doc = #documentation]
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq)]
            #visibility struct #name { #(#fields),* }
        }
    }

    /// The usual traits, less those that the user derives.
    fn derives(&self, unit: bool) -> TokenStream {
        let always = [("clone", "Clone"), ("fmt", "Debug"), ("cmp", "PartialEq")];
        let if_unit = [("marker", "Copy"), ("default", "Default"), ("cmp", "Eq")];
        let paths = always
            .into_iter()
            .chain(if_unit.into_iter().filter(|_| unit))
            .filter(|(_, name)| {
                !self.attributes.iter().any(|a| mentions(a.to_token_stream(), name))
            })
            .map(|(module, name)| [module, name].map(|word| Ident::new(word, Span::call_site())))
            .map(|[module, name]| quote!(::core::#module::#name));
        quote!(#[derive(#(#paths),*)])
    }
}

fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

fn companion(network: &Ident, suffix: &str) -> Ident {
    format_ident!("{network}{suffix}", span = Span::call_site())
}

/// The user's `cfg` attributes, which every item of the expansion must share.
fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

fn assertion(Assertion { condition, message, span }: &Assertion) -> TokenStream {
    let span = Span::call_site().located_at(*span);
    quote_spanned!(span=> const _: () = ::core::assert!(#condition, "{}", #message);)
}
