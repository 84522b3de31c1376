//! Turns a checked [`Model`] into Rust.
//!
//! Nothing emitted is `unsafe`. Every path is absolute, and no call has method syntax, which a trait
//! in the user's scope could take over. Items, parameters and variables start with two underscores,
//! so that they neither hide a user's constant nor become a pattern that matches it. An `allow` would collide with a user's
//! `forbid`, so one is emitted only where its lint is certain to fire.

mod attributes;
mod describe;
mod embed;
mod methods;
mod named;
mod program;
mod refusal;
mod schedule;
mod trace;
mod values;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Attribute, Ident, Visibility};

use attributes::Attributes;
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
    attributes: Attributes,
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
        attributes: Attributes::new(attributes),
        inputs: &model.graph[Graph::<Count>::INPUT].width,
        outputs: &model.graph[model.graph.output].width,
    };

    let items = items(&cx, attributes);
    match (form, &model.weights) {
        (Form::Struct { .. }, Weights::Embedded { .. }) => items,
        (Form::Struct { .. }, Weights::Values(_)) => {
            let placeholder = values::placeholder(&cx);
            quote!(#items #placeholder)
        }
        (Form::Expression, Weights::Embedded { .. }) => quote!({ #items AnonymousNetwork }),
        (Form::Expression, Weights::Values(fields)) => {
            let blueprint = values::blueprint(&cx, fields);
            quote!({ #items #blueprint })
        }
    }
}

/// The public types, and then all else in an anonymous constant.
fn items(cx: &Context, written: &[Attribute]) -> TokenStream {
    let Context { model, name, visibility, attributes, .. } = cx;
    let (derives, body, weights) = match &model.weights {
        Weights::Values(fields) => {
            (cx.derives(false), values::fields(cx, fields), values::constructors(cx, fields))
        }
        Weights::Embedded { sources, samples, .. } => {
            (cx.derives(true), quote!(;), embed::watch(sources, samples.as_ref()))
        }
    };
    let (shared, documentation) = (attributes.shared(), describe::documentation(cx));
    let traced = trace::Layers::of(model);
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
        #(#written)*
        #documentation
        #derives
        #visibility struct #name #body

        #trace_type
        #port_types

        #shared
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
        let (shared, name) = (attributes.shared(), self.companion(suffix));
        let fields =
            fields.map(|(doc, name, width)| quote!(#[doc = #doc] pub #name: [#rt::f32; #width]));
        quote! {
            #shared
            #[doc = #documentation]
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq)]
            #visibility struct #name { #(#fields),* }
        }
    }

    /// The usual traits, less those that the user derives.
    fn derives(&self, unit: bool) -> TokenStream {
        let always = [("clone", "Clone"), ("fmt", "Debug"), ("cmp", "PartialEq")];
        let if_unit = [("marker", "Copy"), ("default", "Default"), ("cmp", "Eq")];
        let traits = always.into_iter().chain(if_unit.into_iter().filter(|_| unit));
        traits.map(|(module, name)| self.attributes.derive(module, name)).collect()
    }
}

fn companion(network: &Ident, suffix: &str) -> Ident {
    format_ident!("{network}{suffix}", span = Span::call_site())
}

fn assertion(Assertion { condition, message, span }: &Assertion) -> TokenStream {
    let span = Span::call_site().located_at(*span);
    quote_spanned!(span=> const _: () = ::core::assert!(#condition, "{}", #message);)
}
