//! Views and concatenations: moves each number once, or not at all.

use super::rewriter::{Rewriter, SHORT};
use crate::graph::{Op, Stencil, Value, View};

/// Rules look inside no longer concatenation, since each of its readers would pay for its length.
const MOST_PARTS: usize = 64;
/// A concatenation of more parts than that lists the positions of slices up to this long.
const LISTED_SLICE: usize = 16;

pub fn simplify(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let op = rewriter.op(value).clone();
    if let Op::View(view, x) = &op {
        return simplify_view(rewriter, view, *x);
    }
    if let Op::Stencil(stencil, x) = op {
        return take_in_padding(rewriter, stencil, x);
    }
    let Op::Concat { rows, parts } = op else { return None };
    simplify_concat(rewriter, rows, &parts, rewriter.len(value))
}

/// A stencil pads its operand itself, in place of a concatenation that does.
fn take_in_padding(rewriter: &mut Rewriter, mut stencil: Stencil, x: Value) -> Option<Value> {
    let Op::Concat { rows, parts } = rewriter.op(x) else { return None };
    let is_padding = |part: &Value| rewriter.uniform(*part) == Some(stencil.padding());
    let at = parts.iter().position(|part| !is_padding(part))?;
    let (before, (&inner, after)) = (&parts[..at], parts[at..].split_first()?);
    let Stencil { images, sizes: [lines, positions], channels, .. } = stencil;
    let (axis, entry) = match *rows {
        _ if !after.iter().all(is_padding) => return None,
        rows if rows == images * lines => (1, rows * channels),
        rows if rows == images => (0, rows * positions * channels),
        _ => return None,
    };
    for (end, parts) in [before, after].into_iter().enumerate() {
        let len: usize = parts.iter().map(|&part| rewriter.len(part)).sum();
        let count = len.is_multiple_of(entry).then_some(len / entry)?;
        stencil.slides[axis].pads[end] += count;
        stencil.sizes[axis] -= count;
    }
    Some(rewriter.add(Op::Stencil(stencil, inner), stencil.result_len()))
}

fn simplify_view(rewriter: &mut Rewriter, view: &View, x: Value) -> Option<Value> {
    if view.is_slice() && view.len() == rewriter.len(x) {
        return Some(x);
    }
    if let &Op::View(ref inner, source) = rewriter.op(x) {
        let listed = || {
            let is_short = view.len().max(inner.len()) <= SHORT;
            is_short.then(|| View::of_positions(view.apply(&inner.positions())))
        };
        // A list of positions is no gain over two copies with strides, unless it is no longer.
        let listed = || listed().filter(|listed| is_strided(listed) || view.len() <= inner.len());
        let composed = view.after(inner).or_else(listed)?;
        return Some(rewriter.view(composed, source));
    }
    if let Some(state) = view_of_last_step(rewriter, view, x) {
        return Some(state);
    }
    let Op::Concat { rows: 1, parts } = rewriter.op(x) else { return None };
    (parts.len() <= MOST_PARTS)
        .then(|| parts.clone())
        .and_then(|parts| view_of_parts(rewriter, view, &parts))
}

/// Reads a loop's last state in place of its last row, so that the other rows need not be kept.
fn view_of_last_step(rewriter: &mut Rewriter, view: &View, x: Value) -> Option<Value> {
    let Op::Yielded(ref rows, source) = *rewriter.op(x) else { return None };
    let Op::Scan(scan, _) = rewriter.op(source) else { return None };
    let part = scan.part(rows).filter(|&part| part >= scan.states)?;
    let state = scan.parts().swap_remove(scan.state_that_ends(part)?);
    let (start, len) = (if scan.is_backward { 0 } else { rows.len() - state.len() }, state.len());
    view.bounds().filter(|&(first, last)| start <= first && last < start + len)?;
    let state = rewriter.intern(Op::Yielded(state, source), len);
    Some(rewriter.view(view.without_first(start), state))
}

fn is_strided(view: &View) -> bool {
    view.axes().iter().all(|axis| axis.stride().is_some())
}

/// Reads the parts themselves, if the view lies in one or is a slice.
fn view_of_parts(rewriter: &mut Rewriter, view: &View, parts: &[Value]) -> Option<Value> {
    let (first, last) = view.bounds()?;
    let mut pieces = Vec::new();
    let mut start = 0;
    for &part in parts {
        let end = start + rewriter.len(part);
        if start <= first && last < end {
            return Some(rewriter.view(view.without_first(start), part));
        }
        if view.is_slice() && first < end && start <= last {
            let (from, to) = (first.max(start), end.min(last + 1));
            pieces.push(rewriter.view(View::slice(from - start, to - from), part));
        }
        start = end;
    }
    view.is_slice().then(|| rewriter.add(Op::Concat { rows: 1, parts: pieces }, view.len()))
}

fn simplify_concat(
    rewriter: &mut Rewriter,
    rows: usize,
    parts: &[Value],
    len: usize,
) -> Option<Value> {
    let mut flat = Vec::new();
    for &part in parts {
        if let Op::Concat { rows: own, parts: inner } = rewriter.op(part)
            && *own == rows
            && inner.len() <= MOST_PARTS
        {
            flat.extend(inner);
        } else {
            flat.push(part);
        }
    }
    let is_long = flat.len() > MOST_PARTS;
    let runs: Vec<&[Value]> =
        flat.chunk_by(|&a, &b| rows == 1 && continues(rewriter, a, b, is_long)).collect();
    let joined: Vec<Value> = runs.into_iter().map(|run| join(rewriter, run)).collect();
    match joined[..] {
        [only] => Some(only),
        _ => (joined != parts).then(|| rewriter.intern(Op::Concat { rows, parts: joined }, len)),
    }
}

/// Whether two neighbours are better made as one: constants, or views of the same value.
fn continues(rewriter: &Rewriter, a: Value, b: Value, is_long: bool) -> bool {
    if rewriter.numbers(a).is_some() && rewriter.numbers(b).is_some() {
        return true;
    }
    let (Op::View(first, x), Op::View(second, y)) = (rewriter.op(a), rewriter.op(b)) else {
        return false;
    };
    let goes_on =
        first.is_slice() && second.is_slice() && first.start() + first.len() == second.start();
    x == y && (goes_on || is_long && first.len().max(second.len()) <= LISTED_SLICE)
}

/// One value for parts of which each [`continues`] the one before.
fn join(rewriter: &mut Rewriter, run: &[Value]) -> Value {
    if let [only] = *run {
        return only;
    }
    let numbers: Option<Vec<_>> = run.iter().map(|&part| rewriter.numbers(part)).collect();
    if let Some(numbers) = numbers {
        return rewriter.constant(numbers.concat());
    }
    let view = |&part: &Value| {
        let Op::View(view, source) = rewriter.op(part) else { return None };
        Some((view, *source))
    };
    let len = run.iter().map(|&part| rewriter.len(part)).sum();
    let views = run.iter().map(view).collect::<Option<Vec<_>>>();
    let Some(views) = views.filter(|views| views.iter().all(|view| view.1 == views[0].1)) else {
        return rewriter.intern(Op::Concat { rows: 1, parts: run.to_vec() }, len);
    };
    let joined = View::of_positions(views.iter().flat_map(|(view, _)| view.positions()).collect());
    rewriter.view(joined, views[0].1)
}
