//! `trace`, and the struct that it returns.

use dnn_compiler::trace::Trace;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::cost;
use super::methods::stack_bound;
use super::program::Blocks;

/// The documentation, the name and the length of each field.
fn fields(trace: &Trace) -> impl Iterator<Item = (String, Ident, usize)> {
    trace.layers.iter().zip(1_usize..).flat_map(|(&len, number)| {
        [("z", "before"), ("a", "after")].map(|(letter, when)| {
            (
                format!(" Layer {number} {when} its activation."),
                format_ident!("{letter}{number}"),
                len,
            )
        })
    })
}

pub fn definition(cx: &Context) -> Option<TokenStream> {
    let documentation = format!(" What each layer of `{}` made of one input.", cx.name);
    Some(cx.record("Trace", &documentation, fields(cx.model.trace.as_ref()?)))
}

pub fn method(cx: &Context, blocks: &mut Blocks) -> Option<TokenStream> {
    let (Context { rt, name, .. }, trace) = (cx, cx.model.trace.as_ref()?);
    let (record, [inputs, _]) = (cx.companion("Trace"), cx.ends());
    let (id, cost) = (
        blocks.routine(&trace.routine, &quote!(__TRACE_COST)),
        cost::model(cx, &trace.routine, &quote!(0)),
    );
    let bound = stack_bound(cx, &trace.routine, &quote!(__TRACE_COST));
    let (names, lens): (Vec<_>, Vec<_>) =
        fields(trace).map(|(_, name, len)| (name, cx.len(len))).unzip();
    Some(quote! {
        const __TRACE_COST: #rt::CostModel = #cost;

        impl #name {
            /// Runs one example, and keeps each dense layer and convolution before and after its activation.
            #[inline]
            #[must_use]
            pub fn trace(&self, __input: &[#rt::f32; #inputs]) -> #record #bound {
                let mut __trace = const { #record { #(#names: [0.0; #lens]),* } };
                #rt::trace::<#id, _, _>(#rt::Best, self, __input, [#(&mut __trace.#names),*]);
                __trace
            }
        }
    })
}
