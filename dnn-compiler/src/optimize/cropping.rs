//! Computes only the part of a sequence that is read: the last step of a causal network and what
//! leads to it, or a convolution without the padding that is cut off after it.

use std::ops::Range;

use super::rewriter::{Rule, rebuild};
use crate::graph::{Graph, Network, Node, Op, Slide, Stencil, Value, View};

const RULES: &[Rule] = &[super::movement::simplify];

pub fn crop(network: Network) -> Network {
    let (graph, kept) = (network.graph.clone(), kept_ranges(&network.graph));
    if graph.iter().all(|(value, node)| kept[value.0].len() == node.len) {
        return network;
    }
    rebuild(network, RULES, |rewriter, value, Node { op, .. }| {
        let (own, mut old) = (&kept[value.0], graph[value].op.operands().into_iter());
        if let (Op::View(view, x), Op::View(_, source)) = (&op, &graph[value].op) {
            let view = if view.is_slice() {
                View::slice(view.start() + own.start, own.len())
            } else {
                view.clone()
            };
            return rewriter.view(view.without_first(kept[source.0].start), *x);
        }
        let cropped = op.map_operands(|x| {
            let operand = old.next().expect("both have the same operands");
            let read = read_range(&graph, value, own, operand);
            rewriter.view(View::slice(read.start - kept[operand.0].start, read.len()), x)
        });
        match cropped {
            Op::Stencil(stencil, x) if is_line(&stencil) => {
                rewriter.add(Op::Stencil(for_range(stencil, own).0, x), own.len())
            }
            op => rewriter.add(op, own.len()),
        }
    })
}

/// For each value, a range that has all the numbers that are read of it.
fn kept_ranges(graph: &Graph) -> Vec<Range<usize>> {
    let (widths, mut read) = (row_widths(graph), vec![None::<Range<usize>>; graph.nodes.len()]);
    graph.outputs.iter().for_each(|output| read[output.0] = Some(0..graph[*output].len));
    let mut kept = Vec::new();
    for (value, node) in graph.iter().rev() {
        let own = match read[value.0].clone().zip(widths[value.0]) {
            Some((Range { start, end }, width)) => {
                start - start % width..end.next_multiple_of(width)
            }
            None => 0..node.len,
        };
        for operand in node.op.operands() {
            let more = read_range(graph, value, &own, operand);
            let all = read[operand.0].get_or_insert(more.clone());
            *all = all.start.min(more.start)..all.end.max(more.end);
        }
        kept.push(own);
    }
    kept.reverse();
    kept
}

/// For each value that may be cropped, the channels at each of its positions.
fn row_widths(graph: &Graph) -> Vec<Option<usize>> {
    let mut widths: Vec<Option<usize>> = Vec::new();
    for Node { op, len } in &graph.nodes {
        let follows = op.is_elementwise() || matches!(op, Op::View(view, _) if view.is_slice());
        let width = match op {
            Op::Stencil(stencil, _) if is_line(stencil) => Some(stencil.outputs()),
            _ => op.operands().iter().find_map(|x| widths[x.0]).filter(|_| follows),
        };
        widths.push(width.filter(|&width| len.is_multiple_of(width)));
    }
    widths
}

/// What `value` reads of an `operand`, to compute this range of its `own` numbers.
fn read_range(graph: &Graph, value: Value, own: &Range<usize>, operand: Value) -> Range<usize> {
    match &graph[value].op {
        Op::View(view, _) if view.is_slice() => view.start() + own.start..view.start() + own.end,
        Op::View(view, _) => view.bounds().map_or(0..0, |(first, last)| first..last + 1),
        Op::Stencil(stencil, _) if is_line(stencil) => for_range(*stencil, own).1,
        op if op.is_elementwise() => own.clone(),
        _ => 0..graph[operand].len,
    }
}

/// Whether it slides along one sequence, and sees some of that at each place.
fn is_line(Stencil { images, sizes, slides: [across, along], .. }: &Stencil) -> bool {
    images * sizes[0] == 1
        && across.is_point()
        && along.pads.iter().all(|&pad| pad <= along.reach())
}

/// The stencil that computes just this range of its result, and the range that it reads.
fn for_range(mut stencil: Stencil, own: &Range<usize>) -> (Stencil, Range<usize>) {
    let slide @ Slide { stride, pads: [before, _], .. } = stencil.slides[1];
    let places = own.start / stencil.outputs()..own.end / stencil.outputs();
    // These count the padding too.
    let seen = places.start * stride..(places.end - 1) * stride + slide.reach() + 1;
    let read = seen.start.max(before)..seen.end.min(before + stencil.sizes[1]);
    stencil.sizes[1] = read.len();
    stencil.slides[1].pads = [read.start - seen.start, seen.end - read.end];
    (stencil, (read.start - before) * stencil.channels..(read.end - before) * stencil.channels)
}
