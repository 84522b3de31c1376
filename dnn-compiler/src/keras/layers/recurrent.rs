//! Recurrent layers, over `[rows, steps, features]`.

use serde_json::Value;

use super::activation::Activation;
use super::features;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::recurrent::{Cell, CellKind, CellWeights, Nonlinearity, put_reset_first};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Data, Tensor};
use crate::graph::Binary;
use crate::keras::call::Call;
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};

/// Swaps the rows and the steps.
const SWAP: [usize; 3] = [1, 0, 2];

struct Recurrent {
    kind: CellKind,
    units: usize,
    gate: Activation,
    activation: Activation,
    is_backward: bool,
    returns_sequences: bool,
    returns_state: bool,
}

pub fn recurrent(layer: &mut Definition, mut kind: CellKind) -> Flawed<Body> {
    let settings = &mut layer.settings;
    settings.ignore("dropout recurrent_dropout seed unit_forget_bias unroll implementation");
    settings.ignore("zero_output_for_mask use_cudnn enable_caching_device");
    settings.refuse("time_major")?;
    if kind == CellKind::Gru && !settings.flag("reset_after", false)? {
        kind = CellKind::GruResetBefore;
    }
    layer.layer.is_stateful = settings.flag("stateful", false)?;
    let has_bias = settings.flag("use_bias", true)?;
    let roles = if has_bias { "kernel recurrent_kernel bias" } else { "kernel recurrent_kernel" };
    layer.variables_in("cell", roles);
    let mut function = |key| -> Flawed<_> {
        Ok(match Activation::of(layer, key)? {
            Activation::Unary(function) => Activation::Unary(function.in_cell()),
            other => other,
        })
    };
    let activation = function("activation")?;
    let gate = if kind == CellKind::Rnn { activation } else { function("recurrent_activation")? };
    // The table of steps names only what is not the default.
    layer.layer.activation.take_if(|name| name == "tanh");
    let settings = &mut layer.settings;
    let recurrent = Recurrent {
        kind,
        units: settings.count("units")?,
        gate,
        activation,
        is_backward: settings.flag("go_backwards", false)?,
        returns_sequences: settings.flag("return_sequences", false)?,
        returns_state: settings.flag("return_state", false)?,
    };
    Ok(Body::Computed(Box::new(move |call| recurrent.compute(call))))
}

/// The sequence and any first states. Keras 2 gives them all as one list.
fn inputs(call: &mut Call) -> Result<(Tensor, Vec<Tensor>)> {
    call.accept("sequences|inputs initial_state")?;
    call.arguments.refuse("constants")?;
    let given = [call.tensors("sequences")?, call.tensors("initial_state")?].concat();
    match &given.iter().map(|x| call.floats(x)).collect::<Result<Vec<_>>>()?[..] {
        [x, states @ ..] if x.shape.rank() == 3 => Ok((x.clone(), states.to_vec())),
        _ => Err(invalid("its input does not have three axes")),
    }
}

impl Recurrent {
    fn compute(&self, call: &mut Call) -> Result<Vec<Tensor>> {
        let (x, given) = inputs(call)?;
        let (b, call, count) = (call.b, &*call, self.kind.states());
        let cell = self.cell(call, features(&x, 2)?)?;
        if call.layer.is_stateful && (!given.is_empty() || b.is_window() && !b.is_time(&x, 1)) {
            return Err(unsupported(
                "it is `stateful`, but has first states or does not run along time",
            ));
        }
        // Along time, every recurrent layer keeps its state.
        let kept_count = if call.layer.is_stateful && !b.is_window() { count } else { 0 };
        let shape = Shape::of([x.shape.dims[0], self.units]);
        let kept =
            (0..kept_count).map(|_| b.state(shape.clone(), None)).collect::<Result<Vec<_>>>()?;
        let mut first = [given, kept.iter().map(|state| state.value.clone()).collect()].concat();
        if first.is_empty() {
            first = vec![b.fill(&Tensor::float(0.0), Shape::of([1, self.units]))?; count];
        }
        let fits =
            |state: &Tensor| matches!(state.shape.dims[..], [_, units] if units == self.units);
        if first.len() != count || !first.iter().all(fits) {
            return Err(invalid(format!("it needs {count} first states of {} units", self.units)));
        }
        let first = Vec::from_iter(first.iter().map(|it| it.with_shape(it.shape.with_ones(0, 1))));

        let activate = |_: &TensorBuilder, place, x: &Tensor| {
            let function = if place == Nonlinearity::Gate { self.gate } else { self.activation };
            let y = function.apply(call, x)?;
            (y.shape == x.shape)
                .then_some(y)
                .ok_or_else(|| invalid("its activation changes the shape"))
        };
        let ran = b.recur(&cell, &activate, &b.transpose(&x, &SWAP)?, &first, self.is_backward)?;
        let last =
            Vec::from_iter(ran.last.iter().map(|it| it.with_shape(it.shape.select(&[1, 2]))));
        kept.iter().zip(&last).try_for_each(|(state, next)| b.update(state, next))?;
        let output = match (self.returns_sequences, self.is_backward) {
            (false, _) => last[0].clone(),
            (true, false) => b.transpose(&ran.sequence, &SWAP)?,
            // Keras gives the steps in the order in which it took them.
            (true, true) => b.transpose(&b.reversed(&ran.sequence, 0)?, &SWAP)?,
        };
        Ok([output].into_iter().chain(last.into_iter().filter(|_| self.returns_state)).collect())
    }

    fn cell(&self, call: &Call, inputs: usize) -> Result<Cell> {
        let (b, variables, sums) = (call.b, &call.layer.parts[0], self.kind.gates() * self.units);
        let in_order = |x: Tensor| {
            let Data::Floats(numbers) = x.data else { return Vec::new() };
            let mut numbers = numbers.to_vec();
            if self.kind.gates() == 3 {
                put_reset_first(&mut numbers);
            }
            numbers
        };
        let matrix = |role, rows| b.transpose(&variables.weight(role, &[rows, sums])?, &[1, 0]);
        let (input, hidden) = (matrix("kernel", inputs)?, matrix("recurrent_kernel", self.units)?);
        let biases = match self.kind {
            CellKind::Gru => {
                variables.optional_weight("bias", &[2, sums])?.map(|it| b.cut(&it, 0, &[1, 1]))
            }
            _ => variables.optional_weight("bias", &[sums])?.map(|bias| Ok(vec![bias])),
        };
        let biases = Vec::from_iter(biases.transpose()?.into_iter().flatten().map(in_order));
        let [input_bias, hidden_bias] = [0, 1].map(|at| biases.get(at).map(Vec::as_slice));
        let (input, hidden) = (&in_order(input), &in_order(hidden));
        b.cell(self.kind, self.units, &CellWeights { input, hidden, input_bias, hidden_bias })
    }
}

#[derive(Clone, Copy)]
enum Merge {
    Concat,
    With(Binary),
    Average,
    /// Each direction is a result.
    Neither,
}

pub fn bidirectional(layer: &mut Definition) -> Flawed<Body> {
    let modes = [
        ("", Merge::Neither),
        ("concat", Merge::Concat),
        ("sum", Merge::With(Binary::Add)),
        ("mul", Merge::With(Binary::Mul)),
        ("ave", Merge::Average),
    ];
    let is_given = layer.settings.has("merge_mode");
    let merge = layer.settings.choice("merge_mode", &modes[usize::from(!is_given)..])?;
    let forward = layer.settings.require("layer")?;
    let is_on = |key: &str| forward["config"][key] == true;
    let returns_sequences = is_on("return_sequences");
    let backward = layer.settings.take("backward_layer").unwrap_or_else(|| {
        let mut backward = forward.clone();
        if let Some(Value::Object(config)) = backward.get_mut("config") {
            config.insert("go_backwards".to_owned(), (!is_on("go_backwards")).into());
        }
        backward
    });
    for (attribute, description) in [("forward_layer", forward), ("backward_layer", backward)] {
        let part = layer.part(attribute, description)?;
        let part = &mut layer.layer.parts[part];
        if !matches!(part.class.as_str(), "LSTM" | "GRU" | "SimpleRNN") {
            return Err(invalid("it wraps a layer that is not recurrent").into());
        }
        // Each direction is a copy, whatever the original is shared with.
        part.shared = None;
    }

    Ok(Body::Computed(Box::new(move |call| {
        let b = call.b;
        let (x, first) = inputs(call)?;
        let run = |part, first: &[Tensor]| -> Result<_> {
            let mut results =
                call.compute_part(part, &[std::slice::from_ref(&x), first].concat())?;
            Ok((results.remove(0), results))
        };
        let (forward_first, backward_first) = first.split_at(first.len() / 2);
        let (forward, forward_last) = run(0, forward_first)?;
        let (mut backward, backward_last) = run(1, backward_first)?;
        if returns_sequences {
            backward = b.reversed(&backward, 1)?;
        }
        let merged = match merge {
            Merge::Concat => {
                vec![b.concat(&[forward.clone(), backward], forward.shape.rank() - 1)?]
            }
            Merge::With(function) => vec![b.binary(function, &forward, &backward)?],
            Merge::Average => vec![b.scale(&b.add(&forward, &backward)?, 0.5)?],
            Merge::Neither => vec![forward, backward],
        };
        Ok([merged, forward_last, backward_last].concat())
    })))
}
