//! Where each entry of the table of parameters lives: in a static, or in a field of the network.

use std::collections::HashMap;

use dnn_compiler::chain::{Field, LayerKind, Role};
use dnn_compiler::graph::{Layer, Op, Parameter, ParameterId, Tuning};
use dnn_compiler::load::Home;
use dnn_compiler::model::Weights;
use dnn_compiler::pack::{self, PackedLayer};
use dnn_compiler::storage::Storage;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::{constants, loaded};

pub fn field_name(position: usize) -> Ident {
    format_ident!("layer{}", position + 1)
}

/// The runtime's type for a field, without its arguments.
pub fn field_type(cx: &Context, field: &Field) -> TokenStream {
    let (rt, name) = (&cx.rt, format_ident!("{}", field.type_name));
    quote!(#rt::#name)
}

/// The body of the struct of a network whose weights are values.
pub fn fields(cx: &Context) -> TokenStream {
    let nodes = cx.model.network.graph.nodes.iter();
    let dense = nodes
        .filter_map(|node| if let Op::Dense(layer, _) = &node.op { Some(layer) } else { None });
    let layers: HashMap<_, _> = dense.map(|layer| (layer.weights, layer)).collect();
    let fields = cx.model.fields.iter().enumerate().map(|(position, field)| {
        let (name, kind) = (field_name(position), field_type(cx, field));
        let matrices = field.tensors.iter().filter_map(|(_, id)| layers.get(id));
        let dense = matrices.map(|layer| layer_type(cx, layer));
        let size = match field.kind {
            LayerKind::Dense => return quote!(#name: #(#dense)*),
            LayerKind::Recurrent { cell, .. } => constants::integer(cell.gates()),
            LayerKind::CausalConv(taps) => constants::integer(taps.count),
            LayerKind::LayerNorm { .. } | LayerKind::RmsNorm { .. } | LayerKind::BatchNorm => {
                cx.len(field.outputs)
            }
        };
        quote!(#name: #kind<#size #(, #dense)*>)
    });
    quote!({ #(#fields),* })
}

fn tuning(cx: &Context, layer: &Layer) -> TokenStream {
    let rt = &cx.rt;
    match layer.tuning {
        Tuning::General => quote!(#rt::Tuning::General),
        Tuning::Rectified => quote!(#rt::Tuning::Rectified),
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

fn storage(cx: &Context) -> Storage {
    cx.model.origin().map(|origin| origin.storage).unwrap_or_default()
}

/// The type of a layer's packed weights.
pub fn layer_type(cx: &Context, layer: &Layer) -> TokenStream {
    let (rt, inputs, outputs) = (&cx.rt, cx.len(layer.inputs), cx.len(layer.outputs));
    let (layout, tuning) = (layout(cx, layer), tuning(cx, layer));
    let weight = match storage(cx) {
        Storage::F32 => quote!(#rt::f32),
        Storage::F16 => quote!(#rt::Half),
    };
    quote!(#rt::Dense<#weight, #inputs, #outputs, { #tuning as #rt::usize }, { #layout.biases }, { #layout.weights }>)
}

/// Gives references to parameters, and makes each static when it is first asked for.
pub struct Homes<'a> {
    cx: &'a Context<'a>,
    vectors: HashMap<ParameterId, TokenStream>,
    /// The fields, by their matrices.
    given_layers: HashMap<ParameterId, TokenStream>,
    packed_layers: HashMap<Layer, TokenStream>,
    /// The length of each parameter that is a value of the graph.
    lens: HashMap<ParameterId, usize>,
    pub statics: TokenStream,
    /// Whether the layers that are asked for are a network's own, without their biases.
    is_derivative: bool,
}

impl<'a> Homes<'a> {
    pub fn new(cx: &'a Context) -> Self {
        let (mut vectors, mut given_layers) = (HashMap::new(), HashMap::new());
        for (position, field) in cx.model.fields.iter().enumerate() {
            let name = field_name(position);
            let input = match field.kind {
                LayerKind::Recurrent { .. } | LayerKind::CausalConv(_) => quote!(self.#name.input),
                LayerKind::Dense
                | LayerKind::LayerNorm { .. }
                | LayerKind::RmsNorm { .. }
                | LayerKind::BatchNorm => quote!(self.#name),
            };
            for &(role, id) in &field.tensors {
                match role {
                    Role::Matrix => given_layers.insert(id, quote!(&#input)),
                    Role::HiddenMatrix => given_layers.insert(id, quote!(&self.#name.hidden)),
                    Role::Mean => unreachable!("no field has running statistics"),
                    Role::Scale => vectors.insert(id, quote!(&#input.weight)),
                    Role::Bias => vectors.insert(id, quote!(&#input.bias)),
                    Role::HiddenBias => vectors.insert(id, quote!(&self.#name.hidden.bias)),
                };
            }
        }
        let mut packed_layers = HashMap::new();
        if let Weights::Loaded { homes, .. } = &cx.model.weights {
            for (home, name) in homes.iter().zip(loaded::names(homes)) {
                match *home {
                    Home::Layer(layer) => packed_layers.insert(layer, quote!(&self.#name)),
                    Home::Vector(id, _) => vectors.insert(id, quote!(&self.#name)),
                };
            }
        }
        let nodes = cx.model.network.graph.nodes.iter();
        let lens = nodes.filter_map(|node| {
            if let Op::Parameter(id) = node.op { Some((id, node.len)) } else { None }
        });
        Self {
            cx,
            vectors,
            given_layers,
            packed_layers,
            lens: lens.collect(),
            statics: quote!(),
            is_derivative: false,
        }
    }

    /// From now on it serves a derivative, which finds some parameters at these places.
    pub fn serve_derivative(&mut self, saved: impl Iterator<Item = (ParameterId, TokenStream)>) {
        self.vectors.extend(saved);
        // Of layers that differ only in their biases, every build must take the same one.
        let mut packed = Vec::from_iter(self.packed_layers.drain());
        packed.sort_by_key(|(layer, _)| layer.bias);
        self.packed_layers =
            packed.into_iter().map(|(layer, home)| (Layer { bias: None, ..layer }, home)).collect();
        self.is_derivative = true;
    }

    /// A reference to an array of floats.
    pub fn vector(&mut self, id: ParameterId) -> TokenStream {
        let Context { rt, model, origins, .. } = self.cx;
        let new_static = || {
            let (len, numbers) = match &model.network.parameters[id] {
                Parameter::Embedded(numbers) => (numbers.len(), cast(rt, &pack::bytes(numbers))),
                Parameter::Expression(array, _) => {
                    (self.lens[&id], constants::array(rt, origins, &model.constants.arrays[*array]))
                }
                Parameter::Loaded(_) | Parameter::Given => unreachable!("it is in a field"),
            };
            let (name, len) = (format_ident!("__NUMBERS_{}", id.0), self.cx.len(len));
            self.statics.extend(quote!(static #name: [#rt::f32; #len] = #numbers;));
            quote!(&#name)
        };
        self.vectors.entry(id).or_insert_with(new_static).clone()
    }

    /// A reference to a layer's packed weights.
    pub fn layer(&mut self, layer: &Layer) -> TokenStream {
        if let Some(known) = self.given_layers.get(&layer.weights).or(self.packed_layers.get(layer))
        {
            let rt = &self.cx.rt;
            return if self.is_derivative { quote!(&#rt::Unbiased(#known)) } else { known.clone() };
        }
        let Context { rt, model, .. } = self.cx;
        let PackedLayer { bias, weights } =
            pack::layer(layer, &model.network.parameters, storage(self.cx))
                .expect("a layer is given or embedded");
        let (name, kind) =
            (format_ident!("__LAYER_{}", self.packed_layers.len()), layer_type(self.cx, layer));
        let (bias, weights) = (cast(rt, &bias), cast(rt, &weights));
        self.statics
            .extend(quote!(static #name: #kind = #rt::Dense { bias: #bias, weights: #weights };));
        self.packed_layers.entry(*layer).or_insert(quote!(&#name)).clone()
    }
}

/// An array expression. One byte string compiles many times faster than a literal for each number.
pub fn cast(rt: &TokenStream, bytes: &[u8]) -> TokenStream {
    let bytes = Literal::byte_string(bytes);
    quote!(#rt::must_cast(*#bytes))
}
