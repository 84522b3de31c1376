//! `LSTM`, `GRU` and `RNN`.

use super::slice::require_whole_lengths;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::recurrent::{Cell, CellKind, CellWeights, Nonlinearity};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Data, Tensor};
use crate::graph::{Parameter, Unary};
use crate::onnx::node::{OnnxNode, required};
use crate::onnx::proto::Attribute;
use crate::text::quoted;

/// The positions of the inputs after X, W, R and B. The cell state follows the hidden one.
const LENGTHS: usize = 4;
const FIRST_STATE: usize = 5;
const PEEPHOLES: usize = 7;

pub fn lstm(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    if node.flag("input_forget", false)? {
        return Err(unsupported("its `input_forget` couples two gates"));
    }
    layer(b, node, CellKind::Lstm)
}

pub fn gru(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    let resets_after = node.flag("linear_before_reset", false)?;
    layer(b, node, if resets_after { CellKind::Gru } else { CellKind::GruResetBefore })
}

pub fn layer(b: &TensorBuilder, node: &OnnxNode, kind: CellKind) -> Result<Vec<Tensor>> {
    if node.opset < 7 {
        // It only says whether the first output may be left out.
        node.ignore(&["output_sequence"]);
    }
    let choices: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let directions = node.choice("direction", &choices)?;
    let is_batch_first = node.opset >= 14 && node.flag("layout", false)?;
    let arranged = |x: &Tensor| match x.shape.rank() {
        3 if is_batch_first => b.transpose(x, &[1, 0, 2]),
        3 => Ok(x.clone()),
        _ => Err(invalid("its input or its first state does not have three axes")),
    };
    let x = arranged(node.input(0)?)?;
    if let Some(lengths) = node.optional(LENGTHS)? {
        require_whole_lengths(lengths, b.sizes(&x.shape)[0])?;
    }
    let weights = Weights::of(node, kind, directions.len())?;
    let functions = functions(node, kind, directions.len())?;
    let clip = match node.optional_float("clip")? {
        Some(bound) if bound.is_nan() || bound <= 0.0 => {
            return Err(invalid("its `clip` is not positive"));
        }
        bound => bound,
    };
    let first = |state| match node.optional(FIRST_STATE + state)?.map(arranged).transpose()? {
        None => b.fill(&Tensor::float(0.0), Shape::of([directions.len(), 1, weights.cells])),
        Some(x) if [x.shape.dims[0], x.shape.dims[2]] == [directions.len(), weights.cells] => Ok(x),
        Some(_) => Err(invalid("its first state does not fit its weights")),
    };
    let first = (0..kind.states()).map(first).collect::<Result<Vec<_>>>()?;

    let mut runs = Vec::new();
    for (direction, &is_backward) in directions.iter().enumerate() {
        let activate = |b: &TensorBuilder, place, x: &Tensor| {
            // As in ONNX Runtime, `clip` bounds the gates' sums and not the cell state.
            let bound = clip.filter(|_| place != Nonlinearity::Output);
            let x = bound.map_or(Ok(x.clone()), |bound| b.unary(Unary::Clip(-bound, bound), x))?;
            let own = &functions[direction];
            own[(place as usize).min(own.len() - 1)].apply(b, &x)
        };
        let own = first.iter().map(|state| b.slice(state, 0, direction..direction + 1));
        let (cell, own) = (weights.cell(b, direction)?, own.collect::<Result<Vec<_>>>()?);
        let run = b.recur(&cell, &activate, &x, &own, is_backward)?;
        runs.push(
            [vec![run.sequence.with_shape(run.sequence.shape.with_ones(1, 1))], run.last].concat(),
        );
    }
    // The directions are axis 1 of the sequence, and axis 0 of each state.
    let joined = |output: usize| {
        let parts: Vec<Tensor> = runs.iter().map(|run| run[output].clone()).collect();
        b.concat(&parts, usize::from(output == 0))
    };
    let mut results = (0..=kind.states()).map(joined).collect::<Result<Vec<_>>>()?;
    if is_batch_first {
        for (output, result) in results.iter_mut().enumerate() {
            *result = b.transpose(result, if output == 0 { &[2, 0, 1, 3] } else { &[1, 0, 2] })?;
        }
    }
    Ok(results)
}

/// W, R and perhaps B and P, whose shapes fit.
struct Weights<'a> {
    kind: CellKind,
    cells: usize,
    tensors: Vec<&'a Tensor>,
    peepholes: Option<&'a Tensor>,
}

impl<'a> Weights<'a> {
    fn of(node: &'a OnnxNode, kind: CellKind, directions: usize) -> Result<Self> {
        let (input, hidden) = (node.weight(1)?, node.weight(2)?);
        let optional = |at| node.optional(at)?.map(|_| node.weight(at)).transpose();
        let bias = optional(3)?;
        let peepholes = if kind == CellKind::Lstm { optional(PEEPHOLES)? } else { None };
        let cells = hidden.shape.dims.last().copied().unwrap_or(0);
        let rows = kind.gates() * cells;
        let fits = cells > 0
            && matches!(input.shape.dims[..], [own, all, (1..)] if [own, all] == [directions, rows])
            && hidden.shape.dims == [directions, rows, cells]
            && bias.is_none_or(|bias| bias.shape.dims == [directions, 2 * rows])
            && peepholes.is_none_or(|all| all.shape.dims == [directions, 3 * cells])
            && node.int("hidden_size", cells as i64)? == cells as i64;
        if !fits {
            return Err(invalid("its weights do not fit its `hidden_size` and its `direction`"));
        }
        // Exporters write zeros for a layer that has no bias.
        let [bias, peepholes] = [bias, peepholes].map(|x| x.filter(|x| x.uniform() != Some(0.0)));
        let tensors = [input, hidden].into_iter().chain(bias).collect();
        Ok(Self { kind, cells, tensors, peepholes })
    }

    fn cell(&self, b: &TensorBuilder, direction: usize) -> Result<Cell> {
        // Where ONNX keeps each of PyTorch's gates.
        let order: &[usize] = match self.kind {
            CellKind::Lstm => &[0, 2, 3, 1],
            CellKind::Gru | CellKind::GruResetBefore => &[1, 0, 2],
            CellKind::Rnn => &[0],
        };
        let reordered = |numbers: &[f32]| {
            let len = numbers.len() / order.len();
            Vec::from_iter(order.iter().map(|gate| &numbers[gate * len..][..len])).concat()
        };
        let own = |&x: &&'a Tensor| {
            x.kind.computable()?;
            let Data::Floats(numbers) = &x.data else {
                return Err(unsupported("its weights are not constant floats"));
            };
            b.reserve(&x.shape)?;
            let len = numbers.len() / x.shape.dims[0];
            Ok(&numbers[direction * len..][..len])
        };
        let numbers = self.tensors.iter().map(own).collect::<Result<Vec<_>>>()?;
        let biases = numbers.get(2).map(|both| both.split_at(both.len() / 2));
        let (input_bias, hidden_bias) = biases.map(|(a, b)| (reordered(a), reordered(b))).unzip();
        let weights = CellWeights {
            input: &reordered(numbers[0]),
            hidden: &reordered(numbers[1]),
            input_bias: input_bias.as_deref(),
            hidden_bias: hidden_bias.as_deref(),
        };
        let peepholes = self.peepholes.as_ref().map(own).transpose()?.map(|all| {
            let gate = |at: usize| Parameter::Embedded(all[at * self.cells..][..self.cells].into());
            [0, 2, 1].map(|at| b.parameter(gate(at)))
        });
        Ok(Cell { peepholes, ..b.cell(self.kind, self.cells, &weights)? })
    }
}

/// An entry of `activations`, with its alpha and its beta.
#[derive(Clone, Copy)]
enum Function {
    Unary(Unary),
    Affine(f32, f32),
    HardSigmoid(f32, f32),
    ScaledTanh(f32, f32),
    Softsign,
    ThresholdedRelu(f32),
}

impl Function {
    fn apply(self, b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Unary(function) => b.unary(function.in_cell(), x),
            Self::Affine(alpha, beta) => b.add(&b.scale(x, alpha)?, &Tensor::float(beta)),
            Self::HardSigmoid(alpha, beta) => b.ramp(x, alpha, beta),
            Self::ScaledTanh(alpha, beta) => {
                b.scale(&b.unary(Unary::Tanh, &b.scale(x, beta)?)?, alpha)
            }
            Self::Softsign => b.softsign(x),
            Self::ThresholdedRelu(alpha) => b.thresholded(x, alpha),
        }
    }
}

/// For each direction, its functions in the order of [`Nonlinearity`].
fn functions(node: &OnnxNode, kind: CellKind, directions: usize) -> Result<Vec<Vec<Function>>> {
    let usual: &[&str] = match kind {
        CellKind::Lstm => &["Sigmoid", "Tanh", "Tanh"],
        CellKind::Gru | CellKind::GruResetBefore => &["Sigmoid", "Tanh"],
        CellKind::Rnn => &["Tanh"],
    };
    let mut names: Vec<_> = match node.attribute("activations", Attribute::STRINGS)? {
        Some(list) => list.strings.iter().map(|name| String::from_utf8_lossy(name)).collect(),
        None => usual.repeat(directions).into_iter().map(Into::into).collect(),
    };
    if kind == CellKind::Rnn && names.len() == 2 {
        // The standard's default has two, whatever the direction.
        names.truncate(directions);
    }
    if names.len() != usual.len() * directions {
        return Err(invalid(format!("it has {} `activations`", names.len())));
    }

    // Each function takes the next of the coefficients that it has.
    let lists = ["activation_alpha", "activation_beta"];
    let mut left =
        [node.floats(lists[0])?, node.floats(lists[1])?].map(|all| all.unwrap_or_default().iter());
    let mut next = |list: usize, default: Option<f32>| {
        let number = left[list].next().copied().or(default);
        required(lists[list], number.filter(|number| number.is_finite()))
    };
    let mut function = |name: &str| {
        Ok(match name.to_ascii_lowercase().as_str() {
            "relu" => Function::Unary(Unary::Relu),
            "sigmoid" => Function::Unary(Unary::Sigmoid),
            "softplus" => Function::Unary(Unary::Softplus),
            "tanh" => Function::Unary(Unary::Tanh),
            "elu" => Function::Unary(Unary::Elu(next(0, Some(1.0))?)),
            "leakyrelu" => Function::Unary(Unary::LeakyRelu(next(0, Some(0.01))?)),
            "affine" => Function::Affine(next(0, None)?, next(1, None)?),
            "hardsigmoid" => Function::HardSigmoid(next(0, Some(0.2))?, next(1, Some(0.5))?),
            "scaledtanh" => Function::ScaledTanh(next(0, None)?, next(1, None)?),
            "softsign" => Function::Softsign,
            "thresholdedrelu" => Function::ThresholdedRelu(next(0, None)?),
            _ => return Err(invalid(format!("it has the activation {}", quoted(name)))),
        })
    };
    let all = names.iter().map(|name| function(name)).collect::<Result<Vec<_>>>()?;
    if let Some(list) = left.iter().position(|rest| rest.len() > 0) {
        return Err(invalid(format!(
            "its `{}` has more numbers than its functions take",
            lists[list]
        )));
    }
    Ok(all.chunks(usual.len()).map(Vec::from).collect())
}
