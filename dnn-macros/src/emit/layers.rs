//! A dense layer's packed weights: their layout, their type and their static.

use dnn_compiler::graph::{Layer, Stencil, Storage, Tuning};
use dnn_compiler::pack::{self, PackedLayer};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::context::Context;
use super::literals::cast;

fn tuning(cx: &Context, layer: &Layer) -> TokenStream {
    let rt = &cx.rt;
    match layer.tuning {
        Tuning::General => quote!(#rt::Tuning::General),
        Tuning::Rectified => quote!(#rt::Tuning::Rectified),
        Tuning::Inputs => quote!(#rt::Tuning::Inputs),
        Tuning::Blocks => quote!(#rt::Tuning::Blocks),
        Tuning::Latency => quote!(#rt::Tuning::Latency),
        Tuning::Positions => quote!(#rt::Tuning::Positions),
    }
}

pub fn layout(cx: &Context, layer: &Layer) -> TokenStream {
    let (rt, inputs, outputs) = (&cx.rt, cx.len(layer.inputs), cx.len(layer.outputs));
    let tuning = tuning(cx, layer);
    quote!(#rt::DenseLayout::new(#inputs, #outputs, #tuning))
}

pub fn layer_type(cx: &Context, layer: &Layer) -> TokenStream {
    let (rt, inputs, outputs) = (&cx.rt, cx.len(layer.inputs), cx.len(layer.outputs));
    let (layout, tuning) = (layout(cx, layer), tuning(cx, layer));
    let weight = match layer.storage {
        Storage::F32 => quote!(#rt::f32),
        Storage::F16 => quote!(#rt::Half),
        Storage::I8 => quote!(#rt::i8),
        Storage::I16 => {
            let matrix = pack::integer::matrix(&Stencil::of_rows(*layer, 1));
            let (columns, weights) = (matrix.columns, matrix.weights());
            return quote!(#rt::Int16Weights<#columns, #weights>);
        }
    };
    quote!(#rt::Dense<#weight, #inputs, #outputs, { #tuning as #rt::usize }, { #layout.biases }, { #layout.weights }>)
}

pub fn layer_static(cx: &Context, name: &Ident, layer: &Layer) -> TokenStream {
    let Context { rt, model, .. } = cx;
    let PackedLayer { bias, weights } =
        pack::layer(layer, &model.network.parameters).expect("a layer is given or embedded");
    let (kind, bias, weights) = (layer_type(cx, layer), cast(rt, &bias), cast(rt, &weights));
    let value = match layer.storage {
        Storage::F32 | Storage::F16 | Storage::I8 => {
            quote!(#rt::Dense { bias: #bias, weights: #weights })
        }
        Storage::I16 => quote!(#rt::Int16Weights { floats: #bias, weights: #weights }),
    };
    quote!(static #name: #kind = #value;)
}
