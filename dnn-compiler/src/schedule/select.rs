//! Chooses the kernels, and which values are written to memory.
//!
//! The others are computed inside the statement that reads them: an activation in its dense layer,
//! a run of element-wise arithmetic in one pass, a view in the strides of its reader.

use std::collections::HashMap;

use dnn_layout::LINE;

use super::integer::{are_codes, is_packed, port_cells};
use super::list::StatementList;
use super::memory::Unit;
use super::pattern::Pattern;
use super::row_loops::{self, Item};
use super::statement::{Buffer, Formula, Kernel, Place, Routine};
use crate::graph::{Graph, Network, Op, ParameterId, Parameters, Product, Value, View};

/// A formula with this many functions is stored, which bounds the size of nested types.
const LARGEST_FORMULA: usize = 8;
/// The same after a history. A block of steps has many cells of each operand that waits.
const LARGEST_FORMULA_IN_BLOCKS: usize = 4;
/// A shorter result is computed in a slot, as whole vectors, and then copied out.
const SHORTEST_DIRECT_OUTPUT: usize = 4 * LINE + 1;

/// The routine that computes `outputs`, each into the output buffer of its position.
pub fn schedule(network: &Network, outputs: &[Value], unit: Unit) -> Routine {
    let graph = Graph { nodes: network.graph.nodes.clone(), outputs: outputs.to_vec() };
    let items = row_loops::with_loops(&graph, &network.parameters);
    let mut list = StatementList::default();
    let input = Place::whole(Buffer::Input, port_cells(&graph, Graph::INPUT));
    let buffer = |(position, &output)| {
        let len =
            if is_packed(&graph, output) { port_cells(&graph, output) } else { graph[output].len };
        Some(Place::whole(Buffer::Output(position), len))
    };
    let buffers: Vec<_> = outputs.iter().enumerate().map(buffer).collect();
    Scope::graph(&graph, &network.parameters, &items, (&[input], &buffers), &mut list);
    list.finish(unit)
}

/// Appends the statements of one graph.
pub struct Scope<'a> {
    pub graph: &'a Graph,
    pub parameters: &'a Parameters,
    pub list: &'a mut StatementList,
    /// For each value, the nodes that read it. A loop, or the code around this graph, is `None`.
    pub readers: Vec<Vec<Option<Value>>>,
    pub places: Vec<Option<Place>>,
    /// Which values are computed in bytes, and where the bytes of any value are.
    pub are_codes: Vec<bool>,
    pub code_places: Vec<Option<Place>>,
    /// Where each value must be copied to.
    outputs: Vec<Vec<Place>>,
    /// For each value that waits to be fused into its reader, the functions in its formula.
    waiting: Vec<usize>,
    /// The number of the history of each value, by that value and its rest.
    pub histories: HashMap<(Value, Option<ParameterId>), usize>,
}

impl<'a> Scope<'a> {
    fn new(
        graph: &'a Graph,
        parameters: &'a Parameters,
        items: &[Item],
        list: &'a mut StatementList,
    ) -> Self {
        let count = graph.nodes.len();
        let mut readers = vec![Vec::new(); count];
        for item in items {
            let reader = if let Item::Node(value) = item { Some(*value) } else { None };
            item.operands(graph).iter().for_each(|operand| readers[operand.0].push(reader));
        }
        graph.outputs.iter().for_each(|output| readers[output.0].push(None));
        Self {
            graph,
            parameters,
            list,
            readers,
            are_codes: are_codes(graph),
            code_places: vec![None; count],
            places: vec![None; count],
            outputs: vec![Vec::new(); count],
            waiting: vec![0; count],
            histories: HashMap::new(),
        }
    }

    /// Runs a graph on its `inputs`. An output that has one of the `destinations` is written there.
    /// Gives the place of each output.
    pub fn graph(
        graph: &'a Graph,
        parameters: &'a Parameters,
        items: &[Item],
        (inputs, destinations): (&[Place], &[Option<Place>]),
        list: &'a mut StatementList,
    ) -> Vec<Place> {
        let mut scope = Self::new(graph, parameters, items, list);
        for (value, node) in graph.iter() {
            if let Op::Input(position) = node.op {
                scope.places[value.0] = Some(inputs[position]);
            }
        }
        let outputs = || graph.outputs.iter().zip(destinations);
        outputs().for_each(|(output, destination)| scope.outputs[output.0].extend(destination));
        scope.run(items);
        outputs()
            .map(|(&output, destination)| destination.unwrap_or_else(|| scope.place(output)))
            .collect()
    }

    fn run(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Node(value) => {
                    if let Op::Scan(scan, operands) = &self.graph[*value].op {
                        self.scan(scan, operands, *value);
                    } else if self.are_codes[value.0] {
                        // A view waits for its reader, but not for another view.
                        match self.graph[*value].op {
                            Op::View(_, source) => self.codes(source),
                            _ => self.codes(*value),
                        };
                    } else if !self.can_wait(*value) {
                        self.place(*value);
                    }
                    self.deliver(*value);
                }
                Item::Loop(row_loop) => {
                    self.row_loop(row_loop);
                    row_loop.stores.iter().for_each(|&value| self.deliver(value));
                }
            }
        }
    }

    /// Whether a value is left for its readers to compute, or to ask for.
    fn can_wait(&mut self, value: Value) -> bool {
        let (graph, op) = (self.graph, &self.graph[value].op);
        let reader = self.only_reader(value).map(|reader| &graph[reader].op);
        let is_term = |reader| self.fused_terms(reader).is_some_and(|(term, _)| term == value);
        if self.only_reader(value).is_some_and(is_term) || self.awaits_epilogue(value) {
            return true;
        }
        if let Op::View(_, source) = *op {
            // Views may wait in any number, but not for each other, so that the stack stays shallow.
            if graph.parameter_behind(value).is_none() {
                self.place(source);
            }
            true
        } else if op.is_elementwise() {
            let size =
                1 + op.operands().iter().map(|operand| self.waiting[operand.0]).sum::<usize>();
            let largest =
                if self.histories.is_empty() { LARGEST_FORMULA } else { LARGEST_FORMULA_IN_BLOCKS };
            let waits = reader.is_some_and(Op::is_elementwise)
                && size < largest
                && self.pending_layer(value).is_none()
                && self.pending_stencil(value).is_none()
                && self.fused_terms(value).is_none();
            self.waiting[value.0] = if waits { size } else { 0 };
            waits
        } else {
            matches!(op, Op::Parameter(_) | Op::Gate(..) | Op::History { .. })
                || matches!((op, reader), (Op::Dense(..), Some(Op::Unary(..))))
                || matches!(reader, Some(Op::Dense(..))) && graph.history_and_more(value).is_some()
        }
    }

    pub fn only_reader(&self, value: Value) -> Option<Value> {
        if let [reader] = self.readers[value.0][..] { reader } else { None }
    }

    /// Copies a value to the outputs that do not have it yet.
    fn deliver(&mut self, value: Value) {
        for output in std::mem::take(&mut self.outputs[value.0]) {
            match self.places[value.0].filter(|_| is_packed(self.graph, value)) {
                Some(bytes) => self.list.copy(bytes, output),
                None => self.copy_rows(value, 1, output, 0),
            }
        }
    }

    /// Where a value is, once it has been computed.
    pub fn place(&mut self, value: Value) -> Place {
        if let Some(place) = self.places[value.0] {
            return place;
        }
        let place = self.compute(value);
        *self.places[value.0].insert(place)
    }

    /// Where to write a value: straight to its output if nothing else reads it, and else to a slot.
    pub fn destination(&mut self, value: Value, writes_vectors: bool) -> Place {
        let len = self.graph[value].len;
        let is_direct =
            self.readers[value.0].len() == 1 && (!writes_vectors || len >= SHORTEST_DIRECT_OUTPUT);
        self.outputs[value.0].pop_if(|_| is_direct).unwrap_or_else(|| self.list.slot(len))
    }

    /// The same for a kernel that fills its last vector.
    pub fn padded_destination(&mut self, value: Value) -> Place {
        match self.graph[value].len {
            len if len.is_multiple_of(LINE) => self.destination(value, true),
            len => self.list.slot(len),
        }
    }

    fn statement(&mut self, kernel: Kernel, reads: &[Place], value: Value) -> Place {
        let writes_vectors =
            matches!(kernel, Kernel::Elementwise(_) | Kernel::Rowwise(_) | Kernel::Reduce(_));
        let place = self.destination(value, writes_vectors);
        self.list.push(kernel, reads, place);
        place
    }

    fn compute(&mut self, value: Value) -> Place {
        let (graph, len) = (self.graph, self.graph[value].len);
        let is_uniform = self.uniform(value).is_some();
        if let Some(layer) = self.pending_layer(value) {
            return self.layer(layer, None, value);
        }
        if let Some(place) = self.layer_with_sum(value) {
            return place;
        }
        if let Some(stencil) = self.pending_stencil(value) {
            return self.stencil(stencil, value);
        }
        match graph[value].op {
            Op::Input(_) | Op::State { .. } => {
                unreachable!("inputs are placed before any statement")
            }
            Op::Quantized(..) => self.floats_of_codes(value),
            _ if self.are_codes[value.0] => self.floats_of_codes(value),
            Op::Dense(..) | Op::Stencil(..) => unreachable!("a layer that has no place is pending"),
            Op::Scan(..) | Op::Yielded(..) => unreachable!("a loop places each of its parts"),
            Op::View(ref view, source) if view.is_slice() && !is_uniform => {
                self.place(source).part(view.start(), len)
            }
            Op::View(..) if !is_uniform => {
                let place = self.list.slot(len);
                self.copy_rows(value, 1, place, 0);
                place
            }
            Op::Parameter(_)
            | Op::View(..)
            | Op::Gate(..)
            | Op::Unary(..)
            | Op::Binary(..)
            | Op::Select(..) => {
                let mut reads = Vec::new();
                let formula = self.formula(value, &mut reads);
                self.statement(Kernel::Elementwise(formula), &reads, value)
            }
            Op::Transposed(layer, x) => {
                let x = self.place(x);
                let spread = self.list.slot(layer.layout().columns);
                let place = self.padded_destination(value);
                self.list.push(Kernel::Spread(layer), &[x], spread);
                self.list.push(Kernel::Transposed(layer), &[spread], place);
                place
            }
            Op::Scatter { ref view, x, .. } => {
                let (x, pattern) = (self.place(x), Pattern::of_runs(view.axes().to_vec()));
                self.statement(Kernel::Scatter(view.start(), pattern), &[x], value)
            }
            Op::MatMul(product, a, b) => {
                let Product { stacks, rows, depth, columns } = product;
                let (a, a_strides) = self.factor(a, [stacks, rows, depth], false);
                let (b, b_strides) = self.factor(b, [stacks, depth, columns], true);
                self.statement(Kernel::MatMul(product, [a_strides, b_strides]), &[a, b], value)
            }
            Op::Rowwise { function, x, .. } => {
                let x = self.place(x);
                self.statement(Kernel::Rowwise(function), &[x], value)
            }
            Op::Reduce { reduction, length, inner, x } => {
                let columns = Kernel::ReduceColumns { reduction, rows: length, columns: inner };
                let x = self.place(x);
                self.statement(
                    if len == 1 { Kernel::Reduce(reduction) } else { columns },
                    &[x],
                    value,
                )
            }
            Op::Concat { rows, ref parts } => {
                let (place, mut start) = (self.destination(value, false), 0);
                for &part in parts {
                    self.copy_rows(part, rows, place.part(start, graph[part].len), len / rows);
                    start += graph[part].len / rows;
                }
                place
            }
            Op::Lookup { width, table, indices } => {
                let entries = graph[table].len / width;
                let mut reads = vec![self.place(indices)];
                let parameter =
                    if let Op::Parameter(id) = graph[table].op { Some(id) } else { None };
                reads.extend(parameter.is_none().then(|| self.place(table)));
                self.statement(Kernel::Lookup { entries, width, table: parameter }, &reads, value)
            }
            Op::History { .. } => {
                let taps = self.taps(value).expect("a history has taps");
                self.statement(Kernel::Recall(taps), &[], value)
            }
        }
    }

    /// The formula that computes a value. The places that it reads are added to `reads`.
    fn formula(&mut self, value: Value, reads: &mut Vec<Place>) -> Formula {
        let op = &self.graph[value].op;
        if let Some(uniform) = self.uniform(value) {
            uniform
        } else if let Op::Parameter(id) = *op {
            Formula::Parameter(id)
        } else if let Op::Gate(gate, layout, x) = *op {
            Formula::Gate { operand: position(reads, self.place(x)), gate, layout }
        } else if let Op::Unary(function, x) = *op {
            Formula::Unary(function, Box::new(self.term(x, reads)))
        } else if let Op::Binary(function, a, b) = *op {
            Formula::Binary(function, Box::new([a, b].map(|x| self.term(x, reads))))
        } else if let Op::Select(condition, a, b) = *op {
            Formula::Select(Box::new([condition, a, b].map(|x| self.term(x, reads))))
        } else {
            unreachable!("{value} has no formula")
        }
    }

    /// The formula of a constant that has one number everywhere.
    pub fn uniform(&self, value: Value) -> Option<Formula> {
        let known = self.parameters.uniform(self.graph, value);
        known.map(|number| Formula::Uniform(number.to_bits())).or_else(|| {
            let Op::View(view, _) = &self.graph[value].op else { return None };
            let id = self.graph.parameter_behind(value).filter(|_| view.is_splat())?;
            Some(Formula::Entry(id, view.start()))
        })
    }

    /// An operand of a formula.
    fn term(&mut self, value: Value, reads: &mut Vec<Place>) -> Formula {
        let op = &self.graph[value].op;
        let is_constant = matches!(op, Op::Parameter(_)) || self.uniform(value).is_some();
        if is_constant || matches!(op, Op::Gate(..)) || self.waiting[value.0] > 0 {
            return self.formula(value, reads);
        }
        if let Op::View(view, source) = op
            && view.is_splat()
        {
            return Formula::Splat(position(reads, self.place(*source).part(view.start(), 1)));
        }
        Formula::Operand(position(reads, self.place(value)))
    }

    /// A stack of matrices of this shape where it is, with its strides.
    fn factor(
        &mut self,
        value: Value,
        shape: [usize; 3],
        needs_neighbours: bool,
    ) -> (Place, [usize; 3]) {
        if let Op::View(view, source) = &self.graph[value].op
            && let Some(strides) =
                view.strides(shape).filter(|all| !needs_neighbours || all[2] == 1)
        {
            let rest = self.graph[*source].len - view.start();
            return (self.place(*source).part(view.start(), rest), strides);
        }
        (self.place(value), [shape[1] * shape[2], shape[2], 1])
    }

    /// Copies the `rows` rows of a value to `to`, where they are `row_stride` apart.
    pub fn copy_rows(&mut self, value: Value, rows: usize, to: Place, row_stride: usize) {
        let len = self.graph[value].len;
        let (view, source) = if let Op::View(view, source) = &self.graph[value].op
            && self.places[value.0].is_none()
            && view.split(rows).is_some()
        {
            (view.clone(), *source)
        } else {
            (View::slice(0, len), value)
        };
        let (outer, inner) = view.split(rows).unwrap_or_default();
        let from = self.place(source);
        let pattern = Pattern::of(outer, inner, row_stride);
        self.list.push(Kernel::Copy(view.start(), pattern), &[from], to);
    }
}

/// The position of a place among those that a formula reads, to which it is added if need be.
fn position(reads: &mut Vec<Place>, place: Place) -> usize {
    reads.iter().position(|read| *read == place).unwrap_or_else(|| {
        reads.push(place);
        reads.len() - 1
    })
}
