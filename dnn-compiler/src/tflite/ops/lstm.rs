//! `UNIDIRECTIONAL_SEQUENCE_LSTM`, as the converter makes it of Keras 2's LSTM.
//!
//! Its states are variables, which the interpreter keeps from one call to the next. The file does
//! not say whether its user resets them, so the model becomes a stream, whose user can.

use std::ops::Range;

use super::arithmetic::{activate, activation};
use super::layers::sized;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::recurrent::{Cell, CellKind, CellWeights, Nonlinearity, usual_functions};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Data, Tensor};
use crate::graph::Unary;
use crate::tflite::node::{Node, OptionsType};
use crate::tflite::schema::Code;

const LSTM: OptionsType = OptionsType { tag: 71, fields: 6 };

/// Positions among the inputs. Each run of four has the gates in the builder's order.
const INPUT_WEIGHTS: Range<usize> = 1..5;
const HIDDEN_WEIGHTS: Range<usize> = 5..9;
const BIASES: Range<usize> = 12..16;
const STATES: Range<usize> = 18..20;
const EXTRAS: [(Range<usize>, &str); 3] =
    [(9..12, "peepholes"), (16..18, "a projection"), (20..24, "layer norms")];

/// Whether an operator updates the variable that is its input at this position.
pub fn is_state(code: Code, position: usize) -> bool {
    code == Code::Builtin("UNIDIRECTIONAL_SEQUENCE_LSTM") && STATES.contains(&position)
}

pub fn unidirectional(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (input, options) = (node.floats(0)?, node.options(LSTM)?);
    let (function, clip) = (activation(options.choice(0)?)?, options.float(1)?);
    let (is_time_major, is_diagonal) = (options.flag(3)?, options.flag(5)?);
    if is_diagonal {
        return Err(unsupported("it has diagonal recurrent weights"));
    }
    sized::<3>(input)?;
    let order = if is_time_major { [0, 1, 2] } else { [1, 0, 2] };
    let x = b.transpose(input, &order)?;
    let cell = Cell { memory_clip: (clip > 0.0).then_some(clip), ..cell(b, node)? };

    let shape = x.shape.with_size(0, 1).with_size(2, cell.hidden.inputs);
    let (mut first, mut kept) = (Vec::new(), Vec::new());
    for position in STATES {
        first.push(match node.optional(position) {
            Some(_) => node.floats(position).map(|x| x.with_shape(x.shape.with_rank(3)))?,
            None if node.operator.inputs.get(position).is_none_or(Option::is_none) => {
                return Err(invalid("it has no state"));
            }
            // Along time, the builder keeps the states.
            None if b.is_time(&x, 0) => {
                b.fill(&Tensor::float(0.0), Shape::of(shape.dims.clone()))?
            }
            None if b.is_window() => {
                return Err(unsupported(
                    "it keeps its state between windows, but does not run along time",
                ));
            }
            None => {
                let state = b.state(shape.clone(), None)?;
                let value = state.value.clone();
                kept.push((state, position - STATES.start));
                value
            }
        });
    }
    let functions = |b: &TensorBuilder, place, x: &Tensor| match (place, function) {
        (Nonlinearity::Gate, _) | (_, Some(Unary::Tanh)) => usual_functions(b, place, x),
        _ => activate(b, x, function),
    };
    let run = b.recur(&cell, &functions, &x, &first, false)?;
    kept.iter().try_for_each(|(state, at)| b.update(state, &run.last[*at]))?;
    b.transpose(&run.sequence, &order)
}

fn cell(b: &TensorBuilder, node: &Node) -> Result<Cell> {
    for (mut positions, name) in EXTRAS {
        if positions.any(|position| node.optional(position).is_some()) {
            return Err(unsupported(format!("it has {name}")));
        }
    }
    if node.optional(INPUT_WEIGHTS.start).is_none() {
        return Err(unsupported("it couples its input gate to its forget gate"));
    }
    let [cells, inputs] = sized(node.weight(INPUT_WEIGHTS.start)?)?;
    let gates = |positions: Range<usize>, dims: &[usize]| {
        let mut numbers = Vec::new();
        for position in positions {
            let gate = node.weight(position)?;
            b.reserve(&gate.shape)?;
            match &gate.data {
                _ if gate.shape.dims != dims => return Err(invalid("its gates differ in size")),
                Data::Floats(own) => numbers.extend_from_slice(own),
                _ => return Err(unsupported("its weights depend on the input")),
            }
        }
        Ok(numbers)
    };
    let weights = CellWeights {
        input: &gates(INPUT_WEIGHTS, &[cells, inputs])?,
        hidden: &gates(HIDDEN_WEIGHTS, &[cells, cells])?,
        input_bias: Some(&gates(BIASES, &[cells])?),
        hidden_bias: None,
    };
    b.cell(CellKind::Lstm, cells, &weights)
}
