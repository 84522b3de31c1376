//! Where each entry of the table of parameters lives: in a static, or in a field of the network.

use std::collections::HashMap;

use dnn_compiler::chain::{LayerKind, Role};
use dnn_compiler::graph::{Layer, Op, Parameter, ParameterId, Quantized, Storage};
use dnn_compiler::load::Home;
use dnn_compiler::model::Weights;
use dnn_compiler::{pack, storage};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::layers::layer_static;
use super::literals::cast;
use super::{constants, loaded, values};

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
    /// Whether the network is small enough to widen its narrow weights where there are vectors.
    is_small: bool,
    /// Whether the layers that are asked for are a network's own, without their biases.
    is_derivative: bool,
}

impl<'a> Homes<'a> {
    pub fn new(cx: &'a Context) -> Self {
        let (mut vectors, mut given_layers) = (HashMap::new(), HashMap::new());
        for (position, field) in cx.model.fields.iter().enumerate() {
            let name = values::field_name(position);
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
            for (home, name) in homes.iter().zip(loaded::field_names(homes)) {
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
            is_small: storage::is_small(&cx.model.network.graph),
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
        let (cx, rt) = (self.cx, &self.cx.rt);
        if let Some(home) = self.given_layers.get(&layer.weights).or(self.packed_layers.get(layer))
        {
            return if self.is_derivative { quote!(&#rt::Unbiased(#home)) } else { home.clone() };
        }
        let name = format_ident!("__LAYER_{}", self.packed_layers.len());
        let stored = layer_static(cx, &name, layer);
        if self.is_small && matches!(layer.storage, Storage::F16 | Storage::I8) {
            // Only the compiler of the program knows whether flash or time is the scarcer.
            let widened = layer_static(cx, &name, &Layer { storage: Storage::F32, ..*layer });
            self.statics.extend(quote!(#rt::if_simd! { #widened } #rt::unless_simd! { #stored }));
        } else {
            self.statics.extend(stored);
        }
        self.packed_layers.entry(*layer).or_insert(quote!(&#name)).clone()
    }

    /// A reference to an array of bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> TokenStream {
        let (rt, len) = (&self.cx.rt, bytes.len());
        let name = self.item(Item::Bytes(bytes.to_vec()), |name| {
            let bytes = cast(rt, bytes);
            quote!(static #name: [#rt::u8; #len] = #bytes;)
        });
        quote!(&#name)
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
