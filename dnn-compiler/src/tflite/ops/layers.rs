//! Dense layers, convolutions and pooling. TFLite has the channels last, and the builder has them
//! second.

use super::movement::reshaped;
use super::slice::margins;
use crate::builder::fault::{Result, invalid, too_large, unsupported};
use crate::builder::tensor::Tensor;
use crate::builder::{Filters, Padding, Pooling, Slide, TensorBuilder};
use crate::limits;
use crate::tflite::dilation;
use crate::tflite::node::{Node, Options, OptionsType};

const BATCH_MATMUL: OptionsType = OptionsType { tag: 101, fields: 3 };
pub const CONV_2D: OptionsType = OptionsType { tag: 1, fields: 7 };
pub const CONV_3D: OptionsType = OptionsType { tag: 106, fields: 8 };
pub const DEPTHWISE: OptionsType = OptionsType { tag: 2, fields: 7 };
pub const FULLY_CONNECTED: OptionsType = OptionsType { tag: 8, fields: 5 };
pub const POOL: OptionsType = OptionsType { tag: 5, fields: 6 };
pub const TRANSPOSE_CONV: OptionsType = OptionsType { tag: 49, fields: 5 };

/// The first field of each table above that has a kernel.
const PADDING: usize = 0;
/// The fields with the strides along the height and the width.
pub const STRIDES: [usize; 2] = [2, 1];

pub fn fully_connected(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, weights) = (node.floats(0)?, node.weight(1)?);
    let (rows, [outputs, _]) = dense_rows(b, node, x, weights)?;
    let sums = b.matmul_swapped((&rows, false), (weights, true))?;
    let Some(bias) = node.bias(2)? else { return Ok(sums) };
    b.add(&sums, &b.reshape(bias, &[(outputs as i64).into()])?)
}

/// `x` as the rows that a dense layer takes, and the sizes of its `weights`.
pub fn dense_rows(
    b: &TensorBuilder,
    node: &Node,
    x: &Tensor,
    weights: &Tensor,
) -> Result<(Tensor, [usize; 2])> {
    let options = node.options(FULLY_CONNECTED)?;
    let (is_shuffled, keeps_axes) = (options.choice(1)? != 0, options.flag(2)?);
    let sizes @ [_, inputs] = sized(weights)?;
    if is_shuffled {
        return Err(unsupported("its weights are shuffled"));
    }
    let flat = [(-1).into(), (inputs as i64).into()];
    Ok((if keeps_axes { x.clone() } else { reshaped(b, x, &flat)? }, sizes))
}

pub fn batch_matmul(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let options = node.options(BATCH_MATMUL)?;
    b.matmul_swapped((node.weight(0)?, options.flag(0)?), (node.weight(1)?, options.flag(1)?))
}

/// The weights are `[outputs, height, width, channels / groups]`.
pub fn conv_2d(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let weights = node.weight(1)?;
    let [.., inputs] = sized::<4>(weights)?;
    let groups = |channels: usize| (channels / inputs).max(1);
    convolve(b, node, &b.transpose(weights, &[0, 3, 1, 2])?, groups, (CONV_2D, [5, 4]))
}

/// The weights are `[1, height, width, outputs]`. As in the interpreter, they decide how many
/// outputs a channel has, and not `depth_multiplier`.
pub fn depthwise(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let weights = node.weight(1)?;
    sized::<4>(weights)?;
    let weights = b.transpose(weights, &[3, 0, 1, 2])?;
    convolve(b, node, &weights, |channels| channels, (DEPTHWISE, [6, 5]))
}

/// The `weights` are in the builder's order, and `dilations` are two fields of the `options`.
fn convolve(
    b: &TensorBuilder,
    node: &Node,
    weights: &Tensor,
    groups: impl Fn(usize) -> usize,
    (options, dilations): (OptionsType, [usize; 2]),
) -> Result<Tensor> {
    let (x, [_, _, height, width]) = (node.floats(0)?, sized(weights)?);
    let (x, weights, slides) = match node.optional(dilation::BLOCK) {
        None => {
            let (options, sizes) = (node.options(options)?, sized::<4>(x)?);
            let slides = slides(&options, &sizes, [height, width], STRIDES, Some(dilations))?;
            (x.clone(), weights.clone(), slides)
        }
        Some(block) => dilated(b, node, weights, &block.ints()?)?,
    };
    let groups = groups(x.shape.dims[x.shape.rank() - 1]);
    let filters = Filters { weights: &weights, bias: node.bias(2)?, groups };
    layer(b, &x, |x| b.slide_filters(x, &slides, filters))
}

/// The input, the weights and the slides of a convolution that [`dilation`] has joined.
pub fn dilated(
    b: &TensorBuilder,
    node: &Node,
    weights: &Tensor,
    block: &[i64],
) -> Result<(Tensor, Tensor, Vec<Slide>)> {
    let mut x = node.floats(0)?.clone();
    let weights = if block.len() == 1 { b.squeeze(weights, &[2])? } else { weights.clone() };
    if [x.shape.rank(), weights.shape.rank()] != [block.len() + 2; 2] {
        return Err(invalid("its block does not fit its input"));
    }
    let ends = |position| margins(node.input(dilation::BLOCK + position)?, block.len());
    let mut slides = Vec::new();
    for (axis, (pads, crops)) in ends(1)?.into_iter().zip(ends(2)?).enumerate() {
        // To crop the result is to pad less.
        let pads = [0, 1].map(|end| pads[end] - crops[end]);
        x = b.pad(&x, axis + 1, pads.map(|pad| pad.min(0)), Padding::Constant, &x.like(0))?;
        let (taps, dilation) = (weights.shape.dims[axis + 2], positive(block[axis])?);
        let pads = pads.map(|pad| pad.max(0) as usize);
        positive((taps * dilation + pads[0] + pads[1]) as i64)?;
        slides.push(Slide { taps, dilation, stride: 1, pads });
    }
    Ok((x, weights, slides))
}

/// The weights are `[depth, height, width, channels, outputs]`.
pub fn conv_3d(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, weights, options) = (node.floats(0)?, node.weight(1)?, node.options(CONV_3D)?);
    let (_, [depth, height, width, _, _]) = (sized::<5>(x)?, sized(weights)?);
    let slides =
        slides(&options, &x.shape.dims, [depth, height, width], [1, 3, 2], Some([5, 7, 6]))?;
    let weights = &b.transpose(weights, &[4, 3, 0, 1, 2])?;
    let filters = Filters { weights, bias: node.bias(2)?, groups: 1 };
    layer(b, x, |x| b.slide_filters(x, &slides, filters))
}

/// The first input is the result's shape. The padding is that of the convolution from that shape.
pub fn transpose_conv(b: &TensorBuilder, node: &Node) -> Result<Tensor> {
    let (x, weights, options) = (node.floats(2)?, node.weight(1)?, node.options(TRANSPOSE_CONV)?);
    let ([_, rows, columns, _], [_, height, width, _]) = (sized(x)?, sized(weights)?);
    let result = b.shape_from(node.input(0)?.sizes()?)?;
    if result.rank() != 4 || result.len() == 0 {
        return Err(invalid("its result is not an image"));
    }
    let mut slides = slides(&options, &result.dims, [height, width], STRIDES, None)?;
    let mut extra = [0; 2];
    for (axis, (slide, size)) in slides.iter_mut().zip([rows, columns]).enumerate() {
        let whole = (size - 1) * slide.stride + slide.taps;
        let wanted = slide.pads[0] + result.dims[axis + 1];
        x.shape.refuse_batch_among(&[axis + 1])?;
        (slide.pads[1], extra[axis]) = (whole.saturating_sub(wanted), wanted.saturating_sub(whole));
    }
    let filters =
        Filters { weights: &b.transpose(weights, &[3, 0, 1, 2])?, bias: node.bias(3)?, groups: 1 };
    layer(b, x, |x| b.slide_transposed(x, &slides, &extra, filters))
}

pub fn pool(b: &TensorBuilder, node: &Node, pooling: Pooling) -> Result<Tensor> {
    let (x, options) = (node.floats(0)?, node.options(POOL)?);
    let kernel = [positive(options.int(4)?)?, positive(options.int(3)?)?];
    let slides = slides(&options, &sized::<4>(x)?, kernel, STRIDES, None)?;
    layer(b, x, |x| b.pool(x, &slides, pooling))
}

/// Applies `slide` to `x` with its channels second.
fn layer(
    b: &TensorBuilder,
    x: &Tensor,
    slide: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    b.channels_last(&slide(&b.channels_first(x)?)?)
}

/// How a kernel moves along the axes after the first of `sizes`. The last two arguments are fields.
pub fn slides<const N: usize>(
    options: &Options,
    sizes: &[usize],
    kernel: [usize; N],
    strides: [usize; N],
    dilations: Option<[usize; N]>,
) -> Result<Vec<Slide>> {
    let slide = |axis: usize| {
        let (taps, stride) = (kernel[axis], positive(options.int(strides[axis])?)?);
        let dilation = dilations.map_or(Ok(1), |fields| options.or(fields[axis], 1i32))?;
        let dilation = positive(dilation.into())?;
        positive((taps * dilation) as i64)?;
        match options.choice(PADDING)? {
            0 => Ok(Slide::same(taps, dilation, stride, sizes[axis + 1], true)),
            1 => Ok(Slide { taps, dilation, stride, pads: [0, 0] }),
            _ => Err(invalid("its padding is neither SAME nor VALID")),
        }
    };
    (0..N).map(slide).collect()
}

/// A size in an option.
pub fn positive(number: i64) -> Result<usize> {
    match usize::try_from(number) {
        Ok(size @ 1..=limits::STATE) => Ok(size),
        Ok(0) | Err(_) => Err(invalid(format!("it has a size or a stride of {number}"))),
        Ok(_) => {
            Err(too_large(format!("it has a size or a stride past the limit of {}", limits::STATE)))
        }
    }
}

/// The sizes of a tensor that must have `N` axes, and some numbers.
pub fn sized<const N: usize>(x: &Tensor) -> Result<[usize; N]> {
    let sizes = x.shape.dims[..].try_into().ok().filter(|_| x.shape.len() > 0);
    sizes.ok_or_else(|| {
        invalid(format!("it has the shape {:?} where it needs {N} axes", x.shape.dims))
    })
}
