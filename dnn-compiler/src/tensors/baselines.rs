//! The zip archive that Stable-Baselines3 saves: the files of `torch.save`, and settings as JSON.
//!
//! The settings keep each Python object as a pickle, which is left alone, and its attributes as text.

use super::archive::Archive;
use super::format::{Format, other_zip};
use super::policy::{Actions, Policy};
use super::pytorch;
use super::refusals::{CHECK_THE_REST, damaged};
use super::stored::TensorFile;
use crate::error::Refusal;
use crate::graph::Unary;
use crate::json::{Document, Json, Object};

const WEIGHTS: &str = "policy.pth";

/// The modules of the library's own policies, with their defaults: the activation, and whether the
/// actions are squashed.
const POLICIES: [(&str, Unary, bool); 8] = [
    ("stable_baselines3.common.policies", Unary::Tanh, false),
    ("stable_baselines3.dqn.policies", Unary::Relu, false),
    ("stable_baselines3.sac.policies", Unary::Relu, true),
    ("stable_baselines3.td3.policies", Unary::Relu, true),
    ("sb3_contrib.common.maskable.policies", Unary::Tanh, false),
    ("sb3_contrib.common.recurrent.policies", Unary::Tanh, false),
    ("sb3_contrib.qrdqn.policies", Unary::Relu, false),
    ("sb3_contrib.tqc.policies", Unary::Relu, true),
];

pub fn read(bytes: &[u8]) -> Result<TensorFile, Refusal> {
    let archive = Archive::open(bytes)?;
    let member = |name| archive.member(name);
    let lacks_weights = || member("parameter_list").map_or_else(other_zip, |_| of_tensorflow());
    let weights = archive.read(member(WEIGHTS).ok_or_else(lacks_weights)?)?;
    let file = read_weights(&weights).map_err(|refusal| within(WEIGHTS, refusal))?;
    let settings = archive.read(member("data").ok_or_else(|| damaged("it lacks `data`"))?)?;
    let policy = Document::parse(&settings).and_then(|settings| policy(settings.root().object()?));
    Ok(TensorFile { policy: Some(policy.map_err(|refusal| within("data", refusal))?), ..file })
}

fn of_tensorflow() -> Refusal {
    Refusal::new(
        "was saved by Stable Baselines for TensorFlow, not by Stable-Baselines3",
        format!("unzip it, and name its `parameters`, which is an npz file; {CHECK_THE_REST}"),
    )
}

fn within(member: &str, Refusal { cause, help }: Refusal) -> Refusal {
    Refusal::new(format!("has a `{member}` that {cause}"), help)
}

fn read_weights(bytes: &[u8]) -> Result<TensorFile, Refusal> {
    if Format::of(WEIGHTS, bytes) == Format::LegacyPytorch {
        return pytorch::read_legacy(bytes);
    }
    let archive = Archive::open(bytes)?;
    // `torch.save` compresses nothing, and two levels of inflation would multiply.
    if archive.inflated_bytes > bytes.len() {
        return Err(damaged("it is compressed again"));
    }
    pytorch::read_records(&archive)
}

fn policy(data: Object) -> Result<Policy, Refusal> {
    let part = |key| data.get(key).map(Json::object).transpose();
    let (class, arguments) = (part("policy_class")?, part("policy_kwargs")?);
    let module = text(&class, "__module__");
    let Some(&(_, usual, squashes)) = POLICIES.iter().find(|(own, ..)| *own == module) else {
        return Ok(Policy::default());
    };
    let argument = |key| arguments.as_ref()?.get(key);
    let flag = |value: Option<&Json>, default| value.map_or(Ok(default), Json::boolean);

    let (observations, space) = (part("observation_space")?, part("action_space")?);
    let clip_mean = argument("clip_mean").map_or(Ok(2.0), Json::number)?;
    let explores = squashes && flag(data.get("use_sde"), false)?;
    let actions = Actions {
        are_squashed: flag(argument("squash_output"), squashes)?,
        clip_mean: (explores && clip_mean > 0.0).then_some(clip_mean),
        bounds: bounds(&space),
    };
    let axes = observations.as_ref().and_then(|space| space.get("_shape")?.list().ok());
    Ok(Policy {
        activation: argument("activation_fn").map_or(Some(usual), activation),
        takes_images: flag(argument("normalize_images"), true)?
            && axes.is_some_and(|axes| axes.len() == 3)
            && text(&observations, "dtype") == "uint8"
            && bounds(&observations) == Some([0.0, 255.0]),
        actions: text(&space, ":type:").ends_with(".Box'>").then_some(actions),
    })
}

/// An object's attribute, or nothing if it is not text.
fn text(object: &Option<Object>, key: &str) -> String {
    object.as_ref().and_then(|object| object.get(key)?.string().ok()).unwrap_or_default()
}

/// Reads `<class 'torch.nn.modules.activation.LeakyReLU'>`, which is called without arguments.
fn activation(class: &Json) -> Option<Unary> {
    let class = class.string().ok()?;
    let name = class.strip_prefix("<class 'torch.nn.modules.activation.")?.strip_suffix("'>")?;
    let is_named = |function: &Unary| function.names().kernel.eq_ignore_ascii_case(name);
    Unary::ACTIVATIONS.iter().copied().find(is_named)
}

/// The bounds of a `Box`, if all its entries have the same. They are arrays as NumPy prints them.
fn bounds(space: &Option<Object>) -> Option<[f32; 2]> {
    let uniform = |key| {
        let printed = text(space, key).replace(['[', ']'], " ");
        let mut numbers = printed.split_whitespace().map(|number| number.parse::<f32>().ok());
        let first = numbers.next()??;
        numbers.all(|number| number == Some(first)).then_some(first)
    };
    Some([uniform("low")?, uniform("high")?])
}
