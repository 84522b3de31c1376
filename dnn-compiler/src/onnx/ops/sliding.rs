//! A stream's convolutions and pooling.

use crate::builder::fault::{Result, invalid, too_large, unsupported};
use crate::builder::shape::size;
use crate::builder::tensor::Tensor;
use crate::builder::{Filters, Pooling, Slide, TensorBuilder};
use crate::limits;
use crate::onnx::node::{OnnxNode, required};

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
    node.choice("auto_pad", &[("NOTSET", ()), ("VALID", ())])?;
    let (filters, slides) = filters(node)?;
    let extra = list(node, "output_padding", slides.len(), 0)?;
    b.slide_transposed(node.input(0)?, &slides, &extra, filters)
}

fn filters<'a>(node: &'a OnnxNode) -> Result<(Filters<'a>, Vec<Slide>)> {
    let (x, weights) = (node.input(0)?, node.weight(1)?);
    if x.kind.is_whole() || weights.kind.computable()?.is_whole() {
        return Err(invalid("it is given integers where it needs floats"));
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
    let x = node.input(0)?;
    let slides = slides(node, x, required("kernel_shape", node.ints("kernel_shape")?)?)?;
    if node.flag("ceil_mode", false)? && slides.iter().any(|slide| slide.stride > 1) {
        return Err(unsupported("it has a `ceil_mode` and a stride"));
    }
    b.pool(x, &slides, pooling)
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

/// How the kernel moves along each axis after the channels.
fn slides(node: &OnnxNode, x: &Tensor, kernel: &[i64]) -> Result<Vec<Slide>> {
    use AutoPad::{Given, Same, Valid};
    let axes = x.shape.rank().saturating_sub(2);
    if axes == 0 || kernel.len() != axes {
        return Err(invalid("its input and its kernel have the wrong numbers of axes"));
    }
    let (kernel, pads) = (checked("taps", kernel, axes, 1)?, list(node, "pads", 2 * axes, 0)?);
    let (strides, dilations) = (list(node, "strides", axes, 1)?, list(node, "dilations", axes, 1)?);
    let modes = [
        ("NOTSET", Given),
        ("VALID", Valid),
        ("SAME_UPPER", Same(true)),
        ("SAME_LOWER", Same(false)),
    ];
    let mode = node.choice("auto_pad", &modes)?;
    if !matches!(mode, Given) && pads.iter().any(|&pad| pad > 0) {
        return Err(invalid("it has both `pads` and `auto_pad`"));
    }

    let slide = |axis: usize| {
        let (taps, dilation, stride) = (kernel[axis], dilations[axis], strides[axis]);
        let slide = Slide { taps, dilation, stride, pads: [pads[axis], pads[axes + axis]] };
        let Same(is_odd_after) = mode else { return slide };
        // How far the kernel's last place is from the input's end.
        let spare = x.shape.dims[axis + 2].saturating_sub(1) % stride;
        let total = slide.reach().saturating_sub(spare);
        let before = if is_odd_after { total / 2 } else { total.div_ceil(2) };
        Slide { pads: [before, total - before], ..slide }
    };
    Ok((0..axes).map(slide).collect())
}
