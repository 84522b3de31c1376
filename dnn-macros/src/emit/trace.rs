//! `trace`, and the struct that it returns.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::Context;
use super::program::Body;
use crate::graph::{Graph, Op, Value};
use crate::model::{Count, Model};

/// The fields of the trace: a name, its documentation and its value.
pub struct Layers(Vec<(Ident, String, Value)>);

impl Layers {
    pub fn of(Model { graph, layer_results, .. }: &Model) -> Self {
        let readers = graph.readers();
        let fields = layer_results.iter().zip(1usize..).flat_map(|(&z, number)| {
            let a = activation(graph, &readers, z).unwrap_or(z);
            [("z", "before", z), ("a", "after", a)].map(|(letter, when, value)| {
                let doc = format!(" Dense layer {number} {when} its activation.");
                (format_ident!("{letter}{number}"), doc, value)
            })
        });
        Self(fields.collect())
    }

    pub fn definition(&self, cx: &Context) -> TokenStream {
        let width = |value: &Value| cx.model.graph[*value].width.clone();
        let fields =
            self.0.iter().map(|(name, doc, value)| (doc.clone(), name.clone(), width(value)));
        cx.record("Trace", &format!(" What each layer of `{}` made of one input.", cx.name), fields)
    }

    pub fn implementation(&self, cx: &Context) -> TokenStream {
        let Context { rt, name, inputs, model, .. } = cx;
        let trace = cx.companion("Trace");
        let place = |field| quote!(::core::slice::from_mut(&mut __trace.#field));
        let results: Vec<_> =
            self.0.iter().map(|(field, _, value)| (*value, place(field))).collect();
        let Body { scratch, statements } = Body::new(cx, &results);
        let fields = self.0.iter().map(|(field, ..)| field);
        let widths = self.0.iter().map(|(.., value)| &model.graph[*value].width);
        quote! {
            impl #rt::Trace<#trace, #inputs, { #scratch }> for #name {
                #[inline(always)]
                fn run<__M: #rt::Mode<Cell = #rt::f32>>(
                    &self,
                    __mode: __M,
                    __x: &[[#rt::f32; #inputs]],
                    mut __scratch: &mut [#rt::f32],
                    __trace: &mut #trace,
                ) -> ::core::option::Option<()> {
                    #statements
                }
            }

            impl #name {
                /// Runs one example, and keeps each dense layer before and after its activation.
                #[inline]
                #[must_use]
                pub fn trace(&self, __input: &[#rt::f32; #inputs]) -> #trace {
                    let mut __trace = const { #trace { #(#fields: [0.0; #widths]),* } };
                    #rt::trace(#rt::Best, self, __input, &mut __trace);
                    __trace
                }
            }
        }
    }
}

/// The activation that follows a dense layer, directly or past its norms.
fn activation(graph: &Graph<Count>, readers: &[Vec<Value>], mut value: Value) -> Option<Value> {
    let is_constant = |operand: &Value| graph[*operand].op.operands().is_empty() && operand.0 != 0;
    loop {
        let [reader] = readers[value.0][..] else { return None };
        match &graph[reader].op {
            Op::Softmax(_) | Op::LogSoftmax(_) => return Some(reader),
            Op::Unary(function, _) if function.is_activation() => return Some(reader),
            Op::Normalize { .. } => value = reader,
            Op::Binary(_, a, b) if is_constant(a) || is_constant(b) => value = reader,
            _ => return None,
        }
    }
}
