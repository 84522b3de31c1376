//! Groups a graph's nodes into steps, and names them.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::rc::Rc;

use crate::graph::{Binary, Graph, Layer, Op, Reduction, Unary, Value};
use crate::syntax::Activation;

pub struct Step {
    pub kind: Kind,
    pub input: Value,
    pub output: Value,
    /// As PyTorch counts them: a shared layer's once, and no statistics.
    pub params: usize,
}

pub enum Kind {
    Dense(Activation),
    Activation(Activation),
    Clip(f32, f32),
    LayerNorm(f32),
    RmsNorm(f32),
    Affine(Affine),
    /// Adds this earlier value to the step's input.
    Add(Value),
    /// Something that a chain has no step for.
    Other(String),
}

/// Arithmetic with constants, of which each part may be absent: a shift, scales, and a bias.
pub struct Affine(Vec<(Binary, Rc<[f32]>)>);

/// In the order that they start. The graph has been optimized, so constants are second operands.
pub fn of(graph: &Graph) -> Vec<Step> {
    let mut grouping = Grouping {
        graph,
        readers: graph.readers(),
        taken: vec![false; graph.nodes.len()],
        counted: HashSet::new(),
        last: Graph::<usize>::INPUT,
    };
    graph.iter().filter_map(|(value, _)| grouping.step(value)).collect()
}

struct Grouping<'a> {
    graph: &'a Graph,
    readers: Vec<Vec<Value>>,
    /// Nodes that belong to a step that started earlier.
    taken: Vec<bool>,
    counted: HashSet<*const Layer>,
    /// The last node of the current step.
    last: Value,
}

impl Grouping<'_> {
    /// The step that starts at `first`, if one does.
    fn step(&mut self, first: Value) -> Option<Step> {
        let graph = self.graph;
        let (op, width) = (&graph[first].op, graph[first].width);
        let varies = |x: &Value| !matches!(graph[*x].op, Op::Constant(_));
        let input =
            op.operands().into_iter().filter(varies).max().filter(|_| !self.taken[first.0])?;
        self.last = first;

        let (kind, params) = match *op {
            Op::Dense(ref layer, _) => self.dense(layer),
            Op::Normalize { epsilon, centered, .. } => {
                let weight = self.take_constant(&[Binary::Mul]);
                let bias = self.take_constant(&[Binary::Add]);
                let kind = if centered { Kind::LayerNorm(epsilon) } else { Kind::RmsNorm(epsilon) };
                (kind, width * weight.iter().chain(&bias).count())
            }
            Op::Unary(Unary::Clip(low, high), _) => (Kind::Clip(low, high), 0),
            _ => match (as_activation(op), with_constant(graph, op)) {
                (Some(activation), _) => (Kind::Activation(activation), 0),
                (_, Some(start)) => self.affine(start),
                _ => (other(op, input), 0),
            },
        };
        Some(Step { kind, input, output: self.last, params })
    }

    fn dense(&mut self, layer: &Rc<Layer>) -> (Kind, usize) {
        // A shared layer's bias is left outside it.
        let has_bias = layer.bias.is_some() || self.take_constant(&[Binary::Add]).is_some();
        let params = (layer.inputs + usize::from(has_bias)) * layer.outputs;
        let is_new = self.counted.insert(Rc::as_ptr(layer));
        let activation = self.take(as_activation).unwrap_or(Activation::Linear);
        (Kind::Dense(activation), if is_new { params } else { 0 })
    }

    fn affine(&mut self, start: (Binary, Rc<[f32]>)) -> (Kind, usize) {
        let mut parts = vec![start];
        while let Some(scale) = self.take_constant(&[Binary::Mul, Binary::Div]) {
            parts.push(scale);
        }
        parts.extend(self.take_constant(&[Binary::Add]));
        let affine = Affine(parts);
        let params = if affine.is_batch_norm() { 2 * self.graph[self.last].width } else { 0 };
        (Kind::Affine(affine), params)
    }

    /// Extends the step by the only reader of its result, if `read` knows that operation.
    fn take<T>(&mut self, read: impl Fn(&Op) -> Option<T>) -> Option<T> {
        let [next] = self.readers[self.last.0][..] else { return None };
        let found = read(&self.graph[next].op)?;
        (self.taken[next.0], self.last) = (true, next);
        Some(found)
    }

    fn take_constant(&mut self, functions: &[Binary]) -> Option<(Binary, Rc<[f32]>)> {
        let graph = self.graph;
        self.take(|op| with_constant(graph, op).filter(|part| functions.contains(&part.0)))
    }
}

fn as_activation(op: &Op) -> Option<Activation> {
    match *op {
        Op::Unary(function, _) if function.is_activation() => Some(Activation::Unary(function)),
        Op::Softmax(_) => Some(Activation::Softmax),
        Op::LogSoftmax(_) => Some(Activation::LogSoftmax),
        _ => None,
    }
}

/// The function and the numbers, if `op` shifts or scales by a constant.
fn with_constant(graph: &Graph, op: &Op) -> Option<(Binary, Rc<[f32]>)> {
    use Binary::{Add, Div, Mul, Sub};
    let Op::Binary(function @ (Add | Sub | Mul | Div), _, constant) = *op else { return None };
    let Op::Constant(numbers) = &graph[constant].op else { return None };
    Some((function, Rc::clone(numbers)))
}

fn other(op: &Op, input: Value) -> Kind {
    let name = match *op {
        Op::Binary(Binary::Add, earlier, later) if earlier != later && later == input => {
            return Kind::Add(earlier);
        }
        Op::Unary(function, _) => return Kind::Other(snake_case(function)),
        Op::Binary(function, ..) => return Kind::Other(snake_case(function)),
        Op::Reduce(Reduction::ArgMax, _) => "argmax",
        Op::Reduce(function, _) => return Kind::Other(format!("reduce_{}", snake_case(function))),
        Op::Select(..) => "where",
        Op::Splat(_) => "broadcast",
        Op::Concat(_) => "concat",
        _ => "gather",
    };
    Kind::Other(name.to_owned())
}

/// `LeakyRelu(0.2)` as `leaky_relu(0.2)`.
fn snake_case(variant: impl fmt::Debug) -> String {
    let mut name = String::new();
    for character in format!("{variant:?}").chars() {
        if character.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(character.to_ascii_lowercase());
    }
    name
}

/// As a chain spells it, without an argument that is the default.
pub fn activation_name(activation: Activation) -> String {
    match activation {
        Activation::Unary(Unary::LeakyRelu(0.01)) => "leaky_relu".to_owned(),
        Activation::Unary(Unary::LeakyRelu(slope)) => format!("leaky_relu({slope})"),
        Activation::Unary(Unary::Elu(1.0)) => "elu".to_owned(),
        Activation::Unary(Unary::Elu(alpha)) => format!("elu({alpha})"),
        Activation::Unary(function) => snake_case(function),
        _ => snake_case(activation),
    }
}

impl Affine {
    pub fn has_bias(&self) -> bool {
        matches!(self.0[..], [.., (Binary::Add, _)])
    }

    pub fn is_scale(&self) -> bool {
        self.0.iter().all(|(function, _)| matches!(function, Binary::Mul | Binary::Div))
    }

    fn is_batch_norm(&self) -> bool {
        matches!(self.0[..], [(Binary::Sub, _), _, .., (Binary::Add, _)])
    }

    fn name(&self) -> &'static str {
        use Binary::{Add, Div, Mul, Sub};
        match self.0[..] {
            _ if self.is_batch_norm() => "batch_norm",
            [(Add | Sub, _), .., (Mul | Div, _)] => "standardize",
            [(Add | Sub, _)] => "shift",
            [.., (Add, _)] => "scale and shift",
            _ => "scale",
        }
    }

    /// For each element, the `mean` and `std` with which this is `(x - mean) / std`.
    pub fn statistics(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..self.0[0].1.len()).map(|element| {
            let (mut slope, mut intercept) = (1.0, 0.0);
            for (function, numbers) in &self.0 {
                let number = numbers[element].into();
                intercept = function.apply(intercept, number);
                if matches!(function, Binary::Mul | Binary::Div) {
                    slope = function.apply(slope, number);
                }
            }
            (-intercept / slope, 1.0 / slope)
        })
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bound = |bound: f32| match bound {
            f32::INFINITY => "f32::INFINITY".to_owned(),
            f32::NEG_INFINITY => "f32::NEG_INFINITY".to_owned(),
            _ => bound.to_string(),
        };
        match self {
            Self::Dense(function) | Self::Activation(function) => {
                f.write_str(&activation_name(*function))
            }
            Self::Clip(low, high) => write!(f, "clip({}, {})", bound(*low), bound(*high)),
            Self::LayerNorm(1e-5) => f.write_str("layer_norm"),
            Self::LayerNorm(epsilon) => write!(f, "layer_norm({epsilon})"),
            Self::RmsNorm(epsilon) => write!(f, "rms_norm({epsilon})"),
            Self::Affine(affine) => f.write_str(affine.name()),
            Self::Add(_) => f.write_str("add"),
            Self::Other(name) => f.write_str(name),
        }
    }
}
