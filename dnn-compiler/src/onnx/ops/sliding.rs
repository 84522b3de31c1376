//! Convolutions and pooling.

use crate::builder::fault::{Result, invalid, mixes_rows, needs_floats, too_large, unsupported};
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::builder::{Filters, Padding, Pooling, Slide, TensorBuilder};
use crate::limits;
use crate::onnx::node::OnnxNode;

#[derive(Clone, Copy)]
enum AutoPad {
    Given,
    Valid,
    /// The result is as long as the input, and an odd pad goes after it if this is true.
    Same(bool),
}

pub fn conv(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (filters, slides) = filters(node)?;
    b.slide_filters(node.input(0)?, &slides, filters)
}

pub fn conv_transpose(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, (filters, mut slides)) = (node.input(0)?, filters(node)?);
    let extra = list(node, "output_padding", slides.len(), 0)?;
    let given = node.ints("output_shape")?.map(|all| checked("output_shape", all, slides.len(), 1));
    let (given, mode) = (given.transpose()?, auto_pad(node)?);
    for (axis, slide) in slides.iter_mut().enumerate() {
        let size = x.shape.dims[axis + 2];
        let wanted = match (&given, mode) {
            (Some(_), _) if x.shape.batch == Some(axis + 2) => return Err(mixes_rows()),
            (Some(sizes), _) => sizes[axis],
            (None, AutoPad::Same(_)) => size * slide.stride,
            (None, AutoPad::Given | AutoPad::Valid) => continue,
        };
        let whole = size.saturating_sub(1) * slide.stride + extra[axis] + slide.reach() + 1;
        let total = whole.checked_sub(wanted);
        let total =
            total.ok_or_else(|| unsupported("its result is longer than its kernel reaches"))?;
        let before =
            if matches!(mode, AutoPad::Same(true)) { total / 2 } else { total.div_ceil(2) };
        slide.pads = [before, total - before];
    }
    b.slide_transposed(x, &slides, &extra, filters)
}

fn filters<'a>(node: &'a OnnxNode) -> Result<(Filters<'a>, Vec<Slide>)> {
    let (x, weights) = (node.input(0)?, node.weight(1)?);
    if x.kind.is_whole() || weights.kind.computable()?.is_whole() {
        return Err(needs_floats());
    }
    // It repeats the kernel's own shape.
    node.ignore(&["kernel_shape"]);
    let kernel: Vec<i64> = weights.shape.dims.iter().skip(2).map(|&taps| taps as i64).collect();
    let (bias, groups) = (node.optional_bias(2)?, size(node.int("group", 1)?)?);
    Ok((Filters { weights, bias, groups }, slides(node, x, &kernel)?))
}

pub fn max_pool(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    // It concerns only the indices, which are refused.
    node.ignore(&["storage_order"]);
    pool(b, node, Pooling::Max)
}

pub fn average_pool(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let counts_padding = node.flag("count_include_pad", false)?;
    pool(b, node, if counts_padding { Pooling::Mean } else { Pooling::MeanWithoutPadding })
}

fn pool(b: &TensorBuilder, node: &OnnxNode, pooling: Pooling) -> Result<Tensor> {
    let mut x = node.input(0)?.clone();
    let mut slides = slides(node, &x, node.required_ints("kernel_shape")?)?;
    // With `auto_pad`, the standard's sizes are the same either way.
    let rounds_up = node.flag("ceil_mode", false)? && matches!(auto_pad(node)?, AutoPad::Given);
    let overhang = |(slide, &size): (&Slide, _)| if rounds_up { overhang(*slide, size) } else { 0 };
    let overhangs: Vec<usize> = slides.iter().zip(&x.shape.dims[2..]).map(overhang).collect();
    // A mean never counts the overhang, so the padding that it does count must be input.
    let splits_padding = pooling == Pooling::Mean && overhangs.iter().any(|&more| more > 0);
    for ((axis, slide), more) in (2..).zip(&mut slides).zip(overhangs) {
        if splits_padding {
            let pads = std::mem::take(&mut slide.pads).map(|count| count as i64);
            x = b.pad(&x, axis, pads, Padding::Constant, &Tensor::float(0.0))?;
        }
        slide.pads[1] += more;
    }
    b.pool(&x, &slides, if splits_padding { Pooling::MeanWithoutPadding } else { pooling })
}

/// The padding that `ceil_mode` adds, for one more place that starts before the input ends.
fn overhang(slide: Slide, size: usize) -> usize {
    let start = slide.places(size) * slide.stride;
    let more = (start + slide.reach() + 1).saturating_sub(slide.padded(size));
    if more < slide.stride && start < slide.pads[0] + size { more } else { 0 }
}

/// `numbers` as sizes, if there are `count` of them and none is below `least`.
fn checked(name: &str, numbers: &[i64], count: usize, least: i64) -> Result<Vec<usize>> {
    if numbers.len() != count || numbers.iter().any(|&number| number < least) {
        return Err(invalid(format!("its `{name}` do not fit its input")));
    }
    let limit = limits::STATE;
    if numbers.iter().any(|&number| number > limit as i64) {
        return Err(too_large(format!("its `{name}` pass the limit of {limit}")));
    }
    Ok(numbers.iter().map(|&number| number as usize).collect())
}

/// An attribute whose numbers are `least` by default.
fn list(node: &OnnxNode, name: &str, count: usize, least: i64) -> Result<Vec<usize>> {
    checked(name, node.ints(name)?.unwrap_or(&vec![least; count]), count, least)
}

fn auto_pad(node: &OnnxNode) -> Result<AutoPad> {
    use AutoPad::{Given, Same, Valid};
    let modes = [
        ("NOTSET", Given),
        ("VALID", Valid),
        ("SAME_UPPER", Same(true)),
        ("SAME_LOWER", Same(false)),
    ];
    node.choice("auto_pad", &modes)
}

/// How the kernel moves along each axis after the channels.
fn slides(node: &OnnxNode, x: &Tensor, kernel: &[i64]) -> Result<Vec<Slide>> {
    use AutoPad::{Given, Same, Valid};
    let axes = x.shape.rank().saturating_sub(2);
    if axes == 0 || kernel.len() != axes {
        return Err(invalid("its input and its kernel have the wrong numbers of axes"));
    }
    let (kernel, pads) = (checked("taps", kernel, axes, 1)?, list(node, "pads", 2 * axes, 0)?);
    let (strides, dilations) = (list(node, "strides", axes, 1)?, list(node, "dilations", axes, 1)?);
    let mode = auto_pad(node)?;
    if !matches!(mode, Given) && pads.iter().any(|&pad| pad > 0) {
        return Err(invalid("it has both `pads` and `auto_pad`"));
    }

    let slide = |axis: usize| {
        let (taps, dilation, stride) = (kernel[axis], dilations[axis], strides[axis]);
        match mode {
            Same(is_odd_after) => {
                Slide::same(taps, dilation, stride, x.shape.dims[axis + 2], is_odd_after)
            }
            Given | Valid => {
                Slide { taps, dilation, stride, pads: [pads[axis], pads[axes + axis]] }
            }
        }
    };
    Ok((0..axes).map(slide).collect())
}
