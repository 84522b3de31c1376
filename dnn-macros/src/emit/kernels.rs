//! The runtime's values for functions, formulas, patterns and places.

use dnn_compiler::graph::{Reduction, RowFunction, Unary};
use dnn_compiler::pack;
use dnn_compiler::schedule::{Buffer, Formula, Pattern, Place};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::context::Context;
use super::literals::{array, cast, float, integer};
use super::parameters::Homes;

/// So many cells of working memory. Beside constant widths, the schedule counts in whole slots.
pub fn slot_cells(cx: &Context, count: usize) -> TokenStream {
    let count = integer(count);
    if cx.has_constant_widths() { quote!(#count * __SLOT) } else { count }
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

/// A place with its length in its type, where it can be. The offset stays a value, so that
/// statements that differ only in it share their code.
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
    if all.is_empty() { quote!([(); 0]) } else { array(all.iter().map(|one| each(cx, one))) }
}

/// The cells that a kernel may touch from the start of a place on, as a const generic argument.
pub fn extent(cx: &Context, place: &Place) -> TokenStream {
    let (rt, len) = (&cx.rt, cx.len(place.len));
    match place.is_padded {
        true if cx.has_constant_widths() => quote!({ #rt::slot_len(#len) }),
        true => integer(place.buffer_len),
        false => len,
    }
}

pub fn unary(cx: &Context, function: Unary) -> TokenStream {
    let (kernel, arguments) = (cx.private(function.names().kernel), unary_arguments(function));
    quote!(#kernel #arguments)
}

/// Its numbers in parentheses, if it has any.
pub fn unary_arguments(function: Unary) -> Option<TokenStream> {
    let numbers = function.arguments().into_iter().map(float);
    (numbers.len() > 0).then(|| quote!((#(#numbers),*)))
}

pub fn activation(cx: &Context, function: Option<Unary>) -> TokenStream {
    function.map_or(cx.private("Linear"), |function| unary(cx, function))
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
    cx.private(reduction.names().kernel)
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
            let [operand, gate, gates] = [*operand, *gate, layout.gates].map(integer);
            let cells = cx.len(layout.cells);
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
                (cx.private(function.names().kernel), operands.iter().map(inner));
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
            let [count, y_stride] = [*count, *y_stride].map(integer);
            let x_stride = Literal::isize_unsuffixed(*x_stride);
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
