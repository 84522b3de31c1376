//! Values that are no tensors, but may be weights: Python's numbers and lists of them, NumPy's
//! scalars and arrays of integers, and unknown objects.
//!
//! Most of these record a training, and would make every checkpoint need `ignore`. So one counts
//! as a tensor only where its name or its place says that it may be a weight.

use std::collections::HashSet;

use super::array::NumpyArray;
use super::budget::Budget;
use super::pickle::{Id, Object, Pickle};
use crate::error::Refusal;
use crate::limits::RANK;
use crate::numbers::narrow;
use crate::tensors::dtype::Dtype;
use crate::tensors::names::{self, Name, NamedRole, SEPARATORS};
use crate::tensors::stored::StoredData;

pub struct Loose {
    pub shape: Vec<usize>,
    pub content: LooseValue,
}

pub enum LooseValue {
    /// A number, or lists of numbers with equal lengths.
    Plain(Plain),
    Array(NumpyArray),
    Unknown,
}

#[derive(Default)]
pub struct Plain {
    numbers: Vec<f64>,
    has_fractions: bool,
}

/// What stands around a value, in rising order of evidence that the value is a weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Surroundings {
    /// No weights at all, as in a configuration.
    Apart,
    /// Containers of weights, as at the top of a checkpoint.
    AboveWeights,
    BesideWeights,
    /// Weights in the same list, where there are no names to go by.
    ListedWithWeights,
}

impl Loose {
    /// `None` for text, booleans, `None`, dicts and lists of anything but numbers.
    pub fn of(pickle: &Pickle, id: Id, budget: &mut Budget) -> Result<Option<Self>, Refusal> {
        if let Some(call) = pickle.call(id) {
            let (shape, content) = match NumpyArray::of(pickle, call) {
                Some(array) => (array.shape.clone(), LooseValue::Array(array)),
                None if call.items.is_empty() => (Vec::new(), LooseValue::Unknown),
                None => return Ok(None),
            };
            return Ok(Some(Self { shape, content }));
        }
        let (shape, mut plain) = (shape_of_lists(pickle, id), Plain::default());
        let is_plain = plain.extend(pickle, id, &shape, budget)? && !plain.numbers.is_empty();
        Ok(is_plain.then_some(Self { shape, content: LooseValue::Plain(plain) }))
    }

    /// `widths` are the lengths of the axes of the weights around it.
    pub fn may_be_weight(&self, name: &str, place: Surroundings, widths: &HashSet<usize>) -> bool {
        let (is_number, has_fractions, is_numpy) = match &self.content {
            LooseValue::Plain(plain) => (true, plain.has_fractions, false),
            LooseValue::Array(array) => (
                matches!(array.dtype, Dtype::Number(_) | Dtype::Unread(_)),
                array.has_fractions(),
                true,
            ),
            LooseValue::Unknown => (false, false, false),
        };
        let is_beside = place >= Surroundings::BesideWeights;
        // Settings are plain Python numbers, so NumPy floats among weights are probably weights
        // too.
        if is_number && place == Surroundings::ListedWithWeights
            || is_numpy && has_fractions && is_beside
        {
            return true;
        }

        let (rank, leaf) = (self.shape.len(), leaf_words(name));
        let last_word = leaf.last().copied().unwrap_or_default();
        let role = Name::parse(name).map(|name| name.role);
        // `bias_init` and `mean_reward` are not what their first words say.
        let last_role = Name::parse(last_word).map(|name| name.role);
        match (role, place) {
            (Some(NamedRole::Weight), _)
                if rank > 1 && (has_fractions || is_numpy || is_beside) =>
            {
                true
            }
            (_, Surroundings::Apart) => false,
            (Some(NamedRole::Bias), _) => is_beside || has_fractions && last_role == role,
            // Not `weight_decay` or `ent_coef`, nor `class_weights` at the top of a checkpoint.
            (Some(NamedRole::Weight), _) => match (last_role == role && leaf.len() == 1, rank) {
                (true, 0) | (false, 1..) => is_beside,
                (true, 1..) => is_beside || has_fractions,
                (false, 0) => false,
            },
            // A norm's parts and the statistics of inputs. Alone, `gamma` is a discount.
            _ if last_role.is_some() || last_word == "std" => match self.shape.last() {
                Some(length) => is_number && widths.contains(length),
                None => {
                    is_numpy && has_fractions && last_word != "gamma"
                        || is_beside && last_word == "offset"
                }
            },
            _ => false,
        }
    }
}

impl Plain {
    /// Appends the numbers of `id`, and tells whether it has that shape and nothing else in it.
    fn extend(
        &mut self,
        pickle: &Pickle,
        id: Id,
        shape: &[usize],
        budget: &mut Budget,
    ) -> Result<bool, Refusal> {
        budget.spend(1)?;
        match (&pickle[id], shape) {
            (Object::Sequence(elements), [length, inner @ ..]) if elements.len() == *length => {
                for &element in elements {
                    if !self.extend(pickle, element, inner, budget)? {
                        return Ok(false);
                    }
                }
            }
            (&Object::Integer(integer), []) => self.numbers.push(integer as f64),
            (&Object::Float(float), []) => self.push_float(float),
            // `list(array)` gives NumPy's scalars.
            (Object::Call(call), []) => {
                match NumpyArray::of(pickle, call).and_then(|array| scalar(pickle, &array)) {
                    Some(float) => self.push_float(float.into()),
                    None => return Ok(false),
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn push_float(&mut self, float: f64) {
        self.numbers.push(float);
        self.has_fractions = true;
    }

    pub fn data(&self) -> StoredData {
        match narrow(&self.numbers) {
            Ok(numbers) if self.has_fractions => StoredData::Float(numbers.into()),
            Ok(numbers) => StoredData::Integer(numbers.into()),
            Err(_) => StoredData::Other(BEYOND_RANGE),
        }
    }
}

/// A metric may start as the largest `float64`, which must not refuse the whole file.
pub const BEYOND_RANGE: &str = "float64 beyond the range of f32";

/// The value of one of NumPy's scalars, if `f32` holds it.
pub fn scalar(pickle: &Pickle, array: &NumpyArray) -> Option<f32> {
    let (view, bytes) = array.numbers(pickle).ok().filter(|_| array.is_scalar)?;
    let packed = (view.extent() <= bytes.len()).then(|| view.pack(&bytes))?;
    view.element.floats(&packed).ok()?.pop()
}

/// The lengths of a list, of its first element, and so on.
pub fn shape_of_lists(pickle: &Pickle, id: Id) -> Vec<usize> {
    let lists = std::iter::successors(pickle.sequence(id), |list| pickle.sequence(*list.first()?));
    lists.take(RANK).map(<[Id]>::len).collect()
}

/// The words in the last part of a name that has any: `biases.0` has `biases`.
fn leaf_words(name: &str) -> Vec<&str> {
    let leaf = name.rsplit(SEPARATORS).find(|part| part.contains(char::is_alphabetic));
    names::words(leaf.unwrap_or_default()).collect()
}

/// Whether all that is under this name is biases, as under `biases` or `intercepts_`.
pub fn names_biases(name: &str) -> bool {
    let is_bias = |word| Name::parse(word).is_some_and(|name| name.role == NamedRole::Bias);
    matches!(leaf_words(name)[..], [word] if is_bias(word))
}
