//! Turns a checked [`Model`] into Rust.
//!
//! Nothing emitted is `unsafe`. Every path is absolute, and no call has method syntax, which a trait
//! in the user's scope could take over. Items, parameters and variables start with two underscores,
//! so that they neither hide a user's constant nor become a pattern that matches it. An `allow`
//! would collide with a user's `forbid`, so one is emitted only where its lint is certain to fire.

mod attributes;
mod companions;
mod constants;
mod context;
mod cost;
mod derivatives;
mod describe;
mod forward;
mod integer;
mod integer_ends;
mod kernels;
mod layers;
mod literals;
mod loaded;
mod methods;
mod named;
mod parameters;
mod program;
mod refusal;
mod spell;
mod state;
mod stencils;
mod stream;
mod trace;
mod values;
mod watch;
mod without_weights;

use dnn_compiler::declaration::Definition;
use dnn_compiler::model::{Model, Weights};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Visibility};

use attributes::Attributes;
use context::Context;
use parameters::Homes;
use program::Blocks;
pub use refusal::refusal;

use crate::origins::Origins;
use crate::syntax::Form;

/// The crate that the code is for.
pub struct Target {
    /// Its path to the runtime.
    pub runtime: TokenStream,
    pub is_optimized: bool,
}

pub fn network(
    Target { runtime, is_optimized }: &Target,
    origins: &Origins,
    form: &Form,
    definition: &Definition,
    model: &Model,
) -> TokenStream {
    let (attributes, visibility, name) = match form {
        Form::Expression => (&[][..], Visibility::Inherited, format_ident!("AnonymousNetwork")),
        Form::Struct { attributes, visibility, name } => {
            (&attributes[..], visibility.clone(), name.clone())
        }
    };
    let cx = Context {
        rt: quote!(#runtime::__private),
        runtime,
        is_optimized: *is_optimized,
        origins,
        definition,
        model,
        name,
        visibility,
        attributes: Attributes::new(attributes),
    };

    let items = items(&cx, attributes);
    match (form, matches!(model.weights, Weights::Embedded(_))) {
        (Form::Struct { .. }, true) => items,
        (Form::Struct { .. }, false) => {
            let placeholder = without_weights::placeholder(&cx);
            quote!(#items #placeholder)
        }
        (Form::Expression, true) => quote!({ #items AnonymousNetwork }),
        (Form::Expression, false) => {
            let blueprint = without_weights::blueprint(&cx);
            quote!({ #items #blueprint })
        }
    }
}

/// The public types, and then all else in an anonymous constant.
fn items(cx: &Context, written: &[Attribute]) -> TokenStream {
    let Context { model, name, visibility, attributes, .. } = cx;
    let (body, weights) = match &model.weights {
        Weights::Values => (values::fields(cx), values::constructors(cx)),
        Weights::Embedded(_) => (quote!(;), quote!()),
        Weights::Loaded { architecture, homes, .. } => {
            (loaded::fields(cx, homes), loaded::constructors(cx, architecture, homes))
        }
    };
    let watch = model.origin().map(watch::files);
    let (shared, derives) = (attributes.shared(), derives(cx));
    let documentation = describe::documentation(cx);
    let (trace_type, port_types) = (trace::definition(cx), named::definitions(cx));
    let assertions =
        model.constants.assertions.iter().map(|assertion| constants::assertion(cx, assertion));

    let slot = program::widest_slot(cx, None);
    let mut homes = Homes::new(cx);
    let mut blocks = Blocks::new(cx, &mut homes, quote!(#name));
    blocks.program(&model.forward, &cx.ends(), &quote!(__COST));
    let trace = trace::method(cx, &mut blocks);
    let program = std::mem::take(&mut blocks.items);
    let derivatives = derivatives::methods(cx, blocks);
    let (state_type, state, methods) = match &model.stream {
        Some(stream) => {
            (state::definition(cx), state::program(cx, &mut homes), stream::methods(cx, stream))
        }
        None => (quote!(), quote!(), forward::methods(cx)),
    };
    let quantized = integer_ends::methods(cx, &mut homes);
    let statics = homes.statics;
    let (by_name, display) = (named::method(cx), describe::display(cx));
    quote! {
        #(#written)*
        #documentation
        #derives
        #visibility struct #name #body

        #trace_type
        #port_types
        #state_type

        #shared
        const _: () = {
            #(#assertions)*
            #watch
            #weights
            #statics
            #slot
            #program
            #state
            #methods
            #quantized
            #trace
            #derivatives
            #by_name
            #display
        };
    }
}

/// The usual traits, less those that the user derives.
fn derives(cx: &Context) -> TokenStream {
    let mut traits = vec![("clone", "Clone"), ("fmt", "Debug"), ("cmp", "PartialEq")];
    if let Weights::Embedded(_) = cx.model.weights {
        traits.extend([("marker", "Copy"), ("default", "Default"), ("cmp", "Eq")]);
    }
    traits.into_iter().map(|(module, name)| cx.attributes.derive(module, name)).collect()
}
