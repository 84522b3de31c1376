//! What `precision = int16` makes of a layer's weights and of its inputs.
//!
//! Both are rounded to multiples of a step that bounds their Euclidean norm. The product of the two
//! bounds fits 32 bits, and so by Cauchy and Schwarz does every sum.

use dnn_layout::LINE;
use dnn_layout::integer::INT16_NORMS;

use super::op::Layer;
use super::parameter::Parameters;
use super::stencil::{Filter, Stencil};
use crate::numbers;

/// Each output's step, and the weights as multiples of it.
pub fn round_weights(weights: &[f32], inputs: usize) -> (Vec<f32>, Vec<i16>) {
    let (mut steps, mut multiples) = (Vec::new(), Vec::with_capacity(weights.len()));
    for row in weights.chunks(inputs) {
        // Macros are built unoptimized, where an index is several times faster than an iterator.
        let (mut squares, mut largest, mut at) = (0.0, 0.0f64, 0);
        while at < inputs {
            let square = row[at] as f64 * row[at] as f64;
            (squares, at) = (squares + square, at + 1);
            largest = if square > largest { square } else { largest };
        }
        let step =
            (squares.sqrt() / f64::from(INT16_NORMS[1])).max(largest.sqrt() / f64::from(i16::MAX));
        let step = (step as f32).max(f32::MIN_POSITIVE);
        multiples.extend(numbers::map(row, |weight| (weight / step).round_ties_even() as i16));
        steps.push(step);
    }
    (steps, multiples)
}

/// A length to cut an input by, and the most such chunks that one sum reads from.
pub fn chunks(stencil: &Stencil) -> (usize, usize) {
    let (len, run) = (stencil.input_len(), stencil.run());
    // Each chunk costs a sum across the lanes.
    let chunk =
        run.next_multiple_of(stencil.channels * (4 * LINE).div_ceil(stencil.channels)).min(len);
    let per_run = if run == stencil.channels { 1 } else { 2 };
    (chunk, (stencil.terms() / run * per_run).min(len.div_ceil(chunk)))
}

/// `x` may be the inputs of several calls.
pub(super) fn evaluate(stencil: &Stencil, parameters: &Parameters, x: &[f64]) -> Option<Vec<f64>> {
    let layer = stencil.filter.layer()?;
    let (steps, multiples) = round_weights(parameters.visible(layer.weights)?, layer.inputs);
    let biases = layer.bias.map_or(Some(&[][..]), |bias| parameters.visible(bias))?;
    let mut rounded = Parameters::default();
    let weights = rounded.embed(numbers::map(&multiples, f32::from));
    let exact =
        Stencil { filter: Filter::Full(Layer { weights, bias: None, ..layer }), ..*stencil };

    let ((chunk, count), mut y) = (chunks(stencil), Vec::new());
    for x in x.chunks(stencil.input_len()) {
        let squares = x.chunks(chunk).map(|chunk| chunk.iter().map(|x| x * x).sum::<f64>().abs());
        let norm = (squares.max_by(f64::total_cmp)? * count as f64).sqrt();
        let step = if norm.is_finite() {
            (norm / f64::from(INT16_NORMS[0])).max(f32::MIN_POSITIVE.into())
        } else {
            f64::NAN
        };
        let sums = exact.evaluate(&rounded, &numbers::map(x, |x| (x / step).round_ties_even()))?;
        let output = |(sum, at): (f64, usize)| {
            sum * f64::from(steps[at]) * step + f64::from(*biases.get(at).unwrap_or(&0.0))
        };
        y.extend(sums.into_iter().zip((0..layer.outputs).cycle()).map(output));
    }
    Some(y)
}
