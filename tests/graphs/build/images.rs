//! The steps that slide or loop along a tensor's axes after the first, which is its channels.

use crate::draw::{Draw, Step, Tensor};
use crate::onnx::Attribute::{self, Int, Ints, Text};
use crate::onnx::Name;

#[rustfmt::skip]
pub const STEPS: [Step; 8] =
    [convolution, convolution, convolution, residual, depthwise, pooling, transposed, recurrent];

/// How a kernel moves along each axis.
#[derive(Default)]
struct Geometry {
    kernel: Vec<usize>,
    strides: Vec<i64>,
    dilations: Vec<i64>,
    pads: [Vec<i64>; 2],
    places: Vec<usize>,
}

impl Draw {
    /// Channels, and one or two further axes.
    pub fn image_shape(&mut self) -> Vec<usize> {
        let channels = self.size(self.largest / 12);
        let width = self.size((self.largest / channels).min(33));
        let height = self.size((self.largest / channels / width).min(9));
        if height == 1 { vec![channels, width] } else { vec![channels, height, width] }
    }

    fn image(&mut self, x: &Tensor) -> Tensor {
        if x.dims.len() > 1 {
            return x.clone();
        }
        let shape = self.model.ints(&[0, 1, x.len() as i64]);
        x.moved(self.model.node("Reshape", &[x.name, shape]), vec![1, x.len()])
    }

    fn geometry(&mut self, x: &Tensor, keeps_size: bool) -> Geometry {
        let mut all = Geometry::default();
        for &size in &x.dims[1..] {
            let (taps, dilation) = (self.choice(&[1, 2, 3, 3, 5]), self.choice(&[1, 1, 1, 2]));
            let (reach, stride) = ((taps - 1) * dilation, self.choice(&[1, 1, 2, 3]));
            let before = self.random.usize(..taps);
            let (stride, after) = match keeps_size {
                true => (1, reach - before),
                false => (
                    stride,
                    self.random.usize(..taps).max((reach + 1).saturating_sub(before + size)),
                ),
            };
            all.kernel.push(taps);
            all.strides.push(stride as i64);
            all.dilations.push(dilation as i64);
            all.pads[0].push(before as i64);
            all.pads[1].push(after as i64);
            all.places.push((before + size + after - reach - 1) / stride + 1);
        }
        all
    }

    fn slide(
        &mut self,
        operator: &str,
        inputs: &[Name],
        geometry: &Geometry,
        own: (&str, Attribute),
    ) -> Name {
        let Geometry { strides, dilations, pads, .. } = geometry;
        let pads = pads.concat();
        let attributes = [
            ("strides", Ints(strides)),
            ("dilations", Ints(dilations)),
            ("pads", Ints(&pads)),
            own,
        ];
        self.model.node_with(operator, inputs, &attributes)
    }

    fn convolve(
        &mut self,
        x: &Tensor,
        outputs: usize,
        groups: usize,
        geometry: &Geometry,
    ) -> Tensor {
        let dims = [&[outputs, x.dims[0] / groups], &geometry.kernel[..]].concat();
        let terms = dims[1..].iter().product::<usize>() as f32;
        let inputs =
            [x.name, self.constant(&dims, terms.sqrt().recip()), self.constant(&[outputs], 1.0)];
        let count = self.random.usize(2..=3);
        let y = self.slide("Conv", &inputs[..count], geometry, ("group", Int(groups as i64)));
        Tensor { dims: [&[outputs], &geometry.places[..]].concat(), ..x.rounded(self.activated(y)) }
    }

    fn activated(&mut self, x: Name) -> Name {
        let activation = self.choice(&[None, Some("Relu"), Some("LeakyRelu"), Some("Tanh")]);
        activation.map_or(x, |activation| self.model.node(activation, &[x]))
    }
}

fn convolution(d: &mut Draw, x: &Tensor) -> Tensor {
    let x = d.image(x);
    let geometry = d.geometry(&x, false);
    let groups = if x.dims[0].is_multiple_of(2) { d.choice(&[1, 1, 1, 2]) } else { 1 };
    let outputs = d.size(d.largest / groups / geometry.places.iter().product::<usize>());
    d.convolve(&x, groups * outputs, groups, &geometry)
}

fn residual(d: &mut Draw, x: &Tensor) -> Tensor {
    let x = d.image(x);
    let geometry = d.geometry(&x, true);
    let y = d.convolve(&x, x.dims[0], 1, &geometry).name;
    let sum = d.model.node("Add", &[x.name, y]);
    x.rounded(d.activated(sum))
}

fn depthwise(d: &mut Draw, x: &Tensor) -> Tensor {
    let x = d.image(x);
    let (geometry, multiplier) = (d.geometry(&x, false), d.choice(&[1, 1, 2]));
    d.convolve(&x, multiplier * x.dims[0], x.dims[0], &geometry)
}

fn pooling(d: &mut Draw, x: &Tensor) -> Tensor {
    let x = d.image(x);
    let mut geometry = d.geometry(&x, false);
    // Dilated taps might all be padding.
    while geometry.dilations.contains(&2) {
        geometry = d.geometry(&x, false);
    }
    let kernel: Vec<i64> = geometry.kernel.iter().map(|&taps| taps as i64).collect();
    let operator = d.choice(&["MaxPool", "AveragePool"]);
    let y = d.slide(operator, &[x.name], &geometry, ("kernel_shape", Ints(&kernel)));
    Tensor { dims: [&x.dims[..1], &geometry.places[..]].concat(), ..x.rounded(y) }
}

fn transposed(d: &mut Draw, x: &Tensor) -> Tensor {
    let x = d.image(x);
    let (taps, axes) = (d.choice(&[2, 3, 4]), x.dims.len() - 1);
    let pad = (taps - 1) / 2;
    let places: Vec<usize> =
        x.dims[1..].iter().map(|size| 2 * (size - 1) + taps - 2 * pad).collect();
    let outputs = d.size(d.largest / places.iter().product::<usize>());
    let geometry = Geometry {
        kernel: vec![taps; axes],
        strides: vec![2; axes],
        dilations: vec![1; axes],
        pads: [(); 2].map(|()| vec![pad as i64; axes]),
        places,
    };
    let dims = [&[x.dims[0], outputs], &geometry.kernel[..]].concat();
    let weights = d.constant(&dims, ((x.dims[0] * taps) as f32).sqrt().recip());
    let y = d.slide("ConvTranspose", &[x.name, weights], &geometry, ("group", Int(1)));
    Tensor { dims: [&[outputs], &geometry.places[..]].concat(), ..x.rounded(y) }
}

fn recurrent(d: &mut Draw, x: &Tensor) -> Tensor {
    let cell = d.choice(&[("LSTM", 4), ("GRU", 3), ("RNN", 1)]);
    let cells = d.size(d.largest / 2 / x.dims[0]).min(33);
    cells_along_first_axis(d, x, cell, cells)
}

/// Its weights outgrow L1, which changes how it runs.
pub fn wide_lstm(d: &mut Draw, x: &Tensor) -> Tensor {
    let cells = d.choice(&[47, 48, 49]);
    cells_along_first_axis(d, x, ("LSTM", 4), cells)
}

/// All the other axes are each step's inputs.
fn cells_along_first_axis(
    d: &mut Draw,
    x: &Tensor,
    (operator, gates): (&str, usize),
    cells: usize,
) -> Tensor {
    let (direction, directions) = d.choice(&[("forward", 1), ("reverse", 1), ("bidirectional", 2)]);
    let (steps, inputs) = (x.dims[0], x.len() / x.dims[0]);
    let shape = d.model.ints(&[0, steps as i64, inputs as i64]);
    let rows = d.model.node("Reshape", &[x.name, shape]);
    let [of_input, of_state] = [inputs, cells].map(|terms| {
        d.constant(&[directions, gates * cells, terms], (terms as f32).sqrt().recip())
    });
    let attributes =
        [("hidden_size", Int(cells as i64)), ("direction", Text(direction)), ("layout", Int(1))];
    let y = d.model.node_with(operator, &[rows, of_input, of_state], &attributes);
    match d.choice(&[None, None, Some(0), Some(steps as i64 - 1)]) {
        Some(step) => Tensor {
            dims: vec![1, directions, cells],
            ..x.rounded(d.model.slice(y, 1, [step, step + 1, 1]))
        },
        None => Tensor { dims: vec![steps, directions, cells], ..x.rounded(y) },
    }
}
