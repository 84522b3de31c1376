//! The runtime's kernel for a convolution or a pooling.

use dnn_compiler::graph::{Filter, Stencil};
use dnn_compiler::schedule::{Epilogue, Place};
use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;
use super::kernels::{activation, place, reduction};
use super::literals::integer;
use super::parameters::Homes;

pub fn kernel(
    cx: &Context,
    homes: &mut Homes,
    stencil: &Stencil,
    Epilogue { before, after }: Epilogue,
    reads: &[Place],
    (result, result_stride): (&Place, usize),
) -> TokenStream {
    let (rt, run) = (&cx.rt, integer(stencil.run()));
    let layer = stencil.filter.layer().map(|layer| homes.layer(&layer));
    let filter = match stencil.filter {
        Filter::Full(_) => quote!(#rt::Full::<_, #run>(#layer)),
        Filter::Depthwise(_) => quote!(#rt::Depthwise::<_, #run>(#layer)),
        Filter::Pool(function) => {
            let function = reduction(cx, function);
            quote!(#rt::Pool::<_, #run>(#function))
        }
    };
    let step = stencil.slides[1].stride * stencil.channels;
    let geometry = [stencil.places()[1], step, stencil.outputs()].map(integer);
    let [before, after] = [before, after].map(|function| activation(cx, function));
    let sweep = sweep(cx, stencil, result_stride);
    let [x, y] = [&reads[0], result].map(|whole| place(cx, whole));
    let addend = reads.get(1).map_or(quote!(()), |addend| place(cx, addend));
    quote!(#rt::Stencil::<_, _, _, _, #(#geometry),*> {
        filter: #filter, sweep: &#sweep, before: #before, after: #after, x: #x, addend: #addend, y: #y,
    })
}

fn sweep(cx: &Context, stencil: &Stencil, result_stride: usize) -> TokenStream {
    let Stencil {
        images, sizes: [input_lines, positions], channels, slides: [across, along], ..
    } = *stencil;
    let fields = [
        (quote!(images), images),
        (quote!(input_lines), input_lines),
        (quote!(line_len), positions * channels),
        (quote!(lines), stencil.places()[0]),
        (quote!(result_stride), result_stride),
        (quote!(taps), across.taps),
        (quote!(dilation), across.dilation),
        (quote!(stride), across.stride),
        (quote!(padding), across.pads[0]),
        (quote!(runs), along.taps * channels / stencil.run()),
        (quote!(run_stride), along.dilation * channels),
    ];
    let (names, values): (Vec<_>, Vec<_>) =
        fields.into_iter().map(|(name, value)| (name, integer(value))).unzip();
    let rt = &cx.rt;
    quote!(#rt::Sweep { #(#names: #values),* })
}
