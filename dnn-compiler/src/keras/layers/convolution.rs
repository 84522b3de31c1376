//! Convolutions. Keras keeps a kernel as `[taps…, inputs, outputs]`.

use super::activation::Activation;
use super::{Layout, computing, features};
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::builder::{Filters, Slide};
use crate::keras::call::Call;
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};
use crate::keras::settings::{lacks, natural, per_axis};

#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Valid,
    Same,
    Causal,
}

/// How a kernel or a pool moves.
pub struct Window {
    pub layout: Layout,
    /// Without pads, which depend on the input's size.
    slides: Vec<Slide>,
    padding: Padding,
}

impl Window {
    pub fn of_pool(layer: &mut Definition) -> Result<Self> {
        let layout = Layout::of(layer)?;
        let taps =
            layer.settings.counts("pool_size", layout.rank)?.ok_or_else(|| lacks("pool_size"))?;
        Self::new(layer, layout, [taps.clone(), taps, vec![1; layout.rank]])
    }

    fn of_kernel(layer: &mut Definition) -> Result<Self> {
        if layer.writer.is_theano {
            return Err(unsupported("it was trained with Theano, which flips a kernel"));
        }
        let layout = Layout::of(layer)?;
        let (settings, ones) = (&mut layer.settings, vec![1; layout.rank]);
        let taps =
            settings.counts("kernel_size", layout.rank)?.ok_or_else(|| lacks("kernel_size"))?;
        let dilations = settings.counts("dilation_rate", layout.rank)?.unwrap_or(ones.clone());
        Self::new(layer, layout, [taps, ones, dilations])
    }

    fn new(
        layer: &mut Definition,
        layout: Layout,
        [taps, default_strides, dilations]: [Vec<usize>; 3],
    ) -> Result<Self> {
        let strides = layer.settings.counts("strides", layout.rank)?.unwrap_or(default_strides);
        let choices =
            [("valid", Padding::Valid), ("same", Padding::Same), ("causal", Padding::Causal)];
        let padding =
            layer.settings.choice("padding", &choices[..2 + usize::from(layout.rank == 1)])?;
        let slide = |at: usize| Slide {
            taps: taps[at],
            dilation: dilations[at],
            stride: strides[at],
            pads: [0, 0],
        };
        let slides: Vec<Slide> = (0..layout.rank).map(slide).collect();
        if slides.iter().any(|slide| slide.reach() > i32::MAX as usize) {
            return Err(invalid("its kernel is larger than any input"));
        }
        Ok(Self { layout, slides, padding })
    }

    /// Over `x`, which has its channels first.
    pub fn slides(&self, x: &Tensor) -> Vec<Slide> {
        let padded = |(&slide, &size): (&Slide, &usize)| match self.padding {
            Padding::Valid => slide,
            Padding::Same => Slide::same(slide.taps, slide.dilation, slide.stride, size, true),
            Padding::Causal => Slide { pads: [slide.reach(), 0], ..slide },
        };
        self.slides.iter().zip(&x.shape.dims[2..]).map(padded).collect()
    }

    fn taps(&self) -> Vec<usize> {
        self.slides.iter().map(|slide| slide.taps).collect()
    }

    /// Convolves each channel by itself, with `multiplier` kernels.
    fn depthwise(
        &self,
        call: &Call,
        x: &Tensor,
        role: &str,
        multiplier: usize,
        has_bias: bool,
    ) -> Result<Tensor> {
        let (taps, groups) = (self.taps(), features(x, 1)?);
        let kernel = call.layer.weight(role, &[&taps[..], &[groups, multiplier]].concat())?;
        let outputs = groups * multiplier;
        let kernel = kernel.with_shape(Shape::of([&taps[..], &[1, outputs]].concat()));
        let bias = if has_bias { call.layer.optional_weight("bias", &[outputs])? } else { None };
        let weights = &taps_last(call, &kernel)?;
        call.b.slide_filters(x, &self.slides(x), Filters { weights, bias: bias.as_ref(), groups })
    }
}

/// `[taps…, a, b]` as `[b, a, taps…]`.
fn taps_last(call: &Call, kernel: &Tensor) -> Result<Tensor> {
    let taps = kernel.shape.rank() - 2;
    call.b.transpose(kernel, &Vec::from_iter([taps + 1, taps].into_iter().chain(0..taps)))
}

fn convolve(
    call: &Call,
    x: &Tensor,
    slides: &[Slide],
    role: &str,
    [outputs, groups]: [usize; 2],
) -> Result<Tensor> {
    let taps = slides.iter().map(|slide| slide.taps);
    let dims = Vec::from_iter(taps.chain([features(x, 1)? / groups, outputs]));
    let kernel = call.layer.weight(role, &dims)?;
    let weights = &taps_last(call, &kernel)?;
    let bias = call.layer.optional_weight("bias", &[outputs])?;
    call.b.slide_filters(x, slides, Filters { weights, bias: bias.as_ref(), groups })
}

/// A layer whose `kernels` are applied by `slide`, which is given its input with channels first.
fn convolution(
    layer: &mut Definition,
    window: Window,
    kernels: &'static str,
    slide: impl Fn(&Call, &Window, &Tensor) -> Result<Tensor> + 'static,
) -> Flawed<Body> {
    // Keras 2 writes this setting for every kind, but only a plain convolution heeds it.
    if layer.settings.count_or("groups", 1)? > 1 {
        return Err(unsupported("it has `groups`, and is not a plain convolution").into());
    }
    layer.variables(kernels);
    layer.variable_if("use_bias", "bias")?;
    let activation = Activation::of(layer, "activation")?;
    computing(move |call, x| {
        let y = window.layout.channels_first(call.b, x, |x| slide(call, &window, x))?;
        activation.apply(call, &y)
    })
}

pub fn plain(layer: &mut Definition) -> Flawed<Body> {
    let window = Window::of_kernel(layer)?;
    let sizes = [layer.settings.count("filters")?, layer.settings.count_or("groups", 1)?];
    convolution(layer, window, "kernel", move |call, window, x| {
        convolve(call, x, &window.slides(x), "kernel", sizes)
    })
}

pub fn depthwise(layer: &mut Definition) -> Flawed<Body> {
    let window = Window::of_kernel(layer)?;
    let multiplier = layer.settings.count_or("depth_multiplier", 1)?;
    convolution(layer, window, "kernel", move |call, window, x| {
        window.depthwise(call, x, "kernel", multiplier, true)
    })
}

pub fn separable(layer: &mut Definition) -> Flawed<Body> {
    let window = Window::of_kernel(layer)?;
    let multiplier = layer.settings.count_or("depth_multiplier", 1)?;
    let outputs = layer.settings.count("filters")?;
    convolution(layer, window, "depthwise_kernel pointwise_kernel", move |call, window, x| {
        let spread = window.depthwise(call, x, "depthwise_kernel", multiplier, false)?;
        let points = vec![Slide::POINT; window.layout.rank];
        convolve(call, &spread, &points, "pointwise_kernel", [outputs, 1])
    })
}

pub fn transposed(layer: &mut Definition) -> Flawed<Body> {
    let window = Window::of_kernel(layer)?;
    if window.padding == Padding::Causal {
        return Err(invalid("it is transposed and `causal`").into());
    }
    let outputs = layer.settings.count("filters")?;
    let each = |value: &_| per_axis(value, window.layout.rank, natural);
    let given = layer.settings.read("output_padding", "a number for each axis", each)?;
    let margins = |(at, slide): (usize, &Slide)| {
        let span = slide.reach() + 1;
        // How many more outputs there are than the strides between the inputs make.
        let growth = match (window.padding, given.as_ref().map(|given| given[at])) {
            (Padding::Same, None) => slide.stride,
            (Padding::Same, Some(extra)) => span % 2 + extra,
            (_, None) => span.max(slide.stride),
            (_, Some(extra)) => span + extra,
        };
        let cropped = span.saturating_sub(growth);
        (Slide { pads: [cropped / 2, cropped.div_ceil(2)], ..*slide }, growth.saturating_sub(span))
    };
    let (slides, extra): (Vec<_>, Vec<_>) = window.slides.iter().enumerate().map(margins).unzip();
    convolution(layer, window, "kernel", move |call, window, x| {
        let dims = [window.taps(), vec![outputs, features(x, 1)?]].concat();
        let kernel = call.layer.weight("kernel", &dims)?;
        let weights = &taps_last(call, &kernel)?;
        let bias = call.layer.optional_weight("bias", &[outputs])?;
        let filters = Filters { weights, bias: bias.as_ref(), groups: 1 };
        call.b.slide_transposed(x, &slides, &extra, filters)
    })
}
