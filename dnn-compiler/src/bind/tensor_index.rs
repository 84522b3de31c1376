//! Finds the tensors that the user names.

use std::collections::HashSet;
use std::iter;

use super::bookkeeping::is_bookkeeping;
use super::wording::{listing, literal};
use crate::declaration::{Located, Mode, Options, spelling};
use crate::error::{Error, Errors, Refusal, Site};
use crate::tensors::StoredTensor;
use crate::tensors::names::{self, SEPARATORS};
use crate::text::quoted;

/// What checkpoints, `DataParallel`, `torch.compile` and Flax put before a model's own names.
const WRAPPERS: [&str; 7] =
    ["model", "state_dict", "model_state_dict", "module", "_orig_mod", "params", "batch_stats"];

/// The most levels of a name that are looked at, so that time stays linear in its length.
pub const DEPTH: usize = 32;

pub struct TensorIndex<'a> {
    pub tensors: Vec<&'a StoredTensor>,
    /// The tensors that are not bookkeeping.
    relevant: Vec<&'a StoredTensor>,
    /// What all their names start with.
    prefix: &'a str,
    path: &'a str,
}

impl<'a> TensorIndex<'a> {
    pub fn new(tensors: &'a [StoredTensor], path: &'a str) -> Self {
        let mut tensors: Vec<_> = tensors.iter().collect();
        // For messages only: a file's own order of keys means nothing.
        tensors.sort_by_cached_key(|tensor| names::pieces(&tensor.name));
        let mut relevant = tensors.clone();
        relevant.retain(|tensor| !is_bookkeeping(tensor));
        let prefix = common_prefix(relevant.iter().map(|tensor| tensor.name.as_str()));
        Self { tensors, relevant, prefix, path }
    }

    /// The tensors that are neither bookkeeping nor `taken`.
    pub fn without(
        &self,
        taken: impl IntoIterator<Item = &'a StoredTensor>,
    ) -> Vec<&'a StoredTensor> {
        difference(&self.relevant, taken)
    }

    /// The items whose names `matches` accepts: in full, or failing that without their wrappers.
    fn select<'i, T>(
        &self,
        items: &'i [T],
        name: impl Fn(&T) -> &str,
        matches: impl Fn(&str) -> bool,
    ) -> Vec<&'i T> {
        let exact: Vec<_> = items.iter().filter(|item| matches(name(item))).collect();
        if !exact.is_empty() {
            return exact;
        }
        items.iter().filter(|item| self.spellings(name(item)).any(&matches)).collect()
    }

    /// A name, then what is left of it as each wrapper comes off.
    fn spellings<'n>(&self, name: &'n str) -> impl Iterator<Item = &'n str> {
        iter::successors(Some(name), move |spelling| {
            let (first, rest) = spelling.split_once(SEPARATORS)?;
            let is_common = self.prefix.starts_with(&name[..name.len() - rest.len()]);
            (is_common || WRAPPERS.contains(&first)).then_some(rest)
        })
        .take(DEPTH)
    }

    /// The one item that is called `wanted`. `noun` says what the items are.
    pub fn one<'i, T>(
        &self,
        items: &'i [T],
        name: impl Fn(&T) -> &str,
        noun: &str,
        wanted: &str,
    ) -> Result<&'i T, Refusal> {
        let (path, shown) = (self.path, quoted(wanted));
        match self.select(items, &name, |name| name == wanted).as_slice() {
            [item] => Ok(item),
            [] => {
                let help = self.suggest(wanted, items.iter().map(&name).collect(), noun);
                Err(Refusal::new(format!("{path} has no {noun} {shown}"), help))
            }
            several => {
                let names = listing(several.iter().map(|item| literal(name(item))));
                let help = format!("write one of these in full: {names}");
                Err(Refusal::new(format!("{path} has more than one {noun} {shown}"), help))
            }
        }
    }

    pub fn tensor(&self, name: &str, site: Site) -> Result<&'a StoredTensor, Error> {
        let found = self.one(&self.tensors, |tensor| &tensor.name, "tensor", name);
        found.copied().map_err(|refusal| refusal.at(site))
    }

    fn suggest(&self, wanted: &str, names: Vec<&str>, noun: &str) -> String {
        let all = listing(names.iter().map(|name| literal(name)));
        let spellings = names.iter().flat_map(|name| self.spellings(name));
        match spelling::meant(wanted, spellings) {
            Some(meant) => format!("did you mean {}? Its {noun}s are {all}", literal(meant)),
            None => format!("its {noun}s are {all}"),
        }
    }

    /// The tensors that `ignore` names. A pattern that matches nothing is probably misspelt.
    pub fn ignored(&self, options: &Options) -> Result<Vec<&'a StoredTensor>, Error> {
        let matching = |pattern: &str| {
            self.select(&self.tensors, |tensor| &tensor.name, |name| glob(pattern, name))
        };
        let mut errors = Errors::default();
        let mut ignored = Vec::new();
        for Located { value: pattern, site } in options.ignore_patterns() {
            let found = matching(pattern);
            // A file that is loaded may have been stripped of what the network does not need.
            if found.is_empty() && options.mode != Mode::Load {
                let inside = SEPARATORS.map(|separator| format!("{pattern}{separator}*"));
                let help = match inside.iter().find(|inside| !matching(inside).is_empty()) {
                    Some(inside) => format!("write {} for the whole module", literal(inside)),
                    None => {
                        let names = self.relevant.iter().map(|tensor| tensor.name.as_str());
                        self.suggest(pattern, names.collect(), "tensor")
                    }
                };
                let cause = format!("{} matches no tensor in {}", quoted(pattern), self.path);
                errors.push(Refusal::new(cause, help).at(*site));
            }
            ignored.extend(found);
        }
        errors.finish().map(|()| ignored)
    }
}

pub fn difference<'a>(
    tensors: &[&'a StoredTensor],
    taken: impl IntoIterator<Item = &'a StoredTensor>,
) -> Vec<&'a StoredTensor> {
    let taken: HashSet<_> = taken.into_iter().map(|tensor| &tensor.name).collect();
    tensors.iter().copied().filter(|tensor| !taken.contains(&tensor.name)).collect()
}

/// Each start of a name that ends in a separator, the shortest first.
pub fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices(SEPARATORS).take(DEPTH).map(|(position, _)| &name[..=position])
}

pub fn common_prefix<'a>(mut names: impl Iterator<Item = &'a str>) -> &'a str {
    let shared = |a: &'a str, b: &str| {
        let equal = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
        prefixes(a).take_while(|prefix| prefix.len() <= equal).last().unwrap_or("")
    };
    let first = names.next().unwrap_or("");
    names.fold(shared(first, first), shared)
}

/// Patterns for `ignore` that match `unwanted` and nothing of `kept`. Each covers as large a module
/// as it can.
pub fn patterns(unwanted: &[&StoredTensor], kept: &[&StoredTensor]) -> Vec<String> {
    let in_use: HashSet<_> = kept.iter().flat_map(|tensor| prefixes(&tensor.name)).collect();
    let pattern = |tensor: &&StoredTensor| {
        let unused = prefixes(&tensor.name).find(|prefix| !in_use.contains(prefix));
        unused.map_or_else(|| tensor.name.clone(), |prefix| format!("{prefix}*"))
    };
    unwanted.iter().map(pattern).collect()
}

/// The `ignore` option with more patterns, and perhaps a blank for yet others.
pub fn ignore_line(added: &[String], has_blank: bool, options: &Options) -> String {
    let written = options.ignore_patterns().iter().map(|pattern| &pattern.value);
    let mut seen = HashSet::new();
    let patterns = written.chain(added).filter(|&pattern| seen.insert(pattern));
    let items = patterns.map(|pattern| literal(pattern)).chain(has_blank.then(|| "_".to_owned()));
    format!("`ignore = [{}]`", listing(items))
}

/// Whether `name` is `pattern` with any text in place of each `*`.
fn glob(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(inner) = name.strip_prefix(first).and_then(|name| name.strip_suffix(last)) else {
        return false;
    };
    middle.split('*').try_fold(inner, |text, part| Some(text.split_once(part)?.1)).is_some()
}
