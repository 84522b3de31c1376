//! NAM's WaveNet: arrays of dilated residual layers, whose activations add up to the output.

use super::weights::Weights;
use super::{activation, expect_width, ungrouped};
use crate::audio::activation::Activation;
use crate::audio::layer::{Operation, Residual};
use crate::audio::{dilation, layer_list, no_other_keys, not_computed, width};
use crate::error::Refusal;
use crate::graph::{Taps, Unary};
use crate::json::{Json, Kind, Object};
use crate::tensors::refusals::damaged;

/// Parts of a layer that the trainer lists even when they are off.
const SWITCHES: [&str; 9] = [
    "head1x1",
    "conv_pre_film",
    "conv_post_film",
    "input_mixin_pre_film",
    "input_mixin_post_film",
    "activation_pre_film",
    "activation_post_film",
    "layer1x1_post_film",
    "head1x1_post_film",
];

/// The widths that an array is given.
#[derive(Clone, Copy)]
struct Widths {
    audio: usize,
    channels: usize,
    /// Of the head before it.
    sum: Option<usize>,
}

pub fn read(config: &mut Object, inputs: usize, weights: &mut Weights) -> Result<(), Refusal> {
    if let Some(part) = config.take("condition_dsp").or(config.take("head")) {
        return Err(not_computed(part));
    }
    let mut widths = Widths { audio: inputs, channels: inputs, sum: None };
    for array in layer_list(&config.require("layers")?)? {
        widths = layer_array(&array, widths, weights)?;
    }
    // The last weight overrides it.
    config.take("head_scale");
    let scale = weights.take(&[1]);
    weights.push(Operation::Scale("head_scale", scale), None)
}

fn layer_array(whole: &Json, given: Widths, weights: &mut Weights) -> Result<Widths, Refusal> {
    let mut array = whole.object()?;
    refuse_extras(&mut array)?;
    expect_width(&array.require("input_size")?, given.channels)?;
    expect_width(&array.require("condition_size")?, given.audio)?;
    let channels = width(&array.require("channels")?)?;
    let bottleneck = array.take_or("bottleneck", channels, width)?;
    if let Some(sum) = given.sum.filter(|&sum| sum != bottleneck) {
        return Err(damaged(format!("{whole} adds {bottleneck} channels to a head of {sum}")));
    }
    let has_projection = array.take_or("layer1x1", true, |layer| {
        let mut layer = layer.object()?;
        ungrouped(&mut layer, "groups")?;
        let is_active = layer.require("active")?.boolean()?;
        no_other_keys(layer).map(|()| is_active)
    })?;

    let rechannel = weights.dense([given.channels, channels], false);
    weights.push(Operation::Rechannel(rechannel), None)?;

    let dilations = layer_list(&array.require("dilations")?)?;
    let count = dilations.len();
    let kernel_sizes = match array.take("kernel_size") {
        Some(size) if array.get("kernel_sizes").is_some() => {
            return Err(damaged(format!("it has both {size} and `kernel_sizes`")));
        }
        Some(size) => size,
        None => array.require("kernel_sizes")?,
    };
    let kernel_sizes = each_layer(&kernel_sizes, count, width)?;
    let activations = array.require("activation")?;
    let activations = each_layer(&activations, count, |one| activation::read(one, bottleneck))?;
    let gates = gates(&mut array, count, bottleneck)?;
    for (index, (activation, gate)) in activations.into_iter().zip(gates).enumerate() {
        let taps = Taps::causal(kernel_sizes[index], dilation(&dilations[index])?);
        let sums = if gate.is_some() { 2 * bottleneck } else { bottleneck };
        let dilated = weights.convolution([channels, sums], taps, true);
        let mixin = weights.take(&[sums, given.audio]);
        let projection = has_projection.then(|| weights.dense([bottleneck, channels], true));
        let layer = Residual { dilated, mixin, activation, gate, projection };
        weights.push(Operation::Residual(Box::new(layer)), None)?;
    }

    let (outputs, taps, has_bias) = head(&mut array)?;
    let head = weights.convolution([bottleneck, outputs], taps, has_bias);
    weights.push(Operation::Head(head), None)?;
    no_other_keys(array)?;
    Ok(Widths { channels, sum: Some(outputs), ..given })
}

fn refuse_extras(array: &mut Object) -> Result<(), Refusal> {
    for switch in SWITCHES.into_iter().filter_map(|key| array.take(key)) {
        let is_active = match switch.kind() {
            Kind::Object => switch.object()?.take_or("active", true, Json::boolean)?,
            _ => switch.boolean()?,
        };
        if is_active {
            return Err(not_computed(switch));
        }
    }
    ungrouped(array, "groups_input")?;
    ungrouped(array, "groups_input_mixin")?;
    // Such a network can also run on fewer channels. With all of them, it is like any other.
    if let Some(slimmable) = array.take("slimmable")
        && let Some(method) = slimmable.object()?.take("method")
        && method.string()? != "slice_channels_uniform"
    {
        return Err(not_computed(format!("{} in {method}", method.shown())));
    }
    Ok(())
}

/// A setting that is a list with an entry for each of so many layers, or one value for all.
fn each_layer<'a, T: Clone>(
    setting: &Json<'a>,
    layers: usize,
    read: impl Fn(&Json<'a>) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    if setting.kind() != Kind::List {
        return Ok(vec![read(setting)?; layers]);
    }
    match setting.list()? {
        list if list.len() == layers => list.iter().map(read).collect(),
        list => Err(damaged(format!("{setting} has {} entries for {layers} layers", list.len()))),
    }
}

/// The gate of each layer.
fn gates(
    array: &mut Object,
    layers: usize,
    channels: usize,
) -> Result<Vec<Option<Activation>>, Refusal> {
    let sigmoid = Some(Activation::Unary(Unary::Sigmoid));
    let is_gated = array.take_or("gated", false, Json::boolean)?;
    let secondary = array.take("secondary_activation");
    let Some(modes) = array.take("gating_mode") else {
        return match secondary.filter(|_| is_gated) {
            Some(secondary) => Err(not_computed(format!("{secondary} without `gating_mode`"))),
            None => Ok(vec![sigmoid.filter(|_| is_gated); layers]),
        };
    };
    let are_gated = each_layer(&modes, layers, |mode| match mode.string()?.as_str() {
        "gated" => Ok(true),
        "none" => Ok(false),
        _ => Err(not_computed(format!("{} in {mode}", mode.shown()))),
    })?;
    let gates = match secondary {
        Some(secondary) => each_layer(&secondary, layers, |gate| match gate.kind() {
            Kind::Null => Ok(None),
            _ => activation::read(gate, channels).map(Some),
        })?,
        None => vec![sigmoid; layers],
    };
    let gate = |(is_gated, gate): (bool, Option<Activation>)| match gate {
        None if is_gated => Err(damaged(format!("{modes} gates a layer whose gate is null"))),
        gate => Ok(gate.filter(|_| is_gated)),
    };
    are_gated.into_iter().zip(gates).map(gate).collect()
}

/// Its outputs, its taps, and whether it has a bias.
fn head(array: &mut Object) -> Result<(usize, Taps, bool), Refusal> {
    let Some(head) = array.take("head") else {
        let outputs = width(&array.require("head_size")?)?;
        return Ok((outputs, Taps::causal(1, 1), array.require("head_bias")?.boolean()?));
    };
    // The newer form overrides the older.
    array.take("head_size");
    array.take("head_bias");
    let mut head = head.object()?;
    let outputs = width(&head.require("out_channels")?)?;
    let count = width(&head.require("kernel_size")?)?;
    let taps = Taps::causal(count, head.take_or("head_dilation", 1, dilation)?);
    let has_bias = head.require("bias")?.boolean()?;
    no_other_keys(head).map(|()| (outputs, taps, has_bias))
}
