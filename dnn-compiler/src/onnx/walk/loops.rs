//! `Loop` and `Scan`, whose bodies are lowered once however many turns they take.

use std::rc::Rc;

use super::carried::{Carried, FIRST_INPUT, FIRST_OUTPUT, counted};
use super::counter::along_time;
use super::{NameScope, Walker, mentions};
use crate::builder::fault::{
    Fault, Outcome, Result, inexact_integers, invalid, mixes_rows, unsupported,
};
use crate::builder::scan::{Scanned, Turns};
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::builder::{LayerStart, TensorBuilder};
use crate::error::Refusal;
use crate::onnx::node::{Item, OnnxNode};
use crate::onnx::ops::sequence::{as_row, from_first, with_first};
use crate::onnx::{naming, proto};

/// A loop's node, its graph, and the names around it.
pub(super) struct Body<'m, 's> {
    pub node: &'s OnnxNode<'s>,
    pub graph: &'m proto::Graph,
    pub(super) scope: &'s NameScope<'m, 's>,
}

/// What a body makes of the states that it is given: their next values, and some rows.
type Turn = (Vec<Tensor>, Vec<Tensor>);

impl<'m, 'a> Walker<'m, 'a, '_> {
    /// `Loop`.
    pub(super) fn repeat(&mut self, body: &Body<'m, '_>) -> Outcome<Vec<Item>> {
        let (b, Body { node, graph, .. }) = (self.builder, body);
        let refuse = |reason| node.misused(b, reason);
        let variables = node.items().count().checked_sub(FIRST_INPUT).filter(|&variables| {
            graph.inputs.len() == FIRST_INPUT + variables && graph.outputs.len() > variables
        });
        let variables = variables.ok_or_else(|| refuse(misfit()))?;
        let carried = self.carried(body)?;
        let count = self.count(body, &carried)?;
        node.finish().map_err(refuse)?;
        if count == 0 {
            return Ok(node.items().skip(FIRST_INPUT).cloned().collect());
        }

        let (mut first, mut states, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for (output, carried) in (FIRST_OUTPUT..).zip(&carried) {
            match carried {
                Carried::State(x) => {
                    first.push(x.clone());
                    states.push(output);
                }
                Carried::Collected(_) => rows.push(output),
                Carried::Fixed(_) | Carried::Counting(..) => {}
            }
        }
        rows.extend(FIRST_OUTPUT + variables..graph.outputs.len());
        let start = b.begin_layer();
        let Scanned { last, sequences } =
            self.turns_of(body, count, first, |walker, turns, now| {
                let mut now = now.iter().cloned();
                let state = |_: &Tensor| now.next().ok_or_else(misfit);
                let inputs = walker.body_inputs(&carried, count, state).map_err(refuse)?;
                walker.turn(body, turns, inputs, [&states, &rows])
            })?;
        note(b, start, body, count, &[&sequences[..], &last].concat());

        let (mut last, mut sequences) = (last.into_iter(), sequences.into_iter());
        let finish = |carried| match carried {
            Carried::Fixed(item) => Ok(item),
            Carried::Counting(first, step) => {
                let end = b.slice(&counted(&first, step, count + 1)?, 0, count..count + 1)?;
                Ok(Item::Tensor(end.with_shape(first.shape)))
            }
            Carried::State(_) => last.next().map(Item::Tensor).ok_or_else(misfit),
            Carried::Collected(before) => {
                let earlier = before.tensors().iter().map(|x| match before {
                    Item::Stacked(_) => x.clone(),
                    _ => as_row(x),
                });
                b.concat(&Vec::from_iter(earlier.chain(sequences.next())), 0).map(Item::Stacked)
            }
        };
        let items = carried.into_iter().map(finish).collect::<Result<Vec<_>>>().map_err(refuse)?;
        Ok(items.into_iter().chain(sequences.map(Item::Tensor)).collect())
    }

    pub(super) fn scan(&mut self, body: &Body<'m, '_>) -> Outcome<Vec<Item>> {
        let (b, Body { node, graph, .. }) = (self.builder, body);
        let refuse = |reason| node.misused(b, reason);
        let (first, sequences) = scanned_inputs(b, node, graph).map_err(refuse)?;
        let (count, states) = (sequences[0].shape.dims[0], first.len());
        let places = Place::all(node, "output", graph.outputs.len() - states).map_err(refuse)?;
        node.finish().map_err(refuse)?;

        let wanted = [0..states, states..graph.outputs.len()].map(Vec::from_iter);
        let start = b.begin_layer();
        let scanned = self.turns_of(body, count, first, |walker, mut turns, now| {
            let rows = sequences.iter().map(|sequence| turns.row(sequence));
            let rows = rows.collect::<Result<Vec<_>>>().map_err(refuse)?;
            let inputs = now.iter().cloned().chain(rows).map(|x| Ok(Item::Tensor(x))).collect();
            walker.turn(body, turns, inputs, [&wanted[0], &wanted[1]])
        })?;
        let placed = |(x, place): (&Tensor, Place)| {
            from_first(b, &place.oriented(b, x)?, x.shape.axis(place.axis)?)
        };
        let sequences = scanned.sequences.iter().zip(places).map(placed);
        let results = scanned.last.into_iter().map(Ok).chain(sequences);
        let results = results.collect::<Result<Vec<_>>>().map_err(refuse)?;
        note(b, start, body, count, &results);
        Ok(results.into_iter().map(Item::Tensor).collect())
    }

    /// A loop of `count` turns from the `first` states, whose body `turn` builds.
    fn turns_of(
        &mut self,
        body: &Body<'m, '_>,
        count: usize,
        first: Vec<Tensor>,
        turn: impl Fn(&mut Self, Turns<'a>, &[Tensor]) -> Outcome<(Turns<'a>, Turn)>,
    ) -> Outcome<Scanned> {
        let b = self.builder;
        let refuse = |reason| body.node.misused(b, reason);
        let of_one_example = |x: Tensor| match x.shape.dims[..] {
            [(2..), _, ..] if x.shape.batch.is_none() => b.one_of_equal_rows(&x, 0, 1).unwrap_or(x),
            _ => x,
        };
        let mut first: Vec<Tensor> = first.into_iter().map(of_one_example).collect();
        // A first state that all examples share may become one for each, which takes another try.
        for _ in 0..=first.len() {
            let (start, mut turns) = (b.begin_layer(), b.begin_loop(count, false));
            let now = first.iter().map(|x| turns.carry(x)).collect::<Result<Vec<_>>>();
            let (turns, (next, rows)) = turn(self, turns, &now.map_err(refuse)?)?;
            if next.is_empty() && rows.is_empty() {
                return Ok(Scanned { last: next, sequences: rows });
            }
            if first.iter().zip(&next).all(|(first, next)| first.shape == next.shape) {
                let scanned = turns.finish(&next, &rows).map_err(refuse)?;
                let mut results = scanned.last.iter().chain(&scanned.sequences);
                results.try_for_each(|x| b.conclude(x)).map_err(refuse)?;
                return Ok(scanned);
            }
            for (first, next) in first.iter_mut().zip(next) {
                if first.shape.dims != next.shape.dims {
                    let cause = "a state changes its shape from one turn to the next";
                    return Err(refuse(unsupported(cause)));
                }
                *first = b.expand(first, next.shape).map_err(refuse)?;
            }
            b.modules_since(start);
        }
        Err(refuse(mixes_rows()))
    }

    /// Visits the body, for the outputs at the positions of the states and of the rows.
    fn turn(
        &mut self,
        body: &Body<'m, '_>,
        turns: Turns<'a>,
        inputs: Vec<Outcome<Item>>,
        [states, rows]: [&[usize]; 2],
    ) -> Outcome<(Turns<'a>, Turn)> {
        let b = self.builder;
        let refuse = |reason| body.node.misused(b, reason);
        self.loops.push(Some(turns));
        let items = self.subgraph(body.graph, inputs, body.scope, [states, rows].concat());
        let tensor = |item: Outcome<Item>| match self.as_it_runs(item?).map_err(refuse)? {
            Item::Tensor(x) if b.is_exact(&x) => Ok(x),
            Item::Tensor(_) => Err(refuse(inexact_integers())),
            Item::Sequence(appended) if appended.len() == 1 => Ok(appended[0].clone()),
            _ => Err(refuse(unsupported("its body gives something that is not a tensor"))),
        };
        let tensors: Outcome<Vec<_>> = items.into_iter().map(tensor).collect();
        let turns = self.loops.pop().flatten().expect("it was opened above");
        let mut next = tensors.map_err(blame_counter)?;
        let rows = next.split_off(states.len());
        Ok((turns, (next, rows)))
    }
}

/// How a `Scan` runs along one of its inputs or outputs.
#[derive(Clone, Copy)]
struct Place {
    axis: i64,
    is_reversed: bool,
}

impl Place {
    fn all(node: &OnnxNode, side: &str, count: usize) -> Result<Vec<Self>> {
        let list = |what| match node.ints(&format!("scan_{side}_{what}"))? {
            Some(given) if given.len() != count => Err(misfit()),
            given => Ok(given.map_or(vec![0; count], Vec::from)),
        };
        let pairs = list("axes")?.into_iter().zip(list("directions")?);
        Ok(pairs.map(|(axis, direction)| Self { axis, is_reversed: direction != 0 }).collect())
    }

    /// `rows` in the order of the turns, or back.
    fn oriented(self, b: &TensorBuilder, rows: &Tensor) -> Result<Tensor> {
        if self.is_reversed { b.reversed(rows, 0) } else { Ok(rows.clone()) }
    }
}

/// A `Scan`'s first states, and its sequences with the turns first. There is at least one.
fn scanned_inputs(
    b: &TensorBuilder,
    node: &OnnxNode,
    graph: &proto::Graph,
) -> Result<(Vec<Tensor>, Vec<Tensor>)> {
    if node.opset < 9 {
        return Err(unsupported("its definition before opset 9 was withdrawn"));
    }
    let mut first = node.inputs()?;
    let count = size(node.required_int("num_scan_inputs")?)?;
    let fits = |&states: &usize| {
        count > 0 && graph.inputs.len() == first.len() && graph.outputs.len() >= states
    };
    let states = first.len().checked_sub(count).filter(fits).ok_or_else(misfit)?;
    let rows = |(x, place): (&Tensor, Place)| match x.shape.axis(place.axis)? {
        axis if b.is_time(x, axis) => Err(along_time()),
        axis => place.oriented(b, &with_first(b, x, axis)?),
    };
    let sequences = first.split_off(states);
    let sequences = sequences.iter().zip(Place::all(node, "input", count)?).map(rows);
    Ok((first, sequences.collect::<Result<_>>()?))
}

/// A counter that is read as the loop runs is no more a constant than the input is.
fn blame_counter(fault: Rc<Fault>) -> Rc<Fault> {
    let Refusal { cause, help } = &fault.refusal;
    if !cause.ends_with("on the input") {
        return fault;
    }
    let refusal = Refusal::new(format!("{cause} or on the turn of a loop"), help);
    Rc::new(Fault { refusal, ..*fault })
}

fn misfit() -> Refusal {
    invalid("its body does not fit its inputs and its attributes")
}

/// Names the loop, which reads its own inputs and whatever its body names.
fn note(b: &TensorBuilder, start: LayerStart, body: &Body, count: usize, results: &[Tensor]) {
    let mut names = Vec::new();
    mentions(body.node.proto, &mut names);
    names.sort_unstable();
    names.dedup();
    let items = names.iter().filter_map(|name| body.scope.get(name)?.as_ref().ok());
    let inputs: Vec<Tensor> = items.flat_map(Item::tensors).cloned().collect();
    naming::note_loop(b, start, body.node, (body.graph, count), &inputs, results);
}
