//! The steps that read earlier time steps, in a graph whose first axis is time.

use crate::draw::{Draw, Step, Tensor};
use crate::onnx::Attribute::{Int, Ints};
use crate::onnx::Name;

/// The first three have no feedback, so a graph of only those runs in blocks.
pub const STEPS: [Step; 5] = [shift, convolution, convolution, cell, running_sum];

impl Draw {
    fn reshaped(&mut self, x: Name, dims: &[i64]) -> Name {
        let shape = self.model.ints(dims);
        self.model.node("Reshape", &[x, shape])
    }

    /// Rows of numbers, with the axes of `like`.
    fn unflattened(&mut self, rows: Name, like: &Tensor) -> Name {
        let dims = [-1].into_iter().chain(like.dims.iter().map(|&size| size as i64));
        self.reshaped(rows, &dims.collect::<Vec<_>>())
    }

    /// Seldom long enough for a ring.
    fn delay(&mut self) -> i64 {
        self.choice(&[1, 1, 2, 5, 17, 64])
    }
}

/// A value beside what it was some steps ago.
fn shift(d: &mut Draw, x: &Tensor) -> Tensor {
    let (delay, mut pads) = (d.delay(), vec![0; 2 * (1 + x.dims.len())]);
    pads[0] = delay;
    let (pads, before) = (d.model.ints(&pads), d.model.float(0.25));
    let padded = d.model.node("Pad", &[x.name, pads, before]);
    let earlier = d.model.slice(padded, 0, [0, -delay, 1]);
    x.rounded(d.model.node("Sub", &[x.name, earlier]))
}

/// With all of a step's numbers as its channels, in one group or in one for each.
fn convolution(d: &mut Draw, x: &Tensor) -> Tensor {
    let (channels, taps, dilation) = (x.len(), d.choice(&[2, 3]), d.delay());
    let groups = d.choice(&[1, 1, channels]);
    let rows = d.reshaped(x.name, &[1, -1, channels as i64]);
    let columns = d.model.node_with("Transpose", &[rows], &[("perm", Ints(&[0, 2, 1]))]);
    let terms = channels / groups * taps;
    let weights = d.constant(&[channels, channels / groups, taps], (terms as f32).sqrt().recip());
    let pads = [dilation * (taps as i64 - 1), 0];
    let attributes =
        [("dilations", Ints(&[dilation])), ("group", Int(groups as i64)), ("pads", Ints(&pads))];
    let columns = d.model.node_with("Conv", &[columns, weights], &attributes);
    let rows = d.model.node_with("Transpose", &[columns], &[("perm", Ints(&[0, 2, 1]))]);
    let (y, twin) = (d.unflattened(rows, x), d.twin(x).name);
    x.rounded(if d.random.bool() { d.model.node("Add", &[y, twin]) } else { y })
}

fn cell(d: &mut Draw, x: &Tensor) -> Tensor {
    let (operator, gates) = d.choice(&[("LSTM", 4), ("GRU", 3), ("RNN", 1)]);
    let (inputs, cells) = (x.len(), d.size(33));
    let rows = d.reshaped(x.name, &[-1, 1, inputs as i64]);
    let [of_input, of_state] = [inputs, cells]
        .map(|terms| d.constant(&[1, gates * cells, terms], (terms as f32).sqrt().recip()));
    let y = d.model.node_with(
        operator,
        &[rows, of_input, of_state],
        &[("hidden_size", Int(cells as i64))],
    );
    Tensor { dims: vec![cells], ..x.rounded(d.reshaped(y, &[-1, cells as i64])) }
}

fn running_sum(d: &mut Draw, x: &Tensor) -> Tensor {
    let (time, factor) = (d.model.int(0), d.model.float(1.0 / 64.0));
    let sums = d.model.node("CumSum", &[x.name, time]);
    x.rounded(d.model.node("Mul", &[sums, factor]))
}
