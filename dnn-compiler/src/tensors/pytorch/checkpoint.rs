//! Finds the tensors among a checkpoint's dicts and lists, and names each by the keys that lead to
//! it.

use std::borrow::Cow;
use std::collections::HashSet;

use super::array::NumpyArray;
use super::budget::Budget;
use super::foreign::{self, Identity};
use super::loose::{self, Loose, LooseValue, Surroundings};
use super::pickle::{Call, Id, Object, Pickle};
use super::tensor::{Rebuilt, Storages, rebuild};
use crate::error::Refusal;
use crate::limits::pickle::{NAME_BYTES, NESTING};
use crate::tensors::collector::Collector;
use crate::tensors::dtype::Dtype;
use crate::tensors::refusals::{CHECK_THE_REST, damaged, too_large};
use crate::tensors::stored::{StoredData, TensorFile, Writer};
use crate::text::quoted;

pub const UNKNOWN: &str = "Python object";

pub fn tensors(
    pickle: &Pickle,
    storages: &Storages,
    tensors: Collector,
) -> Result<TensorFile, Refusal> {
    let mut traversal = Traversal {
        pickle,
        storages,
        tensors,
        keys: Vec::new(),
        ancestors: Vec::new(),
        budget: Budget::default(),
        widths: HashSet::new(),
        named: HashSet::new(),
        foreign: Vec::new(),
        has_weights: false,
        has_module: false,
    };
    traversal.visit(pickle.root)?;
    // A pickled module is refused only if there is no state dict beside it.
    if traversal.has_module && !traversal.has_weights {
        return Err(needs_python("holds a whole pickled module, which only Python can load"));
    }
    for (keys, id) in std::mem::take(&mut traversal.foreign) {
        traversal.keys = keys;
        traversal.note_hidden_weights(id)?;
    }
    traversal.tensors.finish(writer(pickle))
}

/// Tells a `state_dict` from the user's own dicts. A `state_dict` holds tensors, so an array or a
/// list under the key `weight` is the user's own matrix, which may be in either layout.
fn writer(pickle: &Pickle) -> Writer {
    let is_own_matrix = |&[key, value]: &[Id; 2]| {
        let shape = || match pickle.call(value).and_then(|call| NumpyArray::of(pickle, call)) {
            Some(array) => array.shape,
            None => loose::shape_of_lists(pickle, value),
        };
        pickle.text(key) == Some("weight") && shape().len() == 2
    };
    match pickle.objects.iter().flat_map(Object::items).any(is_own_matrix) {
        true => Writer::Handwritten,
        false => Writer::Pytorch,
    }
}

pub fn needs_python(cause: impl Into<String>) -> Refusal {
    Refusal::new(
        cause,
        format!(
            "export to ONNX, or save the weights with `torch.save(model.state_dict(), path)`; \
             {CHECK_THE_REST}"
        ),
    )
}

#[derive(Clone, Copy)]
enum Key {
    Object(Id),
    Position(usize),
}

/// What an object holds, in rising order of evidence that its neighbours are weights.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    Nothing,
    /// Tensors that are single numbers or integers, which say nothing about their neighbours.
    Counters,
    ContainerOfWeights,
    Weight,
}

struct Traversal<'a> {
    pickle: &'a Pickle<'a>,
    storages: &'a Storages<'a>,
    tensors: Collector,
    /// The keys that lead to the present object, and the objects that they lead through.
    keys: Vec<Key>,
    ancestors: Vec<Id>,
    budget: Budget,
    /// The lengths of the axes of all weights so far.
    widths: HashSet<usize>,
    /// The tensors that have been collected under some name.
    named: HashSet<Identity<'a>>,
    /// Objects of unknown classes, and the keys that lead to each.
    foreign: Vec<(Vec<Key>, Id)>,
    has_weights: bool,
    has_module: bool,
}

impl Traversal<'_> {
    fn visit(&mut self, id: Id) -> Result<Found, Refusal> {
        self.budget.spend(1)?;
        let object = &self.pickle[id];
        if !object.is_container() || self.ancestors.contains(&id) {
            return Ok(Found::Nothing);
        }
        if self.ancestors.len() == NESTING {
            return Err(too_large(format!("nests objects deeper than the limit of {NESTING}")));
        }
        self.ancestors.push(id);
        let found = match object {
            Object::Call(call) => self.visit_call(id, call),
            _ => self.visit_container(id),
        };
        self.ancestors.pop();
        found
    }

    fn visit_container(&mut self, id: Id) -> Result<Found, Refusal> {
        // A matrix of plain numbers may be the only weight around.
        let is_nested = loose::shape_of_lists(self.pickle, id).len() > 1;
        if is_nested && !self.keys.is_empty() && self.add_if_weight(id, Surroundings::Apart)? {
            return Ok(Found::Weight);
        }
        let (mut most, mut others, mut lengths) = (Found::Nothing, Vec::new(), HashSet::new());
        let length = |id| self.pickle.sequence(id).map(<[Id]>::len);
        for (key, child) in self.children(id) {
            let found = self.under(key, |traversal| traversal.visit(child))?;
            most = most.max(found);
            match found {
                Found::Nothing => others.push((key, child)),
                Found::ContainerOfWeights => lengths.extend(length(child)),
                Found::Counters | Found::Weight => {}
            }
        }
        if most < Found::ContainerOfWeights {
            return Ok(most);
        }
        for (key, child) in others {
            let place = match (most, key) {
                (Found::Weight, Key::Position(_)) => Surroundings::ListedWithWeights,
                // As the biases in `(weights, biases)`.
                (_, Key::Position(_)) if length(child).is_some_and(|n| lengths.contains(&n)) => {
                    Surroundings::ListedWithWeights
                }
                (Found::Weight, Key::Object(_)) => Surroundings::BesideWeights,
                _ => Surroundings::AboveWeights,
            };
            self.under(key, |traversal| traversal.visit_loose(child, place))?;
        }
        Ok(Found::ContainerOfWeights)
    }

    /// What a list, tuple or dict of any class holds.
    fn children(&self, id: Id) -> Vec<(Key, Id)> {
        let pickle = self.pickle;
        let mut items = pickle.items(id).to_vec();
        let elements = match pickle.call(id) {
            None => pickle.sequence(id).unwrap_or_default(),
            Some(call) => {
                // Python 2 passed the items of an `OrderedDict` to its constructor, as pairs.
                if pickle.global(call.callee) == Some(("collections", "OrderedDict"))
                    && let Some(&[pairs]) = pickle.sequence(call.arguments)
                {
                    let pairs = pickle.sequence(pairs).unwrap_or_default().iter();
                    items.extend(
                        pairs.map_while(|&pair| <[Id; 2]>::try_from(pickle.sequence(pair)?).ok()),
                    );
                }
                &call.elements
            }
        };
        let elements = elements.iter().enumerate().map(|(at, &id)| (Key::Position(at), id));
        elements.chain(items.into_iter().map(|[key, id]| (Key::Object(key), id))).collect()
    }

    fn under<T>(&mut self, key: Key, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.keys.push(key);
        let result = visit(self);
        self.keys.pop();
        result
    }

    fn visit_call(&mut self, id: Id, call: &Call) -> Result<Found, Refusal> {
        if let Some(array) = NumpyArray::of(self.pickle, call) {
            return match array.dtype {
                Dtype::Object => self.visit(array.data),
                _ if array.is_scalar || !array.has_fractions() => Ok(Found::Nothing),
                _ => {
                    self.add_array(id, &array)?;
                    Ok(self.found_floats(&array.shape))
                }
            };
        }
        let Some(rebuilt) = rebuild(self.pickle, call) else {
            return Err(damaged(format!("{} is not a valid tensor", quoted(&self.name()?))));
        };
        match rebuilt {
            Rebuilt::Tensor(key, view) => {
                let name = self.name()?;
                self.has_weights |= name.contains("weight") && view.shape.len() == 2;
                self.named.insert(Identity::Storage(key));
                let found = if view.element.is_float() {
                    self.found_floats(&view.shape)
                } else {
                    Found::Counters
                };
                self.storages.collect(name, key, view, &mut self.tensors).map(|()| found)
            }
            Rebuilt::Wrapper(inner) => self.visit(inner),
            Rebuilt::Other(shape, kind) => {
                self.named.insert(Identity::Object(id));
                self.tensors.add_other(self.name()?, shape, kind).map(|()| Found::Weight)
            }
            Rebuilt::Foreign => {
                self.has_module |= foreign::is_module(self.pickle, call, &mut self.budget)?;
                self.budget.spend(self.keys.len())?;
                self.foreign.push((self.keys.clone(), id));
                self.visit_container(id)
            }
        }
    }

    fn found_floats(&mut self, shape: &[usize]) -> Found {
        self.widths.extend(shape);
        if shape.is_empty() { Found::Counters } else { Found::Weight }
    }

    /// Looks again at what holds no tensor, now that weights have been found around it.
    fn visit_loose(&mut self, id: Id, place: Surroundings) -> Result<(), Refusal> {
        if self.ancestors.contains(&id) || self.add_if_weight(id, place)? {
            return Ok(());
        }
        let is_list = self.pickle.sequence(id).is_some();
        if is_list && place == Surroundings::ListedWithWeights || loose::names_biases(&self.name()?)
        {
            let place = place.max(Surroundings::BesideWeights);
            for (key, child) in self.children(id) {
                self.under(key, |traversal| traversal.add_if_weight(child, place))?;
            }
        }
        Ok(())
    }

    fn add_if_weight(&mut self, id: Id, place: Surroundings) -> Result<bool, Refusal> {
        let Some(loose) = Loose::of(self.pickle, id, &mut self.budget)? else { return Ok(false) };
        let name = self.name()?;
        if !loose.may_be_weight(&name, place, &self.widths) {
            return Ok(false);
        }
        self.widths.extend(&loose.shape);
        let data = match &loose.content {
            LooseValue::Array(array) => return self.add_array(id, array).map(|()| true),
            LooseValue::Plain(plain) => plain.data(),
            LooseValue::Unknown => {
                self.named.insert(Identity::Object(id));
                StoredData::Other(UNKNOWN)
            }
        };
        self.tensors.add_decoded(name, loose.shape, data).map(|()| true)
    }

    fn add_array(&mut self, id: Id, array: &NumpyArray) -> Result<(), Refusal> {
        self.named.insert(Identity::Object(id));
        let (name, shape) = (self.name()?, array.shape.clone());
        match array.numbers(self.pickle) {
            Err(kind) => self.tensors.add_other(name, shape, kind),
            Ok(_) if array.is_scalar && loose::scalar(self.pickle, array).is_none() => {
                self.tensors.add_other(name, shape, loose::BEYOND_RANGE)
            }
            Ok((view, bytes)) => self.tensors.add(name, view, &bytes),
        }
    }

    fn note_hidden_weights(&mut self, id: Id) -> Result<(), Refusal> {
        if !foreign::hides_weights(self.pickle, id, &self.named, &mut self.budget)? {
            return Ok(());
        }
        if self.keys.is_empty() {
            return Err(Refusal::new(
                "holds tensors in an object that only Python can load",
                "save all of them in a dict, each under a name of its own",
            ));
        }
        self.tensors.add_other(self.name()?, Vec::new(), UNKNOWN)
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
            Key::Object(key) => match (self.pickle.text(key), self.pickle.integer(key)) {
                (Some(text), _) => text.into(),
                (_, Some(integer)) => integer.to_string().into(),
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
