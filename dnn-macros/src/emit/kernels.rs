//! The runtime's values for functions, formulas, patterns and places.

use dnn_compiler::graph::{Reduction, RowFunction, Unary};
use dnn_compiler::pack;
use dnn_compiler::schedule::{Buffer, Formula, Pattern, Place};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::constants::{float, integer};
use super::context::Context;
use super::parameters::{Homes, cast};

/// So many cells of working memory. Beside constant widths, the schedule counts in whole slots.
pub fn slot_cells(cx: &Context, count: usize) -> TokenStream {
    let count = integer(count);
    if cx.model.constants.stand_ins.is_empty() { count } else { quote!(#count * __SLOT) }
}

pub fn place(cx: &Context, place: &Place) -> TokenStream {
    let (rt, mut start) = (&cx.rt, integer(place.start));
    if place.advance > 0 {
        let advance = integer(place.advance);
        start.extend(quote!(+ __turn * #advance));
    }
    let len = cx.len(place.buffer_len);
    match place.buffer {
        Buffer::Input => quote!(#rt::Place::input(#len, #start)),
        Buffer::Output(position) => {
            let position = integer(position);
            quote!(#rt::Place::output(#position, #len, #start))
        }
        Buffer::Slot(offset) => {
            let [offset, len] = [offset, place.buffer_len].map(|count| slot_cells(cx, count));
            quote!(#rt::Place::slot(#offset, #len, #start))
        }
    }
}

/// A place, whose type says as much of it as statements that share their code agree in.
pub fn location(cx: &Context, whole: &Place) -> TokenStream {
    let rt = &cx.rt;
    match (whole.buffer, whole.start + whole.advance) {
        (Buffer::Input, 0) => {
            let len = cx.len(whole.buffer_len);
            quote!(#rt::Input::<#len>)
        }
        (Buffer::Slot(offset), 0) => {
            let [offset, len] = [offset, whole.buffer_len].map(|count| slot_cells(cx, count));
            quote!(#rt::Slot::<{ #len }>(#offset))
        }
        _ => place(cx, whole),
    }
}

/// An array of places, which are [locations](location) if that gives them all one type.
pub fn locations(cx: &Context, all: &[Place]) -> TokenStream {
    let is_alike = |one: &Place| one.is_padded && one.buffer_len == all[0].buffer_len;
    let each = if all.iter().all(is_alike) { location } else { place };
    let places = all.iter().map(|one| each(cx, one));
    if all.is_empty() { quote!([(); 0]) } else { quote!([#(#places),*]) }
}

/// The cells that a kernel may touch from the start of a place on, as a const generic argument.
pub fn extent(cx: &Context, place: &Place) -> TokenStream {
    let (rt, len) = (&cx.rt, cx.len(place.len));
    match place.is_padded {
        true if cx.model.constants.stand_ins.is_empty() => integer(place.buffer_len),
        true => quote!({ #rt::slot_len(#len) }),
        false => len,
    }
}

fn named(cx: &Context, name: &str) -> TokenStream {
    let (rt, name) = (&cx.rt, format_ident!("{name}"));
    quote!(#rt::#name)
}

pub fn unary(cx: &Context, function: Unary) -> TokenStream {
    let kernel = named(cx, function.names().kernel);
    let arguments: Vec<_> = function.arguments().into_iter().map(float).collect();
    if arguments.is_empty() { kernel } else { quote!(#kernel(#(#arguments),*)) }
}

pub fn activation(cx: &Context, function: Option<Unary>) -> TokenStream {
    function.map_or(named(cx, "Linear"), |function| unary(cx, function))
}

pub fn option(value: Option<TokenStream>) -> TokenStream {
    let option = quote!(::core::option::Option);
    value.map_or(quote!(#option::None), |value| quote!(#option::Some(#value)))
}

pub fn row_function(cx: &Context, function: RowFunction) -> TokenStream {
    let rt = &cx.rt;
    match function {
        RowFunction::Softmax => quote!(#rt::Softmax),
        RowFunction::LogSoftmax => quote!(#rt::LogSoftmax),
        RowFunction::Normalize { epsilon, centered } => {
            let epsilon = float(epsilon);
            quote!(#rt::Normalize::<#centered>(#epsilon))
        }
    }
}

/// The function that joins two numbers, or else the one for a whole row.
pub fn reduction(cx: &Context, reduction: Reduction) -> TokenStream {
    named(cx, reduction.names().kernel)
}

pub fn formula(cx: &Context, homes: &mut Homes, reads: &[Place], whole: &Formula) -> TokenStream {
    let rt = &cx.rt;
    let mut inner = |part| formula(cx, homes, reads, part);
    match whole {
        Formula::Operand(position) => {
            let (extent, position) = (extent(cx, &reads[*position]), integer(*position));
            quote!(#rt::Operand::<#position, #extent>)
        }
        Formula::Splat(position) => {
            let position = integer(*position);
            quote!(#rt::Splat::<#position>)
        }
        Formula::Gate { operand, gate, layout } => {
            let ([operand, gate, gates], cells) =
                ([*operand, *gate, layout.gates].map(integer), cx.len(layout.cells));
            quote!(#rt::Gate::<#operand, #gate, #gates, #cells>)
        }
        Formula::Uniform(bits) => {
            let number = float(f32::from_bits(*bits));
            quote!(#rt::Uniform(#number))
        }
        Formula::Parameter(id) => {
            let numbers = homes.vector(*id);
            quote!(#rt::Constants(#numbers))
        }
        Formula::Entry(id, position) => {
            let (numbers, position) = (homes.vector(*id), integer(*position));
            quote!(#rt::Uniform((#numbers)[#position]))
        }
        Formula::Unary(function, x) => {
            let (function, x) = (unary(cx, *function), inner(x));
            quote!(#rt::Map(#function, #x))
        }
        Formula::Binary(function, operands) => {
            let (function, operands) =
                (named(cx, function.names().kernel), operands.iter().map(inner));
            quote!(#rt::Zip(#function, #(#operands),*))
        }
        Formula::Select(operands) => {
            let operands = operands.iter().map(inner);
            quote!(#rt::Select(#(#operands),*))
        }
    }
}

pub fn pattern(cx: &Context, whole: &Pattern) -> TokenStream {
    let rt = &cx.rt;
    match whole {
        Pattern::Run(len) => {
            let len = cx.len(*len);
            quote!(#rt::Run::<#len>)
        }
        Pattern::Fill(len) => {
            let len = cx.len(*len);
            quote!(#rt::Fill::<#len>)
        }
        Pattern::Transpose { rows, columns, x_stride, y_stride } => {
            let geometry = [*rows, *columns, *x_stride, *y_stride].map(integer);
            quote!(#rt::Transpose::<#(#geometry),*>)
        }
        Pattern::Each { count, x_stride, y_stride, inner } => {
            let ([count, y_stride], x_stride) =
                ([*count, *y_stride].map(integer), Literal::isize_unsuffixed(*x_stride));
            let inner = pattern(cx, inner);
            quote!(#rt::Each { count: #count, x_stride: #x_stride, y_stride: #y_stride, inner: #inner })
        }
        Pattern::Pick { offsets, y_stride, inner } => {
            // No tensor is long enough for an offset to pass `u32`.
            let offsets: Vec<u32> = offsets.iter().map(|&offset| offset as u32).collect();
            let (count, offsets) = (integer(offsets.len()), cast(rt, &pack::bytes(&offsets)));
            let (y_stride, inner) = (integer(*y_stride), pattern(cx, inner));
            quote!(#rt::Pick {
                offsets: { static __OFFSETS: [#rt::u32; #count] = #offsets; &__OFFSETS },
                y_stride: #y_stride,
                inner: #inner,
            })
        }
    }
}
