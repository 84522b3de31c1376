//! The statements of a convolution or a pooling, with what can be done while it has its sums.

use super::list::StatementList;
use super::select::Scope;
use super::statement::{Epilogue, Kernel, Place};
use crate::graph::{Binary, Op, Slide, Stencil, Storage, Value};

/// With fewer positions in a line, a tile has too few sums to keep the processor busy.
const SHORT_LINE: usize = 6;
/// The same for the cells in a line.
const WIDE_LINE: usize = 8 * dnn_layout::LINE;
/// A function, a sum and another function.
const LONGEST_EPILOGUE: usize = 3;

/// A stencil, and the nodes after it, that no statement has computed yet.
#[derive(Clone, Copy)]
pub struct PendingStencil {
    node: Value,
    epilogue: Epilogue,
    addend: Option<Value>,
}

impl Scope<'_> {
    /// The stencil that `value` is, or is an epilogue of.
    pub fn pending_stencil(&self, value: Value) -> Option<PendingStencil> {
        self.stencil_within(value, LONGEST_EPILOGUE)
    }

    /// The same, at most so many `nodes` before `value`.
    fn stencil_within(&self, value: Value, nodes: usize) -> Option<PendingStencil> {
        let inner = |x: Value| {
            self.only_reader(x).and_then(|_| self.stencil_within(x, nodes.checked_sub(1)?))
        };
        match self.graph[value].op {
            _ if self.places[value.0].is_some() => None,
            Op::Stencil(..) => {
                Some(PendingStencil { node: value, epilogue: Epilogue::default(), addend: None })
            }
            Op::Unary(function, x) if function.is_cheap() => {
                let mut pending = inner(x)?;
                let Epilogue { before, after } = &mut pending.epilogue;
                let free = if pending.addend.is_some() { after } else { before };
                free.replace(function).is_none().then_some(pending)
            }
            Op::Binary(Binary::Add, a, b) => {
                [(b, a), (a, b)].into_iter().find_map(|(term, other)| {
                    let pending = inner(term).filter(|pending| {
                        pending.addend.is_none() && !self.is_in_int16(pending.node)
                    })?;
                    let is_computed = self.graph.parameter_behind(other).is_none();
                    is_computed.then_some(PendingStencil { addend: Some(other), ..pending })
                })
            }
            _ => None,
        }
    }

    /// Whether a stencil will compute `value` on the way to its reader.
    pub fn awaits_epilogue(&self, value: Value) -> bool {
        let node = |value| Some(self.pending_stencil(value)?.node);
        node(value).is_some_and(|own| self.only_reader(value).and_then(node) == Some(own))
    }

    pub fn stencil(&mut self, pending: PendingStencil, result: Value) -> Place {
        let PendingStencil { node, epilogue, addend } = pending;
        let Op::Stencil(own, x) = self.graph[node].op else { unreachable!("it is pending") };
        if self.is_in_int16(node) {
            return self.in_int16(own, x, epilogue.before, result);
        }
        let addend = addend.map(|addend| self.place(addend));

        let longest = with_longest_lines(own);
        // The stencil before this one may have written between the margins of the longest lines.
        let must_join = self.is_between_margins(x);
        // If the next stencil needs margins around the result's lines, it goes right between them.
        let between = self
            .only_reader(result)
            .filter(|&reader| !self.is_in_int16(reader))
            .and_then(|reader| {
                let Op::Stencil(next, _) = self.graph[reader].op else { return None };
                let margins = Margins::of(&with_longest_lines(next))?;
                let has_its_lines = |own: &Stencil| own.images * own.places()[0] == margins.lines;
                let may_stay_apart = !must_join && own.places()[1] * own.outputs() >= WIDE_LINE;
                let own = [longest]
                    .into_iter()
                    .chain(may_stay_apart.then_some(own))
                    .find(has_its_lines)?;
                Some((own, margins))
            });
        let (stencil, x) = self.with_margins(between.map_or(longest, |(own, _)| own), x);
        let (y, written, stride) = match between {
            Some((_, margins)) => {
                let (padded, lines) = margins.slot(self.list);
                (padded, lines, margins.stride())
            }
            None => {
                let y = self.destination(result, false);
                (y, y, stencil.places()[1] * stencil.outputs())
            }
        };
        let reads = Vec::from_iter([x].into_iter().chain(addend));
        self.list.push(Kernel::Stencil { stencil, epilogue, stride }, &reads, written);
        y
    }

    fn is_in_int16(&self, node: Value) -> bool {
        self.graph[node].op.layer().is_some_and(|layer| layer.storage == Storage::I16)
    }

    fn is_between_margins(&self, x: Value) -> bool {
        self.places[x.0].is_some_and(|place| place.len > self.graph[x].len)
    }

    /// The stencil that has no padding within its lines, and its operand.
    fn with_margins(&mut self, mut stencil: Stencil, x: Value) -> (Stencil, Place) {
        let Some(margins @ Margins { lines, lens }) = Margins::of(&stencil) else {
            return (stencil, self.place(x));
        };
        let padded = if self.is_between_margins(x) {
            self.place(x)
        } else {
            let (padded, between) = margins.slot(self.list);
            self.copy_rows(x, lines, between, margins.stride());
            padded
        };
        let padding = stencil.padding().to_bits();
        self.list.push(Kernel::Margins { padding, lines, lens }, &[], padded);
        (stencil.sizes[1], stencil.slides[1].pads) = (margins.stride() / stencil.channels, [0, 0]);
        (stencil, padded)
    }
}

/// The kernel passes over lines that are padding. The padding within a line must be in memory, so
/// that all the positions of a tile are alike.
#[derive(Clone, Copy)]
struct Margins {
    lines: usize,
    /// The cells before a line, in it and after it.
    lens: [usize; 3],
}

impl Margins {
    fn of(stencil: &Stencil) -> Option<Self> {
        let Stencil { images, sizes, channels, .. } = *stencil;
        let [before, after] = stencil.slides[1].pads;
        let lens = [before, sizes[1], after].map(|count| count * channels);
        (before + after > 0).then_some(Self { lines: images * sizes[0], lens })
    }

    fn stride(self) -> usize {
        self.lens.iter().sum()
    }

    /// A new slot for the lines with their margins, and the place of the first line on.
    fn slot(self, list: &mut StatementList) -> (Place, Place) {
        let padded = list.slot(self.lines * self.stride());
        (padded, padded.part(self.lens[0], self.lines * self.lens[1]))
    }
}

/// The same stencil, whose lines are joined if its filter is one position wide.
fn with_longest_lines(stencil: Stencil) -> Stencil {
    let Stencil { images, sizes: [lines, positions], slides: [across, along], .. } = stencil;
    if !along.is_point() || across.stride > 1 || across.pads != [0, 0] && positions >= SHORT_LINE {
        return stencil;
    }
    let (images, lines) = if across.is_point() { (1, images * lines) } else { (images, lines) };
    let (dilation, pads) = (across.dilation * positions, across.pads.map(|pad| pad * positions));
    let slides = [Slide::POINT, Slide { dilation, pads, ..across }];
    Stencil { images, sizes: [1, lines * positions], slides, ..stencil }
}
