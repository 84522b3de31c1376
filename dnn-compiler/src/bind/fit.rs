//! Accepts the one reading of a file that fits the chain. If several do, the error asks which.

use std::collections::{BTreeMap, HashSet};
use std::iter;

use super::mismatch;
use super::module::{Module, count_layers, layers_line};
use super::order::KnownOrder;
use super::request::{Fit, Request};
use super::search::GaveUp;
use super::tensor_index::{common_prefix, difference, ignore_line, patterns, prefixes};
use super::wording::{LAYOUTS, all_described, listing};
use crate::error::{Error, Refusal};
use crate::tensors::StoredTensor;
use crate::tensors::names::{self, SEPARATORS};
use crate::text::quoted;

/// Words in the name of a second copy of a model's weights.
const COPIES: &str = "ema swa averaged teacher target best old";

/// The module of each slot, with its layout, if all the ways that fit the chain agree on them.
/// `groupings` are the ways to group the tensors into modules.
pub fn only<'a>(
    request: &Request,
    groupings: &[Vec<Module<'a>>],
    available: &[&'a StoredTensor],
) -> Result<Vec<Module<'a>>, Error> {
    refuse_reparametrized(request, available)?;
    let unusable = groupings[0].iter().find_map(|module| mismatch::unusable(&request.path, module));
    if let Some(refusal) = unusable {
        return Err(refusal.at(request.site));
    }
    let readings: Vec<_> = groupings.iter().flat_map(|modules| request.readings(modules)).collect();
    let (mut fits, mut gave_up) = (Vec::new(), false);
    for modules in &readings {
        let modules = with_bare_norms(request, modules);
        match request.fit(&modules, &request.order(&modules)) {
            Ok(fit) => fits.extend(fit),
            Err(GaveUp) => gave_up = true,
        }
    }
    let Some(first) = fits.first() else {
        return Err(mismatch::explain(request, &readings, available));
    };

    let all_agree = |slot: usize, same: &dyn Fn(&Module, &Module) -> bool| {
        fits.iter().all(|fit| fit[slot].zip(first[slot]).is_none_or(|(a, b)| same(&a, &b)))
    };
    let is_certain = |slot: usize| {
        !gave_up
            && fits.iter().all(|fit| fit[slot].is_some())
            && all_agree(slot, &|a, b| a.has_same_tensors(b))
    };
    let certain: Fit =
        (0..first.len()).map(|slot| first[slot].filter(|_| is_certain(slot))).collect();
    let layout_is_open = (0..first.len())
        .any(|slot| !all_agree(slot, &|a, b| a.layout == b.layout || !a.depends_on_layout()));

    let Some(modules) = certain.iter().copied().collect::<Option<Vec<_>>>() else {
        return Err(several_models(request, &readings[0], available)
            .unwrap_or_else(|| several_orders(request, &certain, groupings, layout_is_open)));
    };
    if layout_is_open {
        let cause = format!(
            "neither the names nor the shapes in {} tell the layout of its matrices",
            request.path
        );
        return Err(request.refuse(cause, format!("add `layout = _`, with {LAYOUTS}")));
    }
    confirm_bare_norms(request, &modules, available).map(|()| modules)
}

fn refuse_reparametrized(request: &Request, available: &[&StoredTensor]) -> Result<(), Error> {
    let Some(tensor) = available.iter().find(|tensor| names::is_reparametrized(&tensor.name))
    else {
        return Ok(());
    };
    let cause = format!(
        "{} in {} is not the tensor that its layer uses: pruning or a parametrization changes it",
        quoted(&tensor.name),
        request.path
    );
    let help = "before saving, call `prune.remove`, `remove_spectral_norm` or \
        `parametrize.remove_parametrizations` on the layer; if it is another network's, name \
        its module in `ignore`";
    Err(request.refuse(cause, help))
}

/// Adds a *bare* norm, which has no tensors, for each norm that the chain has beyond the file's.
fn with_bare_norms<'a>(request: &Request, modules: &[Module<'a>]) -> Vec<Module<'a>> {
    let present = modules.len() - count_layers(modules);
    let missing = (request.slots.len() - request.count_layers()).saturating_sub(present);
    modules.iter().copied().chain(iter::repeat_n(Module::default(), missing)).collect()
}

/// A norm without parameters stores nothing, so the file looks the same as that of a network
/// without the norm. The user must confirm such a norm in `layers`.
fn confirm_bare_norms(
    request: &Request,
    modules: &[Module],
    available: &[&StoredTensor],
) -> Result<(), Error> {
    let bare = modules.iter().position(|module| module.anchor().is_none());
    let (Some(bare), None) = (bare, &request.options.layers) else { return Ok(()) };
    let step = request.slots[bare].step;
    let mut cause =
        format!("no module in {} has the parameters of this `{}`", request.path, step.text);
    let unused = difference(available, modules.iter().flat_map(Module::tensors));
    if !unused.is_empty() {
        cause = format!("{cause}, and no step uses {}", all_described(&unused));
    }
    let line = layers_line(modules.iter().map(|module| module.anchor().map(|_| module)));
    let help = format!(
        "compare the chain with the trainer's network. If that has this norm, add {line}, with its \
         tensors as `(\"weight\", \"bias\")` for the blank, or `()` if it has no parameters"
    );
    Err(Refusal::new(cause, help).at(step.site))
}

/// The error for a checkpoint with several whole copies, such as a model and its moving average.
fn several_models(
    request: &Request,
    modules: &[Module],
    available: &[&StoredTensor],
) -> Option<Error> {
    let shared = common_prefix(modules.iter().filter_map(|module| module.label));
    let mut by_prefix: BTreeMap<&str, Vec<Module>> = BTreeMap::new();
    for module in modules {
        if let Some(prefix) = prefixes(module.label?).find(|prefix| prefix.len() > shared.len()) {
            by_prefix.entry(prefix).or_default().push(*module);
        }
    }
    let fits = |copy: &[Module]| {
        copy.len() == request.slots.len()
            && matches!(request.fit(copy, &KnownOrder::presumed(copy)), Ok(Some(_)))
    };
    let copies =
        Vec::from_iter(by_prefix.iter().filter_map(|(&prefix, copy)| fits(copy).then_some(prefix)));
    if copies.len() < 2 {
        return None;
    }
    let name = |prefix: &str| quoted(prefix.trim_end_matches(SEPARATORS));
    let choice = |kept: &str| {
        let is_rival = |tensor: &&StoredTensor| {
            prefixes(&tensor.name)
                .any(|prefix| prefix != kept && copies.binary_search(&prefix).is_ok())
        };
        let (rivals, rest): (Vec<_>, Vec<_>) = available.iter().copied().partition(is_rival);
        let line = ignore_line(&patterns(&rivals, &rest), false, request.options);
        format!("{line} for {}", name(kept))
    };
    let names = listing(copies.iter().map(|prefix| name(prefix)));
    let choices: Vec<_> = copies.iter().take(3).map(|prefix| choice(prefix)).collect();
    let cause = format!("{} holds several models that fit the chain: {names}", request.path);
    let is_copy = |prefix: &&str| {
        names::lowercase_words(prefix).iter().any(|word| names::is_among(word, COPIES))
    };
    let help = match copies.iter().any(is_copy) {
        true => format!("write {}", choices.join(", or ")),
        false => format!(
            "if they are parts of one network, add the other parts' steps to the chain; if each is \
             a network of its own, name the others in {}, as a name followed by `*`",
            ignore_line(&[], true, request.options)
        ),
    };
    Some(request.refuse(cause, help))
}

/// The error for a file whose modules fit the chain in more than one order.
fn several_orders(
    request: &Request,
    certain: &Fit,
    groupings: &[Vec<Module>],
    layout_is_open: bool,
) -> Error {
    let mut seen: HashSet<_> = certain.iter().flatten().map(Module::entry).collect();
    let entries = groupings.iter().flatten().map(Module::entry);
    let candidates = entries.filter(|entry| seen.insert(entry.clone()));
    let modules = &groupings[0];
    let has_presumed_order =
        request.order(modules).families.len() > KnownOrder::presumed(modules).families.len();
    let reason = match has_presumed_order {
        true => {
            ": Flax, Haiku and Keras number layers as they are constructed, and numbered lists may take turns"
        }
        false => "",
    };
    let cause = format!(
        "the names and shapes in {} do not settle the order of its modules{reason}; the candidates are {}",
        request.path,
        listing(candidates),
    );
    let line = layers_line(certain.iter().map(Option::as_ref));
    let mut help = format!("add {line}, and fill the blanks in the order that the modules run");
    if has_presumed_order && request.options.check.is_none() {
        help.push_str("; or add `check = \"samples.npz\"`, to confirm the order of their numbers");
    }
    if layout_is_open {
        help = format!("{help}; also add `layout = _`, with {LAYOUTS}");
    }
    request.refuse(cause, help)
}
