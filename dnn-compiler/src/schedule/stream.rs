//! The statements of a stream's step that reach into its state.

use super::integer::{is_packed, port_cells};
use super::list::StatementList;
use super::memory::Unit;
use super::row_loops;
use super::select::Scope;
use super::statement::{Buffer, Feedback, History, HistoryTaps, Kernel, Place, Routine, Statement};
use crate::graph::{Graph, Network, Op, Value};

/// The routine for one time step. It reads each state from a slot, and ends by updating them all.
pub fn schedule_step(network: &Network, unit: Unit) -> Routine {
    let (mut graph, mut list) = (network.graph.clone(), StatementList::default());
    for &next in graph.updates() {
        let (slot, is_packed) = (list.slot(port_cells(&graph, next)), is_packed(&graph, next));
        list.feedback.push(Feedback { slot, rest: None, is_packed });
    }
    let slots = Vec::from_iter(list.feedback.iter().map(|feedback| feedback.slot));
    for node in &mut graph.nodes {
        if let Op::State { index, rest } = node.op {
            (node.op, list.feedback[index].rest) = (Op::Input(1 + index), rest);
        }
    }
    let inputs =
        [&[Place::whole(Buffer::Input, port_cells(&graph, Graph::INPUT))], &slots[..]].concat();
    let mut outputs = vec![None; graph.outputs.len()];
    outputs[0] = Some(Place::whole(Buffer::Output(0), port_cells(&graph, graph.result())));

    let items = row_loops::with_loops(&graph, &network.parameters);
    let updates = Scope::graph(&graph, &network.parameters, &items, (&inputs, &outputs), &mut list)
        .split_off(1);
    list.hand_over(&Kernel::Update, updates, &slots);
    // A block has many of each cell, and must clear them all.
    let may_split_sums = list
        .statements
        .iter()
        .any(|statement| matches!(statement.kernel, Kernel::Dense(..) | Kernel::Repeat { .. }));
    list.finish(if unit == Unit::Cell && !may_split_sums { Unit::NarrowCell } else { unit })
}

impl Scope<'_> {
    /// If `value` is a history, its taps. The first that are asked of a value append it to the state.
    pub fn taps(&mut self, value: Value) -> Option<HistoryTaps> {
        let Op::History { taps, rest, x } = self.graph[value].op else { return None };
        let channels = self.graph[x].len;
        let history = self.histories.get(&(x, rest)).copied().unwrap_or_else(|| {
            let (reads, history) = (vec![self.place(x)], self.list.histories.len());
            self.list.histories.push(History { channels, steps: 0, rest });
            self.list.statements.push(Statement {
                kernel: Kernel::Remember(history),
                reads,
                writes: Vec::new(),
            });
            *self.histories.entry((x, rest)).or_insert(history)
        });
        let History { steps, .. } = &mut self.list.histories[history];
        *steps = taps.reach().max(*steps);
        Some(HistoryTaps { history, channels, taps })
    }
}
