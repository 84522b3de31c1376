//! A chain with memory and random weights, which follow from its text.

use std::iter::zip;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use fastrand::Rng;

use super::{Cell, Conv, Recurrent, StatePort, StepFile};
use crate::Dense;
use crate::onnx::{Graph, Spelling, Value};

/// Ends the text of a chain whose recurrent layers have zeros for biases.
const WITHOUT_BIASES: &str = ", without biases";

/// A chain such as `1 => lstm 16 => linear 1` or `2 => causal_conv(3) 8 => tanh => linear 1`.
pub struct StreamChain {
    /// The chain as `network!` takes it.
    pub declaration: String,
    /// The width before the first layer.
    pub inputs: usize,
    /// The layers with memory, in order.
    pub layers: Vec<Layer>,
    /// The last layer.
    pub head: Dense,
}

/// A layer with memory.
pub enum Layer {
    /// `lstm CELLS` or `gru CELLS`
    Recurrent(Recurrent),
    /// `causal_conv(TAPS) WIDTH` or `causal_conv(TAPS, dilation = STEPS) WIDTH`, and any activation
    Conv(Conv),
}

impl FromStr for StreamChain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rng = &mut Rng::with_seed(0);
        let declaration = text.strip_suffix(WITHOUT_BIASES).unwrap_or(text);
        let parts: Vec<_> = declaration.split(" => ").collect();
        let [inputs, steps @ .., head] = &parts[..] else { bail!("`{text}` has no layers") };
        let inputs = inputs.parse().context("no input width")?;
        let (mut layers, mut width) = (Vec::new(), inputs);
        for step in steps {
            let mut layer = match step.rsplit_once(' ') {
                Some((name, outputs)) => Layer::random(rng, name, [width, outputs.parse()?])?,
                None => match layers.pop() {
                    Some(Layer::Conv(conv)) => Layer::Conv(conv.then(step.parse()?)),
                    _ => bail!("`{step}` may only follow a convolution"),
                },
            };
            if let Layer::Recurrent(layer) = &mut layer
                && text.ends_with(WITHOUT_BIASES)
            {
                layer.input.biases.fill(0.0);
                layer.hidden.biases.fill(0.0);
            }
            width = layer.outputs();
            layers.push(layer);
        }
        let (activation, outputs) = head.split_once(' ').context("the last step needs a width")?;
        let activation = activation.parse().context("a stream must end with a dense layer")?;
        let head = Dense::random(rng, width, outputs.parse()?, activation);
        Ok(Self { declaration: declaration.into(), inputs, layers, head })
    }
}

impl StreamChain {
    /// Whether `text` has a step with memory.
    pub(crate) fn is_spelt_by(text: &str) -> bool {
        ["=> lstm ", "=> gru ", "=> causal_conv("].iter().any(|step| text.contains(step))
    }

    /// The layers, for the peers and formats that take only recurrent ones of one kind.
    pub fn stack(&self) -> Result<(Cell, Vec<&Recurrent>)> {
        let layers = self.layers.iter().map(|layer| match layer {
            Layer::Recurrent(layer) => Ok(layer),
            Layer::Conv(_) => bail!("`{}` has a convolution", self.declaration),
        });
        let layers = layers.collect::<Result<Vec<_>>>()?;
        let cell = layers.first().context("no recurrent layer")?.cell;
        let is_uniform = layers.iter().all(|layer| layer.cell == cell);
        ensure!(is_uniform, "`{}` mixes LSTMs and GRUs", self.declaration);
        Ok((cell, layers))
    }

    /// The multiply-adds of one step.
    pub fn multiply_adds(&self) -> usize {
        let layers = self.layers.iter().map(|layer| layer.product().iter().product::<usize>());
        layers.sum::<usize>() + self.head.weights.len()
    }

    /// A dense chain with the same first product, and as many sums in each layer.
    pub fn dense_twin(&self) -> String {
        let [inputs, _] = self.layers[0].product();
        let hidden = self.layers.iter().map(|layer| format!(" => tanh {}", layer.product()[1]));
        format!("{inputs}{} => linear {}", String::from_iter(hidden), self.head.outputs)
    }

    /// The shapes of `x` and `y` are `[1, 1, width]`, which spares the engines every node that only
    /// reshapes.
    pub(super) fn to_onnx(&self) -> Result<StepFile> {
        let shapes = [self.inputs, self.head.outputs].map(|width| vec![1, width]);
        let mut graph = Graph::for_one_example();
        let x = graph.input("x", &shapes[0]);
        let (hidden, carried) = self.write_layers(&mut graph, x)?;
        let y = self.head.write(&mut graph, hidden, Spelling::MatMul);
        StepFile::new(graph, y, carried, shapes)
    }

    /// Adds one step of the layers with memory, and the inputs of their state. Returns the last
    /// layer's output and the next state.
    pub(super) fn write_layers(
        &self,
        graph: &mut Graph,
        mut x: Value,
    ) -> Result<(Value, Vec<(StatePort, Value)>)> {
        let mut carried = Vec::new();
        for (index, layer) in self.stack()?.1.into_iter().enumerate() {
            let ports = state_ports(index, layer);
            let before = Vec::from_iter(ports.iter().map(|p| graph.state_input(&p.input, p.cells)));
            let after = layer.write(graph, x, &before);
            x = after[0];
            carried.extend(zip(ports, after));
        }
        Ok((x, carried))
    }

    pub(crate) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        self.head.evaluate(&self.layers.iter().fold(x.to_vec(), |x, layer| match layer {
            Layer::Recurrent(layer) => layer.evaluate(&x),
            Layer::Conv(conv) => conv.evaluate(&x),
        }))
    }
}

fn state_ports(index: usize, layer: &Recurrent) -> Vec<StatePort> {
    let port = |name| StatePort {
        input: format!("{name}{index}_in"),
        output: format!("{name}{index}_out"),
        cells: layer.cells(),
    };
    layer.cell.states().iter().map(port).collect()
}

impl Layer {
    fn random(rng: &mut Rng, name: &str, [inputs, outputs]: [usize; 2]) -> Result<Self> {
        let window = name.strip_prefix("causal_conv(").and_then(|rest| rest.strip_suffix(')'));
        Ok(match (name, window) {
            ("lstm", _) => Self::Recurrent(Recurrent::random(rng, Cell::Lstm, inputs, outputs)),
            ("gru", _) => Self::Recurrent(Recurrent::random(rng, Cell::Gru, inputs, outputs)),
            (_, Some(window)) => {
                let (taps, dilation) = window.split_once(", dilation = ").unwrap_or((window, "1"));
                Self::Conv(Conv::random(rng, [inputs, outputs], taps.parse()?, dilation.parse()?))
            }
            _ => bail!("`{name}` has no memory, so it may only be a stream's last step"),
        })
    }

    fn outputs(&self) -> usize {
        match self {
            Self::Recurrent(layer) => layer.cells(),
            Self::Conv(conv) => conv.dense.outputs,
        }
    }

    /// The inputs and outputs of one matrix that holds all its weights.
    fn product(&self) -> [usize; 2] {
        match self {
            Self::Recurrent(layer) => [layer.input.inputs + layer.cells(), layer.input.outputs],
            Self::Conv(conv) => [conv.dense.inputs, conv.dense.outputs],
        }
    }

    pub(super) fn reach(&self) -> usize {
        match self {
            Self::Recurrent(_) => 0,
            Self::Conv(conv) => conv.reach(),
        }
    }

    pub(super) fn history(&self) -> usize {
        match self {
            Self::Recurrent(layer) => layer.cell.states().len() * layer.cells(),
            Self::Conv(conv) => conv.history(),
        }
    }
}
