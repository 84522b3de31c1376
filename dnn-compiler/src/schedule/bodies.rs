//! The statements of loops, each of whose bodies is a scope of its own.

use super::list::StatementList;
use super::memory::Unit;
use super::row_loops::{self, RowLoop};
use super::select::Scope;
use super::statement::{Buffer, Kernel, Place, Statement};
use crate::graph::{Scan, Value};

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

    pub fn scan(&mut self, scan: &Scan, first: Value, sequence: Value, value: Value) -> Place {
        let (sequence, result) = (self.place(sequence), self.destination(value, false));
        let row_of = |all: Place| Place {
            advance: all.len / scan.steps,
            ..all.part(0, all.len / scan.steps)
        };
        // Read as they were written, in pieces, short values need not wait for the cache.
        let mut unpadded_slot = |len| self.list.slot(len).part(0, len);
        let (state, row) =
            (unpadded_slot(self.graph[first].len), unpadded_slot(row_of(sequence).len));
        self.copy_rows(first, 1, state, 0);

        let before = std::mem::take(&mut self.list.statements);
        self.list.copy(row_of(sequence), row);
        let items = row_loops::with_loops(&scan.body, self.parameters);
        let outputs = Scope::graph(
            &scan.body,
            self.parameters,
            &items,
            (&[state, row], &[None; 2]),
            self.list,
        );
        self.list.copy(outputs[1], row_of(result));
        if outputs[0] != state {
            self.list.copy(outputs[0], state);
        }
        let body = std::mem::replace(&mut self.list.statements, before);
        self.list.statements.push(Statement::around(Kernel::Repeat { times: scan.steps, body }));
        result
    }
}
