//! The fields and the constructors of a network whose weights are values.

use std::collections::HashMap;

use dnn_compiler::chain::{Field, LayerKind};
use dnn_compiler::graph::Op;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::layers::layer_type;
use super::literals::integer;
use super::methods::{Impl, boxed_clone};

pub fn field_name(position: usize) -> Ident {
    format_ident!("layer{}", position + 1)
}

fn names(fields: &[Field]) -> Vec<Ident> {
    (0..fields.len()).map(field_name).collect()
}

pub fn arguments(fields: &[Field]) -> Vec<Ident> {
    names(fields).iter().map(|name| format_ident!("__{name}")).collect()
}

/// The parameters of `from_layers`.
pub fn layer_parameters(cx: &Context, fields: &[Field]) -> TokenStream {
    let (rt, names) = (&cx.rt, arguments(fields));
    let types = fields.iter().map(|field| {
        let [inputs, outputs] =
            [field.inputs, field.outputs].map(|len| cx.model.constants.stand_ins.count(len));
        let tensors = field.tensors.iter().map(|&(role, _)| {
            let axes = field.kind.axes(role, &inputs, &outputs);
            let lens = axes.iter().map(|axis| cx.count(axis));
            let array = lens.fold(quote!(#rt::f32), |item, len| quote!([#item; #len]));
            quote!(&#array)
        });
        if field.tensors.len() == 1 { tensors.collect() } else { quote!((#(#tensors),*)) }
    });
    quote!(#(#names: #types),*)
}

/// Past seven, clippy objects to a signature that the user cannot change.
pub fn allow_arguments(count: usize) -> Option<TokenStream> {
    (count > 7).then(|| quote!(#[allow(clippy::too_many_arguments)]))
}

/// The body of its struct.
pub fn fields(cx: &Context) -> TokenStream {
    let nodes = cx.model.network.graph.nodes.iter();
    let dense = nodes
        .filter_map(|node| if let Op::Dense(layer, _) = &node.op { Some(layer) } else { None });
    let layers: HashMap<_, _> = dense.map(|layer| (layer.weights, layer)).collect();
    let fields = cx.model.fields.iter().enumerate().map(|(position, field)| {
        let (name, kind) = (field_name(position), cx.private(field.type_name));
        let matrices = field.tensors.iter().filter_map(|(_, id)| layers.get(id));
        let dense = matrices.map(|layer| layer_type(cx, layer));
        let size = match field.kind {
            LayerKind::Dense => return quote!(#name: #(#dense)*),
            LayerKind::Recurrent { cell, .. } => integer(cell.gates()),
            LayerKind::CausalConv(taps) => integer(taps.count),
            LayerKind::LayerNorm { .. } | LayerKind::RmsNorm { .. } | LayerKind::BatchNorm => {
                cx.len(field.outputs)
            }
        };
        quote!(#name: #kind<#size #(, #dense)*>)
    });
    quote!({ #(#fields),* })
}

pub fn constructors(cx: &Context) -> TokenStream {
    let (Context { rt, runtime, name, .. }, fields) = (cx, &cx.model.fields);
    let (names, arguments) = (names(fields), arguments(fields));
    let layers = layer_parameters(cx, fields);
    let kinds: Vec<_> = fields.iter().map(|field| cx.private(field.type_name)).collect();
    let many = allow_arguments(fields.len());
    let (error, serde) = (quote!(#runtime::ParamsError), serde(cx));
    let inherent = params_methods(cx, Impl::Inherent);
    let generic = params_methods(cx, Impl::Trait);
    quote! {
        impl #rt::Blank for #name {
            #rt::blank_fields!(#(#names)*);
        }

        const fn __load(__network: &mut #name, __layout: #runtime::Layout, __params: &[#rt::f32]) {
            #(let __params = #kinds::load(&mut __network.#names, __layout, __params);)*
            let _ = __params;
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
            pub const fn from_params(__layout: #runtime::Layout, __params: &[#rt::f32; #name::PARAMS]) -> Self {
                #rt::assert_finite(__params);
                let mut __network = <Self as #rt::Blank>::BLANK;
                __load(&mut __network, __layout, __params);
                __network
            }

            /// A network with these `(weights, biases)`, in PyTorch's shapes and order. A matrix has
            /// one row for each output.
            ///
            /// # Panics
            ///
            /// If a parameter is NaN or infinite.
            #[inline]
            #[must_use]
            #[track_caller]
            #many
            pub const fn from_layers(#layers) -> Self {
                let mut __network = <Self as #rt::Blank>::BLANK;
                #(#kinds::set(&mut __network.#names, #arguments);)*
                __network
            }

            #rt::if_alloc! {
                /// As `from_params`, but on the heap, without passing through the stack.
                ///
                /// # Errors
                ///
                /// If the length is not `PARAMS`, or a parameter is NaN or infinite.
                #[inline]
                pub fn boxed_from_params(
                    __layout: #runtime::Layout,
                    __params: &[#rt::f32],
                ) -> ::core::result::Result<#rt::Box<Self>, #error> {
                    let mut __network = #rt::boxed::<Self>();
                    Self::load_params(&mut __network, __layout, __params)?;
                    ::core::result::Result::Ok(__network)
                }
            }

            #inherent
        }

        impl #runtime::Params for #name {
            const PARAMS: #rt::usize = #name::PARAMS;

            #generic
        }

        #serde
    }
}

fn params_methods(cx: &Context, within: Impl) -> TokenStream {
    let (visibility, must_use) = (within.visibility(), within.must_use());
    let (Context { rt, runtime, .. }, names) = (cx, names(&cx.model.fields));
    let (layout, boxed_clone) = (quote!(#runtime::Layout), boxed_clone(cx, within));
    let not_finite = " # Panics\n\n If a parameter is NaN or infinite.";
    quote! {
        /// Replaces all the parameters.
        ///
        /// # Errors
        ///
        /// If the length is not `PARAMS`, or a parameter is NaN or infinite. The network is then as
        /// it was.
        #[inline]
        #visibility fn load_params(
            &mut self,
            __layout: #layout,
            __params: &[#rt::f32],
        ) -> ::core::result::Result<(), #runtime::ParamsError> {
            #rt::check_params(__params, Self::PARAMS)?;
            __load(self, __layout, __params);
            ::core::result::Result::Ok(())
        }

        /// The parameters, in the order that `from_params` takes.
        #[inline]
        #visibility fn params(
            &self,
            __layout: #layout,
        ) -> impl ::core::iter::ExactSizeIterator<Item = #rt::f32> + ::core::clone::Clone + '_ {
            #rt::flatten([#(&self.#names),*], __layout)
        }

        /// A network of what the function gives for each index in turn, built on the stack.
        ///
        #[doc = #not_finite]
        #[inline]
        #[track_caller]
        #must_use
        #visibility fn from_fn(__layout: #layout, mut __param: impl ::core::ops::FnMut(#rt::usize) -> #rt::f32) -> Self {
            let mut __network = <Self as #rt::Blank>::BLANK;
            Self::map_params(&mut __network, __layout, |__index, _| __param(__index));
            __network
        }

        /// Replaces each parameter in turn by what the function makes of its index and its value.
        ///
        #[doc = #not_finite]
        #[inline]
        #[track_caller]
        #visibility fn map_params(
            &mut self,
            __layout: #layout,
            mut __map: impl ::core::ops::FnMut(#rt::usize, #rt::f32) -> #rt::f32,
        ) {
            let __index = 0;
            #(let __index = #rt::map_layer(&mut self.#names, __layout, __index, &mut __map);)*
        }

        #boxed_clone
    }
}

fn serde(Context { rt, name, .. }: &Context) -> TokenStream {
    let result = quote!(::core::result::Result);
    quote! {
        #rt::if_serde! {
            impl #rt::Serialize for #name {
                fn serialize<__S: #rt::Serializer>(&self, __serializer: __S) -> #result<__S::Ok, __S::Error> {
                    #rt::serialize(self, __serializer)
                }
            }

            impl<'__de> #rt::Deserialize<'__de> for #name {
                fn deserialize<__D: #rt::Deserializer<'__de>>(__deserializer: __D) -> #result<Self, __D::Error> {
                    #rt::deserialize(__deserializer)
                }
            }
        }
    }
}
