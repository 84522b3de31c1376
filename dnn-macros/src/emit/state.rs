//! A stream's state: its type, and where it keeps each value.

use dnn_compiler::schedule::{Feedback, History, HistoryTaps};
use proc_macro2::TokenStream;
use quote::quote;

use super::constants::integer;
use super::context::Context;
use super::kernels::place;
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
        (cx.companion("State"), attributes.shared(), cx.ends());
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

/// What the drivers need to know of the state.
pub fn program(cx: &Context, homes: &mut Homes) -> TokenStream {
    let Context { rt, name, model, .. } = cx;
    let (state, [inputs, outputs]) = (cx.companion("State"), cx.ends());
    let (histories, feedback) = (&model.forward.histories, &model.forward.feedback);
    let (mut regions, mut rests, mut transfers) = (Vec::new(), Vec::new(), Vec::new());
    for &History { channels, steps, rest } in histories {
        let (channels, steps) = (cx.len(channels), integer(steps));
        regions.push(quote!(#rt::Region::history(#channels, #steps)));
        rests.push(rest);
    }
    let transfer = if cx.is_optimized { quote!(transfer) } else { quote!(transfer_unoptimized) };
    for Feedback { slot, rest } in feedback {
        let (width, region, slot) = (cx.len(slot.len), region(regions.len()), place(cx, slot));
        transfers.push(quote!(#rt::Feedback::#transfer::<#width>(__feedback, #region, #slot);));
        regions.push(quote!(#rt::Region::feedback(#width)));
        rests.push(*rest);
    }
    let rests = rests.into_iter().enumerate().filter_map(|(number, rest)| {
        let (region, numbers) = (region(number), homes.vector(rest?));
        Some(quote!(#rt::Region::rest(#region, __state, #numbers);))
    });
    let (count, text) = (integer(regions.len()), state.to_string());
    let (has_feedback, has_history) = (!feedback.is_empty(), !histories.is_empty());
    quote! {
        const __REGIONS: ([#rt::Region; #count], #rt::usize) = #rt::Region::lay_out([#(#regions),*]);

        impl #rt::StreamProgram<#inputs, #outputs> for #name {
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
