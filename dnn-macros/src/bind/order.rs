//! What is known about the order of modules before their shapes are looked at.

use std::collections::{BTreeMap, HashMap};

use super::catalog::prefixes;
use super::module::Module;
use super::names::{Part, SEPARATORS};

/// Modules are known by their positions in one list.
pub struct Order {
    /// The members of each must be used in turn, from the first.
    pub families: Vec<Vec<usize>>,
    /// For each module, the lists that hold it, from the outermost. Empty if names play no part.
    places: Vec<Vec<Place>>,
}

/// An index in a `Sequential` or a `ModuleList`.
#[derive(PartialEq)]
struct Place {
    list: usize,
    index: u64,
}

impl Order {
    pub fn fixed(count: usize) -> Self {
        Self { families: vec![(0..count).collect()], places: Vec::new() }
    }

    pub fn free(count: usize) -> Self {
        Self { families: (0..count).map(|position| vec![position]).collect(), places: Vec::new() }
    }

    /// Numbers order the modules whose names are otherwise the same, and a list's indices order
    /// all that its items hold. Modules without labels keep their order.
    pub fn by_name(modules: &[Module]) -> Self {
        let mut lists = HashMap::new();
        let labels = modules.iter().map(|module| module.label.unwrap_or(""));
        let places = labels.map(|label| places(label, &mut lists)).collect();
        Self { families: families(modules), places }
    }

    /// Whether `second` may directly follow `first`: `3` cannot come before `1.norm`.
    pub fn allows(&self, first: usize, second: usize) -> bool {
        let Some((first, second)) = self.places.get(first).zip(self.places.get(second)) else {
            return true;
        };
        let fork = first.iter().zip(second).find(|(a, b)| a != b);
        fork.is_none_or(|(a, b)| a.list != b.list || a.index < b.index)
    }
}

/// `lists` numbers the names of the lists, so that the search compares no text.
fn places<'a>(label: &'a str, lists: &mut HashMap<&'a str, usize>) -> Vec<Place> {
    let place = |list: &'a str| {
        let index = label[list.len()..].split(SEPARATORS).next()?.parse().ok()?;
        let unused = lists.len();
        Some(Place { list: *lists.entry(list).or_insert(unused), index })
    };
    [""].into_iter().chain(prefixes(label)).filter_map(place).collect()
}

fn families(modules: &[Module]) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (position, module) in modules.iter().enumerate() {
        let rank = module.rank();
        let is_text = |part: &&Part| matches!(part, Part::Text(_));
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
