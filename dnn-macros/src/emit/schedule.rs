//! Decides which values are written to memory, and where.
//!
//! The others are computed inside the statement that reads them: an activation in its dense
//! layer, and a run of element-wise arithmetic in one pass.

use crate::graph::{Graph, Op, Value};
use crate::model::Count;

/// A formula with this many nodes is stored, which bounds the size of nested types.
const FUSED: usize = 12;

pub struct Schedule {
    /// The values that get a statement, in order.
    pub statements: Vec<Value>,
    /// The slot of each such value.
    pub slot_of: Vec<Option<usize>>,
    /// The widths that each slot holds at some time.
    pub slots: Vec<Vec<Count>>,
}

impl Schedule {
    /// `kept` are the values that will be copied out, each right after its statement.
    pub fn new(graph: &Graph<Count>, kept: &[Value]) -> Self {
        let stored = stored(graph, kept);
        let statements: Vec<Value> =
            graph.iter().map(|(value, _)| value).skip(1).filter(|value| stored[value.0]).collect();
        let reads: Vec<_> = statements.iter().map(|&value| reads(graph, &stored, value)).collect();
        let mut last_read: Vec<_> = graph.iter().map(|(value, _)| value).collect();
        for (&statement, reads) in statements.iter().zip(&reads) {
            reads.iter().for_each(|read| last_read[read.0] = statement);
        }

        let mut slot_of = vec![None; graph.nodes.len()];
        let mut slots = Slots::default();
        for (&statement, mut reads) in statements.iter().zip(reads) {
            slot_of[statement.0] = Some(slots.take(&graph[statement].width));
            reads.push(statement);
            let finished = reads.into_iter().filter(|read| last_read[read.0] == statement);
            slots.free.extend(finished.filter_map(|read| slot_of[read.0]));
        }
        Self { statements, slot_of, slots: slots.widths }
    }
}

pub fn is_elementwise(op: &Op) -> bool {
    matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Select(..))
}

pub fn is_dense(op: &Op) -> bool {
    matches!(op, Op::Dense(..) | Op::FieldDense(..))
}

/// Whether each value is in memory.
fn stored(graph: &Graph<Count>, kept: &[Value]) -> Vec<bool> {
    let readers = graph.readers();
    let mut stored = vec![false; graph.nodes.len()];
    kept.iter().for_each(|value| stored[value.0] = true);
    // The nodes that each value's formula holds.
    let mut sizes = vec![0; graph.nodes.len()];
    for (value, node) in graph.iter() {
        let readers: Vec<&Op> = readers[value.0].iter().map(|&reader| &graph[reader].op).collect();
        let only_elementwise = readers.iter().all(|op| is_elementwise(op));
        let fused: Vec<Value> = node.op.operands().into_iter().filter(|x| !stored[x.0]).collect();
        let size = 1 + fused.iter().map(|operand| sizes[operand.0]).sum::<usize>();
        let is_activation = fused.iter().any(|&operand| is_dense(&graph[operand].op));
        stored[value.0] |= !match &node.op {
            Op::Constant(_) | Op::Expression(..) | Op::Splat(_) => only_elementwise,
            Op::FieldWeight(_) | Op::FieldBias(_) => only_elementwise,
            op if is_dense(op) => matches!(readers[..], [Op::Unary(..)]),
            op if is_elementwise(op) => {
                only_elementwise && readers.len() == 1 && !is_activation && size < FUSED
            }
            _ => false,
        };
        sizes[value.0] = size;
    }
    stored
}

/// The stored values that a statement reads, each once.
fn reads(graph: &Graph<Count>, stored: &[bool], statement: Value) -> Vec<Value> {
    let (mut pending, mut reads) = (graph[statement].op.operands(), Vec::new());
    while let Some(value) = pending.pop() {
        if stored[value.0] {
            reads.push(value);
        } else {
            pending.extend(graph[value].op.operands());
        }
    }
    reads.sort_unstable();
    reads.dedup();
    reads
}

#[derive(Default)]
struct Slots {
    widths: Vec<Vec<Count>>,
    /// The largest known width of each slot.
    rooms: Vec<usize>,
    free: Vec<usize>,
}

impl Slots {
    /// The free slot that fits most closely, or a new one.
    fn take(&mut self, width: &Count) -> usize {
        let needed = if let Count::Known(width) = width { *width } else { 0 };
        let misfit = |&index: &usize| {
            let room = self.rooms[self.free[index]];
            (room < needed, room.abs_diff(needed))
        };
        let slot = match (0..self.free.len()).min_by_key(misfit) {
            Some(index) => self.free.swap_remove(index),
            None => {
                self.widths.push(Vec::new());
                self.rooms.push(0);
                self.rooms.len() - 1
            }
        };
        if needed == 0 || needed > self.rooms[slot] {
            self.widths[slot].push(width.clone());
        }
        self.rooms[slot] = self.rooms[slot].max(needed);
        slot
    }
}
