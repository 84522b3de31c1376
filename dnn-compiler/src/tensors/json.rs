//! JSON as a weight file: each list of numbers is a tensor, whose name is the keys that lead to it.

use super::collector::Collector;
use super::guitarml;
use super::names::{Name, NamedRole};
use super::refusals::too_large;
use super::stored::{StoredData, TensorFile, Writer};
use crate::audio::Format;
use crate::error::Refusal;
use crate::json::{Array, Json, Kind, Object};
use crate::limits::json::{NAME_BYTES, NESTING};

pub fn read(root: &Json) -> Result<TensorFile, Refusal> {
    if root.kind() != Kind::Object && root.innermost() != Kind::Object {
        return Err(Refusal::new(
            "is JSON that has no names for its numbers",
            "save an object: `json.dump({k: v.tolist() for k, v in state_dict.items()}, file)`",
        ));
    }
    let mut walk = Walk { tensors: Collector::new(root.bytes()), has_own_names: true };
    walk.container(root, "", 0)?;
    walk.tensors.finish(if walk.has_own_names { Writer::Unknown } else { Writer::Handwritten })
}

struct Walk {
    tensors: Collector,
    /// Whether all matrices come from state dicts, so that no name only looks like PyTorch's.
    has_own_names: bool,
}

impl Walk {
    fn container(&mut self, container: &Json, prefix: &str, depth: usize) -> Result<(), Refusal> {
        if depth == NESTING {
            return Err(too_large(format!("nests deeper than the limit of {NESTING} levels")));
        }
        let members: Vec<(String, Json)> = match container.kind() {
            Kind::Object => weights_only(container)?.rest().collect(),
            _ => (0..).map(|index: usize| index.to_string()).zip(container.list()?).collect(),
        };
        let mut keys = members.iter().filter(|(_, member)| is_tensor(member)).map(|(key, _)| key);
        let has_tensors = keys.clone().next().is_some();
        let is_state_dict = prefix.ends_with("state_dict.") || keys.any(|key| key.contains('.'));

        for (key, member) in members {
            let name = format!("{prefix}{key}");
            if name.len() > NAME_BYTES {
                return Err(too_large(format!("has a name past the limit of {NAME_BYTES} bytes")));
            }
            if name == guitarml::SETTINGS && member.kind() == Kind::Object {
                self.settings(&member)?;
            }
            // Elsewhere, a lone number or a list of words is a setting or a record of the training.
            let is_parameter = is_state_dict || has_tensors && names_a_parameter(&key);
            let may_be_tensor = is_parameter || has_tensors && Name::parse(&key).is_some();
            match member.innermost() {
                Kind::Object => self.container(&member, &format!("{name}."), depth + 1)?,
                inner if is_tensor(&member) || is_parameter && inner == Kind::Number => {
                    let array = member.array()?;
                    self.has_own_names &= is_state_dict || depth == 0 || array.shape.len() < 2;
                    self.add(name, array)?;
                }
                _ if may_be_tensor && member.kind() == Kind::List => {
                    self.tensors.add_other(name, Vec::new(), "non-numeric")?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn settings(&mut self, settings: &Json) -> Result<(), Refusal> {
        let Some(skip) = settings.object()?.take("skip") else { return Ok(()) };
        let skip = skip.boolean().map(f32::from).or_else(|_| skip.number())?;
        self.add(guitarml::SKIP.into(), Array { shape: Vec::new(), numbers: vec![skip] })
    }

    /// JSON does not tell `0` from `0.0`, so all numbers are floats.
    fn add(&mut self, name: String, Array { shape, numbers }: Array) -> Result<(), Refusal> {
        self.tensors.add_decoded(name, shape, StoredData::Float(numbers.into()))
    }
}

/// The object, unless it is a whole model, of which some plugins keep several in one file.
fn weights_only<'a>(container: &Json<'a>) -> Result<Object<'a>, Refusal> {
    let object = container.object()?;
    let Some(format) = Format::of(&object) else { return Ok(object) };
    Err(Refusal::new(
        format!("is no weight file: {container} is {}", format.description()),
        "save that model as a file of its own, and declare it without a chain",
    ))
}

/// JavaScript writes NaN as null, which must not hide a tensor that starts with one.
fn is_tensor(value: &Json) -> bool {
    value.kind() == Kind::List
        && match value.innermost() {
            Kind::Number => true,
            Kind::Null => value.has_fractions(),
            Kind::Boolean | Kind::String | Kind::List | Kind::Object => false,
        }
}

/// `b2` and `bias` do, but `weight_decay` does not.
fn names_a_parameter(key: &str) -> bool {
    let role = super::names::words(key).last().and_then(Name::parse).map(|name| name.role);
    matches!(role, Some(NamedRole::Weight | NamedRole::Bias))
}
