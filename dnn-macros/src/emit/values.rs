//! The fields and constructors of a network whose weights are values.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{Context, embed};
use crate::graph::Op;
use crate::model::{Field, Storage};

pub fn field_name(field: usize) -> Ident {
    format_ident!("layer{}", field + 1)
}

fn names(fields: &[Field]) -> Vec<Ident> {
    (0..fields.len()).map(field_name).collect()
}

/// The body of the struct.
pub fn fields(cx: &Context, fields: &[Field]) -> TokenStream {
    let rt = &cx.rt;
    let mut types = vec![TokenStream::new(); fields.len()];
    for (value, node) in cx.model.graph.iter() {
        let width = &node.width;
        match node.op {
            Op::FieldDense(field, _) => types[field] = embed::layer_type(cx, value, Storage::F32),
            Op::FieldWeight(field) => types[field] = quote!(#rt::LayerNorm<#width>),
            _ => {}
        }
    }
    let names = names(fields);
    quote!({ #(#names: #types),* })
}

/// The parameters of `from_layers`.
fn layers(cx: &Context, fields: &[Field]) -> TokenStream {
    let (rt, names) = (&cx.rt, names(fields));
    let types = fields.iter().map(|field| match field {
        Field::Dense { inputs, outputs } => {
            quote!((&[[#rt::f32; #inputs]; #outputs], &[#rt::f32; #outputs]))
        }
        Field::LayerNorm { width } => quote!((&[#rt::f32; #width], &[#rt::f32; #width])),
    });
    quote!(#(#names: #types),*)
}

/// Past seven, clippy objects to a signature that the user cannot change.
fn allow_arguments(count: usize) -> Option<TokenStream> {
    (count > 7).then(|| quote!(#[allow(clippy::too_many_arguments)]))
}

pub fn constructors(cx: &Context, fields: &[Field]) -> TokenStream {
    let Context { rt, runtime, name, .. } = cx;
    let (names, layers) = (names(fields), layers(cx, fields));
    let kind = |field: &Field| match field {
        Field::Dense { .. } => quote!(#rt::Dense),
        Field::LayerNorm { .. } => quote!(#rt::LayerNorm),
    };
    let (kinds, many) =
        (fields.iter().map(kind).collect::<Vec<_>>(), allow_arguments(fields.len()));
    let error = quote!(#runtime::ParamsError);
    quote! {
        impl #rt::Blank for #name {
            const BLANK: Self = Self { #(#names: #rt::Blank::BLANK),* };
        }

        const fn __load(network: &mut #name, layout: #runtime::Layout, params: &[#rt::f32]) {
            #(let params = #kinds::load(&mut network.#names, layout, params);)*
            let _ = params;
        }

        impl #name {
            /// A network with these parameters: step by step, weights before biases.
            ///
            /// It can initialise a `static` of up to about 900,000 parameters, which is where the
            /// compiler stops evaluating. Called at run time, it builds the network on the stack.
            ///
            /// # Panics
            ///
            /// If a parameter is NaN or infinite.
            #[inline]
            #[must_use]
            #[track_caller]
            pub const fn from_params(layout: #runtime::Layout, params: &[#rt::f32; #name::PARAMS]) -> Self {
                #rt::assert_finite(params);
                let mut network = <Self as #rt::Blank>::BLANK;
                __load(&mut network, layout, params);
                network
            }

            /// A network with these `(weights, biases)`. A matrix has one row for each output.
            ///
            /// # Panics
            ///
            /// If a parameter is NaN or infinite.
            #[inline]
            #[must_use]
            #[track_caller]
            #many
            pub const fn from_layers(#layers) -> Self {
                let mut network = <Self as #rt::Blank>::BLANK;
                #(#kinds::set(&mut network.#names, #names);)*
                network
            }

            #rt::if_alloc! {
                /// As `from_params`, but on the heap, without passing through the stack.
                ///
                /// # Errors
                ///
                /// If the length is not `PARAMS`, or a parameter is NaN or infinite.
                #[inline]
                pub fn boxed_from_params(
                    layout: #runtime::Layout,
                    params: &[#rt::f32],
                ) -> ::core::result::Result<#rt::Box<Self>, #error> {
                    let mut network = #rt::boxed::<Self>();
                    network.load_params(layout, params).map(|()| network)
                }
            }

            /// Replaces all the parameters.
            ///
            /// # Errors
            ///
            /// If the length is not `PARAMS`, or a parameter is NaN or infinite. The network is
            /// then as it was.
            #[inline]
            pub fn load_params(
                &mut self,
                layout: #runtime::Layout,
                params: &[#rt::f32],
            ) -> ::core::result::Result<(), #error> {
                #rt::check_params(params, Self::PARAMS).map(|()| __load(self, layout, params))
            }

            /// The parameters, in the order that `from_params` takes.
            #[inline]
            pub fn params(
                &self,
                layout: #runtime::Layout,
            ) -> impl ::core::iter::ExactSizeIterator<Item = #rt::f32> + ::core::clone::Clone + '_ {
                #rt::flatten([#(&self.#names),*], layout)
            }
        }
    }
}

/// The value of the expression form: a shape that waits for its weights.
pub fn blueprint(cx: &Context, fields: &[Field]) -> TokenStream {
    let Context { rt, runtime, name, outputs, .. } = cx;
    let (names, layers) = (names(fields), layers(cx, fields));
    let many = allow_arguments(fields.len() + 1);
    quote! {
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        struct NetworkWithoutWeights;

        const _: () = {
            impl NetworkWithoutWeights {
                #[inline]
                #[track_caller]
                const fn with_params(self, layout: #runtime::Layout, params: &[#rt::f32; #name::PARAMS]) -> #name {
                    #name::from_params(layout, params)
                }

                #[inline]
                #[track_caller]
                #many
                const fn with_layers(self, #layers) -> #name {
                    #name::from_layers(#(#names),*)
                }

                fn forward(&self, input: impl #rt::HasWeights) -> [#rt::f32; #outputs] {
                    match input.never() {}
                }
            }
        };
        NetworkWithoutWeights
    }
}
