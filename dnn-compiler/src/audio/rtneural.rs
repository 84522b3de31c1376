//! RTNeural's JSON, which lists Keras's layers, and what AIDA-X adds to it.

use super::activation::Activation;
use super::layer::{AudioModel, BatchNorm, Convolution, Layer, Operation, Recurrent};
use super::{dilation, layer_list, no_other_keys, not_computed, sample_rate, width};
use crate::builder::recurrent::{CellKind, put_reset_first};
use crate::builder::shape::{pick, positions};
use crate::declaration::Mode;
use crate::error::Refusal;
use crate::graph::{Taps, Unary};
use crate::json::{Array, Json, Kind, Object};
use crate::model::Stream;
use crate::tensors::refusals::damaged;
use crate::text::quoted;

/// What a layer takes or gives.
#[derive(Clone, Copy)]
struct Signal {
    /// The steps of a training sequence, if the file records them.
    steps: Option<usize>,
    width: usize,
}

pub fn read(mut root: Object, mode: Mode) -> Result<AudioModel, Refusal> {
    // A type that loads files needs a place for the settings that its example leaves neutral.
    let needed =
        |factor: f32, neutral| (factor != neutral || mode != Mode::Embed).then_some(factor);
    let input = signal(&root.require("in_shape")?)?;
    let (mut layers, mut output) = (Vec::new(), input);
    // The inputs after the first are knobs, which the gain does not touch.
    if let Some(gain) = needed(gain(&mut root, "in_gain")?, 1.0) {
        let factors = [vec![gain], vec![1.0; input.width - 1]].concat();
        layers.push(setting("in_gain", Operation::InputGain(factors)));
    }
    for (index, entry) in layer_list(&root.require("layers")?)?.iter().enumerate() {
        if index > 0 || !is_input_layer(entry) {
            layers.push(layer(entry, index, &mut output)?);
        }
    }
    if let Some(factor) = needed(skip(&mut root, output)?, 0.0).filter(|_| output.width == 1) {
        layers.push(setting("in_skip", Operation::AddInput(factor)));
    }
    if let Some(gain) = needed(gain(&mut root, "out_gain")?, 1.0) {
        layers.push(setting("out_gain", Operation::Scale("out_gain", vec![gain])));
    }

    let metadata = root.take("metadata").and_then(|metadata| metadata.object().ok());
    let rate = |object: &Object| {
        sample_rate(object.get("samplerate")).or(sample_rate(object.get("sample_rate")))
    };
    let sample_rate = metadata.as_ref().and_then(rate).or(rate(&root));
    let stream = Stream { sample_rate, loudness: None };
    Ok(AudioModel { inputs: input.width, layers, settles: false, stream })
}

fn setting(key: &str, operation: Operation) -> Layer {
    Layer { operation, activation: None, source: key.into(), params: 0 }
}

/// The factor for a gain in decibels.
fn gain(root: &mut Object, key: &str) -> Result<f32, Refusal> {
    let Some(decibels) = root.take(key) else { return Ok(1.0) };
    match libm::pow(10.0, f64::from(decibels.number()?) / 20.0) as f32 {
        f32::INFINITY => Err(decibels.is_not("a gain in decibels")),
        factor => Ok(factor),
    }
}

/// 1 if the first input is added to the output, and otherwise 0.
fn skip(root: &mut Object, output: Signal) -> Result<f32, Refusal> {
    let Some(skip) = root.take("in_skip") else { return Ok(0.0) };
    match (skip.number()?, output.width) {
        (count @ 0.0, _) | (count @ 1.0, 1) => Ok(count),
        (count, outputs) => Err(not_computed(format!("{skip} of {count} with {outputs} outputs"))),
    }
}

fn signal(shape: &Json) -> Result<Signal, Refusal> {
    match &shape.list()?[..] {
        [last] | [_, last] => Ok(Signal { steps: None, width: width(last)? }),
        [_, steps, last] => Ok(Signal { steps: steps.count(usize::MAX).ok(), width: width(last)? }),
        axes => Err(not_computed(format!("{} axes in {shape}", axes.len()))),
    }
}

/// Older exporters list Keras's `InputLayer` as `unknown`. Unlike a layer that computes something,
/// it has its one shape inside a list.
fn is_input_layer(layer: &Json) -> bool {
    let Ok(layer) = layer.object() else { return false };
    let list = |key| layer.get(key).and_then(|list| list.list().ok());
    layer.get("type").is_some_and(|kind| kind.string().is_ok_and(|kind| kind == "unknown"))
        && list("weights").is_some_and(|weights| weights.is_empty())
        && list("shape")
            .is_some_and(|shapes| matches!(&shapes[..], [only] if only.kind() == Kind::List))
}

/// Reads a layer, and replaces the signal that it takes by the one that it gives.
fn layer(whole: &Json, index: usize, current: &mut Signal) -> Result<Layer, Refusal> {
    let mut layer = whole.object()?;
    let kind = layer.require("type")?.string()?;
    let read = match kind.as_str() {
        "dense" | "time-distributed-dense" => Reader::dense,
        "conv1d" => Reader::convolution,
        "lstm" => Reader::lstm,
        "gru" => Reader::gru,
        "batchnorm" => Reader::batch_norm,
        "prelu" => Reader::prelu,
        "activation" => Reader::activation,
        _ => return Err(not_computed(format!("a layer of the type {} in {whole}", quoted(&kind)))),
    };
    let (input, output) = (*current, signal(&layer.require("shape")?)?);
    let activation = layer.take_or("activation", None, activation)?;
    let arrays = layer.take_or("weights", Vec::new(), Json::list)?.into_iter();
    layer.take("name");

    let mut reader = Reader { whole, layer, input, output, activation, arrays, params: 0 };
    let operation = read(&mut reader)?;
    let Reader { layer, activation, mut arrays, params, .. } = reader;
    if let Some(extra) = arrays.next() {
        return Err(damaged(format!("{extra} is more than a layer of the type `{kind}` has")));
    }
    no_other_keys(layer)?;
    *current = output;
    Ok(Layer { operation, activation, source: format!("layers[{index}]"), params })
}

fn activation(name: &Json) -> Result<Option<Activation>, Refusal> {
    Ok(Some(match name.string()?.as_str() {
        "" | "linear" => return Ok(None),
        "tanh" => Activation::Unary(Unary::Tanh),
        "relu" => Activation::Unary(Unary::Relu),
        "sigmoid" => Activation::Unary(Unary::Sigmoid),
        "elu" => Activation::Unary(Unary::Elu(1.0)),
        "softmax" => Activation::Softmax,
        other => return Err(not_computed(format!("the activation {} in {name}", quoted(other)))),
    }))
}

/// One layer on its way to an [`Operation`].
struct Reader<'r, 'a> {
    whole: &'r Json<'a>,
    layer: Object<'a>,
    input: Signal,
    output: Signal,
    activation: Option<Activation>,
    /// Those of its weights that have not been read.
    arrays: std::vec::IntoIter<Json<'a>>,
    params: usize,
}

impl Reader<'_, '_> {
    fn dense(&mut self) -> Result<Operation, Refusal> {
        let (inputs, outputs) = (self.input.width, self.output.width);
        let weights = self.matrix(inputs, outputs)?;
        let (taps, bias) = (Taps::causal(1, 1), self.bias(outputs)?);
        Ok(Operation::Convolution(Convolution { outputs, taps, groups: 1, weights, bias }))
    }

    fn convolution(&mut self) -> Result<Operation, Refusal> {
        let (whole, inputs, outputs) = (self.whole, self.input.width, self.output.width);
        let mut setting = |key| {
            let setting = self.layer.require(key)?;
            match setting.list().as_deref() {
                Ok([only]) => Ok(only.clone()),
                _ => Ok::<_, Refusal>(setting),
            }
        };
        let taps = Taps::causal(width(&setting("kernel_size")?)?, dilation(&setting("dilation")?)?);
        let groups = self.layer.take_or("groups", 1, width)?;
        if !inputs.is_multiple_of(groups) || !outputs.is_multiple_of(groups) {
            return Err(damaged(format!(
                "{whole} cannot cut {inputs} inputs and {outputs} outputs into {groups} groups"
            )));
        }
        // The exporter drops the stride, so only the lengths can show one.
        if let Some((before, after)) = self.input.steps.zip(self.output.steps)
            && after != before
            && after != before.saturating_sub(taps.reach())
        {
            let cause = format!("a stride in {whole}, from {before} steps to {after}");
            return Err(not_computed(cause));
        }
        let shape = [taps.count, inputs / groups, outputs];
        let (weights, bias) = (reversed_axes(&self.array(&shape)?, shape), self.bias(outputs)?);
        Ok(Operation::Convolution(Convolution { outputs, taps, groups, weights, bias }))
    }

    fn lstm(&mut self) -> Result<Operation, Refusal> {
        let layer = self.recurrent(CellKind::Lstm)?;
        Ok(Operation::Recurrent(Recurrent { input_bias: self.bias(4 * layer.cells)?, ..layer }))
    }

    fn gru(&mut self) -> Result<Operation, Refusal> {
        let mut layer = self.recurrent(CellKind::Gru)?;
        let rows = 3 * layer.cells;
        let mut bias = self.array_of(&[&[2, rows], &[rows]])?.numbers;
        if bias.len() == rows {
            layer.kind = CellKind::GruResetBefore;
        } else {
            layer.hidden_bias = Some(bias.split_off(rows));
        }
        layer.input_bias = Some(bias);
        let biases = layer.input_bias.iter_mut().chain(&mut layer.hidden_bias);
        for numbers in [&mut layer.input, &mut layer.hidden].into_iter().chain(biases) {
            put_reset_first(numbers);
        }
        Ok(Operation::Recurrent(layer))
    }

    /// A layer without biases, whose gates are in Keras's order.
    fn recurrent(&mut self, kind: CellKind) -> Result<Recurrent, Refusal> {
        // It names the function inside the cell, where RTNeural has tanh whatever the file says.
        self.activation.take_if(|inside| matches!(inside, Activation::Unary(Unary::Tanh)));
        self.refuse_activation()?;
        let (inputs, cells) = (self.input.width, self.output.width);
        let rows = kind.gates() * cells;
        let input = self.matrix(inputs, rows)?;
        let hidden = self.matrix(cells, rows)?;
        let rest = Vec::new();
        Ok(Recurrent { kind, cells, input, hidden, input_bias: None, hidden_bias: None, rest })
    }

    fn batch_norm(&mut self) -> Result<Operation, Refusal> {
        self.refuse_activation()?;
        let (shape, epsilon) = ([self.same_width()?], self.layer.require("epsilon")?.number()?);
        let affine = match self.arrays.len() {
            3 => return Err(not_computed(format!("only a scale or a center in {}", self.whole))),
            4 => Some([self.array(&shape)?, self.array(&shape)?]),
            _ => None,
        };
        let (mean, variance) = (self.array(&shape)?, self.array(&shape)?);
        Ok(Operation::BatchNorm(BatchNorm { mean, variance, affine, epsilon }))
    }

    fn prelu(&mut self) -> Result<Operation, Refusal> {
        self.refuse_activation()?;
        let width = self.same_width()?;
        let slopes = self.array_of(&[&[1, width], &[width], &[1, 1], &[1]])?;
        self.activation = Some(Activation::Prelu(slopes.numbers));
        Ok(Operation::Identity)
    }

    fn activation(&mut self) -> Result<Operation, Refusal> {
        self.same_width()?;
        if self.activation.is_none() {
            // That is what the exporter writes for a function that RTNeural lacks.
            return Err(not_computed(format!("an activation without a name in {}", self.whole)));
        }
        Ok(Operation::Identity)
    }

    fn refuse_activation(&self) -> Result<(), Refusal> {
        let refuse = |name| Err(not_computed(format!("the activation `{name}` in {}", self.whole)));
        self.activation.as_ref().map_or(Ok(()), refuse)
    }

    fn same_width(&self) -> Result<usize, Refusal> {
        let (whole, inputs, outputs) = (self.whole, self.input.width, self.output.width);
        match inputs == outputs {
            true => Ok(inputs),
            false => Err(damaged(format!("{whole} has {outputs} channels, but is given {inputs}"))),
        }
    }

    /// The next array, transposed to have a row for each output.
    fn matrix(&mut self, inputs: usize, outputs: usize) -> Result<Vec<f32>, Refusal> {
        Ok(reversed_axes(&self.array(&[inputs, outputs])?, [1, inputs, outputs]))
    }

    fn bias(&mut self, outputs: usize) -> Result<Option<Vec<f32>>, Refusal> {
        (self.arrays.len() > 0).then(|| self.array(&[outputs])).transpose()
    }

    fn array(&mut self, shape: &[usize]) -> Result<Vec<f32>, Refusal> {
        Ok(self.array_of(&[shape])?.numbers)
    }

    /// The next array, which has one of these shapes. The first is the usual one.
    fn array_of(&mut self, shapes: &[&[usize]]) -> Result<Array, Refusal> {
        let (whole, usual) = (self.whole, shapes[0]);
        let lacking = || damaged(format!("{whole} lacks weights of the shape {usual:?}"));
        let list = self.arrays.next().ok_or_else(lacking)?;
        let array = list.finite_array()?;
        if !shapes.contains(&&array.shape[..]) {
            let found = &array.shape;
            return Err(damaged(format!("{list} has the shape {found:?}, not {usual:?}")));
        }
        self.params += array.numbers.len();
        Ok(array)
    }
}

/// Keras's `[taps, inputs, outputs]` as `[outputs, inputs, taps]`.
fn reversed_axes(numbers: &[f32], [taps, inputs, outputs]: [usize; 3]) -> Vec<f32> {
    let positions = positions(&[outputs, inputs, taps], &[1, outputs, inputs * outputs], 0);
    pick(numbers, &positions)
}
