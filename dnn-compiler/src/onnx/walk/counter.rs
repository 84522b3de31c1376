//! A loop's counters, which are worked out for all its turns at once.

use super::Walker;
use crate::builder::fault::{Outcome, Result, unsupported};
use crate::builder::scan::Turns;
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::onnx::node::{Counter, Item, OnnxNode};
use crate::onnx::ops::Lowering;
use crate::onnx::ops::sequence::with_first;

/// A loop whose body is being visited. It has no turns while only its count is sought.
pub type OpenLoop<'a> = Option<Turns<'a>>;

/// Operators that can take a number for each turn in place of one.
const ELEMENTWISE: [&str; 21] = [
    "Abs",
    "Add",
    "And",
    "Cast",
    "Ceil",
    "Div",
    "Equal",
    "Floor",
    "Greater",
    "GreaterOrEqual",
    "Identity",
    "Less",
    "LessOrEqual",
    "Max",
    "Min",
    "Mod",
    "Mul",
    "Neg",
    "Not",
    "Or",
    "Sub",
];

impl<'a> Walker<'_, 'a, '_> {
    /// The result of a node that computes a counter, or that takes each turn's row by one. Any
    /// other node's counters become tensors, which the loop reads as it runs.
    pub(super) fn follow_counters(
        &mut self,
        lowering: Lowering,
        node: &mut OnnxNode,
    ) -> Outcome<Option<Item>> {
        let b = self.builder;
        let Some(first) = node.items().find_map(as_counter).cloned() else { return Ok(None) };
        let is_known = |item: &Item| match item {
            Item::Counter(counter) => counter.level == first.level,
            Item::Tensor(x) => x.is_constant() && x.shape.len() == 1 && x.shape.batch.is_none(),
            _ => false,
        };
        let operator = node.operator();
        if node.items().all(is_known) && ELEMENTWISE.contains(&operator) {
            let mut rank = 0;
            for item in node.items_mut() {
                let (own, numbers) = match item {
                    Item::Counter(counter) => (counter.rank, counter.numbers.clone()),
                    _ => (
                        item.tensors()[0].shape.rank(),
                        item.tensors()[0].with_shape(Shape::of([])),
                    ),
                };
                (rank, *item) = (rank.max(own), Item::Tensor(numbers));
            }
            let numbers = lowering.run(b, node)?[0].tensors()[0].clone();
            return Ok(Some(Item::Counter(Counter { numbers, rank, ..first })));
        }
        if ["Reshape", "Squeeze", "Unsqueeze"].contains(&operator)
            && node.items().skip(1).all(|item| as_counter(item).is_none())
        {
            let one = first.numbers.like(0).with_shape(Shape::of(vec![1; first.rank]));
            node.items_mut().take(1).for_each(|item| *item = Item::Tensor(one.clone()));
            let rank = lowering.run(b, node)?[0].tensors()[0].shape.rank();
            return Ok(Some(Item::Counter(Counter { rank, ..first })));
        }

        let row = self.row_by(node, first.level).map_err(|reason| node.misused(b, reason))?;
        if row.is_none() {
            let items = node.items().map(|item| self.as_it_runs(item.clone()));
            let items: Vec<_> = items.collect::<Result<_>>().map_err(|e| node.misused(b, e))?;
            node.items_mut().zip(items).for_each(|(old, new)| *old = new);
        }
        Ok(row.map(Item::Tensor))
    }

    /// `item`, or if that is a counter, a tensor that has its number at each turn.
    pub(super) fn as_it_runs(&mut self, item: Item) -> Result<Item> {
        let Item::Counter(Counter { numbers, rank, level }) = item else { return Ok(item) };
        let rows = numbers.with_shape(numbers.shape.with_ones(1, rank));
        self.turns(level)?.row(&rows).map(Item::Tensor)
    }

    pub(super) fn turns(&mut self, level: usize) -> Result<&mut Turns<'a>> {
        self.loops[level].as_mut().ok_or_else(depends_on_input)
    }

    /// The result of `x[t]` or `x[t:t + k]` along any axis, if `x` is from before the loop.
    fn row_by(&mut self, node: &OnnxNode, level: usize) -> Result<Option<Tensor>> {
        let b = self.builder;
        self.turns(level)?;
        let counter = |at| as_counter(node.items().nth(at)?).filter(|own| own.level == level);
        let (Some(source @ (Item::Tensor(x) | Item::Stacked(x))), Some(index)) =
            (node.items().next(), counter(1))
        else {
            return Ok(None);
        };
        if !self.loops[level..].iter().flatten().all(|turns| turns.comes_after(x)) {
            return Ok(None);
        }
        let turns = index.numbers.shape.len();
        let (axis, indices) = match (node.operator(), source, counter(2)) {
            ("Gather", Item::Tensor(_), _) => {
                let shape = index.numbers.shape.with_ones(1, index.rank);
                (node.int("axis", 0)?, index.numbers.with_shape(shape))
            }
            ("SequenceAt", Item::Stacked(_), _) => (0, index.numbers.clone()),
            ("Slice", Item::Tensor(_), Some(end)) => {
                let axis = node.optional(3)?.map_or(Ok(0), Tensor::int)?;
                let size = x.shape.dims[x.shape.axis(axis)?] as i64;
                let (starts, ends) = (index.numbers.ints()?, end.numbers.ints()?);
                let width = ends[0].saturating_sub(starts[0]);
                let fits = |(&start, &end): (&i64, &i64)| {
                    0 <= start && start < end && end <= size && end - start == width
                };
                let step = node.optional(4)?.map_or(Ok(1), Tensor::int)?;
                if step != 1 || !starts.iter().zip(&ends).all(fits) {
                    return Err(unsupported(
                        "it does not take the same number of entries at each turn",
                    ));
                }
                let shape = Shape::of([turns, width as usize]);
                b.reserve(&shape)?;
                node.item(2);
                let all = starts.into_iter().flat_map(|start| start..start + width);
                (axis, Tensor::integers(all).with_shape(shape))
            }
            _ => return Ok(None),
        };
        let _ = [node.item(0), node.item(1)];
        node.finish()?;
        let place = x.shape.axis(axis)?;
        if b.is_time(x, place) {
            return Err(along_time());
        }
        let rows = with_first(b, &b.index(x, axis, &indices)?, place)?;
        self.turns(level)?.row(&rows).map(Some)
    }
}

fn as_counter(item: &Item) -> Option<&Counter> {
    if let Item::Counter(counter) = item { Some(counter) } else { None }
}

pub fn depends_on_input() -> Refusal {
    Refusal::new(
        "it is a loop whose count or condition depends on the input",
        "run it a fixed number of times, and keep the finished results with `where`; or export \
         its body, and write the loop in Rust",
    )
}

pub fn along_time() -> Refusal {
    Refusal::new(
        "it is part of a loop along time, which cannot become a stream",
        "export one step, from Keras with `unroll=True`, and use `state`; or remove `time`, and \
         pass the whole window",
    )
}
