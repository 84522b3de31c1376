//! Rounds one matrix to its storage, with the factors that bring its weights within that range.

use crate::graph::{Binary, Graph, Layer, Node, Op, ParameterId, Parameters, Storage, Value, View};
use crate::grid;
use crate::numbers::{self, f16_bits, f16_value};

const EXPONENT: u32 = 0x7f80_0000;
/// Below this, `f16` has fewer digits, and from 2^-25 down it has none.
const SMALLEST_NORMAL_F16: f32 = 1.0 / (1 << 14) as f32;

/// How a matrix is kept, and the factors that bring its weights within that range, each with its length.
#[derive(Default)]
pub struct Scales {
    storage: Storage,
    inputs: Option<(ParameterId, usize)>,
    outputs: Option<(ParameterId, usize)>,
}

/// Rounds a matrix to `storage`, in which it stays unless it `widens` again. Fails with the first weight that does not fit.
pub fn store(
    layer: &Layer,
    channels: usize,
    parameters: &mut Parameters,
    storage: Storage,
    widens: bool,
) -> Result<Scales, f32> {
    let Layer { inputs, outputs, weights, .. } = *layer;
    let may_be_bytes =
        parameters.were_bytes && !parameters.are_replaceable && storage != Storage::I16;
    let Some(weights) = parameters.embedded_mut(weights) else { return Ok(Scales::default()) };
    flush(weights);
    if let Some((steps, bytes)) =
        may_be_bytes.then(|| grid::signed_bytes(weights, inputs)).flatten()
    {
        weights.copy_from_slice(&bytes);
        let steps = parameters.embed(numbers::map(&steps, |step| step as f32));
        return Ok(Scales { storage: Storage::I8, inputs: None, outputs: Some((steps, outputs)) });
    }
    if storage != Storage::F16 {
        return Ok(Scales { storage, ..Scales::default() });
    }
    let of_inputs =
        enlarge_tiny_lines(weights, (channels, 1), (weights.len() / channels, channels));
    let of_outputs = enlarge_tiny_lines(weights, (outputs, inputs), (inputs, 1));
    round(weights)?;
    if widens {
        for (at, weight) in weights.iter_mut().enumerate() {
            *weight *= of_inputs[at % channels] * of_outputs[at / inputs];
        }
        flush(weights);
        return Ok(Scales::default());
    }
    let [inputs, outputs] = [of_inputs, of_outputs].map(|scales| {
        let is_needed = parameters.are_replaceable || scales.iter().any(|&scale| scale != 1.0);
        is_needed.then(|| (parameters.embed(&scales[..]), scales.len()))
    });
    Ok(Scales { storage, inputs, outputs })
}

impl Scales {
    /// Adds a node that applies `layer`, with these factors before and after it.
    pub fn around(&self, mut layer: Layer, Node { op, len }: Node, graph: &mut Graph) -> Value {
        let with = |graph: &mut Graph, function, x: Value, row: Option<(ParameterId, usize)>| {
            row.map_or(x, |(row, width)| {
                let (len, mut constant) = (graph[x].len, graph.push(Op::Parameter(row), width));
                if len > width {
                    let tiled = View::tiled(width, len);
                    constant = graph.push(Op::View(tiled, constant), len);
                }
                graph.push(Op::Binary(function, x, constant), len)
            })
        };
        let late_bias = layer.bias.take_if(|_| self.outputs.is_some());
        let op = op
            .with_layer(Layer { storage: self.storage, ..layer })
            .map_operands(|x| with(graph, Binary::Mul, x, self.inputs));
        let y = graph.push(op, len);
        let y = with(graph, Binary::Mul, y, self.outputs);
        with(graph, Binary::Add, y, late_bias.map(|bias| (bias, layer.outputs)))
    }
}

/// Divides each row or column whose weights are all too small for `f16` by a power of two, which
/// is exact. Gives the divisor of each line. The pairs are counts and strides.
fn enlarge_tiny_lines(
    weights: &mut [f32],
    (lines, line_stride): (usize, usize),
    (length, stride): (usize, usize),
) -> Vec<f32> {
    let scale = |line: usize| {
        let places = (0..length).map(|index| line * line_stride + index * stride);
        let below = |largest: f32, at: usize| {
            Some(largest.max(weights[at].abs())).filter(|&largest| largest < SMALLEST_NORMAL_F16)
        };
        let largest = places.clone().try_fold(0.0, below).filter(|&largest| largest > 0.0);
        let Some(largest) = largest else { return 1.0 };
        let scale = f32::from_bits(largest.to_bits() & EXPONENT);
        places.for_each(|at| weights[at] /= scale);
        scale
    };
    (0..lines).map(scale).collect()
}

/// Makes subnormal numbers zero.
pub fn flush(numbers: &mut [f32]) {
    const SIGN: u32 = 0x8000_0000;
    let (count, mut i) = (numbers.len(), 0);
    let bits: &mut [u32] = bytemuck::cast_slice_mut(numbers);
    while i < count {
        if bits[i] & EXPONENT == 0 {
            bits[i] &= SIGN;
        }
        i += 1;
    }
}

/// Fails with the first weight that does not fit. No `f16` is subnormal as an `f32`.
fn round(weights: &mut [f32]) -> Result<(), f32> {
    let (count, mut i) = (weights.len(), 0);
    while i < count {
        let rounded = f16_value(f16_bits(weights[i]));
        if rounded.is_infinite() {
            return Err(weights[i]);
        }
        weights[i] = rounded;
        i += 1;
    }
    Ok(())
}
