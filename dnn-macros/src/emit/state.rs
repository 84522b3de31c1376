//! A stream's state: its type, and where it keeps each value.

use dnn_compiler::schedule::{Feedback, History, HistoryTaps, Routine};
use proc_macro2::TokenStream;
use quote::quote;

use super::companions::Companion;
use super::context::Context;
use super::kernels::place;
use super::literals::integer;
use super::parameters::Homes;

/// A reference to a region. Those of the histories come first.
pub fn region(number: usize) -> TokenStream {
    let number = integer(number);
    quote!(const { &__REGIONS.0[#number] })
}

pub fn taps(cx: &Context, HistoryTaps { history, channels, taps }: HistoryTaps) -> TokenStream {
    let (rt, region, channels) = (&cx.rt, region(history), cx.len(channels));
    let [count, dilation, delay] = [taps.count, taps.dilation, taps.delay].map(integer);
    quote!(#rt::Taps::<#count, #channels> { region: #region, dilation: #dilation, delay: #delay })
}

pub fn definition(cx: &Context) -> TokenStream {
    let Context { rt, name, model, visibility, attributes, .. } = cx;
    let (state, shared, [inputs, outputs]) =
        (cx.companion(Companion::State), attributes.shared(), cx.ends());
    let documentation = format!(" What one stream of `{name}` remembers.");
    let alignment = (!model.forward.histories.is_empty()).then(|| quote!(#[repr(align(64))]));
    quote! {
        #shared
        #[doc = #documentation]
        #[derive(::core::clone::Clone)]
        #alignment
        #visibility struct #state {
            __floats: [#rt::f32; <#name as #rt::StreamProgram<#inputs, #outputs>>::STATE_LEN],
        }
    }
}

/// The regions of the state, and its traits.
pub fn program(cx: &Context, homes: &mut Homes) -> TokenStream {
    let Context { rt, name, model, .. } = cx;
    let (state, Routine { histories, feedback, .. }) =
        (cx.companion(Companion::State), &model.forward);
    let histories = histories.iter().map(|&History { channels, steps, .. }| {
        let (channels, steps) = (cx.len(channels), integer(steps));
        quote!(#rt::Region::history(#channels, #steps))
    });
    let feedback = feedback.iter().map(|Feedback { slot, .. }| {
        let width = cx.len(slot.len);
        quote!(#rt::Region::feedback(#width))
    });
    let regions = Vec::from_iter(histories.chain(feedback));
    let (count, text) = (integer(regions.len()), state.to_string());
    let drivers = drivers(cx, homes, &model.forward, &quote!(#name), &cx.ends());
    quote! {
        const __REGIONS: ([#rt::Region; #count], #rt::usize) = #rt::Region::lay_out([#(#regions),*]);

        #drivers

        impl #rt::Blank for #state {
            #rt::blank_fields!(__floats);
        }

        impl ::core::fmt::Debug for #state {
            fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::fmt::DebugStruct::finish_non_exhaustive(&mut ::core::fmt::Formatter::debug_struct(__formatter, #text))
            }
        }
    }
}

/// What the drivers need to know of the state, to run the `routine` of an `owner` with these ends.
pub fn drivers(
    cx: &Context,
    homes: &mut Homes,
    Routine { histories, feedback, .. }: &Routine,
    owner: &TokenStream,
    [inputs, outputs]: &[TokenStream; 2],
) -> TokenStream {
    let (rt, state) = (&cx.rt, cx.companion(Companion::State));
    let transfer = if cx.is_optimized { quote!(transfer) } else { quote!(transfer_unoptimized) };
    let transfers =
        feedback.iter().zip(histories.len()..).map(|(Feedback { slot, .. }, number)| {
            let (width, region, slot) = (cx.len(slot.len), region(number), place(cx, slot));
            quote!(#rt::Feedback::#transfer::<#width>(__feedback, #region, #slot);)
        });
    let rests = histories.iter().map(|history| (history.rest, false));
    let rests = rests.chain(feedback.iter().map(|feedback| (feedback.rest, feedback.is_packed)));
    let rests = rests.enumerate().filter_map(|(number, (rest, is_packed))| {
        let (method, numbers) = if is_packed {
            let codes = cx.model.network.parameters.embedded(rest?)?.iter().map(|&code| code as u8);
            (quote!(rest_bytes), homes.bytes(&Vec::from_iter(codes)))
        } else {
            (quote!(rest), homes.vector(rest?))
        };
        let region = region(number);
        Some(quote!(#rt::Region::#method(#region, __state, #numbers);))
    });
    let (has_feedback, has_history) = (!feedback.is_empty(), !histories.is_empty());
    quote! {
        impl #rt::StreamProgram<#inputs, #outputs> for #owner {
            type State = #state;
            const STATE_LEN: #rt::usize = __REGIONS.1;
            const HAS_FEEDBACK: #rt::bool = #has_feedback;
            const HAS_HISTORY: #rt::bool = #has_history;

            #[inline(always)]
            fn floats(__state: &mut #state) -> &mut [#rt::f32] {
                &mut __state.__floats
            }

            #[inline]
            fn rest(&self, __state: &mut [#rt::f32]) { #(#rests)* }

            #[inline(always)]
            fn feedback(__feedback: &mut impl #rt::Feedback) { #(#transfers)* }
        }
    }
}
