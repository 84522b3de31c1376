//! Tells who chose each number in a module's name, and so whether it gives an order.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::module::Module;
use super::tensor_index::{DEPTH, prefixes};
use crate::tensors::names::{
    self, HAIKU_LAYERS, KERAS_LAYERS, Name, SEPARATORS, TEMPORAL_LAYERS, is_edge,
};

/// Who chose a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A position in a list: `blocks.2`, `layers[2]`.
    Index,
    /// The model's author, as in `fc2` and `W2`. Flax's `layers_2`, from a list, counts too.
    Person,
    /// Part of the name of a list, as the 1 of `fc1.0` and `fc1.1`. Two such lists may run
    /// interleaved: `fc1.0`, `fc2.0`, `fc1.1`.
    ListName,
    /// Flax, Haiku and Keras count layers as they are constructed, which in
    /// `Dense(8)(relu(Dense(8)(x)))` is the outer one first.
    Counter,
}

/// A number in a label, with all the text on either side.
#[derive(Clone, Copy)]
pub struct LabelNumber<'a> {
    pub before: &'a str,
    pub value: u64,
    pub after: &'a str,
    pub origin: Origin,
}

/// The numbers in each module's label.
pub fn numbers<'a>(modules: &[Module<'a>]) -> Vec<Vec<LabelNumber<'a>>> {
    let labels = modules.iter().map(|module| module.label.unwrap_or(""));
    let mut numbers: Vec<_> = labels.map(split).collect();
    let counters = Counters::new(modules, &numbers);
    let list_names = list_names(&numbers);
    for (module, numbers) in modules.iter().zip(&mut numbers) {
        // PyTorch has no counters: it numbers only the items of lists.
        let may_count = !module.has_pytorch_ending();
        for number in numbers.iter_mut().filter(|number| number.origin == Origin::Person) {
            if may_count && counters.made(number) {
                number.origin = Origin::Counter;
            } else if number.may_name_list() && list_names.contains(number.before) {
                number.origin = Origin::ListName;
            }
        }
    }
    numbers
}

/// The numbers of one label. Each is taken for an index or for a person's, until [`numbers`] has
/// compared the labels.
fn split(label: &str) -> Vec<LabelNumber<'_>> {
    let number = |digits: std::ops::Range<usize>| {
        let (before, after) = (&label[..digits.start], &label[digits.end..]);
        let mut neighbours = before.chars().next_back().into_iter().chain(after.chars().next());
        let is_index = neighbours.all(is_edge);
        let origin = if is_index { Origin::Index } else { Origin::Person };
        Some(LabelNumber { before, value: label[digits].parse().ok()?, after, origin })
    };
    names::runs(label, |c| c.is_ascii_digit()).into_iter().filter_map(number).take(DEPTH).collect()
}

impl LabelNumber<'_> {
    /// Whether the next number may count the items of what this one names, as in `fc1_0`,
    /// `mlp1_layers.0` and `fc1_block2`, and not the parts of a module, as in `block1_fc2`.
    fn may_name_list(&self) -> bool {
        let Some(next) = self.after.find(|c: char| c.is_ascii_digit()) else { return false };
        let between = &self.after[..next];
        let rest_of_name = between.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_layer = names::lowercase_words(self.before).pop().is_some_and(|word| {
            names::is_among(&word, "fc lin linear dense") || names::role_of_word(&word).is_some()
        });
        rest_of_name.is_empty()
            || !rest_of_name.contains(is_edge) && (between.ends_with(is_edge) || is_layer)
    }
}

/// The text before each [`Origin::ListName`]: one whose list has consecutive indices. A list with
/// gaps holds activations too, so it is a `Sequential`, and is never interleaved with another.
fn list_names<'a>(numbers: &[Vec<LabelNumber<'a>>]) -> HashSet<&'a str> {
    let mut lists: HashMap<_, BTreeSet<_>> = HashMap::new();
    for pair in numbers.iter().flat_map(|numbers| numbers.windows(2)) {
        if pair[0].may_name_list() {
            lists.entry((pair[0].before, pair[1].before)).or_default().insert(pair[1].value);
        }
    }
    let is_consecutive = |indices: &BTreeSet<u64>| {
        indices.len() > 1 && indices.iter().zip(indices.iter().skip(1)).all(|(a, b)| a + 1 == *b)
    };
    lists.iter().filter(|(_, indices)| is_consecutive(indices)).map(|(key, _)| key.0).collect()
}

/// What a file's names show of a framework's counting.
struct Counters<'a> {
    /// Every module's name, and those of the modules around it.
    modules: HashSet<&'a str>,
    /// The text before each 0.
    from_zero: HashSet<&'a str>,
    is_haiku: bool,
    has_kernels: bool,
    is_temporal: bool,
}

impl<'a> Counters<'a> {
    fn new(modules: &[Module<'a>], numbers: &[Vec<LabelNumber<'a>>]) -> Self {
        let labels = modules.iter().filter_map(|module| module.label);
        let around =
            labels.clone().flat_map(prefixes).map(|name| name.trim_end_matches(SEPARATORS));
        let zeros = numbers.iter().flatten().filter(|number| number.value == 0);
        let weights = modules.iter().filter_map(|module| Name::parse(&module.weight?.name));
        let has_word = |word| weights.clone().any(|name| name.word == word);
        Self {
            modules: labels.chain(around).collect(),
            from_zero: zeros.map(|number| number.before).collect(),
            is_haiku: has_word("w"),
            has_kernels: has_word("kernel"),
            is_temporal: modules.iter().any(|module| module.class.is_temporal()),
        }
    }

    /// Whether a framework's counter made this number. Flax writes `Dense_0`, `Dense_1`, after any
    /// class, even `Res_block`. Keras and Haiku write `dense`, `dense_1`. The first of a series may
    /// be missing, since another model may have taken it.
    fn made(&self, number: &LabelNumber) -> bool {
        let Some(name) = number.before.strip_suffix('_') else { return false };
        let is_break = |c: char| !c.is_alphanumeric();
        let class = name.rsplit(is_break).next().unwrap_or(name);
        if names::role_of_word(class).is_some() {
            return false;
        }
        let is_layer = |word: &str| {
            let ends_one = |layers: &str| {
                layers.split(' ').any(|layer| names::words(layer).last() == Some(word))
            };
            ends_one(KERAS_LAYERS) || self.is_haiku && ends_one(HAIKU_LAYERS)
        };
        let level = name.rsplit(is_edge).next().unwrap_or(name);
        let has_layer = is_layer(class)
            || number.after.split(is_break).any(is_layer)
            || self.is_temporal && names::is_among(level, TEMPORAL_LAYERS);
        let has_class = level.split(is_break).any(|word| {
            word.starts_with(char::is_uppercase) && names::role_of_word(word).is_none()
        });
        match self.from_zero.contains(number.before) {
            true => has_class,
            false => has_class && self.has_kernels || has_layer || self.modules.contains(name),
        }
    }
}
