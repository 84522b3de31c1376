//! Where each entry of the table of parameters lives: in a static, or in a field of the network.

use std::collections::HashMap;

use dnn_compiler::chain::{LayerKind, Role};
use dnn_compiler::graph::{Layer, Op, Parameter, ParameterId, Quantized, Stencil, Storage, Tuning};
use dnn_compiler::load::Home;
use dnn_compiler::model::Weights;
use dnn_compiler::pack::{self, PackedLayer};
use dnn_compiler::storage;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::literals::{cast, integer};
use super::{constants, loaded};

pub fn field_name(position: usize) -> Ident {
    format_ident!("layer{}", position + 1)
}

/// The body of the struct of a network whose weights are values.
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

/// The type of a layer's packed weights.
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

/// Gives references to parameters, and makes each static when it is first asked for.
pub struct Homes<'a> {
    cx: &'a Context<'a>,
    vectors: HashMap<ParameterId, TokenStream>,
    /// The fields, by their matrices.
    given_layers: HashMap<ParameterId, TokenStream>,
    packed_layers: HashMap<Layer, TokenStream>,
    /// The length of each parameter that is a value of the graph.
    lens: HashMap<ParameterId, usize>,
    items: HashMap<Item, Ident>,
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
            items: HashMap::new(),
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
        let Context { rt, model, .. } = self.cx;
        let new_static = || {
            let (len, numbers) = match &model.network.parameters[id] {
                Parameter::Embedded(numbers) => (numbers.len(), cast(rt, &pack::bytes(numbers))),
                Parameter::Expression(array, _) => {
                    (self.lens[&id], constants::array(self.cx, &model.constants.arrays[*array]))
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
        let (rt, name) = (&self.cx.rt, format_ident!("__LAYER_{}", self.packed_layers.len()));
        let own = self.packed(&name, layer);
        if matches!(layer.storage, Storage::F16 | Storage::I8)
            && storage::is_small(&self.cx.model.network.graph)
        {
            // Only the compiler of the program knows whether flash or time is the scarcer.
            let wide = self.packed(&name, &Layer { storage: Storage::F32, ..*layer });
            self.statics.extend(quote!(#rt::if_simd! { #wide } #rt::unless_simd! { #own }));
        } else {
            self.statics.extend(own);
        }
        self.packed_layers.entry(*layer).or_insert(quote!(&#name)).clone()
    }

    fn packed(&self, name: &Ident, layer: &Layer) -> TokenStream {
        let Context { rt, model, .. } = self.cx;
        let PackedLayer { bias, weights } =
            pack::layer(layer, &model.network.parameters).expect("a layer is given or embedded");
        let (kind, bias, weights) =
            (layer_type(self.cx, layer), cast(rt, &bias), cast(rt, &weights));
        match layer.storage {
            Storage::I16 => {
                quote!(static #name: #kind = #rt::Int16Weights { floats: #bias, weights: #weights };)
            }
            _ => quote!(static #name: #kind = #rt::Dense { bias: #bias, weights: #weights };),
        }
    }

    /// The name of the item that `define` makes, which all who ask with this `key` share.
    pub fn item(&mut self, key: Item, define: impl FnOnce(&Ident) -> TokenStream) -> Ident {
        let number = self.items.len();
        let new_item = |key: &Item| {
            let name = if let Item::Shape(_) = key {
                format_ident!("__Shape{number}")
            } else {
                format_ident!("__ITEM_{number}")
            };
            self.statics.extend(define(&name));
            name
        };
        self.items.entry(key).or_insert_with_key(new_item).clone()
    }
}

/// What the integer kernels have items for.
#[derive(PartialEq, Eq, Hash)]
pub enum Item {
    /// With the text of its geometry.
    Shape(String),
    Bytes(Vec<u8>),
    Operation(Quantized),
}
