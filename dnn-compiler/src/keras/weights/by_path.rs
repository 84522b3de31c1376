//! The weights of a `.keras` file, whose paths are such as `layers/lstm_1/cell/vars/0`.
//!
//! A layer's group is named after its class, whatever the layer is called, with a number that rises
//! along the model's list. Versions differ in the numbers that they skip, so only their order counts.

use std::collections::{BTreeMap, VecDeque};

use super::{Filled, Identity, left_over};
use crate::builder::fault::invalid;
use crate::keras::layer::{Flaw, Flawed, Layer};
use crate::tensors::StoredTensor;
use crate::tensors::hdf5::Hdf5;
use crate::tensors::keras::{StoredVariable, class_and_number};
use crate::text::quoted;

/// The variables of a layer and of its parts.
#[derive(Default)]
struct Group<'a> {
    variables: BTreeMap<usize, &'a StoredTensor>,
    parts: BTreeMap<&'a str, Self>,
}

impl<'a> Group<'a> {
    fn any_tensor(&self) -> Option<&'a StoredTensor> {
        let own = self.variables.values().next().copied();
        own.or_else(|| self.parts.values().find_map(Self::any_tensor))
    }
}

pub fn fill(model: &mut Layer, file: &Hdf5) -> Flawed<()> {
    let mut root = Group::default();
    for tensor in &file.tensors {
        let variable = StoredVariable::of(tensor).ok_or_else(|| left_over(&tensor.name))?;
        if !variable.records_training() {
            let levels = variable.levels.iter();
            let group =
                levels.fold(&mut root, |group, level| group.parts.entry(level).or_default());
            if group.variables.insert(variable.position, tensor).is_some() {
                return Err(left_over(&tensor.name).into());
            }
        }
    }
    Filler { file, filled: Filled::default() }.fill(model, root)
}

struct Filler<'a> {
    file: &'a Hdf5,
    filled: Filled,
}

impl Filler<'_> {
    fn fill(&mut self, layer: &mut Layer, mut group: Group) -> Flawed<()> {
        for (position, variable) in layer.variables.iter_mut().enumerate() {
            let lacks = || invalid(format!("the file lacks its `{}`", variable.role));
            let stored = group.variables.remove(&position).ok_or_else(lacks)?;
            self.confirm_owner(stored, &layer.name, layer.attribute)?;
            variable.assign(stored)?;
        }
        let mut listed = by_class(group.parts.remove("layers").unwrap_or_default());
        for part in &mut layer.parts {
            let name = part.name.clone();
            let blame = |flaw: Flaw| flaw.within(&name);
            if self.filled.repeat(part).map_err(|reason| blame(reason.into()))? {
                continue;
            }
            let own = match part.attribute {
                _ if !self.filled.awaits(part) => None,
                "layers" => listed.get_mut(&part.kind()).and_then(VecDeque::pop_front),
                attribute => group.parts.remove(attribute),
            };
            self.fill(part, own.unwrap_or_default()).map_err(blame)?;
            self.filled.note(part);
        }
        let mut rest = listed.values().flatten().chain([&group]);
        rest.find_map(Group::any_tensor).map_or(Ok(()), |it| Err(left_over(&it.name).into()))
    }

    /// Recent versions note the layer's name beside its variables.
    fn confirm_owner(&self, stored: &StoredTensor, name: &str, attribute: &str) -> Flawed<()> {
        let folder = stored.name.rsplit_once('/').unwrap_or_default().0;
        match self.file.text(folder, "name") {
            Some(owner) if attribute == "layers" && owner != name => {
                Err(invalid(format!("in its place are the variables of {}", quoted(owner))).into())
            }
            _ => Ok(()),
        }
    }
}

impl Filled {
    /// Whether the file has any numbers for this layer, which has not occurred before.
    fn awaits(&self, layer: &Layer) -> bool {
        let is_new = |part: &Layer| !Identity::earlier(part).any(|it| self.0.contains_key(&it));
        !layer.variables.is_empty() || layer.parts.iter().any(|it| is_new(it) && self.awaits(it))
    }
}

fn by_class(list: Group) -> BTreeMap<String, VecDeque<Group>> {
    let mut groups = Vec::from_iter(list.parts);
    groups.sort_by_key(|(name, _)| class_and_number(name));
    // No variable belongs to the list itself, so any there stays left over.
    let own = Group { variables: list.variables, ..Group::default() };
    let mut classes = BTreeMap::from([(String::new(), VecDeque::from([own]))]);
    for (name, group) in groups {
        classes.entry(class_and_number(name).0.to_owned()).or_default().push_back(group);
    }
    classes
}
