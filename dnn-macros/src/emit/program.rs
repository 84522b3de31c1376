//! The straight-line function that runs a graph: one call of a kernel for each statement.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::schedule::{Schedule, is_dense};
use super::{Context, embed};
use crate::graph::{Op, Reduction, Unary, Value};
use crate::limits;
use crate::model::Count;

/// A gather with more runs of neighbours than this reads its positions from a table.
const COPIES: usize = 4;
/// The optimizer's time grows faster than a function's length, so a network of more statements than
/// this is cut into functions of `PART` statements.
const ONE_FUNCTION: usize = 24;
const PART: usize = 4;

/// The `Program` that all the forward methods run.
pub fn forward(cx: &Context) -> TokenStream {
    let Context { rt, name, inputs, outputs, model, .. } = cx;
    let Body { scratch, statements } = Body::new(cx, &[(model.graph.output, quote!(&mut *__y))]);
    let dense = model.graph.iter().filter(|(_, node)| is_dense(&node.op));
    let shapes = dense.map(|(value, _)| embed::shape(cx, value));
    let too_much = format!(
        "the network keeps more than {} values at once\nhelp: export a smaller model",
        limits::SCRATCH
    );
    let limit = limits::SCRATCH;
    quote! {
        const __SCRATCH: #rt::usize = #scratch;
        const __LAYERS: &[#rt::Shape] = &[#(#shapes),*];
        const _: () = ::core::assert!(__SCRATCH <= #limit, #too_much);

        impl #rt::Program<#inputs, #outputs, __SCRATCH> for #name {
            const LAYERS: &[#rt::Shape] = __LAYERS;

            #[inline(always)]
            fn run<__M: #rt::Mode>(
                &self,
                __mode: __M,
                __x: &[[__M::Cell; #inputs]],
                mut __scratch: &mut [__M::Cell],
                __y: &mut [[__M::Cell; #outputs]],
            ) -> ::core::option::Option<()> {
                #statements
            }
        }
    }
}

/// The code of a `run` whose parameters are `__mode`, `__x` and `__scratch`.
pub struct Body {
    /// The cells that `__scratch` needs for each group.
    pub scratch: TokenStream,
    pub statements: TokenStream,
}

impl Body {
    /// Each of `results` is a value, and the place to copy it to.
    pub fn new(cx: &Context, results: &[(Value, TokenStream)]) -> Self {
        let (rt, graph) = (&cx.rt, &cx.model.graph);
        let kept: Vec<Value> = results.iter().map(|(value, _)| *value).collect();
        let writer = Writer { cx, schedule: Schedule::new(graph, &kept) };
        let rooms: Vec<_> =
            writer.schedule.slots.iter().map(|widths| quote!(#rt::room(&[#(#widths),*]))).collect();
        let slots = (0..rooms.len()).map(slot_name);
        let mut statements =
            quote!(#(let #slots = #rt::take::<_, { #rooms }>(&mut __scratch, <[_]>::len(__x))?;)*);

        let mut copies = vec![TokenStream::new(); graph.nodes.len()];
        for (value, place) in results {
            let (width, from) = (&graph[*value].width, writer.stored(*value));
            copies[value.0].extend(quote!(#rt::copy(#width, (#from, 0), (#place, 0));));
        }
        statements.extend(copies[0].clone());
        let statement = |&value: &Value| {
            let (statement, copies) = (writer.statement(value), &copies[value.0]);
            quote!(#rt::statement!(__mode, { #statement #copies });)
        };
        let all = &writer.schedule.statements;
        if all.len() <= ONE_FUNCTION {
            statements.extend(all.iter().map(statement));
        } else {
            for part in all.chunks(PART).map(|part| part.iter().map(statement)) {
                statements.extend(quote!(#rt::apart!(__mode, { #(#part)* });));
            }
        }
        statements.extend(quote!(::core::option::Option::Some(())));
        Self { scratch: quote!(#rt::sum(&[#(#rooms),*])), statements }
    }
}

fn slot_name(slot: usize) -> Ident {
    format_ident!("__slot{slot}")
}

struct Writer<'a> {
    cx: &'a Context<'a>,
    schedule: Schedule,
}

impl Writer<'_> {
    fn op(&self, value: Value) -> &Op {
        &self.cx.model.graph[value].op
    }

    fn width(&self, value: Value) -> &Count {
        &self.cx.model.graph[value].width
    }

    fn slot(&self, value: Value) -> Option<Ident> {
        self.schedule.slot_of[value.0].map(slot_name)
    }

    /// A value in memory. The input alone has no slot.
    fn stored(&self, value: Value) -> TokenStream {
        self.slot(value).map_or_else(|| quote!(__x), |slot| quote!(&*#slot))
    }

    fn statement(&self, value: Value) -> TokenStream {
        let (rt, width, y) = (&self.cx.rt, self.width(value), self.slot(value));
        let dense = |layer: Value, activation: TokenStream| {
            let (weights, x) = (embed::layer(self.cx, layer), self.op(layer).operands()[0]);
            let x = self.stored(x);
            quote!(#rt::dense(__mode, #weights, #activation, #x, #y);)
        };
        let across = |operation: TokenStream, x: Value| {
            let (width, x) = (self.width(x), self.stored(x));
            quote!(#rt::across::<_, #width, _, _>(__mode, #rt::#operation, #x, #y);)
        };
        match self.op(value) {
            op if is_dense(op) => dense(value, quote!(#rt::Linear)),
            Op::Unary(function, x) if is_dense(self.op(*x)) && self.slot(*x).is_none() => {
                let activation = self.unary(*function);
                if matches!(function, Unary::Relu | Unary::LeakyRelu(_) | Unary::Clip(..)) {
                    return dense(*x, activation);
                }
                // A longer function gets a loop of its own, in place of a copy for each register.
                let sums = dense(*x, quote!(#rt::Linear));
                quote!(#sums #rt::activate::<_, #width, _>(__mode, #activation, #y);)
            }
            Op::Softmax(x) => across(quote!(Softmax), *x),
            Op::LogSoftmax(x) => across(quote!(LogSoftmax), *x),
            Op::Normalize { input, epsilon, centered } => {
                let epsilon = self.float(*epsilon);
                across(quote!(Normalize::<#centered>(#epsilon)), *input)
            }
            Op::Reduce(reduction, x) => {
                let operation = match reduction {
                    Reduction::Sum => quote!(Reduce(#rt::Add)),
                    Reduction::Product => quote!(Reduce(#rt::Mul)),
                    Reduction::Min => quote!(Reduce(#rt::Min)),
                    Reduction::Max => quote!(Reduce(#rt::Max)),
                    Reduction::ArgMax => quote!(ArgMax),
                };
                across(operation, *x)
            }
            Op::Gather(positions, x) => self.gather(positions, *x, value),
            Op::Concat(parts) => {
                let mut at = 0;
                let copy = |&part: &Value| {
                    let count = self.width(part).known();
                    at += count;
                    self.copy(count, (part, 0), (value, at - count))
                };
                parts.iter().map(copy).collect()
            }
            Op::Lookup { table, positions } => {
                let (entries, table) = (self.width(*table), self.stored(*table));
                let positions = self.stored(*positions);
                quote!(#rt::lookup(__mode, (#table, #entries), (#positions, #width), #y);)
            }
            _ => {
                let formula = self.formula(value);
                quote!(#rt::store::<_, #width, _>(__mode, #formula, #y);)
            }
        }
    }

    fn copy(
        &self,
        count: usize,
        (x, from): (Value, usize),
        (y, to): (Value, usize),
    ) -> TokenStream {
        let (rt, x, y) = (&self.cx.rt, self.stored(x), self.slot(y));
        quote!(#rt::copy(#count, (#x, #from), (&mut *#y, #to));)
    }

    fn gather(&self, positions: &[usize], x: Value, y: Value) -> TokenStream {
        let runs: Vec<_> = positions.chunk_by(|a, b| a + 1 == *b).collect();
        if runs.len() <= COPIES {
            let mut at = 0;
            let copy = |run: &[usize]| {
                at += run.len();
                self.copy(run.len(), (x, run[0]), (y, at - run.len()))
            };
            return runs.into_iter().map(copy).collect();
        }
        let (rt, x, y) = (&self.cx.rt, self.stored(x), self.slot(y));
        let positions = positions.iter().copied().map(Literal::usize_unsuffixed);
        quote!(#rt::gather(&[#(#positions),*], #x, #y);)
    }

    /// A `Source` that computes an element-wise value.
    fn formula(&self, value: Value) -> TokenStream {
        let rt = &self.cx.rt;
        let source = |&operand: &Value| match (self.op(operand), self.slot(operand)) {
            (Op::Input, _) | (_, Some(_)) => self.stored(operand),
            _ => self.formula(operand),
        };
        let operands = self.op(value).operands();
        let sources = operands.iter().map(source);
        match self.op(value) {
            Op::Unary(function, _) => {
                let function = self.unary(*function);
                quote!(#rt::Map(#function, #(#sources),*))
            }
            Op::Binary(function, ..) => {
                let function = format_ident!("{}", format!("{function:?}"));
                quote!(#rt::Zip(#rt::#function, #(#sources),*))
            }
            Op::Select(..) => quote!(#rt::Select(#(#sources),*)),
            Op::Splat(_) => quote!(#rt::Splat(#(#sources),*)),
            Op::Constant(numbers) if embed::is_uniform(numbers) => {
                let number = self.float(numbers[0]);
                quote!(#rt::Uniform(#number))
            }
            _ => {
                let numbers = embed::constants(self.cx, value);
                quote!(#rt::Constants(#numbers))
            }
        }
    }

    fn unary(&self, function: Unary) -> TokenStream {
        let rt = &self.cx.rt;
        let (name, arguments) = match function {
            Unary::LeakyRelu(slope) => (quote!(LeakyRelu), vec![slope]),
            Unary::Elu(alpha) => (quote!(Elu), vec![alpha]),
            Unary::Clip(low, high) => (quote!(Clip), vec![low, high]),
            plain => {
                let name = format_ident!("{}", format!("{plain:?}"));
                return quote!(#rt::#name);
            }
        };
        let arguments = arguments.into_iter().map(|argument| self.float(argument));
        quote!(#rt::#name(#(#arguments),*))
    }

    /// By its bits, since infinities and NaN have no literal.
    fn float(&self, number: f32) -> TokenStream {
        let (rt, bits) = (&self.cx.rt, number.to_bits());
        quote!(#rt::f32::from_bits(#bits))
    }
}
