//! Turns each layer into operations of the graph and a row of the table.

use std::fmt::{self, Display};

use super::layer::{AudioModel, BatchNorm, Convolution, Layer, Operation, Recurrent, Residual};
use crate::builder::fault::Result;
use crate::builder::recurrent::{CellKind, CellWeights, usual_functions};
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::builder::{Batch, Filters, TensorBuilder, within_state_limit};
use crate::chain::Lowered;
use crate::constants::{Count, UserConstants};
use crate::declaration::Mode;
use crate::error::Refusal;
use crate::graph::{self, Parameter};
use crate::table::TableRow;
use crate::tensors::refusals::damaged;

impl AudioModel {
    /// The network, and the shape of its largest tensor.
    pub fn lower(self, mode: Mode) -> Result<(Lowered, Vec<usize>)> {
        let refuse = |place: &str, Refusal { cause, .. }| {
            Refusal::new(format!("is too large at `{place}`: {cause}"), "use a smaller model")
        };
        for Layer { operation, source, .. } in &self.layers {
            if matches!(operation, Operation::BatchNorm(norm) if !norm.is_defined()) {
                return Err(damaged(format!("`{source}` has a variance that is not above 0")));
            }
        }
        let builder = TensorBuilder::new(self.inputs, Batch::Any).in_mode(mode);
        let mut lowering = Lowering::new(&builder);
        let row = |layer: &Layer| lowering.row(layer).map_err(|fault| refuse(&layer.source, fault));
        let table = self.layers.iter().map(row).collect::<Result<_>>()?;
        let (output, largest) = (lowering.x, builder.largest());
        let mut network = builder.finish(&output)?;
        if self.settles {
            network.settle().expect("all numbers are embedded, and there is no feedback");
        }
        let (fields, constants) = (Vec::new(), UserConstants::default());
        Ok((Lowered { network, fields, table, constants, stream: Some(self.stream) }, largest))
    }
}

struct Lowering<'a> {
    b: &'a TensorBuilder,
    /// What the last layer gave.
    x: Tensor,
    /// The input, after any gain.
    audio: Tensor,
    /// In a WaveNet, the channels that the last array left, and the sum for the next head.
    channels: Option<Tensor>,
    sum: Option<Tensor>,
    /// The values in all histories so far.
    remembered: usize,
}

impl<'a> Lowering<'a> {
    fn new(b: &'a TensorBuilder) -> Self {
        Self { b, x: b.input(), audio: b.input(), channels: None, sum: None, remembered: 0 }
    }

    fn row(&mut self, layer: &Layer) -> Result<TableRow> {
        let Layer { operation, activation, source, params } = layer;
        let x = match operation {
            Operation::Rechannel(_) => self.channels.take(),
            Operation::Head(_) => self.sum.take(),
            _ => None,
        };
        let x = x.unwrap_or_else(|| self.x.clone());
        self.x = self.operation(operation, &x)?;
        if let Some(activation) = activation {
            self.x = activation.apply(self.b, &self.x)?;
        }
        Ok(TableRow {
            step: layer.to_string(),
            inputs: Count::Known(x.shape.len()),
            outputs: Count::Known(self.x.shape.len()),
            tensors: vec![source.clone()],
            params: Count::Known(*params),
        })
    }

    fn operation(&mut self, operation: &Operation, x: &Tensor) -> Result<Tensor> {
        let b = self.b;
        match operation {
            Operation::Identity => Ok(x.clone()),
            Operation::InputGain(factors) => {
                self.audio = b.mul(x, &Tensor::floats(factors))?;
                Ok(self.audio.clone())
            }
            Operation::Scale(_, factors) => b.mul(x, &Tensor::floats(factors)),
            Operation::Convolution(convolution) | Operation::Rechannel(convolution) => {
                self.convolve(convolution, x, None)
            }
            Operation::Recurrent(layer) => layer.apply(b, x),
            Operation::BatchNorm(norm) => norm.apply(b, x),
            Operation::AddInput(factor) => {
                let term = b.mul(&b.slice(&self.audio, 0, 0..1)?, &Tensor::floats(&[*factor]))?;
                let sum = b.add(x, &term)?;
                // A loaded 0 must add nothing, even to infinity. A NaN input shows in `x` anyway.
                if b.are_numbers_replaceable() {
                    b.select(&b.equal(&term, &term)?, &sum, x)
                } else {
                    Ok(sum)
                }
            }
            Operation::Residual(layer) => self.residual(layer, x),
            Operation::Head(convolution) => {
                self.channels = Some(self.x.clone());
                let head = self.convolve(convolution, x, None)?;
                Ok(self.sum.insert(head).clone())
            }
        }
    }

    fn residual(&mut self, layer: &Residual, x: &Tensor) -> Result<Tensor> {
        let (b, Residual { dilated, mixin, activation, gate, projection }) = (self.b, layer);
        let z = self.convolve(dilated, x, Some(mixin))?;
        let activated = match gate {
            None => activation.apply(b, &z)?,
            Some(gate) => {
                let half = dilated.outputs / 2;
                let (first, second) = (b.slice(&z, 0, 0..half)?, b.slice(&z, 0, half..2 * half)?);
                b.mul(&activation.apply(b, &first)?, &gate.apply(b, &second)?)?
            }
        };
        self.sum = Some(match &self.sum {
            Some(sum) => b.add(sum, &activated)?,
            None => activated.clone(),
        });
        match projection {
            Some(projection) => b.add(x, &self.convolve(projection, &activated, None)?),
            None => Ok(x.clone()),
        }
    }

    /// One dense layer on the history of `x`, and on the audio if that has a matrix.
    fn convolve(
        &mut self,
        convolution: &Convolution,
        x: &Tensor,
        mixin: Option<&[f32]>,
    ) -> Result<Tensor> {
        let &Convolution { outputs, taps, groups, ref weights, ref bias } = convolution;
        let (b, channels) = (self.b, x.shape.len());
        self.remembered = self.remembered.saturating_add(channels.saturating_mul(taps.reach()));
        within_state_limit(self.remembered)?;
        if groups > 1 {
            let shape = Shape::of([outputs, channels / groups, taps.count]);
            let weights = &Tensor::floats(weights).with_shape(shape);
            let bias = bias.as_deref().map(Tensor::floats);
            b.allow_for(weights);
            let filters = Filters { weights, bias: bias.as_ref(), groups };
            return b.filter(&b.history(x, taps, None)?, channels, filters);
        }

        let mut parts = vec![b.history(x, taps, None)?];
        parts.extend(mixin.map(|_| self.audio.clone()));
        let (joined, mut matrix) = (b.join(&parts)?, Vec::new());
        for (output, row) in weights.chunks(channels * taps.count).enumerate() {
            for tap in 0..taps.count {
                matrix.extend(row[tap..].iter().step_by(taps.count));
            }
            if let Some(mixin) = mixin {
                let width = self.audio.shape.len();
                matrix.extend(&mixin[output * width..][..width]);
            }
        }
        let embed = |numbers: &[f32]| b.parameter(Parameter::Embedded(numbers.into()));
        let (weights, bias) = (embed(&matrix), bias.as_deref().map(embed));
        b.dense(&joined, graph::Layer::new(joined.shape.len(), outputs, weights, bias))
    }
}

impl Recurrent {
    fn apply(&self, b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
        let weights = CellWeights {
            input: &self.input,
            hidden: &self.hidden,
            input_bias: self.input_bias.as_deref(),
            hidden_bias: self.hidden_bias.as_deref(),
        };
        let rest: Vec<&[f32]> = self.rest.iter().map(Vec::as_slice).collect();
        b.recurrent(&b.cell(self.kind, self.cells, &weights)?, &usual_functions, x, &rest)
    }
}

impl BatchNorm {
    /// Whether each channel has a deviation to divide by.
    fn is_defined(&self) -> bool {
        self.variance.iter().all(|variance| variance + self.epsilon > 0.0)
    }

    fn apply(&self, b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
        let factor = |(channel, &variance): (usize, &f32)| {
            let weight = self.affine.as_ref().map_or(1.0, |[weight, _]| weight[channel]);
            (f64::from(weight) / (f64::from(variance) + f64::from(self.epsilon)).sqrt()) as f32
        };
        let factors: Vec<f32> = self.variance.iter().enumerate().map(factor).collect();
        let scaled = b.mul(&b.sub(x, &Tensor::floats(&self.mean))?, &Tensor::floats(&factors))?;
        match &self.affine {
            Some([_, bias]) => b.add(&scaled, &Tensor::floats(bias)),
            None => Ok(scaled),
        }
    }
}

/// Its step in the table.
impl Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operation = match &self.operation {
            Operation::Convolution(convolution) if !convolution.is_dense() => {
                convolution.to_string()
            }
            Operation::Identity | Operation::Convolution(_) => match &self.activation {
                Some(activation) => return activation.fmt(f),
                None => "linear".into(),
            },
            Operation::Recurrent(layer) => match layer.kind {
                CellKind::Lstm => "lstm".into(),
                CellKind::Gru | CellKind::GruResetBefore => "gru".into(),
                CellKind::Rnn => "rnn".into(),
            },
            Operation::InputGain(_) => "in_gain".into(),
            Operation::BatchNorm(norm) => format!("batch_norm({})", norm.epsilon),
            Operation::Scale(name, _) => (*name).into(),
            Operation::AddInput(_) => "in_skip".into(),
            Operation::Rechannel(_) => "rechannel".into(),
            Operation::Residual(layer) => {
                let gate = layer.gate.as_ref().map(|gate| format!(" * {gate}")).unwrap_or_default();
                format!("residual {} {}{gate}", layer.dilated, layer.activation)
            }
            Operation::Head(convolution) if convolution.is_dense() => "head".into(),
            Operation::Head(convolution) => format!("head {convolution}"),
        };
        f.write_str(&operation)?;
        self.activation.iter().try_for_each(|activation| write!(f, " {activation}"))
    }
}

impl Convolution {
    fn is_dense(&self) -> bool {
        self.taps.count == 1 && self.groups == 1
    }
}

impl Display for Convolution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "causal_conv({}", self.taps.count)?;
        for (name, count) in [("dilation", self.taps.dilation), ("groups", self.groups)] {
            if count > 1 {
                write!(f, ", {name} = {count}")?;
            }
        }
        f.write_str(")")
    }
}
