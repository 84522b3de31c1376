//! Finds the tensors among a checkpoint's dicts and lists, and names each by the way to it.

use std::borrow::Cow;

use super::pickle::{Call, Id, Object, Pickle};
use super::tensor::{Rebuilt, rebuild};
use super::{Storages, array};
use crate::error::Refusal;
use crate::limits::pickle::{NAME_BYTES, NESTING, OPCODES};
use crate::tensors::collector::Collector;
use crate::tensors::{Tensor, damaged, too_large};
use crate::text::quoted;

pub fn tensors(
    pickle: &Pickle,
    storages: &Storages,
    tensors: Collector,
) -> Result<Vec<Tensor>, Refusal> {
    let mut search = Search {
        pickle,
        storages,
        tensors,
        keys: Vec::new(),
        ancestors: Vec::new(),
        steps: 0,
        has_weights: false,
        has_module: false,
    };
    search.visit(pickle.root)?;
    // A module beside a state dict is one more foreign object.
    if search.has_module && !search.has_weights {
        return Err(Refusal::new(
            "holds a whole pickled module, which only Python can load",
            "save its weights with `torch.save(model.state_dict(), path)`",
        ));
    }
    search.tensors.finish()
}

enum Key {
    Object(Id),
    Position(usize),
}

struct Search<'a> {
    pickle: &'a Pickle<'a>,
    storages: &'a Storages<'a>,
    tensors: Collector,
    /// The way to the present object, and the objects along it.
    keys: Vec<Key>,
    ancestors: Vec<Id>,
    steps: usize,
    has_weights: bool,
    has_module: bool,
}

impl Search<'_> {
    fn visit(&mut self, id: Id) -> Result<(), Refusal> {
        self.spend(1)?;
        let object = &self.pickle[id];
        let is_container =
            matches!(object, Object::Sequence(_) | Object::Dict(_) | Object::Call(_));
        if !is_container || self.ancestors.contains(&id) {
            return Ok(());
        }
        if self.ancestors.len() == NESTING {
            return Err(too_large(format!("nests objects deeper than the limit of {NESTING}")));
        }
        self.ancestors.push(id);
        match object {
            Object::Sequence(elements) => self.visit_elements(elements)?,
            Object::Call(call) => self.visit_call(call)?,
            _ => {}
        }
        for &[key, value] in self.pickle.items(id) {
            self.visit_under(Key::Object(key), value)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn visit_under(&mut self, key: Key, id: Id) -> Result<(), Refusal> {
        self.keys.push(key);
        self.visit(id)?;
        self.keys.pop();
        Ok(())
    }

    fn visit_elements(&mut self, elements: &[Id]) -> Result<(), Refusal> {
        let mut elements = elements.iter().enumerate();
        elements.try_for_each(|(position, &id)| self.visit_under(Key::Position(position), id))
    }

    fn visit_call(&mut self, call: &Call) -> Result<(), Refusal> {
        if let Some((view, data)) = array::float_array(self.pickle, call) {
            let bytes = array::bytes(self.pickle, data, view.extent());
            return self.tensors.add(self.name()?, view, &bytes);
        }
        let Some(rebuilt) = rebuild(self.pickle, call) else {
            return Err(damaged(format!("{} is not a valid tensor", quoted(&self.name()?))));
        };
        match rebuilt {
            Rebuilt::Tensor(key, mut view) => {
                let name = self.name()?;
                let Some(bytes) = self.storages.bytes.get(key) else {
                    return Err(damaged(format!("the numbers of {} are missing", quoted(&name))));
                };
                self.has_weights |= name.contains("weight") && view.shape.len() == 2;
                view.big_endian = self.storages.big_endian;
                self.tensors.add(name, view, bytes)
            }
            Rebuilt::Wrapper(inner) => self.visit(inner),
            Rebuilt::Other(shape, kind) => self.tensors.add_other(self.name()?, shape, kind),
            Rebuilt::Foreign => {
                self.has_module |= self.is_module(call)?;
                self.visit_pairs(call)?;
                self.visit_elements(&call.elements)
            }
        }
    }

    /// Python 2 passed the items of an `OrderedDict` to its constructor, as a list of pairs.
    fn visit_pairs(&mut self, call: &Call) -> Result<(), Refusal> {
        let pickle = self.pickle;
        if pickle.global(call.callee) == Some(("collections", "OrderedDict"))
            && let Some(&[pairs]) = pickle.sequence(call.arguments)
        {
            for &pair in pickle.sequence(pairs).unwrap_or_default() {
                let Some(&[key, value]) = pickle.sequence(pair) else { break };
                self.visit_under(Key::Object(key), value)?;
            }
        }
        Ok(())
    }

    /// Whether this is a `torch.nn.Module` with parameters or children, which a loss has not.
    fn is_module(&mut self, call: &Call) -> Result<bool, Refusal> {
        let attributes = call.state.map(|state| self.pickle.items(state)).unwrap_or_default();
        self.spend(attributes.len())?;
        Ok(attributes.iter().any(|&[name, value]| {
            matches!(self.pickle.text(name), Some("_parameters" | "_modules"))
                && !self.pickle.items(value).is_empty()
        }))
    }

    /// Containers that share containers can have exponentially many ways through them.
    fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.steps += steps;
        if self.steps > OPCODES {
            return Err(too_large(format!("expands to more than the limit of {OPCODES} objects")));
        }
        Ok(())
    }

    fn name(&self) -> Result<String, Refusal> {
        if self.keys.is_empty() {
            return Err(Refusal::new(
                "holds a single tensor without a name",
                "save a dict of tensors, such as `model.state_dict()`",
            ));
        }
        let spell = |key: &Key| match *key {
            Key::Position(position) => Cow::from(position.to_string()),
            Key::Object(key) => match self.pickle[key] {
                Object::Text(text) => text.into(),
                Object::Integer(integer) => integer.to_string().into(),
                _ => "?".into(),
            },
        };
        let keys: Vec<_> = self.keys.iter().map(spell).collect();
        if keys.iter().map(|key| key.len()).sum::<usize>() > NAME_BYTES {
            return Err(too_large(format!("has a name over the limit of {NAME_BYTES} bytes")));
        }
        Ok(keys.join("."))
    }
}
