//! The runtime's kernels for 8-bit codes, and for `precision = int16`.

use dnn_compiler::graph::quantized::{Channel, Join, Pairwise};
use dnn_compiler::graph::{Filter, Quantization, Quantized, Reduction, Stencil, Ties};
use dnn_compiler::layout::fixed_point::{Affine, Codomain, Multiplier, Steps};
use dnn_compiler::layout::integer::{Patches, Windows, Word, WordMatrix};
use dnn_compiler::pack;
use dnn_compiler::pack::integer::PackedFilter;
use dnn_compiler::schedule::{IntegerKernel, Place};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::context::Context;
use super::kernels::{self, place};
use super::literals::{array, cast, float};
use super::parameters::{Homes, Item};

/// One statement on its way to tokens.
pub struct Emitter<'a, 'h> {
    pub cx: &'a Context<'a>,
    pub homes: &'h mut Homes<'a>,
    pub reads: &'h [Place],
    pub result: &'h Place,
}

impl Emitter<'_, '_> {
    pub fn kernel(&mut self, kernel: &IntegerKernel) -> TokenStream {
        let (cx, rt) = (self.cx, &self.cx.rt);
        let (x, y) = (self.reads.first().map(|x| place(cx, x)), place(cx, self.result));
        match kernel {
            IntegerKernel::Apply { op, len, width } => {
                let (kernel, fields) = self.operation(op, *len, *width);
                let second = self.reads.get(1).map(|second| place(cx, second));
                let x = second.map_or(quote!(#x), |second| quote!([#x, #second]));
                quote!(#rt::#kernel { #fields, x: #x, y: #y })
            }
            IntegerKernel::Copy { constant, from, to, pattern } => {
                let x = constant.as_ref().map(|constant| self.homes.bytes(constant)).or(x);
                let pattern = kernels::pattern(cx, pattern);
                quote!(#rt::CopyBytes { pattern: #pattern, from: #from, to: #to, x: #x, y: #y })
            }
            IntegerKernel::Round { len, chunk, chunks } => {
                quote!(#rt::RoundToInt16::<#len, #chunk, #chunks> { x: #x, y: #y })
            }
            IntegerKernel::Int16 { stencil, activation } => {
                let shape = self.patches(stencil);
                let layer = stencil.filter.layer().map(|layer| self.homes.layer(&layer));
                let activation = kernels::activation(cx, *activation);
                let step = place(cx, &self.reads[1]);
                quote!(#rt::Int16Layer { shape: #shape, layer: #layer, activation: #activation, x: #x, step: #step, y: #y })
            }
        }
    }

    /// The kernel's type, and its fields beside its places.
    fn operation(
        &mut self,
        op: &Quantized,
        len: usize,
        width: usize,
    ) -> (TokenStream, TokenStream) {
        let rt = &self.cx.rt;
        let conversion = |Quantization { scale, zero_point }| {
            let scale = float(scale);
            quote!(scale: #scale, zero_point: #zero_point)
        };
        match op {
            Quantized::Unpack | Quantized::Pack => unreachable!("neither moves a byte"),
            Quantized::Quantize(to, ties) => {
                let ties_to_even = *ties == Ties::ToEven;
                (quote!(Quantize::<#len, #ties_to_even>), conversion(*to))
            }
            Quantized::Dequantize(from) => (quote!(Dequantize::<#len>), conversion(*from)),
            Quantized::Filter { stencil, zero_point, channels, codomain } => match stencil.filter {
                Filter::Full(_) => {
                    let weights = self.weights(op, stencil, *zero_point, channels, *codomain);
                    let shape = self.patches(stencil);
                    (quote!(Int8Layer), quote!(shape: #shape, #weights))
                }
                Filter::Depthwise(_) => {
                    let weights = self.weights(op, stencil, *zero_point, channels, *codomain);
                    let filter = quote!(WeightedTaps { #weights, zero_point: #zero_point });
                    self.sliding(stencil, &filter)
                }
                Filter::Pool(_) => {
                    let multiplier = self.multiplier(channels[0].multiplier);
                    let codomain = self.codomain(*codomain);
                    let filter = quote! {
                        SumOfTaps { zero_point: #zero_point, multiplier: #multiplier, codomain: #codomain }
                    };
                    self.sliding(stencil, &filter)
                }
            },
            Quantized::Pool(stencil) => match stencil.filter {
                Filter::Pool(Reduction::Max) => self.sliding(stencil, &quote!(MaxOfTaps)),
                _ => self.sliding(stencil, &quote!(AverageOfTaps)),
            },
            Quantized::Table(table) => {
                let table = self.homes.bytes(&table[..]);
                (quote!(CodeTable::<#len>), quote!(table: #table))
            }
            Quantized::Pairwise(pairwise) => {
                let (rows, function) = (len / width, self.join(pairwise, len));
                (quote!(Pairwise::<_, #rows, #width>), quote!(function: #function))
            }
            Quantized::Softmax { width, exponentials } => {
                let (rows, count) = (len / width, exponentials.len());
                let numbers = cast(rt, &pack::bytes(exponentials));
                let table = self.homes.item(
                    Item::Operation(op.clone()),
                    |name| quote!(static #name: [#rt::i32; #count] = #numbers;),
                );
                (quote!(CodeSoftmax::<#rows, #width>), quote!(exponentials: &#table))
            }
        }
    }

    fn join(&self, pairwise: &Pairwise, len: usize) -> TokenStream {
        /// For fewer codes, the search for an affine form would take more of a build than it saves.
        const WORTH_A_SEARCH: usize = 256;
        let (rt, &Pairwise { join, zero_points, multiplier, codomain }) = (&self.cx.rt, pairwise);
        if len >= WORTH_A_SEARCH
            && let Some(Affine { factors, offset, shift, low, high }) =
                pack::affine::affine(pairwise)
        {
            let factors = array(factors);
            return quote!(#rt::Affine { factors: #factors, offset: #offset, shift: #shift, low: #low, high: #high });
        }
        let function = match join {
            Join::Sum(terms) | Join::Difference(terms) => {
                let subtracts = matches!(join, Join::Difference(_));
                let terms = array(terms.map(|term| self.multiplier(term)));
                quote!(CodeSum::<#subtracts>(#terms))
            }
            Join::Product => quote!(CodeProduct),
        };
        let (multiplier, codomain) = (self.multiplier(multiplier), self.codomain(codomain));
        let zero_points = array(zero_points);
        quote!(#rt::Requantized { function: #rt::#function, zero_points: #zero_points, multiplier: #multiplier, codomain: #codomain })
    }

    /// The fields `weights` and `requantizer`.
    fn weights(
        &mut self,
        op: &Quantized,
        stencil: &Stencil,
        zero_point: u8,
        channels: &[Channel],
        codomain: Codomain,
    ) -> TokenStream {
        let (rt, parameters) = (&self.cx.rt, &self.cx.model.network.parameters);
        let name = self.homes.item(Item::Operation(op.clone()), |name| {
            let packed = pack::integer::int8_filter(stencil, zero_point, channels, parameters);
            let PackedFilter { weights, channels } = packed.expect("a quantized file is embedded");
            let (weight, count) = match stencil.filter {
                Filter::Full(_) => (quote!(Word), weights.len() / size_of::<Word>()),
                _ => (quote!(i8), weights.len()),
            };
            let (len, weights) = (channels[2].len(), cast(rt, &weights));
            let [biases, mantissas, lefts, rights] = channels.map(|bytes| cast(rt, &bytes));
            quote! {
                static #name: (#rt::Aligned<[#rt::#weight; #count]>, #rt::Channels<#len>) = (
                    #rt::Aligned(#weights),
                    #rt::Channels { biases: #biases, mantissas: #mantissas, lefts: #lefts, rights: #rights },
                );
            }
        });
        let multipliers = Vec::from_iter(channels.iter().map(|channel| channel.multiplier));
        let Steps { enlarges, is_signed, clips } = Steps::of(&multipliers, codomain);
        let requantizer = quote!(#rt::Requantizer::<_, #enlarges, #is_signed, #clips>);
        let codomain = self.codomain(codomain);
        quote!(weights: &#name.0.0, requantizer: #requantizer { channels: &#name.1, codomain: #codomain })
    }

    fn patches(&mut self, stencil: &Stencil) -> Ident {
        let Patches {
            matrix: WordMatrix { runs, words, outputs, columns },
            counts,
            strides,
            run_strides,
            result_stride,
        } = pack::integer::patches(stencil, [self.reads[0].buffer_len, self.result.buffer_len]);
        let [runs, run_strides] = [runs, run_strides].map(array);
        let [counts, strides] = [counts, strides].map(array);
        let rt = &self.cx.rt;
        let matrix = quote!(#rt::WordMatrix { runs: #runs, words: #words, outputs: #outputs, columns: #columns });
        let fields = quote!(matrix: #matrix, counts: #counts, strides: #strides, run_strides: #run_strides, result_stride: #result_stride);
        self.shape(&quote!(#rt::Patches), &fields)
    }

    fn sliding(&mut self, stencil: &Stencil, filter: &TokenStream) -> (TokenStream, TokenStream) {
        let Windows { images, channels, sizes, places, taps, dilations, strides, padding } =
            pack::integer::windows(stencil);
        let [sizes, places, taps, dilations, strides, padding] =
            [sizes, places, taps, dilations, strides, padding].map(array);
        let fields = quote! {
            images: #images, channels: #channels, sizes: #sizes, places: #places,
            taps: #taps, dilations: #dilations, strides: #strides, padding: #padding,
        };
        let rt = &self.cx.rt;
        let shape = self.shape(&quote!(#rt::Windows), &fields);
        (quote!(Sliding), quote!(shape: #shape, filter: #rt::#filter))
    }

    fn shape(&mut self, geometry: &TokenStream, fields: &TokenStream) -> Ident {
        let rt = &self.cx.rt;
        self.homes.item(Item::Shape(fields.to_string()), |name| {
            quote! {
                struct #name;

                impl #rt::Shape<#geometry> for #name {
                    const GEOMETRY: #geometry = #geometry { #fields };
                }
            }
        })
    }

    fn multiplier(&self, Multiplier { mantissa, left, right }: Multiplier) -> TokenStream {
        let rt = &self.cx.rt;
        quote!(#rt::Multiplier { mantissa: #mantissa, left: #left, right: #right })
    }

    fn codomain(&self, Codomain { zero_point, low, high }: Codomain) -> TokenStream {
        let rt = &self.cx.rt;
        quote!(#rt::Codomain { zero_point: #zero_point, low: #low, high: #high })
    }
}
