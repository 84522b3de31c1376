//! Dense layers, convolutions, pooling and reductions, on codes.

use std::ops::Range;
use std::rc::Rc;

use dnn_layout::fixed_point::{Codomain, LONGEST_AVERAGE, Multiplier};

use super::{TO_INT8, codomain, input, multiplier, result};
use crate::builder::fault::{Result, invalid, too_large, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Data, Tensor};
use crate::builder::{Slide, TensorBuilder};
use crate::error::Refusal;
use crate::graph::quantized::Channel;
use crate::graph::{Filter, Layer, Parameter, Quantized, Reduction, Stencil, Ties};
use crate::numbers;
use crate::tflite::node::{Node, OptionsType};
use crate::tflite::ops::arithmetic::reduce_with;
use crate::tflite::ops::layers::{
    CONV_2D, DEPTHWISE, FULLY_CONNECTED, POOL, STRIDES, dense_rows, dilated, positive, sized,
    slides,
};
use crate::tflite::{dilation, names};

/// Their third input is a bias.
pub const WITH_BIAS: [&str; 3] = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"];

/// Each group of a convolution is an operation.
const MOST_GROUPS: usize = 64;

/// A layer's numbers, output by output.
struct Weights {
    rows: Rc<[f32]>,
    channels: Vec<Channel>,
    zero_point: u8,
    codomain: Codomain,
}

impl Weights {
    /// `codes` has the outputs first, which the file has along `axis`.
    fn of(node: &Node, codes: &Tensor, axis: i32, codomain: Codomain) -> Result<Self> {
        let (info, outputs) = (node.info(1)?, codes.shape.dims[0]);
        let (Some(own), "int8", Data::Floats(rows)) =
            (info.scales, names::of_type(info.kind), &codes.data)
        else {
            return Err(Refusal::new("its weights are not constants of int8", TO_INT8));
        };
        if own.zero_points.iter().any(|zero_point| zero_point != 0) {
            return Err(Refusal::new(
                "its weights have a zero point, which is not supported",
                TO_INT8,
            ));
        } else if own.scales.len() != 1 && (own.scales.len(), own.axis) != (outputs, axis) {
            return Err(invalid("its weights have neither one scale nor one for each output"));
        }
        let biases = node.optional(2).map_or(Ok(vec![0; outputs]), Tensor::ints)?;
        if biases.len() != outputs {
            return Err(invalid("it has not a bias for each output"));
        }
        let (from, to) = (input(node, 0)?, result(node)?);
        let channel = |(bias, scale): (i64, f32)| {
            let unit = match (own.scales.len(), codes.shape.rank()) {
                (1, 2) => f64::from(from.scale * scale),
                _ => f64::from(from.scale) * f64::from(scale),
            };
            let bias = bias.try_into().map_err(|_| invalid("its bias passes 32 bits"))?;
            Ok(Channel { bias, multiplier: multiplier(unit / f64::from(to.scale))? })
        };
        let channels = biases
            .into_iter()
            .zip(own.scales.iter().cycle())
            .map(channel)
            .collect::<Result<_>>()?;
        Ok(Self { rows: Rc::clone(rows), channels, zero_point: from.zero_point, codomain })
    }

    /// The operation that gives some of its `outputs`, and whose geometry follows from their layer.
    fn filter(
        &self,
        b: &TensorBuilder,
        outputs: Range<usize>,
        stencil: impl FnOnce(Layer) -> Stencil,
    ) -> Result<Quantized> {
        let inputs = self.rows.len() / self.channels.len();
        b.reserve(&Shape::of([outputs.len(), inputs]))?;
        let weights =
            numbers::map(&self.rows[outputs.start * inputs..outputs.end * inputs], |code| {
                code - 128.0
            });
        let weights = b.parameter(Parameter::Embedded(weights.into()));
        let layer = Layer::new(inputs, outputs.len(), weights, None);
        let Self { zero_point, codomain, .. } = *self;
        Ok(Quantized::Filter {
            stencil: stencil(layer),
            zero_point,
            channels: self.channels[outputs].into(),
            codomain,
        })
    }
}

pub fn fully_connected(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, codes) = (node.floats(0)?, node.floats(1)?);
    let (x, [outputs, inputs]) = dense_rows(b, node, x, codes)?;
    let last = x.shape.axis(-1)?;
    x.shape.refuse_batch_among(&[last])?;
    if x.shape.dims[last] != inputs {
        return Err(invalid("its weights do not fit its input"));
    }
    let weights = Weights::of(node, codes, 0, codomain(node, FULLY_CONNECTED, 0)?)?;
    let op =
        weights.filter(b, 0..outputs, |layer| Stencil::of_rows(layer, x.shape.len() / inputs))?;
    b.quantized(op, x.shape.with_size(last, outputs), &[&x])
}

/// The weights are `[outputs, height, width, channels / groups]`.
pub fn conv_2d(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let codes = node.floats(1)?;
    let [outputs, height, width, inputs] = sized(codes)?;
    let weights = Weights::of(node, codes, 0, codomain(node, CONV_2D, 3)?)?;
    convolve(b, node, [height, width], (CONV_2D, [5, 4]), |images| {
        let groups = images.channels / inputs;
        if groups * inputs != images.channels || !outputs.is_multiple_of(groups) {
            return Err(invalid("its weights do not fit its input"));
        } else if groups > MOST_GROUPS {
            return Err(too_large(format!("it has more than the limit of {MOST_GROUPS} groups")));
        }
        let count = outputs / groups;
        let of_group = |group: usize| {
            let x = b.slice(&images.x, 3, group * inputs..(group + 1) * inputs)?;
            let outputs = group * count..(group + 1) * count;
            Images::of(x, images.slides)?.filter(b, &weights, outputs, Filter::Full)
        };
        b.concat(&(0..groups).map(of_group).collect::<Result<Vec<_>>>()?, 3)
    })
}

/// The weights are `[1, height, width, outputs]`.
pub fn depthwise(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let codes = node.floats(1)?;
    let [1, height, width, outputs] = sized(codes)? else {
        return Err(invalid("its weights do not start with an axis of 1"));
    };
    let weights =
        Weights::of(node, &b.transpose(codes, &[3, 0, 1, 2])?, 3, codomain(node, DEPTHWISE, 4)?)?;
    convolve(b, node, [height, width], (DEPTHWISE, [6, 5]), |images| {
        let (x, channels) = (&images.x, images.channels);
        if channels == 1 {
            return images.filter(b, &weights, 0..outputs, Filter::Full);
        } else if !outputs.is_multiple_of(channels) {
            return Err(invalid("its weights do not fit its input"));
        }
        let copies = Images::of(b.repeat_each(x, 3, outputs / channels)?, images.slides)?;
        copies.filter(b, &weights, 0..outputs, Filter::Depthwise)
    })
}

/// Gives `filter` the images, and how the `kernel` moves. `dilations` are two fields of the `options`.
fn convolve(
    b: &TensorBuilder,
    node: &Node,
    kernel: [usize; 2],
    (options, dilations): (OptionsType, [usize; 2]),
    filter: impl FnOnce(Images) -> Result<Tensor>,
) -> Result<Tensor> {
    let Some(block) = node.optional(dilation::BLOCK) else {
        let x = node.floats(0)?;
        let slides =
            slides(&node.options(options)?, &sized::<4>(x)?, kernel, STRIDES, Some(dilations))?;
        return filter(Images::of(x.clone(), [slides[0], slides[1]])?);
    };
    let (x, _, slides) =
        dilated(b, node, &b.transpose(node.floats(1)?, &[0, 3, 1, 2])?, &block.ints()?)?;
    match slides[..] {
        [across, along] => filter(Images::of(x, [across, along])?),
        _ => {
            let line = x.with_shape(x.shape.with_ones(1, 1));
            b.squeeze(&filter(Images::of(line, [Slide::POINT, slides[0]])?)?, &[1])
        }
    }
}

pub fn pool(b: &TensorBuilder, node: &Node, reduction: Reduction) -> Result<Tensor> {
    let (x, options) = (node.floats(0)?, node.options(POOL)?);
    let kernel = [positive(options.int(4)?)?, positive(options.int(3)?)?];
    if kernel[0].saturating_mul(kernel[1]) > LONGEST_AVERAGE {
        return Err(too_large(format!(
            "it pools more than the limit of {LONGEST_AVERAGE} numbers"
        )));
    }
    let slides = slides(&options, &sized::<4>(x)?, kernel, STRIDES, None)?;
    let images = input(node, 0).and(Images::of(x.clone(), [slides[0], slides[1]]))?;
    let pooled = images.apply(b, Quantized::Pool(images.stencil(Filter::Pool(reduction))))?;
    let Codomain { low, high, .. } = codomain(node, POOL, 5)?;
    let clip = std::array::from_fn(|code| (code as u8).clamp(low, high));
    b.on_codes(Quantized::Table(Rc::new(clip)), &[&pooled])
}

/// `[images, lines, positions, channels]`, and how a kernel moves over them.
struct Images {
    x: Tensor,
    channels: usize,
    slides: [Slide; 2],
}

impl Images {
    fn of(x: Tensor, slides: [Slide; 2]) -> Result<Self> {
        let [images, lines, positions, channels] = sized(&x)?;
        x.shape.refuse_batch_among(&[1, 2, 3])?;
        let padded = [slides[0].padded(lines), slides[1].padded(positions)];
        // This bounds the memory, and every distance that a kernel must hold in 32 bits.
        Shape::of([images, padded[0], padded[1], channels]).checked_volume()?;
        if slides[0].places(lines) == 0 || slides[1].places(positions) == 0 {
            return Err(invalid("its kernel is larger than its input"));
        }
        let slides = [0, 1].map(|axis| Slide {
            stride: slides[axis].stride.min(padded[axis]),
            dilation: if slides[axis].taps > 1 { slides[axis].dilation } else { 1 },
            ..slides[axis]
        });
        Ok(Self { x, channels, slides })
    }

    fn stencil(&self, filter: Filter) -> Stencil {
        let dims = &self.x.shape.dims;
        Stencil {
            filter,
            images: dims[0],
            sizes: [dims[1], dims[2]],
            channels: self.channels,
            slides: self.slides,
        }
    }

    /// Some `outputs` of a convolution of this `kind`.
    fn filter(
        &self,
        b: &TensorBuilder,
        weights: &Weights,
        outputs: Range<usize>,
        kind: fn(Layer) -> Filter,
    ) -> Result<Tensor> {
        self.apply(b, weights.filter(b, outputs, |layer| self.stencil(kind(layer)))?)
    }

    fn apply(&self, b: &TensorBuilder, op: Quantized) -> Result<Tensor> {
        let mut shape = self.x.shape.clone();
        if let Some(stencil) = op.stencil() {
            let [lines, positions] = stencil.places();
            shape.dims[1..].copy_from_slice(&[lines, positions, stencil.outputs()]);
        }
        b.quantized(op, shape, &[&self.x])
    }
}

pub fn sum(b: &TensorBuilder, node: &Node, is_mean: bool) -> Result<Tensor> {
    let (from, to) = (input(node, 0)?, result(node)?);
    let factor = multiplier(f64::from(from.scale) / f64::from(to.scale))?;
    let codomain = to.codomain([f32::NEG_INFINITY, f32::INFINITY], Ties::AwayFromZero);
    reduce(b, node, Reduction::Sum, |stencil| {
        let multiplier = if is_mean { divided(factor, stencil.terms()) } else { factor };
        Quantized::Filter {
            stencil,
            zero_point: from.zero_point,
            channels: [Channel { bias: 0, multiplier }].into(),
            codomain,
        }
    })
}

/// The interpreter divides the mantissa, once it has moved as much of `count` as it can into the shift.
fn divided(Multiplier { mantissa, left, right }: Multiplier, count: usize) -> Multiplier {
    let exponent = i32::from(left) - i32::from(right);
    let bits = count.ilog2().cast_signed().min(31 + exponent);
    let mantissa = ((i64::from(mantissa) << bits) / count as i64) as i32;
    Multiplier {
        mantissa,
        left: (exponent - bits).max(0) as u8,
        right: (bits - exponent).max(0) as u8,
    }
}

pub fn max(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    if input(node, 0)? != result(node)? {
        return Err(invalid("its input and its result have different scales"));
    }
    reduce(b, node, Reduction::Max, Quantized::Pool)
}

fn reduce(
    b: &TensorBuilder,
    node: &Node,
    reduction: Reduction,
    op: impl Fn(Stencil) -> Quantized,
) -> Result<Tensor> {
    reduce_with(node, |x, axes| {
        x.shape.refuse_batch_among(axes)?;
        if x.shape.len() == 0 {
            return Err(unsupported("its input is empty"));
        }
        // The axes are brought together, after those that come before the last of them.
        let others = x.shape.other_axes(axes);
        let (before, after) =
            others.split_at(others.partition_point(|axis| Some(axis) < axes.last()));
        let sizes = [before, axes, after].map(|axes| x.shape.select(axes).len());
        let shape = x.shape.reduced(axes);
        let op = op(Stencil::of_columns(reduction, sizes));
        b.quantized(op, shape, &[&b.transpose(x, &[before, axes, after].concat())?])
    })
}
