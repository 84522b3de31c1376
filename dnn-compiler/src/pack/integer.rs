//! The weights of the integer kernels, and the geometry by which those read them.

use dnn_layout::LINE;
use dnn_layout::integer::{Patches, WORD_PANEL, Windows, Word, WordMatrix, with_slack};

use super::{PackedLayer, bytes, padded};
use crate::graph::quantized::Channel;
use crate::graph::{Filter, Layer, Parameters, Stencil, Storage, int16};
use crate::numbers;

const WORD: usize = size_of::<Word>();

/// The bytes in each input of a full filter, and in each of its outputs.
fn sizes(stencil: &Stencil) -> [usize; 2] {
    let is_wide = stencil.filter.layer().is_some_and(|layer| layer.storage == Storage::I16);
    if is_wide { [size_of::<i16>(), size_of::<f32>()] } else { [1, 1] }
}

pub fn matrix(stencil: &Stencil) -> WordMatrix {
    let ([size, _], outputs, lines) = (sizes(stencil), stencil.outputs(), stencil.slides[0].taps);
    // Padding keeps vectors within cache lines, but a narrow 8-bit layer has no flash for it.
    let columns =
        if size > 1 || outputs >= WORD_PANEL { outputs.next_multiple_of(LINE) } else { outputs };
    let runs = [lines, stencil.terms() / stencil.run() / lines];
    WordMatrix { runs, words: (stencil.run() * size).div_ceil(WORD), outputs, columns }
}

/// For a full filter without padding, whose examples are so many `cells` apart, and its results too.
pub fn patches(stencil: &Stencil, cells: [usize; 2]) -> Patches {
    let Stencil { images, sizes: [lines, positions], channels, slides: [across, along], .. } =
        *stencil;
    let ([size, result_size], places) = (sizes(stencil), stencil.places());
    let (pixel, line) = (channels * size, positions * channels * size);
    let mut counts = [images, places[0], places[1]];
    let mut strides = [lines * line, across.stride * line, along.stride * pixel];
    // Longer lines make fuller tiles.
    for _ in 0..2 {
        if counts[2] == 1 || counts[1] == 1 || strides[1] == counts[2] * strides[2] {
            let stride = strides[if counts[2] == 1 { 1 } else { 2 }];
            (counts, strides) = ([1, counts[0], counts[1] * counts[2]], [0, strides[0], stride]);
        }
    }
    let mut result_stride = stencil.outputs() * result_size;
    if counts == [1; 3] {
        (strides, result_stride) =
            ([0, 0, cells[0] * size_of::<f32>()], cells[1] * size_of::<f32>());
    }
    let run_strides = [across.dilation * line, along.dilation * pixel];
    Patches { matrix: matrix(stencil), counts, strides, run_strides, result_stride }
}

pub fn windows(stencil: &Stencil) -> Windows {
    let Stencil { images, sizes, channels, slides, .. } = *stencil;
    Windows {
        images,
        channels,
        sizes,
        places: stencil.places(),
        taps: slides.map(|slide| slide.taps),
        dilations: slides.map(|slide| slide.dilation),
        strides: slides.map(|slide| slide.stride),
        padding: slides.map(|slide| slide.pads[0]),
    }
}

/// `weights` has the bytes of one output after another.
fn words(matrix: WordMatrix, weights: &[u8]) -> Vec<u8> {
    let (mut packed, row_len) = (vec![0; matrix.weights() * WORD], weights.len() / matrix.outputs);
    let run_len = row_len / (matrix.runs[0] * matrix.runs[1]);
    for (output, row) in weights.chunks(row_len).enumerate() {
        let (first, stride) = matrix.column(output);
        for (index, word) in row.chunks(run_len).flat_map(|run| run.chunks(WORD)).enumerate() {
            packed[(first + index * stride) * WORD..][..word.len()].copy_from_slice(word);
        }
    }
    packed
}

/// The runs of a convolution in 16 bits are whole words, so it is packed as a dense layer is.
pub(super) fn int16_layer(layer: &Layer, weights: &[f32], bias: &[f32]) -> PackedLayer {
    let matrix = matrix(&Stencil::of_rows(*layer, 1));
    let (steps, multiples) = int16::round_weights(weights, layer.inputs);
    let floats = [&steps, bias].map(|floats| padded(floats, matrix.columns));
    PackedLayer { bias: floats.concat(), weights: words(matrix, &bytes(&multiples)) }
}

/// An 8-bit layer's weights, and the fields of the runtime's `Channels`.
pub struct PackedFilter {
    pub weights: Vec<u8>,
    pub channels: [Vec<u8>; 4],
}

/// `None` for a sum, which has no weights.
pub fn int8_filter(
    stencil: &Stencil,
    zero_point: u8,
    channels: &[Channel],
    parameters: &Parameters,
) -> Option<PackedFilter> {
    let layer = stencil.filter.layer()?;
    let weights = numbers::map(parameters.embedded(layer.weights)?, |weight| weight as i8);
    let bias = |(channel, row): (&Channel, &[i8])| {
        let sum = row.iter().fold(0i32, |sum, &weight| sum.wrapping_add(weight.into()));
        channel.bias.wrapping_sub(sum.wrapping_mul(zero_point.into()))
    };
    let biases = Vec::from_iter(channels.iter().zip(weights.chunks(layer.inputs)).map(bias));
    let len = with_slack(channels.len());
    let channels = [
        padded(&biases, len),
        padded(&numbers::map(channels, |channel| channel.multiplier.mantissa), len),
        padded(&numbers::map(channels, |channel| channel.multiplier.left), len),
        padded(&numbers::map(channels, |channel| channel.multiplier.right), len),
    ];
    let weights = if matches!(stencil.filter, Filter::Full(_)) {
        words(matrix(stencil), &bytes(&weights))
    } else {
        let by_tap =
            (0..layer.inputs).flat_map(|tap| weights[tap..].iter().step_by(layer.inputs).copied());
        padded(&Vec::from_iter(by_tap), with_slack(weights.len()))
    };
    Some(PackedFilter { weights, channels })
}
