//! The statements of a convolution or a pooling, with what can be done while it has its sums.

use super::select::Scope;
use super::statement::{Epilogue, Kernel, Place};
use crate::graph::{Binary, Op, Slide, Stencil, Value};

/// With fewer positions in a line, a tile has too few sums to keep the processor busy.
const SHORT_LINE: usize = 6;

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
        let inner = |x: Value| self.only_reader(x).and_then(|_| self.pending_stencil(x));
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
                    let pending = inner(term).filter(|pending| pending.addend.is_none())?;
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
        let Op::Stencil(stencil, x) = self.graph[node].op else { unreachable!("it is pending") };
        let addend = addend.map(|addend| self.place(addend));
        let (stencil, x) = self.with_margins(with_longest_lines(stencil), x);
        let (reads, y) =
            (Vec::from_iter([x].into_iter().chain(addend)), self.destination(result, false));
        self.list.push(Kernel::Stencil { stencil, epilogue }, &reads, y);
        y
    }

    /// The kernel passes over lines that are padding. The padding within a line must be in memory,
    /// so that all the positions of a tile are alike.
    fn with_margins(&mut self, mut stencil: Stencil, x: Value) -> (Stencil, Place) {
        let Stencil { images, sizes: [lines, positions], channels, slides: [_, along], .. } =
            stencil;
        if along.pads == [0, 0] {
            return (stencil, self.place(x));
        }
        let lens = [along.pads[0], positions, along.pads[1]].map(|count| count * channels);
        let (lines, stride) = (images * lines, lens.iter().sum::<usize>());
        let padded = self.list.slot(lines * stride);
        self.copy_rows(x, lines, padded.part(lens[0], lines * lens[1]), stride);
        let padding = stencil.padding().to_bits();
        self.list.push(Kernel::Margins { padding, lines, lens }, &[], padded);
        (stencil.sizes[1], stencil.slides[1].pads) = (stride / channels, [0, 0]);
        (stencil, padded)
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
