//! The statements of loops, each of whose bodies is a scope of its own.

use dnn_layout::L1_WEIGHTS;

use super::list::StatementList;
use super::memory::Unit;
use super::row_loops::{self, RowLoop};
use super::select::Scope;
use super::statement::{Buffer, Formula, Kernel, Place, Statement};
use crate::graph::{Graph, Op, Scan, Value};

impl Scope<'_> {
    pub fn row_loop(&mut self, row_loop: &RowLoop) {
        let RowLoop { rows, body, loads, stores } = row_loop;
        let (input, output) = row_loop.in_place();
        let mut list = StatementList::default();
        let (mut reads, mut inputs) = (Vec::new(), Vec::new());
        for (position, load) in loads.iter().enumerate() {
            reads.push(self.place(load.source).part(load.start, load.width));
            let in_place =
                (input == Some(position)).then(|| Place::whole(Buffer::Input, load.width));
            let row = in_place.unwrap_or_else(|| list.slot(load.width));
            list.push(Kernel::LoadRow(load.stride), &[], row);
            inputs.push(row);
        }
        let in_place = |(position, &value)| {
            (output == Some(position)).then(|| Place::whole(Buffer::Output(0), body[value].len))
        };
        let outputs: Vec<_> = body.outputs.iter().enumerate().map(in_place).collect();
        let items = row_loops::straight(body);
        let mut results =
            Scope::graph(body, self.parameters, &items, (&inputs, &outputs), &mut list);
        // While rows are stored, the memory around the loop cannot be read.
        for row in results.iter_mut().filter(|row| row.buffer == Buffer::Input) {
            let slot = list.slot(row.len);
            list.copy(std::mem::replace(row, slot), slot);
        }
        let store = |row| Statement { kernel: Kernel::StoreRow, reads: vec![row], writes: vec![] };
        list.statements.extend(results.into_iter().map(store));

        let mut store = |&value: &Value| {
            let place = self.destination(value, false);
            *self.places[value.0].insert(place)
        };
        let writes = stores.iter().map(&mut store).collect();
        let kernel = Kernel::RowLoop { rows: *rows, body: list.finish(Unit::Cell) };
        self.list.statements.push(Statement { kernel, reads, writes });
    }

    /// Runs the loop that is `value`, and places the parts of its result that are read.
    pub fn scan(&mut self, scan: &Scan, operands: &[Value], value: Value) {
        let row_of = |all: Place| Place {
            advance: all.len / scan.steps,
            ..all.part(0, all.len / scan.steps)
        };
        let (first, others) = operands.split_at(scan.states);
        let mut inputs: Vec<Place> = first.iter().map(|&first| self.state_from(first)).collect();
        let others: Vec<Place> = others.iter().map(|&operand| self.place(operand)).collect();

        let (mut body, mut sequences) = (Graph::clone(&scan.body), Vec::new());
        body.outputs.truncate(scan.states);
        for reader in self.readers[value.0].clone().into_iter().flatten() {
            let Op::Yielded(range, _) = &self.graph[reader].op else { continue };
            let Some(part) = scan.part(range) else { continue };
            self.places[reader.0] = Some(if part < scan.states {
                inputs[part]
            } else {
                body.outputs.push(scan.body.outputs[part]);
                sequences.push(self.destination(reader, false));
                sequences[sequences.len() - 1]
            });
        }

        let before = std::mem::take(&mut self.list.statements);
        for &sequence in &others[..scan.sequences] {
            // Read as they were written, in pieces, short rows need not wait for the cache.
            let len = row_of(sequence).len;
            inputs.push(self.list.slot(len).part(0, len));
            self.list.copy(row_of(sequence), inputs[inputs.len() - 1]);
        }
        inputs.extend(&others[scan.sequences..]);
        let items = row_loops::with_loops(&body, self.parameters);
        let ends = (&inputs[..], &vec![None; body.outputs.len()][..]);
        let mut next = Scope::graph(&body, self.parameters, &items, ends, self.list);
        for (row, sequence) in next.split_off(scan.states).into_iter().zip(sequences) {
            self.list.copy(row, row_of(sequence));
        }
        self.list.hand_over(
            &Kernel::Elementwise(Formula::Operand(0)),
            next,
            &inputs[..scan.states],
        );

        let mut body = std::mem::replace(&mut self.list.statements, before);
        alternate_wide_layers(&mut body);
        let (times, is_backward) = (scan.steps, scan.is_backward);
        self.list.statements.push(Statement::around(Kernel::Repeat { times, is_backward, body }));
    }

    /// A new slot that starts as `first`.
    fn state_from(&mut self, first: Value) -> Place {
        let state = self.list.slot(self.graph[first].len);
        match self.uniform(first) {
            Some(uniform) => self.list.push(Kernel::Elementwise(uniform), &[], state),
            None => self.copy_rows(first, 1, state, 0),
        }
        state
    }
}

fn alternate_wide_layers(step: &mut [Statement]) {
    for Statement { kernel, .. } in step {
        if let Kernel::Dense(layer, activation) = *kernel
            && layer.layout().is_reversible()
            && layer.layout().weights > L1_WEIGHTS
        {
            *kernel = Kernel::BackAndForth(layer, activation);
        }
    }
}
