//! What is known about the order of modules before their shapes are looked at.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::module::Module;
use super::numbering::{self, LabelNumber, Origin};
use crate::tensors::names::{NamePiece, SEPARATORS};

/// A partial order of modules, each of which is given by its position in one list.
#[derive(Default)]
pub struct KnownOrder {
    /// Each family is a run of modules in a known order, such as `fc1`, `fc2`, `fc3`. Different
    /// families may interleave in any way.
    pub families: Vec<Vec<usize>>,
    /// For some modules, one of another family that must come earlier, as `fc1.0` must for `fc2.0`.
    prerequisites: BTreeMap<usize, usize>,
    /// For each module, the lists that hold it, from the outermost. Empty if names play no part.
    places: Vec<Vec<ListPosition>>,
}

/// An index in a `Sequential` or a `ModuleList`.
#[derive(PartialEq)]
struct ListPosition {
    list: usize,
    index: u64,
}

impl KnownOrder {
    pub fn fixed(count: usize) -> Self {
        Self { families: vec![(0..count).collect()], ..Self::default() }
    }

    pub fn free(count: usize) -> Self {
        Self { families: (0..count).map(|position| vec![position]).collect(), ..Self::default() }
    }

    /// What the names guarantee. A number that a person or a list chose orders the modules whose
    /// names are otherwise the same, and a list's indices order all that its items hold. Modules
    /// without labels keep their order.
    pub fn by_name(modules: &[Module]) -> Self {
        let numbers = numbering::numbers(modules);
        let ordered_by = |origins: &[Origin]| {
            let ranks = modules.iter().zip(&numbers);
            families(ranks.map(|(module, numbers)| Some(rank(module.label?, numbers, origins))))
        };
        let across_lists = ordered_by(&[Origin::ListName]);
        let pairs = across_lists.iter().flat_map(|family| family.windows(2));
        // A counter splits `blocks_0/Dense_0` and `blocks_1/Dense_1` into two families, so the
        // blocks' numbers must order them as a list's indices do.
        let has_counters = numbers.iter().flatten().any(|number| number.origin == Origin::Counter);
        let is_place = |number: &LabelNumber| match number.origin {
            Origin::Index => true,
            Origin::Person => has_counters && number.after.starts_with(SEPARATORS),
            Origin::ListName | Origin::Counter => false,
        };
        Self {
            families: ordered_by(&[Origin::Index, Origin::Person]),
            prerequisites: pairs.map(|pair| (pair[1], pair[0])).collect(),
            places: places(&numbers, is_place),
        }
    }

    /// What the names suggest: the order of all their numbers, whoever chose them.
    pub fn presumed(modules: &[Module]) -> Self {
        Self {
            families: families(modules.iter().map(Module::rank)),
            prerequisites: BTreeMap::new(),
            places: places(&numbering::numbers(modules), |number| number.origin == Origin::Index),
        }
    }

    /// Fixes an order among interchangeable modules of one shape. The same sequences of shapes stay
    /// possible, and the search need not try each permutation.
    pub fn up_to_shapes(mut self, modules: &[Module]) -> Self {
        let tied: HashSet<_> = self.prerequisites.iter().flat_map(|(&a, &b)| [a, b]).collect();
        let is_free =
            |module| !tied.contains(&module) && self.places.get(module).is_none_or(Vec::is_empty);
        let mut twins = HashMap::new();
        let mut families: Vec<Vec<usize>> = Vec::new();
        for family in &self.families {
            let position = match family[..] {
                [module] if is_free(module) => {
                    *twins.entry(modules[module].signature()).or_insert(families.len())
                }
                _ => families.len(),
            };
            match families.get_mut(position) {
                Some(twins) => twins.extend(family),
                None => families.push(family.clone()),
            }
        }
        self.families = families;
        self
    }

    /// Whether `next` may directly follow the modules in `earlier`: `1.norm` cannot follow `3`.
    pub fn allows(&self, earlier: &[usize], next: usize) -> bool {
        let is_missing = |first: &usize| !earlier.iter().rev().any(|module| module == first);
        if self.prerequisites.get(&next).is_some_and(is_missing) {
            return false;
        }
        let last = earlier.last().and_then(|&last| self.places.get(last));
        let Some((last, next)) = last.zip(self.places.get(next)) else { return true };
        let fork = last.iter().zip(next).find(|(a, b)| a != b);
        fork.is_none_or(|(a, b)| a.list != b.list || a.index < b.index)
    }
}

/// The positions of each module in its lists. Lists are numbered, so the search compares no text.
fn places(
    numbers: &[Vec<LabelNumber>],
    is_place: impl Fn(&LabelNumber) -> bool,
) -> Vec<Vec<ListPosition>> {
    let mut lists = HashMap::new();
    let mut places = Vec::new();
    for numbers in numbers {
        let held = numbers.iter().filter(|number| is_place(number)).map(|number| {
            let unused = lists.len();
            let list = *lists.entry(number.before).or_insert(unused);
            ListPosition { list, index: number.value }
        });
        places.push(held.collect());
    }
    places
}

/// A label cut at the numbers that have one of these `origins`. Other numbers stay in the text.
fn rank(label: &str, numbers: &[LabelNumber], origins: &[Origin]) -> Vec<NamePiece> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for number in numbers.iter().filter(|number| origins.contains(&number.origin)) {
        parts.push(NamePiece::Text(number.before[start..].to_owned()));
        parts.push(NamePiece::Number(number.value));
        start = label.len() - number.after.len();
    }
    parts.push(NamePiece::Text(label[start..].to_owned()));
    parts
}

/// Groups the modules whose ranks differ only in their numbers, and sorts each group by those.
fn families(ranks: impl Iterator<Item = Option<Vec<NamePiece>>>) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (position, rank) in ranks.enumerate() {
        let is_text = |part: &&NamePiece| matches!(part, NamePiece::Text(_));
        let texts: Vec<_> =
            rank.iter().flatten().map(|part| Some(part).filter(is_text).cloned()).collect();
        groups.entry(texts).or_default().push((rank, position));
    }
    let mut families = Vec::new();
    for mut members in groups.into_values() {
        members.sort();
        // `fc1` and `fc01` are in no order.
        let is_tied = members.windows(2).any(|pair| pair[0].0.is_some() && pair[0].0 == pair[1].0);
        let positions = members.into_iter().map(|(_, position)| position);
        match is_tied {
            true => families.extend(positions.map(|position| vec![position])),
            false => families.push(positions.collect()),
        }
    }
    families
}
