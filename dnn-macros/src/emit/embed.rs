//! Where the numbers are: in statics, packed at compile time, or in the network's fields.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use bytemuck::Pod;
use dnn_layout::Shape;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::Context;
use super::values::field_name;
use crate::files::{FilePath, Source};
use crate::graph::{Graph, Layer, Op, Unary, Value};
use crate::model::{Count, Storage, Weights};
use crate::numbers;

/// Makes cargo rebuild when a file is written, or a variable in its path changes. Nothing of an
/// unnamed constant reaches the program.
///
/// Cargo takes a file that is older than the last build for unchanged. Only its folder's time
/// would tell that it was replaced, and rustc lets a macro depend on no folder.
pub fn watch(sources: &[Source], samples: Option<&FilePath>) -> TokenStream {
    let paths = sources.iter().map(|source| &source.path).chain(samples);
    let variables = BTreeSet::from_iter(paths.clone().flat_map(FilePath::variables)).into_iter();
    let locations = paths.map(FilePath::expanded).map(|path| match Path::new(path).is_absolute() {
        true => quote!(#path),
        false => quote!(::core::concat!(::core::env!("CARGO_MANIFEST_DIR"), "/", #path)),
    });
    quote! {
        #(const _: &::core::primitive::str = ::core::env!(#variables);)*
        #(const _: &[::core::primitive::u8] = ::core::include_bytes!(#locations);)*
        const _: () = ::core::assert!(
            ::core::cfg!(target_endian = "little"),
            "embedded weights need a little-endian target\nhelp: give the weights as values",
        );
    }
}

/// An item for each node that has numbers of its own.
pub fn statics(cx: &Context) -> TokenStream {
    let (rt, graph) = (&cx.rt, &cx.model.graph);
    let mut packed = HashMap::new();
    let mut items = TokenStream::new();
    for (value, node) in graph.iter() {
        let (name, width) = (static_name(value), &node.width);
        items.extend(match &node.op {
            Op::Constant(numbers) if !is_uniform(numbers) => {
                let numbers = array(cx, numbers);
                quote!(static #name: [#rt::f32; #width] = #numbers;)
            }
            Op::Expression(numbers, _) => quote!(static #name: [#rt::f32; #width] = #numbers;),
            Op::Dense(layer, _) => {
                let key = (Rc::as_ptr(layer), is_rectified(graph, value));
                match *packed.entry(key).or_insert(value) {
                    first if first == value => pack(cx, value, layer),
                    first => {
                        let first = static_name(first);
                        quote!(use #first as #name;)
                    }
                }
            }
            _ => continue,
        });
    }
    items
}

pub fn is_uniform(numbers: &[f32]) -> bool {
    numbers.iter().all(|number| number.to_bits() == numbers[0].to_bits())
}

/// A reference to the array of a constant node.
pub fn constants(cx: &Context, value: Value) -> TokenStream {
    let part = |field: usize, part| {
        let field = field_name(field);
        quote!(&self.#field.#part)
    };
    match cx.model.graph[value].op {
        Op::FieldWeight(field) => part(field, quote!(weight)),
        Op::FieldBias(field) => part(field, quote!(bias)),
        _ => static_reference(value),
    }
}

/// A reference to the packed weights of a dense node.
pub fn layer(cx: &Context, value: Value) -> TokenStream {
    match cx.model.graph[value].op {
        Op::FieldDense(field, _) => {
            let field = field_name(field);
            quote!(&self.#field)
        }
        _ => static_reference(value),
    }
}

/// The `Shape` of a dense node.
pub fn shape(cx: &Context, value: Value) -> TokenStream {
    let (rt, (inputs, outputs, rectified)) = (&cx.rt, dimensions(&cx.model.graph, value));
    quote!(#rt::Shape::new(#inputs, #outputs, #rectified))
}

/// The type of a dense node's packed weights.
pub fn layer_type(cx: &Context, value: Value, storage: Storage) -> TokenStream {
    let (rt, (inputs, outputs, rectified)) = (&cx.rt, dimensions(&cx.model.graph, value));
    let shape = shape(cx, value);
    let weight = match storage {
        Storage::F32 => quote!(#rt::f32),
        Storage::F16 => quote!(#rt::Half),
    };
    quote! {
        #rt::Dense<#weight, #inputs, #outputs, #rectified, { #shape.biases }, { #shape.weights }>
    }
}

fn dimensions(graph: &Graph<Count>, dense: Value) -> (&Count, &Count, bool) {
    (&graph[graph[dense].op.operands()[0]].width, &graph[dense].width, is_rectified(graph, dense))
}

fn is_rectified(graph: &Graph<Count>, dense: Value) -> bool {
    matches!(graph[graph[dense].op.operands()[0]].op, Op::Unary(Unary::Relu, _))
}

fn static_name(value: Value) -> Ident {
    format_ident!("__NUMBERS_{}", value.0)
}

fn static_reference(value: Value) -> TokenStream {
    let name = static_name(value);
    quote!(&#name)
}

fn pack(cx: &Context, value: Value, layer: &Layer) -> TokenStream {
    let rectified = is_rectified(&cx.model.graph, value);
    let shape = Shape::new(layer.inputs, layer.outputs, rectified);
    let mut bias = layer.bias.clone().unwrap_or_default();
    bias.resize(shape.biases, 0.0);
    let storage = match cx.model.weights {
        Weights::Embedded { storage, .. } => storage,
        Weights::Values(_) => Storage::F32,
    };
    let weights = packed_weights(shape, &layer.weights);
    let weights = match storage {
        Storage::F32 => array(cx, &weights),
        Storage::F16 => array(cx, &numbers::map(&weights, numbers::f16_bits)),
    };
    let (rt, name, bias) = (&cx.rt, static_name(value), array(cx, &bias));
    let layer_type = layer_type(cx, value, storage);
    quote!(static #name: #layer_type = #rt::Dense { bias: #bias, weights: #weights };)
}

fn packed_weights(shape: Shape, weights: &[f32]) -> Vec<f32> {
    let mut packed = vec![0.0; shape.weights];
    let places = packed.as_mut_slice();
    for (output, row) in weights.chunks_exact(shape.inputs).enumerate() {
        let run = shape.run(output);
        // Macros are built unoptimized, where an index is several times faster than an iterator.
        let mut input = 0;
        while input < shape.inputs {
            places[run.at(input)] = row[input];
            input += 1;
        }
    }
    packed
}

/// An array expression. One byte string compiles many times faster than a literal for each number.
fn array<T: Pod>(cx: &Context, numbers: &[T]) -> TokenStream {
    let mut bytes = bytemuck::cast_slice(numbers).to_vec();
    if cfg!(target_endian = "big") {
        numbers::swap_bytes(&mut bytes, size_of::<T>());
    }
    let (rt, bytes) = (&cx.rt, Literal::byte_string(&bytes));
    quote!(#rt::must_cast(*#bytes))
}
