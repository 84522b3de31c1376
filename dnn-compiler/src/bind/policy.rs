//! Holds a chain to what a Stable-Baselines3 archive says that `predict` does.
//!
//! `ignore` waives each setting, by its place in the archive.

use std::borrow::Cow;

use crate::chain::{Binding, LayerKind};
use crate::constants::Number;
use crate::declaration::{Activation, Chain, File, Located, Step, StepKind, Vector};
use crate::error::{Error, Errors, Refusal, Site};
use crate::graph::Unary;
use crate::tensors::policy::{Actions, Policy};
use crate::tensors::{StoredData, StoredTensor, TensorFile};
use crate::text::{printable, quoted};

const ACTIVATION: &str = "data.policy_kwargs";
const OBSERVATIONS: &str = "data.observation_space";
const ACTIONS: &str = "data.action_space";

/// The starts of the names of layers that have the policy's activation, unless they are the last.
const HIDDEN: [&str; 7] = [
    "mlp_extractor.",
    "actor.latent_pi.",
    "actor.mu.",
    "actor_target.mu.",
    "q_net.q_net.",
    "q_net_target.q_net.",
    "quantile_net.quantile_net.",
];
/// And of those that give actions, if they are the last.
const HEADS: [&str; 3] = ["action_net.", "actor.mu.", "actor_target.mu."];

/// What the archive says and the chain does not.
struct Difference {
    setting: &'static str,
    /// Continues "… says that".
    claim: String,
    remedy: String,
    site: Site,
}

/// The file's tensors, and one for each setting that `ignore` names, since it must name tensors.
pub fn with_waivers<'a>(stored: &'a TensorFile, file: &File) -> Cow<'a, [StoredTensor]> {
    let mut tensors = Cow::from(&stored.tensors[..]);
    for setting in [ACTIVATION, OBSERVATIONS, ACTIONS] {
        if stored.policy.is_some() && file.options.waives(setting) {
            let data = StoredData::Other("setting");
            tensors.to_mut().push(StoredTensor { name: setting.into(), shape: Vec::new(), data });
        }
    }
    tensors
}

pub fn confirm(
    policy: &Policy,
    chain: &Chain,
    binding: &Binding,
    file: &File,
) -> Result<(), Error> {
    let steps = chain.flattened();
    let starts = (0..steps.len()).filter(|&at| LayerKind::of(&steps[at].kind).is_some());
    let weights =
        binding.layers.iter().map(|layer| layer.tensors.first().map_or("", String::as_str));
    // Each layer's weight, and the steps from that layer to the end.
    let layers: Vec<_> = weights.zip(starts.map(|at| &steps[at..])).collect();
    let Some(((head, tail), hidden)) = layers.split_last() else { return Ok(()) };
    let is_among = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));

    let mut hidden = hidden.iter().filter(|(name, _)| is_among(name, &HIDDEN));
    let of_head = policy.actions.as_ref().filter(|_| is_among(head, &HEADS));
    let differences = [
        observations(policy, &steps[..steps.len() - layers[0].1.len()], chain.input.site),
        hidden.find_map(|(name, steps)| activation(policy.activation?, name, steps)),
        of_head.and_then(|own| actions(own, tail)),
    ];
    let (mut errors, path) = (Errors::default(), printable(file.path.value.shown()));
    for Difference { setting, claim, remedy, site } in differences.into_iter().flatten() {
        if !file.options.waives(setting) {
            let help = format!("{remedy} add \"{setting}\" to `ignore`");
            errors.push(Refusal::new(format!("{path} says that {claim}"), help).at(site));
        }
    }
    errors.finish()
}

/// `before` are the steps before the first layer.
fn observations(policy: &Policy, before: &[&Step], site: Site) -> Option<Difference> {
    let is_scaled = before.iter().any(|step| !step.kind.vectors().is_empty());
    (policy.takes_images && !is_scaled).then(|| Difference {
        setting: OBSERVATIONS,
        claim: "its policy divides each observation by 255".into(),
        remedy: "start the chain with `scale(0.003921569)`, or divide in Rust and".into(),
        site,
    })
}

/// `steps` start with the layer whose weight has this `name`.
fn activation(wanted: Unary, name: &str, steps: &[&Step]) -> Option<Difference> {
    let found = steps.iter().take(2).enumerate().find_map(|(at, step)| match step.kind {
        StepKind::Dense { .. } if at > 0 => None,
        _ => function(step),
    });
    (found != Some(wanted)).then(|| Difference {
        setting: ACTIVATION,
        claim: format!("the layer with {} has the activation `{wanted}`", quoted(name)),
        remedy: format!("write `{wanted}` for each hidden layer; only if the trainer has another,"),
        site: steps[0].site,
    })
}

fn function(step: &Step) -> Option<Unary> {
    match step.kind {
        StepKind::Dense { activation: Activation::Unary(function), .. }
        | StepKind::Activation(Activation::Unary(function)) => Some(function),
        _ => None,
    }
}

/// `tail` is the last layer and the steps after it.
fn actions(actions: &Actions, tail: &[&Step]) -> Option<Difference> {
    let &Actions { are_squashed, clip_mean, bounds } = actions;
    let has_clip = |bounds| tail.iter().any(|step| is_clip(step, bounds));
    let has_tanh = tail.iter().any(|step| function(step) == Some(Unary::Tanh));
    // A chain may stop where the network does, and leave the environment's bounds to its caller.
    let own_end = (are_squashed && clip_mean.is_none()).then_some(Unary::Tanh);
    if matches!(tail, [last] if function(last).is_none() || function(last) == own_end) {
        return None;
    }
    let (claim, is_met, ending) = match (are_squashed, bounds) {
        (false, Some([f32::NEG_INFINITY, f32::INFINITY])) => return None,
        (false, Some([low, high])) => {
            let ending =
                format!("`linear _ => clip({:?}, {:?})`", low.max(f32::MIN), high.min(f32::MAX));
            (format!("clips its actions to {low} and {high}"), has_clip([low, high]), Some(ending))
        }
        (false, None) => ("clips each action to bounds of its own".into(), false, None),
        (true, _) => {
            let tanh = match clip_mean {
                Some(most) => format!("linear _ => clip({:?}, {most:?}) => tanh", -most),
                None => "tanh _".into(),
            };
            let is_met = has_tanh
                && clip_mean.is_none_or(|most| has_clip([-most, most]))
                && stretches(tail, bounds);
            let ending = match bounds {
                Some([-1.0, 1.0]) => format!("`{tanh}`"),
                Some([low, high]) if low == -high => format!("`{tanh} => scale({high:?})`"),
                _ => format!("`{tanh} => standardize(_, _)`, as dnn's docs/python.md shows"),
            };
            let claim = "squashes its actions with tanh, and stretches them to their bounds";
            (claim.into(), is_met, Some(ending))
        }
    };
    let remedy = ending.map_or("clamp them in Rust, and".into(), |ending| {
        format!("end the chain with {ending}; or do that in Rust, and")
    });
    let claim = format!("`predict` {claim}");
    (!is_met).then_some(Difference { setting: ACTIONS, claim, remedy, site: tail[0].site })
}

/// Only rustc knows a Rust constant, so any will do.
fn is_clip(step: &Step, bounds: [f32; 2]) -> bool {
    let StepKind::Clip { low, high } = &step.kind else { return false };
    [low, high].into_iter().zip(bounds).all(|(number, bound)| match *number {
        Number::Literal(number) | Number::Constant(_, Some(number)) => is_near(number, bound),
        Number::Constant(_, None) => true,
    })
}

/// Whether the steps may take the range from -1 to 1 to these bounds.
fn stretches(tail: &[&Step], bounds: Option<[f32; 2]>) -> bool {
    let mut range = [-1.0, 1.0];
    for step in tail {
        match step.kind {
            StepKind::Scale(Located { value: Vector::Uniform(factor), .. }) => {
                range = range.map(|end| end * factor);
            }
            _ if !step.kind.vectors().is_empty() => return true,
            _ => {}
        }
    }
    bounds.is_some_and(|[low, high]| is_near(range[0], low) && is_near(range[1], high))
}

/// The archive has its bounds only as NumPy printed them.
fn is_near(number: f32, bound: f32) -> bool {
    let bound = bound.clamp(f32::MIN, f32::MAX);
    (number.clamp(f32::MIN, f32::MAX) - bound).abs() <= 1e-5 * bound.abs()
}
