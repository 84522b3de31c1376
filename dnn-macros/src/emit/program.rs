//! The code that runs a network: blocks of statements, each of which runs one kernel.

use dnn_compiler::graph::Product;
use dnn_compiler::limits;
use dnn_compiler::schedule::{Buffer, Kernel, Place, Routine, Statement};
use proc_macro2::TokenStream;
use quote::quote;

use super::constants::{float, integer};
use super::context::Context;
use super::cost;
use super::integer::Emitter;
use super::kernels::{self, extent, location, place};
use super::parameters::Homes;
use super::{state, stencils};

/// Numbers the blocks of one type, and collects their implementations.
pub struct Blocks<'a, 'h> {
    cx: &'a Context<'a>,
    pub homes: &'h mut Homes<'a>,
    /// The network, or one of its derivatives.
    owner: TokenStream,
    count: usize,
    pub items: TokenStream,
}

impl<'a, 'h> Blocks<'a, 'h> {
    pub fn new(cx: &'a Context, homes: &'h mut Homes<'a>, owner: TokenStream) -> Self {
        Self { cx, homes, owner, count: 0, items: quote!() }
    }

    /// The first block, which all the methods that run one example or one step share. `cost` will
    /// be the name of its cost model.
    pub fn program(
        &mut self,
        routine: &Routine,
        [inputs, outputs]: &[TokenStream; 2],
        cost: &TokenStream,
    ) {
        self.routine(routine, cost);
        let (rt, owner) = (&self.cx.rt, &self.owner);
        // Feedback comes in and goes out as the ends do.
        let feedback = routine.feedback.iter().map(|feedback| self.cx.len(feedback.slot.len));
        let ends = quote!(#rt::sum(&[#inputs, #outputs #(, 2 * #feedback)*]));
        let model = cost::model(self.cx, routine, &ends);
        self.items.extend(quote! {
            const #cost: #rt::CostModel = #model;

            impl #rt::Program<#inputs, #outputs> for #owner {
                type BatchRowSlots = [#rt::f32; #cost.batch_row_slots];
                const COST: #rt::CostModel = #cost;
            }
        });
    }

    /// A block that runs a whole network, with the memory that its `cost` asks for. Gives its number.
    pub fn routine(&mut self, routine: &Routine, cost: &TokenStream) -> TokenStream {
        let id = self.block(&routine.statements, routine.is_inlined);
        let (rt, owner) = (&self.cx.rt, &self.owner);
        self.items.extend(quote! {
            impl #rt::Routine<#id> for #owner {
                type Slots = [#rt::f32; #cost.slots];
                type RowSlots = [#rt::f32; #cost.row_slots];
            }
        });
        id
    }

    fn block(&mut self, statements: &[Statement], is_inlined: bool) -> TokenStream {
        let (rt, owner, id) = (&self.cx.rt, self.owner.clone(), integer(self.count));
        self.count += 1;
        let statements = self.statements(statements, is_inlined);
        self.items.extend(quote! {
            impl #rt::Block<#id> for #owner {
                #[inline(always)]
                fn run<__B: #rt::BatchLayout>(&self, __batch: __B, __frame: &mut #rt::Frame<'_, '_>) {
                    #statements
                }
            }
        });
        id
    }

    fn statements(&mut self, statements: &[Statement], is_inlined: bool) -> TokenStream {
        let (rt, mut code) = (&self.cx.rt, TokenStream::new());
        let run = |cx: &Context, kernel| match (cx.is_optimized, is_inlined) {
            (true, true) => quote!(#rt::statement!(__batch, __frame, #kernel);),
            (true, false) => quote!(#rt::outlined(__batch, __frame, #kernel);),
            (false, _) => quote!(#rt::unoptimized(__batch, __frame, &#kernel);),
        };
        for joined in statements.chunk_by(Statement::leads_into) {
            if let [Statement { kernel: Kernel::Repeat { times, is_backward, body }, .. }] = joined
            {
                let (times, body) = (integer(*times), self.statements(body, is_inlined));
                let reversal = is_backward.then(|| quote!(let __turn = #times - 1 - __turn;));
                code.extend(quote!(for __turn in 0..#times { #reversal #body }));
                continue;
            }
            let kernels = joined.iter().filter_map(|statement| self.kernel(statement));
            let kernel = kernels.reduce(|first, second| quote!((#first, #second)));
            code.extend(kernel.map(|kernel| run(self.cx, kernel)));
        }
        code
    }

    fn kernel(&mut self, statement: &Statement) -> Option<TokenStream> {
        let (cx, rt) = (self.cx, &self.cx.rt);
        let Statement { kernel, reads, writes } = statement;
        let (x, y) = (reads.first().map(|x| place(cx, x)), writes.first().map(|y| place(cx, y)));
        let rowwise = |function| {
            let (len, x_extent, y_extent) =
                (cx.len(reads[0].len), extent(cx, &reads[0]), extent(cx, &writes[0]));
            quote!(#rt::Rowwise::<_, #len, #x_extent, #y_extent> { function: #function, x: #x, y: #y })
        };
        let dense = |layer: TokenStream, activation| {
            let activation = kernels::activation(cx, activation);
            quote!(#rt::DenseLayer { layer: #layer, activation: #activation, x: #x, y: #y })
        };
        Some(match kernel {
            // The loop's own driver moves its rows, and a repetition is no kernel.
            Kernel::LoadRow(_) | Kernel::StoreRow | Kernel::Repeat { .. } => return None,
            Kernel::Block { body, is_inlined } => {
                let id = self.block(body, *is_inlined);
                quote!(#rt::Call::<_, #id>(self))
            }
            Kernel::RowLoop { rows, body } => {
                let id = self.row_loop(*rows, body, reads, writes);
                quote!(#rt::ForEachRow::<_, #id>(self))
            }
            Kernel::Dense(layer, activation) => dense(self.homes.layer(layer), *activation),
            Kernel::BackAndForth(layer, activation) => {
                let dense = dense(self.homes.layer(layer), *activation);
                quote!(#rt::BackAndForth(#dense, __turn))
            }
            Kernel::Spread(layer) => {
                let (outputs, layer) = (cx.len(layer.outputs), self.homes.layer(layer));
                quote!(#rt::Spread::<_, #outputs> { layer: #layer, x: #x, y: #y })
            }
            Kernel::Transposed(layer) => {
                let layer = self.homes.layer(layer);
                quote!(#rt::TransposedLayer { layer: #layer, x: #x, y: #y })
            }
            Kernel::Convolution { layer, activation, taps, adds } => {
                let (layer, activation) =
                    (self.homes.layer(layer), kernels::activation(cx, *activation));
                let taps = taps.map_or(quote!(#rt::Taps::NONE), |taps| state::taps(cx, taps));
                let (x, addend) = reads.split_at(reads.len() - usize::from(*adds));
                let [x, addend, y] =
                    [x, addend, writes].map(|x| x.first().map_or(quote!(()), |x| location(cx, x)));
                quote!(#rt::Convolution {
                    layer: #layer, activation: #activation, taps: #taps, x: #x, addend: #addend, y: #y,
                })
            }
            Kernel::Stencil { stencil, epilogue, stride } => {
                stencils::kernel(cx, self.homes, stencil, *epilogue, reads, (&writes[0], *stride))
            }
            &Kernel::Margins { padding, lines, lens } => {
                let (padding, lines, lens) =
                    (float(f32::from_bits(padding)), integer(lines), lens.map(integer));
                quote!(#rt::Margins { padding: #padding, lines: #lines, lens: [#(#lens),*], y: #y })
            }
            Kernel::Integer(kernel) => {
                Emitter { cx, homes: self.homes, reads, result: &writes[0] }.kernel(kernel)
            }
            Kernel::Remember(history) => {
                let (channels, region, x) =
                    (cx.len(reads[0].len), state::region(*history), location(cx, &reads[0]));
                quote!(#rt::Remember::<_, #channels> { region: #region, x: #x })
            }
            Kernel::Recall(taps) => {
                let taps = state::taps(cx, *taps);
                quote!(#rt::Recall { taps: #taps, y: #y })
            }
            Kernel::Update => {
                let (len, [x_extent, y_extent]) =
                    (cx.len(writes[0].len), [&reads[0], &writes[0]].map(|place| extent(cx, place)));
                let formula = quote!(#rt::Map(#rt::FlushSubnormal, #rt::Operand::<0, #x_extent>));
                quote!(#rt::Elementwise::<_, _, _, 1, #len, #y_extent> { formula: #formula, x: [#x], y: #y })
            }
            Kernel::Activate(function) => {
                let (function, len, extent) =
                    (kernels::unary(cx, *function), cx.len(writes[0].len), extent(cx, &writes[0]));
                let y = location(cx, &writes[0]);
                quote!(#rt::Activate::<_, _, #len, #extent> { function: #function, y: #y })
            }
            Kernel::Elementwise(formula) => {
                let formula = kernels::formula(cx, self.homes, reads, formula);
                let (count, len, extent) =
                    (integer(reads.len()), cx.len(writes[0].len), extent(cx, &writes[0]));
                let (x, y) = (kernels::locations(cx, reads), location(cx, &writes[0]));
                quote!(#rt::Elementwise::<_, _, _, #count, #len, #extent> { formula: #formula, x: #x, y: #y })
            }
            Kernel::Rowwise(function) => rowwise(kernels::row_function(cx, *function)),
            Kernel::Reduce(reduction) => {
                let function = kernels::reduction(cx, *reduction);
                rowwise(if reduction.pairwise().is_some() {
                    quote!(#rt::Reduce(#function))
                } else {
                    function
                })
            }
            &Kernel::ReduceColumns { reduction, rows, columns } => {
                let function = kernels::reduction(cx, reduction);
                let [stacks, rows, columns] = [writes[0].len / columns, rows, columns].map(integer);
                quote!(#rt::ReduceColumns::<_, #columns> { function: #function, stacks: #stacks, rows: #rows, x: #x, y: #y })
            }
            &Kernel::MatMul(Product { stacks, rows, depth, columns }, strides) => {
                let [stacks, rows, depth, columns] = [stacks, rows, depth, columns].map(integer);
                let [a, b] = [0, 1].map(|factor| {
                    let (place, strides) =
                        (place(cx, &reads[factor]), strides[factor].map(integer));
                    quote!((#place, #rt::Strides::<#(#strides),*>))
                });
                quote!(#rt::MatMul::<_, _, #rows, #depth, #columns> { stacks: #stacks, a: #a, b: #b, y: #y })
            }
            Kernel::Copy(from, pattern) => {
                let (from, pattern) = (integer(*from), kernels::pattern(cx, pattern));
                quote!(#rt::Rearrange { pattern: #pattern, from: #from, x: #x, y: #y })
            }
            Kernel::Scatter(to, pattern) => {
                let ([to, len], pattern) =
                    ([*to, writes[0].len].map(integer), kernels::pattern(cx, pattern));
                quote!(#rt::Scatter { pattern: #pattern, to: #to, len: #len, x: #x, y: #y })
            }
            &Kernel::Lookup { entries, width, table } => {
                let (kind, table) = match table {
                    Some(id) => (quote!(Shared), self.homes.vector(id)),
                    None => (quote!(Computed), place(cx, &reads[1])),
                };
                let [entries, width, count] = [entries, width, reads[0].len].map(integer);
                quote!(#rt::Lookup::<#width> {
                    table: #rt::Table::#kind(#table), entries: #entries, indices: #x, count: #count, y: #y,
                })
            }
        })
    }

    fn row_loop(
        &mut self,
        rows: usize,
        body: &Routine,
        reads: &[Place],
        writes: &[Place],
    ) -> TokenStream {
        let (cx, id) = (self.cx, self.block(&body.statements, body.is_inlined));
        let (rt, owner) = (&cx.rt, &self.owner);
        let (mut matrices_in, mut matrices_out) = (reads.iter(), writes.iter());
        let (mut loads, mut stores, mut input, mut output) = (quote!(), quote!(), None, None);
        for port in body.statements.iter().filter(|statement| statement.is_port()) {
            let (row, matrix, stride) = if let Kernel::LoadRow(stride) = port.kernel {
                (&port.writes[0], matrices_in.next(), stride)
            } else {
                (&port.reads[0], matrices_out.next(), port.reads[0].len)
            };
            let ([width, stride], slot) = ([row.len, stride].map(integer), place(cx, row));
            let matrix = matrix.map(|matrix| place(cx, matrix));
            match row.buffer {
                Buffer::Input => input = Some(quote!(#matrix, #width)),
                Buffer::Output(_) => output = Some(quote!(#matrix, #width)),
                Buffer::Slot(_) if port.reads.is_empty() => {
                    loads.extend(
                        quote!(#rt::Ports::load::<#width, #stride>(__ports, #matrix, #slot);),
                    );
                }
                Buffer::Slot(_) => {
                    stores.extend(
                        quote!(#rt::Ports::store::<#width, #stride>(__ports, #slot, #matrix);),
                    );
                }
            }
        }
        let in_place = [(quote!(INPUT), input), (quote!(OUTPUT), output)].map(|(name, matrix)| {
            let option = quote!(::core::option::Option);
            matrix.map(|matrix| quote!(const #name: #option<(#rt::Place, #rt::usize)> = #option::Some((#matrix));))
        });
        let (rows, cost, is_inlined) = (integer(rows), cost::of_row(cx, body), body.is_inlined);
        self.items.extend(quote! {
            impl #rt::RowLoop<#id> for #owner {
                const ROWS: #rt::usize = #rows;
                const COST: #rt::CostModel = #cost;
                const IS_INLINED: #rt::bool = #is_inlined;
                #(#in_place)*

                #[inline(always)]
                fn load(__ports: &mut impl #rt::Ports) { #loads }

                #[inline(always)]
                fn store(__ports: &mut impl #rt::Ports) { #stores }
            }
        });
        id
    }
}

/// The length of every slot, where some widths are constants.
pub fn widest_slot(cx: &Context, at_least: Option<TokenStream>) -> Option<TokenStream> {
    let (rt, constants) = (&cx.rt, cx.model.constants.stand_ins.widths());
    let lens = cx.model.network.graph.nodes.iter().map(|node| node.len);
    let known = integer(lens.filter(|&len| len <= limits::WIDTH).max().unwrap_or(1));
    let widths = constants.iter().map(|width| cx.count(width)).chain(at_least);
    (!constants.is_empty())
        .then(|| quote!(const __SLOT: #rt::usize = #rt::widest_slot(&[#known, #(#widths),*]);))
}
