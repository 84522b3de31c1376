//! Groups a graph's nodes into steps, and names them.

use std::collections::HashSet;
use std::fmt::{self, Display};

use crate::declaration::Activation;
use crate::graph::{
    Binary, Graph, Layer, Network, Op, ParameterId, Parameters, Quantized, RowFunction, Unary,
    Value,
};

pub struct GraphStep<'a> {
    pub kind: Kind<'a>,
    pub input: Value,
    pub output: Value,
    /// As PyTorch counts them: a shared layer's once, and no statistics.
    pub params: usize,
    /// How many rows it works on, one by one. A chain's steps have one.
    pub rows: usize,
}

pub enum Kind<'a> {
    Dense(Activation),
    Activation(Activation),
    Clip(f32, f32),
    LayerNorm(f32),
    RmsNorm(f32),
    Affine(Affine<'a>),
    /// Adds this earlier value to the step's input.
    Add(Value),
    /// Something that a chain has no step for.
    Other(String),
}

/// Arithmetic with constants, of which each part may be absent: a shift, scales, and a bias.
pub struct Affine<'a> {
    parts: Vec<Constant<'a>>,
    len: usize,
}

/// A function, and the numbers that its second operand repeats.
type Constant<'a> = (Binary, &'a [f32]);

/// In the order that they start. The network has been optimized, so constants are second operands.
pub fn of(Network { graph, parameters }: &Network) -> Vec<GraphStep<'_>> {
    let mut grouping = Grouping {
        graph,
        parameters,
        readers: graph.readers(),
        taken: vec![false; graph.nodes.len()],
        counted: HashSet::new(),
        last: Graph::INPUT,
    };
    graph.iter().filter_map(|(value, _)| grouping.step(value)).collect()
}

struct Grouping<'a> {
    graph: &'a Graph,
    parameters: &'a Parameters,
    readers: Vec<Vec<Value>>,
    /// Nodes that belong to a step that started earlier.
    taken: Vec<bool>,
    counted: HashSet<ParameterId>,
    /// The last node of the current step.
    last: Value,
}

impl<'a> Grouping<'a> {
    /// The step that starts at `first`, if one does.
    fn step(&mut self, first: Value) -> Option<GraphStep<'a>> {
        let graph = self.graph;
        let (op, len) = (&graph[first].op, graph[first].len);
        let varies = |x: &Value| graph.parameter_behind(*x).is_none();
        let input =
            op.operands().into_iter().filter(varies).max().filter(|_| !self.taken[first.0])?;
        self.last = first;

        let other = |name: &str| Kind::Other(name.to_owned());
        let mut rows = 1;
        let (kind, params) = match *op {
            Op::Input(_) | Op::Parameter(_) | Op::Yielded(..) | Op::State { .. } => return None,
            Op::Dense(layer, _) => {
                rows = len / layer.outputs;
                self.dense(layer)
            }
            Op::Rowwise { function, width, .. } => {
                rows = len / width;
                self.row_function(function, width)
            }
            Op::Unary(Unary::Clip(low, high), _) => (Kind::Clip(low, high), 0),
            Op::Unary(function, _) if function.is_activation() => {
                (Kind::Activation(Activation::Unary(function)), 0)
            }
            Op::Unary(function, _) => (other(function.names().step), 0),
            Op::Binary(function, earlier, later) => match self.with_constant(op) {
                Some(start) => self.affine(start, len),
                None if function == Binary::Add
                    && earlier != later
                    && later == input
                    && varies(&earlier) =>
                {
                    (Kind::Add(earlier), 0)
                }
                None => (other(function.names().step), 0),
            },
            Op::MatMul(_, a, b) => (other("matmul"), self.learnt(a) + self.learnt(b)),
            Op::Lookup { table, .. } => (other("lookup"), self.learnt(table)),
            Op::Select(..) => (other("where"), 0),
            Op::Reduce { reduction, .. } => (other(reduction.names().step), 0),
            Op::View(_, x) => (other(if len > graph[x].len { "broadcast" } else { "gather" }), 0),
            Op::Concat { .. } => (other("concat"), 0),
            Op::Stencil(stencil, _) => match stencil.filter.layer() {
                Some(layer) => (other("conv"), self.dense(layer).1),
                None => (other("pool"), 0),
            },
            Op::Quantized(ref op, _) => (other(&op.to_string()), quantized_params(op)),
            Op::Scan(..) => (other("loop"), 0),
            Op::Gate(..) => (other("gate"), 0),
            Op::History { .. } => (other("delay"), 0),
            Op::Transposed(..) | Op::Scatter { .. } => unreachable!("only derivatives have these"),
        };
        Some(GraphStep { kind, input, output: self.last, params, rows })
    }

    fn dense(&mut self, layer: Layer) -> (Kind<'a>, usize) {
        // A shared layer's bias is left outside it.
        let has_bias = layer.bias.is_some() || self.take_constant(&[Binary::Add]).is_some();
        let params = (layer.inputs + usize::from(has_bias)) * layer.outputs;
        let is_new = self.counted.insert(layer.weights);
        let has_its_rows =
            |op: &Op| !matches!(*op, Op::Rowwise { width, .. } if width != layer.outputs);
        let activation = self
            .take(|_, op| as_activation(op).filter(|_| has_its_rows(op)))
            .unwrap_or(Activation::Linear);
        (Kind::Dense(activation), if is_new { params } else { 0 })
    }

    fn row_function(&mut self, function: RowFunction, width: usize) -> (Kind<'a>, usize) {
        match function {
            RowFunction::Softmax => (Kind::Activation(Activation::Softmax), 0),
            RowFunction::LogSoftmax => (Kind::Activation(Activation::LogSoftmax), 0),
            RowFunction::Normalize { epsilon, centered } => {
                let weight = self.take_constant(&[Binary::Mul]);
                let bias = self.take_constant(&[Binary::Add]);
                let kind = if centered { Kind::LayerNorm(epsilon) } else { Kind::RmsNorm(epsilon) };
                (kind, width * weight.iter().chain(&bias).count())
            }
        }
    }

    fn affine(&mut self, start: Constant<'a>, len: usize) -> (Kind<'a>, usize) {
        let mut parts = vec![start];
        while let Some(scale) = self.take_constant(&[Binary::Mul, Binary::Div]) {
            parts.push(scale);
        }
        parts.extend(self.take_constant(&[Binary::Add]));
        let channels = parts.iter().map(|(_, numbers)| numbers.len()).max().unwrap_or(0);
        let affine = Affine { parts, len };
        let params = if affine.is_batch_norm() { 2 * channels } else { 0 };
        (Kind::Affine(affine), params)
    }

    /// The size of the constant behind `value`, the first time. Whole numbers are labels or
    /// positions, which nothing has learnt.
    fn learnt(&mut self, value: Value) -> usize {
        let id = self.graph.parameter_behind(value).filter(|&id| self.counted.insert(id));
        let numbers = id.and_then(|id| self.parameters.embedded(id)).unwrap_or_default();
        if numbers.iter().all(|number| number.fract() == 0.0) { 0 } else { numbers.len() }
    }

    /// Extends the step by the only reader of its result, if `read` knows that operation.
    fn take<T>(&mut self, read: impl Fn(&Self, &Op) -> Option<T>) -> Option<T> {
        let [next] = self.readers[self.last.0][..] else { return None };
        let found = read(self, &self.graph[next].op)?;
        (self.taken[next.0], self.last) = (true, next);
        Some(found)
    }

    fn take_constant(&mut self, functions: &[Binary]) -> Option<Constant<'a>> {
        self.take(|grouping, op| {
            grouping.with_constant(op).filter(|part| functions.contains(&part.0))
        })
    }

    /// What `op` shifts or scales by, if that is a constant.
    fn with_constant(&self, op: &Op) -> Option<Constant<'a>> {
        let Op::Binary(function, _, constant) = *op else { return None };
        let numbers = self.parameters.repeated(self.graph, constant)?;
        function.is_arithmetic().then_some((function, numbers))
    }
}

fn quantized_params(op: &Quantized) -> usize {
    let layer = op.stencil().and_then(|stencil| stencil.filter.layer());
    let biases = match op {
        Quantized::Filter { channels, .. } if channels.iter().any(|one| one.bias != 0) => {
            channels.len()
        }
        _ => 0,
    };
    layer.map_or(0, |layer| layer.inputs * layer.outputs) + biases
}

fn as_activation(op: &Op) -> Option<Activation> {
    if let Op::Unary(function, _) = *op {
        return function.is_activation().then_some(Activation::Unary(function));
    }
    let Op::Rowwise { function, .. } = op else { return None };
    match function {
        RowFunction::Softmax => Some(Activation::Softmax),
        RowFunction::LogSoftmax => Some(Activation::LogSoftmax),
        RowFunction::Normalize { .. } => None,
    }
}

impl Affine<'_> {
    pub fn has_bias(&self) -> bool {
        matches!(self.parts[..], [.., (Binary::Add, _)])
    }

    pub fn is_scale(&self) -> bool {
        self.parts.iter().all(|(function, _)| matches!(function, Binary::Mul | Binary::Div))
    }

    fn is_batch_norm(&self) -> bool {
        matches!(self.parts[..], [(Binary::Sub, _), _, .., (Binary::Add, _)])
    }

    fn name(&self) -> &'static str {
        use Binary::{Add, Div, Mul, Sub};
        match self.parts[..] {
            _ if self.is_batch_norm() => "batch_norm",
            [(Add | Sub, _), .., (Mul | Div, _)] => "standardize",
            [(Add | Sub, _)] => "shift",
            [.., (Add, _)] => "scale and shift",
            _ => "scale",
        }
    }

    /// For each element, the `mean` and `std` with which this is `(x - mean) / std`.
    pub fn statistics(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..self.len).map(|element| {
            let (mut slope, mut intercept) = (1.0, 0.0);
            for (function, numbers) in &self.parts {
                let number = numbers[element % numbers.len()].into();
                intercept = function.apply(intercept, number);
                if matches!(function, Binary::Mul | Binary::Div) {
                    slope = function.apply(slope, number);
                }
            }
            (-intercept / slope, 1.0 / slope)
        })
    }
}

impl Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let norm = |epsilon, centered| RowFunction::Normalize { epsilon, centered };
        match self {
            Self::Dense(function) | Self::Activation(function) => function.fmt(f),
            Self::Clip(low, high) => Unary::Clip(*low, *high).fmt(f),
            Self::LayerNorm(epsilon) => norm(*epsilon, true).fmt(f),
            Self::RmsNorm(epsilon) => norm(*epsilon, false).fmt(f),
            Self::Affine(affine) => f.write_str(affine.name()),
            Self::Add(_) => f.write_str("add"),
            Self::Other(name) => f.write_str(name),
        }
    }
}
