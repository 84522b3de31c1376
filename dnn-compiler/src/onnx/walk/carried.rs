//! What a `Loop` hands from turn to turn, and how many turns it takes.

use super::Walker;
use super::counter::{along_time, depends_on_input};
use super::loops::Body;
use crate::builder::fault::{Outcome, Result, too_large, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::limits;
use crate::onnx::node::{Counter, Item};
use crate::onnx::proto;

/// Most loops end within so many turns, which are tried first.
const FEW_TURNS: usize = 1 << 10;

/// The inputs of a `Loop` and of its body start with a count and a condition. The body's outputs
/// start with the condition.
pub const FIRST_INPUT: usize = 2;
pub const FIRST_OUTPUT: usize = 1;

pub enum Carried {
    /// The body hands it on as it is. So tf2onnx passes weights.
    Fixed(Item),
    /// An integer, and what each turn adds to it.
    Counting(Tensor, i64),
    /// A sequence that each turn only appends a tensor to.
    Collected(Item),
    State(Tensor),
}

impl<'m> Walker<'m, '_, '_> {
    pub(super) fn carried(&mut self, body: &Body<'m, '_>) -> Outcome<Vec<Carried>> {
        let (b, Body { node, graph, .. }) = (self.builder, body);
        let refuse = |cause: &str| node.misused(b, unsupported(cause));
        let mut all = Vec::new();
        for (input, output) in
            graph.inputs[FIRST_INPUT..].iter().zip(&graph.outputs[FIRST_OUTPUT..])
        {
            let next = behind_identities(graph, &output.name);
            self.visits += graph.nodes.len();
            all.push(match node.item(FIRST_INPUT + all.len()).clone() {
                _ if self.visits > super::VISITS => return Err(self.too_many_nodes()),
                first if next == input.name => Carried::Fixed(first),
                Item::Tensor(x) if !matches!(x.kind, Type::Integer { .. }) => Carried::State(x),
                Item::Tensor(x) if x.int().is_ok() => Carried::Counting(x, 0),
                Item::Tensor(_) => return Err(refuse(NOT_A_COUNTER)),
                first if only_appends(graph, &input.name, next) => Carried::Collected(first),
                _ => return Err(refuse("it does more with a sequence than append to it")),
            });
        }

        // The first turn shows each step, and `count` confirms it for the others.
        let (_, after) = self.probe(body, &all, 1)?;
        let counting = all.iter_mut().filter_map(|carried| match carried {
            Carried::Counting(first, step) => Some((first, step)),
            _ => None,
        });
        for ((first, step), after) in counting.zip(after) {
            let difference = first.int().ok().and_then(|first| after[0].checked_sub(first));
            *step = difference.ok_or_else(|| refuse(NOT_A_COUNTER))?;
        }
        Ok(all)
    }

    /// How many turns the loop takes.
    pub(super) fn count(&mut self, body: &Body<'m, '_>, carried: &[Carried]) -> Outcome<usize> {
        let (b, node) = (self.builder, body.node);
        let refuse = |reason| node.misused(b, reason);
        let given = |position| match node.optional(position)? {
            Some(x) if !x.is_constant() => Err(depends_on_input()),
            Some(x) if b.is_window() && x.sizes()?.iter().any(|n| n.per_row) => Err(along_time()),
            x => x.map(Tensor::int).transpose(),
        };
        let (most, starts) = (given(0).map_err(refuse)?, given(1).map_err(refuse)?);
        let most = most.map_or(usize::MAX, |most| most.try_into().unwrap_or(0));
        if most == 0 || starts == Some(0) {
            return Ok(0);
        }
        for turns in [FEW_TURNS, limits::TURNS].map(|turns| turns.min(most)) {
            let (goes_on, after) = self.probe(body, carried, turns)?;
            let end = goes_on.iter().position(|&holds| holds == 0);
            if end.is_some_and(|end| end + 1 < most) && starts.is_none() {
                let cause = "its body ends a loop that has no condition, on which runtimes differ";
                return Err(refuse(unsupported(cause)));
            }
            let Some(count) = end.map(|end| end + 1).or((turns == most).then_some(most)) else {
                continue;
            };
            let counters = carried.iter().filter_map(|carried| match carried {
                Carried::Counting(first, step) => Some(counted(first, *step, count + 1)),
                _ => None,
            });
            for (expected, after) in counters.zip(after) {
                if expected.and_then(|all| all.ints()).map_err(refuse)?[1..] != after[..count] {
                    return Err(refuse(unsupported(NOT_A_COUNTER)));
                }
            }
            return Ok(count);
        }
        Err(refuse(too_large(format!("it takes more than the limit of {} turns", limits::TURNS))))
    }

    /// The condition and the counters after each of the first `turns`.
    fn probe(
        &mut self,
        body: &Body<'m, '_>,
        carried: &[Carried],
        turns: usize,
    ) -> Outcome<(Vec<i64>, Vec<Vec<i64>>)> {
        let (b, node) = (self.builder, body.node);
        let refuse = |reason| node.misused(b, reason);
        let unknown = |x: &Tensor| b.refused(x.kind, x.shape.clone(), refuse(depends_on_input()));
        let inputs = self.body_inputs(carried, turns, unknown).map_err(refuse)?;
        let is_counting = |at: &usize| matches!(carried[at - FIRST_OUTPUT], Carried::Counting(..));
        let wanted =
            [0].into_iter().chain((FIRST_OUTPUT..).take(carried.len()).filter(is_counting));

        let start = b.begin_layer();
        self.loops.push(None);
        let results = self.subgraph(body.graph, inputs, body.scope, wanted);
        self.loops.pop();
        b.modules_since(start);

        let numbers = |(position, result): (usize, Outcome<Item>)| match result? {
            Item::Counter(own) if own.level == self.loops.len() => {
                own.numbers.ints().map_err(refuse)
            }
            Item::Tensor(x) if x.is_constant() => Ok(vec![x.int().map_err(refuse)?; turns]),
            _ if position == 0 => Err(refuse(depends_on_input())),
            _ => Err(refuse(unsupported(NOT_A_COUNTER))),
        };
        let mut all = results.into_iter().enumerate().map(numbers).collect::<Outcome<Vec<_>>>()?;
        Ok((all.remove(0), all))
    }

    /// What the body of the next loop to be opened is given.
    pub(super) fn body_inputs(
        &self,
        carried: &[Carried],
        turns: usize,
        mut state: impl FnMut(&Tensor) -> Result<Tensor>,
    ) -> Result<Vec<Outcome<Item>>> {
        let counter = |first: &Tensor, step| {
            self.builder.reserve(&Shape::of([turns]))?;
            let (numbers, rank) = (counted(first, step, turns)?, first.shape.rank());
            Ok(Item::Counter(Counter { numbers, rank, level: self.loops.len() }))
        };
        let goes_on = Item::Tensor(Tensor::integer(1).with_kind(Type::Bool));
        let carried = carried.iter().map(|carried| match carried {
            Carried::Fixed(item) => Ok(item.clone()),
            Carried::Counting(first, step) => counter(first, *step),
            Carried::Collected(_) => Ok(Item::Sequence([].into())),
            Carried::State(first) => state(first).map(Item::Tensor),
        });
        let all = [counter(&Tensor::integer(0), 1), Ok(goes_on)].into_iter().chain(carried);
        all.map(|item| item.map(Ok)).collect()
    }
}

const NOT_A_COUNTER: &str = "it carries integers from turn to turn that are not a plain counter";

/// The first `count` values of a counter.
pub fn counted(first: &Tensor, step: i64, count: usize) -> Result<Tensor> {
    let start = first.int()?;
    let numbers = (0..count as i64).map(|turn| start.checked_add(step.checked_mul(turn)?));
    let numbers: Option<Vec<i64>> = numbers.collect();
    let numbers = numbers.ok_or_else(|| unsupported("its counter overflows"))?;
    Ok(Tensor::integers(numbers).with_kind(first.kind))
}

fn producer<'m>(graph: &'m proto::Graph, name: &str, operator: &str) -> Option<&'m proto::Node> {
    graph.nodes.iter().find(|node| node.operator == operator && node.outputs == [name])
}

fn behind_identities<'m>(graph: &'m proto::Graph, name: &'m str) -> &'m str {
    /// Exporters write one or two, and a cycle must end.
    const MOST: usize = 8;
    let source = |name: &&str| Some(&**producer(graph, name, "Identity")?.inputs.first()?);
    std::iter::successors(Some(name), source).take(MOST).last().unwrap_or(name)
}

/// Whether `next` is `sequence` with one more tensor, and nothing else in the body reads either.
fn only_appends(graph: &proto::Graph, sequence: &str, next: &str) -> bool {
    let mut read = Vec::from_iter(graph.outputs.iter().map(|output| &*output.name));
    graph.nodes.iter().for_each(|node| super::mentions(node, &mut read));
    let is_read_once = |name| read.iter().filter(|own| **own == name).count() == 1;
    producer(graph, next, "SequenceInsert")
        .is_some_and(|node| node.inputs.first().is_some_and(|first| first == sequence))
        && graph.outputs.iter().any(|output| output.name == next)
        && is_read_once(sequence)
        && is_read_once(next)
}
