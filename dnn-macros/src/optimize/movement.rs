//! Gathers, concatenations and splats: moves each number once, or not at all.

use super::builder::Builder;
use crate::graph::{Op, Value};

/// Rules look inside no longer concatenation, since each of its readers would pay for its length.
const MOST_PARTS: usize = 64;

pub fn simplify(builder: &mut Builder, value: Value) -> Option<Value> {
    let width = builder.width(value);
    match builder.op(value).clone() {
        Op::Splat(x) if width == 1 => Some(x),
        Op::Gather(positions, x) => simplify_gather(builder, &positions, x),
        Op::Concat(parts) => simplify_concat(builder, &parts, width),
        _ => None,
    }
}

fn simplify_gather(builder: &mut Builder, positions: &[usize], x: Value) -> Option<Value> {
    let width = positions.len();
    if width == builder.width(x) && is_slice(positions) {
        return Some(x);
    }
    match builder.op(x) {
        _ if builder.width(x) == 1 => Some(builder.add(Op::Splat(x), width)),
        &Op::Splat(number) => Some(builder.add(Op::Splat(number), width)),
        &Op::Gather(ref inner, source) => {
            let composed = positions.iter().map(|&position| inner[position]).collect();
            Some(gather(builder, composed, source))
        }
        Op::Concat(parts) if parts.len() <= MOST_PARTS => {
            gather_from_parts(builder, positions, &parts.clone())
        }
        _ => None,
    }
}

/// Reads the parts themselves, if the positions lie in one or make a slice.
fn gather_from_parts(builder: &mut Builder, positions: &[usize], parts: &[Value]) -> Option<Value> {
    let (first, last) = (*positions.iter().min()?, *positions.iter().max()?);
    let sliced = is_slice(positions);
    let mut pieces = Vec::new();
    let mut start = 0;
    for &part in parts {
        let end = start + builder.width(part);
        if start <= first && last < end {
            let inside = positions.iter().map(|position| position - start).collect();
            return Some(gather(builder, inside, part));
        }
        if sliced && first < end && start <= last {
            let inside = (first.max(start) - start..end.min(last + 1) - start).collect();
            pieces.push(gather(builder, inside, part));
        }
        start = end;
    }
    sliced.then(|| builder.add(Op::Concat(pieces), positions.len()))
}

fn simplify_concat(builder: &mut Builder, parts: &[Value], width: usize) -> Option<Value> {
    let mut flat = Vec::new();
    for &part in parts {
        match builder.op(part) {
            Op::Concat(inner) if inner.len() <= MOST_PARTS => flat.extend(inner),
            _ => flat.push(part),
        }
    }
    let runs: Vec<&[Value]> = flat.chunk_by(|&a, &b| continues(builder, a, b)).collect();
    let joined: Vec<Value> = runs.into_iter().map(|run| join(builder, run)).collect();
    match joined[..] {
        [only] => Some(only),
        _ => (joined != parts).then(|| builder.intern(Op::Concat(joined), width)),
    }
}

/// Whether two neighbours are constants, or gathers of which the second goes on from the first.
fn continues(builder: &Builder, a: Value, b: Value) -> bool {
    match (builder.op(a), builder.op(b)) {
        (Op::Constant(_), Op::Constant(_)) => true,
        (Op::Gather(first, x), Op::Gather(second, y)) => {
            x == y && first[first.len() - 1] + 1 == second[0]
        }
        _ => false,
    }
}

/// One value for parts of which each [`continues`] the one before.
fn join(builder: &mut Builder, run: &[Value]) -> Value {
    if let [only] = *run {
        return only;
    }
    let (mut numbers, mut positions) = (Vec::new(), Vec::new());
    for &part in run {
        match builder.op(part) {
            Op::Gather(more, _) => positions.extend_from_slice(more),
            _ => numbers.extend_from_slice(builder.numbers(part).unwrap_or_default()),
        }
    }
    match *builder.op(run[0]) {
        Op::Gather(_, source) => gather(builder, positions, source),
        _ => builder.constant(numbers),
    }
}

fn gather(builder: &mut Builder, positions: Vec<usize>, x: Value) -> Value {
    let width = positions.len();
    builder.add(Op::Gather(positions.into(), x), width)
}

fn is_slice(positions: &[usize]) -> bool {
    positions.windows(2).all(|pair| pair[0] + 1 == pair[1])
}
