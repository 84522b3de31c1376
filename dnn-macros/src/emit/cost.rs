//! What the runtime's cost model is told of a routine.

use dnn_compiler::graph::Filter;
use dnn_compiler::pack;
use dnn_compiler::schedule::{IntegerKernel, Kernel, Place, Routine, Statement};
use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;
use super::kernels::slot_cells;
use super::layers::layout;
use super::literals::integer;

/// `ends` is the number of inputs and outputs.
pub fn model(cx: &Context, routine: &Routine, ends: &TokenStream) -> TokenStream {
    let (rt, work, slots) = (&cx.rt, work(cx, &routine.statements), slot_cells(cx, routine.slots));
    let model = quote!(#rt::CostModel::new(&[#(#work),*], #slots, #ends));
    if cx.is_optimized { model } else { quote!(#rt::CostModel::unoptimized(#model)) }
}

/// The cost model of a loop's body.
pub fn of_row(cx: &Context, body: &Routine) -> TokenStream {
    let ports = body.statements.iter().filter(|statement| statement.is_port());
    let ends = ports.flat_map(|port| port.reads.iter().chain(&port.writes)).map(|place| place.len);
    let (rt, model) = (&cx.rt, model(cx, body, &integer(ends.sum())));
    let is_in_place = body.statements.iter().any(Statement::is_in_place);
    if is_in_place { quote!(#rt::CostModel::in_place(#model)) } else { model }
}

fn work(cx: &Context, statements: &[Statement]) -> Vec<TokenStream> {
    let rt = &cx.rt;
    let count = |count| integer(capped(count));
    let pass = |runs: usize, len: usize| {
        let (runs, len) = (count(runs), cx.len(len));
        quote!(#rt::Work::Pass { runs: #runs, len: #len })
    };
    let mut all = Vec::new();
    for (position, statement) in statements.iter().enumerate() {
        let follows_dense =
            || position > 0 && matches!(statements[position - 1].kernel, Kernel::Dense(..));
        all.push(match &statement.kernel {
            // The model counts an activation with each layer, and the ends by themselves.
            Kernel::Activate(_) | Kernel::LoadRow(_) | Kernel::StoreRow => continue,
            Kernel::Margins { lines, lens: [before, _, after], .. } => pass(*lines, before + after),
            Kernel::Rowwise(function) if function.is_activation() && follows_dense() => continue,
            Kernel::Copy(..) if statement.only_delivers() => continue,
            Kernel::Block { body, .. } => {
                all.extend(work(cx, body));
                continue;
            }
            Kernel::Dense(layer, _)
            | Kernel::BackAndForth(layer, _)
            | Kernel::Convolution { layer, .. } => {
                let layout = layout(cx, layer);
                quote!(#rt::Work::Dense(#layout))
            }
            Kernel::Elementwise(formula) => {
                pass(formula.size().div_ceil(2).max(1), statement.writes[0].len)
            }
            Kernel::Transposed(layer) => {
                let layout = layout(cx, layer);
                quote!(#rt::Work::Transposed(#layout))
            }
            Kernel::Integer(kernel) => integer_work(cx, kernel, &statement.writes[0]),
            Kernel::Spread(layer) => pass(1, layer.outputs),
            Kernel::Update => pass(1, statement.writes[0].len),
            Kernel::Remember(_) => {
                let len = cx.len(statement.reads[0].len);
                quote!(#rt::Work::Cells { len: #len })
            }
            Kernel::Recall(_) => {
                let len = cx.len(statement.writes[0].len);
                quote!(#rt::Work::Cells { len: #len })
            }
            Kernel::Rowwise(_) | Kernel::Reduce(_) => {
                let len = cx.len(statement.reads[0].len);
                quote!(#rt::Work::Fold { len: #len })
            }
            Kernel::ReduceColumns { columns, .. } => {
                pass(statement.reads[0].len / columns, *columns)
            }
            Kernel::Copy(_, pattern) | Kernel::Scatter(_, pattern) => {
                let (runs, len) = pattern.runs();
                pass(runs, len)
            }
            Kernel::MatMul(product, _) => {
                let runs = count((product.stacks * product.rows).saturating_mul(product.depth));
                let len = integer(product.columns);
                quote!(#rt::Work::Products { runs: #runs, len: #len })
            }
            Kernel::Stencil { stencil, .. } => {
                let split = stencil.filter.layer().map_or(1, |layer| layer.layout().partial_sums);
                let places = stencil.result_len() / stencil.outputs();
                let runs = count(places.saturating_mul(stencil.terms() / split));
                let len = integer(stencil.outputs() * split);
                quote!(#rt::Work::Products { runs: #runs, len: #len })
            }
            Kernel::Lookup { width, .. } => {
                let [rows, width] = [statement.reads[0].len, *width].map(integer);
                quote!(#rt::Work::Lookup { rows: #rows, width: #width })
            }
            Kernel::RowLoop { rows, body } => {
                let (rows, body) = (integer(*rows), of_row(cx, body));
                quote!(#rt::Work::RowLoop { rows: #rows, body: &#body })
            }
            Kernel::Repeat { times, body, .. } => {
                let (times, body) = (integer(*times), work(cx, body));
                quote!(#rt::Work::Repeat { times: #times, body: &[#(#body),*] })
            }
        });
    }
    all
}

fn integer_work(cx: &Context, kernel: &IntegerKernel, result: &Place) -> TokenStream {
    /// The time to requantize one result, counted in multiply-adds.
    const REQUANTIZING: usize = 8;

    let stencil = match kernel {
        IntegerKernel::Apply { op, .. } => op.stencil(),
        IntegerKernel::Int16 { stencil, .. } => Some(stencil),
        IntegerKernel::Copy { .. } | IntegerKernel::Round { .. } => None,
    };
    let (results, terms, shared_weights) = match stencil {
        Some(stencil) if matches!(stencil.filter, Filter::Full(_)) => {
            let matrix = pack::integer::matrix(stencil);
            // Only the examples of a dense layer share its weights.
            let is_dense = stencil.result_len() == stencil.outputs();
            (stencil.result_len(), matrix.rows(), if is_dense { matrix.weights() } else { 0 })
        }
        Some(stencil) => (stencil.result_len(), stencil.terms(), 0),
        None => (result.len, 0, 0),
    };
    let (rt, time) = (&cx.rt, capped(results.saturating_mul(terms + REQUANTIZING)));
    quote!(#rt::Work::Integer { time: #time, weights: #shared_weights })
}

/// A count must fit a 32-bit target, and no decision depends on larger ones.
fn capped(count: usize) -> usize {
    count.min(u32::MAX as usize)
}
