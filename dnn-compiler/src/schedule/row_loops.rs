//! Gathers the operations that work row by row into loops, whose bodies see one row.
//!
//! The kernels for dense layers, softmax and norms know a single row. A run of such operations,
//! with the arithmetic between them, becomes one loop, so its rows never leave the cache.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use dnn_layout::LINE;

use crate::graph::{Graph, Op, Parameters, Value, View};

/// How far back a loop takes in the arithmetic that leads to it.
const DEEPEST_IMPORT: usize = 16;
/// About the most matrices that a loop reads and writes. Their moves are inlined into one function,
/// whose optimization takes time that grows faster than its length.
const MOST_PORTS: usize = 32;

/// A tile of rows in place cannot span examples, so with fewer rows the tiles would be short.
const FEWEST_ROWS_IN_PLACE: usize = 12;
/// From this width on, a row gains too little from padding, or from lanes, to be copied for them.
const WIDE: usize = 3 * LINE;

/// What runs next: a node by itself, or a loop that computes several.
pub enum Item {
    Node(Value),
    Loop(RowLoop),
}

pub struct RowLoop {
    pub rows: usize,
    pub body: Graph,
    /// For each input of the body.
    pub loads: Vec<Load>,
    /// The value that each output of the body is a row of.
    pub stores: Vec<Value>,
}

/// Rows of `width` numbers of a value, from `start` on and `stride` apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Load {
    pub source: Value,
    pub start: usize,
    pub stride: usize,
    pub width: usize,
}

impl RowLoop {
    /// The positions of one load and of one store whose rows are not worth copying.
    pub fn in_place(&self) -> (Option<usize>, Option<usize>) {
        let stored: Vec<usize> = self.body.outputs.iter().map(|&row| self.body[row].len).collect();
        let mut widths = self.loads.iter().map(|load| load.width).chain(stored.iter().copied());
        let may_prefer_lanes = widths.any(|width| width < LINE);
        let widest = |widths: Vec<usize>| {
            let (width, position) =
                widths.into_iter().zip(0..).max().filter(|widest| widest.0 > 0)?;
            let is_whole_vectors = width.is_multiple_of(LINE) && !may_prefer_lanes;
            (self.rows >= FEWEST_ROWS_IN_PLACE && (width >= WIDE || is_whole_vectors))
                .then_some(position)
        };
        let without_gaps = |load: &Load| if load.stride == load.width { load.width } else { 0 };
        let loads = self.loads.iter().map(without_gaps).collect();
        (widest(loads), widest(stored))
    }
}

impl Item {
    pub fn operands(&self, graph: &Graph) -> Vec<Value> {
        match self {
            Self::Node(value) => graph[*value].op.operands(),
            Self::Loop(RowLoop { loads, .. }) => loads.iter().map(|load| load.source).collect(),
        }
    }
}

/// The items that the outputs need, in order, without any loop.
pub fn straight(graph: &Graph) -> Vec<Item> {
    let needed = graph.needed();
    graph.iter().filter(|(value, _)| needed[value.0]).map(|(value, _)| Item::Node(value)).collect()
}

/// The items that the outputs need, in order.
pub fn with_loops(graph: &Graph, parameters: &Parameters) -> Vec<Item> {
    let (needed, readers) = (graph.needed(), graph.readers());
    let (mut stages, mut open) = (Vec::new(), None::<Box<OpenLoop>>);
    for (value, node) in graph.iter().filter(|(value, _)| needed[value.0]) {
        let rows = own_rows(graph, parameters, value);
        if let Some(current) = &mut open {
            if current.join(value, rows) {
                continue;
            }
            // Anything else that does not need the loop's results runs before it.
            let waits = node.op.operands().iter().any(|x| current.members.contains_key(x));
            if waits || rows.is_some() {
                stages.extend(open.take().map(Stage::Loop));
            }
        }
        match rows {
            Some(rows) => {
                open.insert(Box::new(OpenLoop::new(graph, parameters, &readers, rows))).add(value);
            }
            None => stages.push(Stage::Node(value)),
        }
    }
    stages.extend(open.map(Stage::Loop));
    without_unused(graph, stages)
}

enum Stage<'a> {
    Node(Value),
    Loop(Box<OpenLoop<'a>>),
}

/// Loops read past views and take in arithmetic, which leaves nodes that nothing needs.
fn without_unused(graph: &Graph, stages: Vec<Stage>) -> Vec<Item> {
    let mut needed = vec![false; graph.nodes.len()];
    graph.outputs.iter().for_each(|output| needed[output.0] = true);
    let mut items = Vec::new();
    for stage in stages.into_iter().rev() {
        let item = match stage {
            Stage::Node(value) if needed[value.0] => Item::Node(value),
            Stage::Node(_) => continue,
            Stage::Loop(open) => Item::Loop(open.close(&needed)),
        };
        item.operands(graph).iter().for_each(|operand| needed[operand.0] = true);
        items.push(item);
    }
    items.reverse();
    items
}

/// The rows that a node works on one by one, if there are several.
fn own_rows(graph: &Graph, parameters: &Parameters, value: Value) -> Option<usize> {
    let len = graph[value].len;
    let broadcast_rows = |operand: Value| {
        let Op::View(view, _) = &graph[operand].op else { return None };
        let is_number = view.is_splat() || parameters.uniform(graph, operand).is_some();
        match view.axes() {
            _ if is_number => None,
            [first, ..] if first.stride() == Some(0) => Some(first.count()),
            [.., last] if last.stride() == Some(0) => Some(len / last.count()),
            _ => None,
        }
    };
    let rows = match graph[value].op {
        Op::Dense(layer, _) => len / layer.outputs,
        Op::Transposed(layer, _) => len / layer.inputs,
        Op::Rowwise { width, .. } => len / width,
        Op::Gate(_, layout, _) => len / layout.cells,
        Op::Reduce { inner: 1, .. } => len,
        ref op @ (Op::Unary(..) | Op::Binary(..) | Op::Select(..)) => {
            op.operands().into_iter().find_map(broadcast_rows)?
        }
        Op::Input(_)
        | Op::Parameter(_)
        | Op::Stencil(..)
        | Op::MatMul(..)
        | Op::Reduce { .. }
        | Op::View(..)
        | Op::Scatter { .. }
        | Op::Quantized(..)
        | Op::Concat { .. }
        | Op::Lookup { .. }
        | Op::Scan(..)
        | Op::Yielded(..)
        | Op::State { .. }
        | Op::History { .. } => 1,
    };
    (rows > 1).then_some(rows)
}

/// A loop that later nodes may still join.
struct OpenLoop<'a> {
    graph: &'a Graph,
    parameters: &'a Parameters,
    readers: &'a [Vec<Value>],
    rows: usize,
    body: Graph,
    loads: Vec<Load>,
    /// The row in the body of each value that the loop computes, and of each that it reads.
    members: HashMap<Value, Value>,
    imports: HashMap<Value, Value>,
    inputs: HashMap<Load, Value>,
    /// For each member that may have to be stored, how many of its readers are outside the loop.
    awaited: HashMap<Value, usize>,
}

impl<'a> OpenLoop<'a> {
    fn new(
        graph: &'a Graph,
        parameters: &'a Parameters,
        readers: &'a [Vec<Value>],
        rows: usize,
    ) -> Self {
        let (body, loads, members, imports, inputs, awaited) = Default::default();
        Self { graph, parameters, readers, rows, body, loads, members, imports, inputs, awaited }
    }

    /// Takes in a node, if each row of its result needs only that row of its operands.
    fn join(&mut self, value: Value, own_rows: Option<usize>) -> bool {
        let (op, len) = (&self.graph[value].op, self.graph[value].len);
        if self.loads.len() + self.awaited.len() + op.operands().len() > MOST_PORTS {
            return false;
        }
        let follows = op.operands().iter().any(|operand| self.members.contains_key(operand));
        if let Op::View(view, x) = op {
            let row =
                view.within_rows(self.rows, self.graph[*x].len / self.rows).filter(|_| follows);
            let Some(row) = row else { return false };
            let row = self.view(row, self.members[x]);
            self.admit(value, row);
            return true;
        }
        let joins = own_rows == Some(self.rows)
            || follows && op.is_elementwise() && len.is_multiple_of(self.rows)
            || follows && matches!(op, Op::Concat { rows, .. } if *rows == self.rows);
        if joins {
            self.add(value);
        }
        joins
    }

    fn add(&mut self, value: Value) {
        let row = self.on_one_row(value, 0);
        self.admit(value, row);
    }

    fn admit(&mut self, value: Value, row: Value) {
        self.members.insert(value, row);
        for operand in self.graph[value].op.operands() {
            if let Entry::Occupied(mut readers) = self.awaited.entry(operand) {
                *readers.get_mut() -= 1;
                if *readers.get() == 0 {
                    readers.remove();
                }
            }
        }
        let is_output = self.graph.outputs.contains(&value);
        self.awaited.insert(value, self.readers[value.0].len() + usize::from(is_output));
    }

    fn on_one_row(&mut self, value: Value, depth: usize) -> Value {
        let mut op = self.graph[value].op.map_operands(|operand| self.row_of(operand, depth));
        if let Op::Concat { rows, .. } = &mut op {
            *rows = 1;
        }
        self.body.push(op, self.graph[value].len / self.rows)
    }

    fn row_of(&mut self, value: Value, depth: usize) -> Value {
        if let Some(&row) = self.members.get(&value).or(self.imports.get(&value)) {
            return row;
        }
        let is_private = self.readers[value.0].len() == 1 && !self.graph.outputs.contains(&value);
        let has_room = depth < DEEPEST_IMPORT && self.loads.len() < MOST_PORTS;
        let row = if self.graph[value].op.is_elementwise() && is_private && has_room {
            self.on_one_row(value, depth + 1)
        } else if let Some(row) = self.constant_row(value).or_else(|| self.viewed_row(value)) {
            row
        } else {
            let width = self.graph[value].len / self.rows;
            self.load(Load { source: value, start: 0, stride: width, width })
        };
        self.imports.insert(value, row);
        row
    }

    /// The row of a constant whose rows are all the same.
    fn constant_row(&mut self, value: Value) -> Option<Value> {
        let (id, width) = (self.graph.parameter_behind(value)?, self.graph[value].len / self.rows);
        let (source, view) = if let Op::View(view, source) = &self.graph[value].op {
            (*source, view.rows(self.rows))
        } else {
            (value, None)
        };
        let row = match view {
            Some((0, row)) => row,
            _ => self.parameters.uniform(self.graph, value).map(|_| View::splat(width))?,
        };
        let parameter = self.body.push(Op::Parameter(id), self.graph[source].len);
        Some(self.view(row, parameter))
    }

    /// The row of a view, read from the view's own operand, if it has no gaps there.
    fn viewed_row(&mut self, value: Value) -> Option<Value> {
        let Op::View(view, source) = &self.graph[value].op else { return None };
        let (stride, row) = view.rows(self.rows)?;
        let (start, last) = row.bounds().filter(|(first, last)| last - first < row.len())?;
        let loaded = self.load(Load { source: *source, start, stride, width: last - start + 1 });
        Some(self.view(row.without_first(start), loaded))
    }

    fn load(&mut self, load: Load) -> Value {
        *self.inputs.entry(load).or_insert_with(|| {
            self.loads.push(load);
            self.body.push(Op::Input(self.loads.len() - 1), load.width)
        })
    }

    fn view(&mut self, view: View, x: Value) -> Value {
        let len = view.len();
        if view.is_slice() && len == self.body[x].len {
            x
        } else {
            self.body.push(Op::View(view, x), len)
        }
    }

    /// Gives out the members that are `needed` after the loop.
    fn close(self, needed: &[bool]) -> RowLoop {
        let Self { rows, mut body, loads, members, .. } = self;
        let mut stores: Vec<Value> =
            members.keys().copied().filter(|value| needed[value.0]).collect();
        stores.sort_unstable();
        body.outputs = stores.iter().map(|value| members[value]).collect();
        RowLoop { rows, body, loads, stores }
    }
}
