//! Files whose tensors are only numbered, as `np.savez(path, *arrays)` writes them.

use std::collections::{BTreeMap, HashMap};

use super::class::Class;
use super::grouping;
use super::module::{Module, vector_length};
use super::request::{LayerSlot, Request};
use super::temporal::CELL_PARTS;
use super::wording::all_described;
use crate::declaration::{CellKind, MatrixLayout};
use crate::error::Error;
use crate::tensors::{StoredData, StoredTensor};

/// Every way to gather the tensors into modules, with each weight before its bias.
pub fn groupings<'a>(
    request: &Request,
    tensors: &[&'a StoredTensor],
) -> Result<Vec<Vec<Module<'a>>>, Error> {
    let is_dense = request.count(Class::Dense) == request.slots.len();
    let mut groupings = Vec::new();
    groupings.extend(step_by_step(&request.slots, tensors));
    if is_dense && tensors.len().is_multiple_of(2) {
        let (weights, biases) = tensors.split_at(tensors.len() / 2);
        groupings.extend(pairs(weights.iter().zip(biases).map(|(w, b)| [*w, *b])));
        groupings.extend(in_turn(tensors));
    }
    // A grouping of another length cannot be right, but can explain the mistake.
    if groupings.iter().any(|modules| modules.len() == request.slots.len()) {
        groupings.retain(|modules| modules.len() == request.slots.len());
    }
    if groupings.is_empty() {
        // Other layers than the chain's cannot fit it, and so explain the mistake too.
        let (found, wanted) = (layers(tensors), request.slots.iter().map(|slot| slot.class));
        let classes = found.iter().map(|module| module.class);
        if classes.clone().any(Class::is_temporal) && classes.ne(wanted.filter(|c| c.is_layer())) {
            return Ok(vec![found]);
        }
        return Err(unclear(request, tensors));
    }
    Ok(groupings)
}

/// The layers among the tensors, as far as they can be told without a chain.
pub fn layers<'a>(tensors: &[&'a StoredTensor]) -> Vec<Module<'a>> {
    // A list that starts with a vector may be sorted by name, with each bias before its weight.
    if tensors.first().is_some_and(|first| !is_weight(first)) {
        return Vec::new();
    }
    if let Some(layers) = in_turn(tensors) {
        return layers;
    }
    let (mut layers, mut rest) = (Vec::new(), tensors);
    while let [first, ..] = rest {
        let cell = (2..=4).rev().find_map(|count| {
            let module = module_of(Class::Recurrent(CellKind::Rnn), rest.get(..count)?)?;
            fits_a_layout(&module).then_some((module, count))
        });
        let (module, count) = match (cell, first.shape.len()) {
            // Two dense layers have the same shapes, if the first lacks a bias.
            (Some((cell, _)), _) if cell.class == Class::Recurrent(CellKind::Rnn) => {
                return Vec::new();
            }
            (Some((cell, count)), _) => (Some(cell), count),
            (None, 2) => (module_of(Class::Dense, &rest[..1]), 1),
            (None, 3) => (module_of(Class::Convolution, &rest[..1]), 1),
            (None, _) => (None, 1),
        };
        layers.extend(module);
        rest = &rest[count..];
    }
    layers
}

fn is_weight(tensor: &StoredTensor) -> bool {
    matches!(tensor.shape.len(), 2 | 3)
}

fn module_of<'a>(class: Class, tensors: &[&'a StoredTensor]) -> Option<Module<'a>> {
    Module::of(class, &tensors.iter().copied().map(Some).collect::<Vec<_>>())
}

fn fits_a_layout(module: &Module) -> bool {
    let fits = |layout| Module { layout: Some(layout), ..*module }.widths().is_some();
    [MatrixLayout::OutIn, MatrixLayout::InOut].into_iter().any(fits)
}

/// `jax.tree.leaves` sorts by name: each bias before its kernel or scale, and the norms anywhere.
/// Fails if the tensors that were taken for `modules` could be such a list of the same steps.
pub fn refuse_sorted(
    request: &Request,
    tensors: &[&StoredTensor],
    modules: &[Module],
) -> Result<(), Error> {
    let mut outputs = HashMap::new();
    // For each width: the biases in this reading, less the vectors that a sorted list would have as
    // biases, which are those just before a matrix. A sorted list is possible only if none is
    // positive.
    let mut surplus: HashMap<usize, isize> = HashMap::new();
    for module in modules {
        let Some(width) = module.outputs().filter(|_| module.class.is_layer()) else { continue };
        let gates = if let Class::Recurrent(kind) = module.class { kind.gates() } else { 1 };
        let mut tensors = module.tensors();
        let matrices = tensors.by_ref().take(module.class.matrices());
        outputs.extend(matrices.map(|matrix| (&matrix.name, gates * width)));
        *surplus.entry(gates * width).or_default() += isize::from(tensors.next().is_some());
    }
    for pair in tensors.windows(2).filter(|pair| !outputs.contains_key(&pair[0].name)) {
        if let Some(&width) = outputs.get(&pair[1].name)
            && vector_length(pair[0]) == Some(width)
        {
            *surplus.entry(width).or_default() -= 1;
        }
    }
    let has_vectors = tensors.len() > outputs.len();
    let may_lead_with_biases = has_vectors && surplus.values().all(|&surplus| surplus <= 0);
    match may_lead_with_biases || modules.iter().any(looks_swapped) {
        true => Err(unclear(request, tensors)),
        false => Ok(()),
    }
}

/// Whether a norm's weight and bias seem to have changed places. The sorted list `W`, `b`, `beta`,
/// `gamma` has the same shapes as Keras's `W`, `b`, `gamma`, `beta`. Only the numbers tell them
/// apart: a norm's weight starts as ones, and its bias as zeros.
fn looks_swapped(module: &Module) -> bool {
    let data = [module.weight, module.bias].map(|tensor| tensor.map(|tensor| &tensor.data));
    let [Some(StoredData::Float(weight)), Some(StoredData::Float(bias))] = data else {
        return false;
    };
    let is_near = |numbers: &[f32], start: f32| {
        let distance: f32 = numbers.iter().map(|number| (number - start).abs()).sum();
        distance < 0.5 * numbers.len() as f32
    };
    !module.class.is_layer() && is_near(weight, 0.0) && is_near(bias, 1.0)
}

/// The tensors whose names differ from the first matrix's only in a final number, in order. `None`
/// if their names say more than that.
pub fn sequence<'a>(tensors: &[&'a StoredTensor]) -> Option<Vec<&'a StoredTensor>> {
    let stem =
        |tensor: &'a StoredTensor| tensor.name.trim_end_matches(|c: char| c.is_ascii_digit());
    let shared =
        stem(tensors.iter().find(|tensor| vector_length(tensor).is_none()).or(tensors.first())?);
    let members: Vec<_> =
        tensors.iter().copied().filter(|&tensor| stem(tensor) == shared).collect();
    // `w0`, `w1`, … may be weights and biases in turn, but a matrix called `W2` is never a bias.
    // A bias may have three axes, to be broadcast.
    let is_broadcast = |tensor: &StoredTensor| matches!(tensor.shape[..], [1, 1, _]);
    let are_matrices = members.iter().all(|tensor| is_weight(tensor) && !is_broadcast(tensor));
    let is_named = (are_matrices || members.len() < tensors.len())
        && grouping::by_name(tensors).iter().any(|module| module.class.is_layer());
    let numbered: BTreeMap<u64, _> = members
        .iter()
        .filter_map(|&tensor| Some((tensor.name[shared.len()..].parse().ok()?, tensor)))
        .collect();
    (!is_named && numbered.len() == members.len()).then(|| numbered.into_values().collect())
}

/// Reads the tensors as weight, bias, weight, bias.
fn in_turn<'a>(tensors: &[&'a StoredTensor]) -> Option<Vec<Module<'a>>> {
    let (whole, []) = tensors.as_chunks() else { return None };
    pairs(whole.iter().copied())
}

fn pairs<'a>(pairs: impl Iterator<Item = [&'a StoredTensor; 2]>) -> Option<Vec<Module<'a>>> {
    let dense = |pair: [&'a StoredTensor; 2]| {
        let is_dense = pair[0].shape.len() == 2 && vector_length(pair[1]).is_some();
        Module::of(Class::Dense, &pair.map(Some)).filter(|_| is_dense)
    };
    pairs.map(dense).collect()
}

/// Gives each slot as many of the next tensors as it has parts. A layer may lack its bias only where
/// the list cannot be read in another way.
fn step_by_step<'a>(
    slots: &[LayerSlot],
    mut tensors: &[&'a StoredTensor],
) -> Option<Vec<Module<'a>>> {
    let is_recurrent = slots.iter().any(|slot| matches!(slot.class, Class::Recurrent(_)));
    if !is_recurrent && has_wandering_bias(tensors) {
        return None;
    }
    let has_convolutions = slots.iter().any(|slot| slot.class == Class::Convolution);
    let is_matrix = |tensor: &&StoredTensor| {
        if has_convolutions { is_weight(tensor) } else { tensor.shape.len() == 2 }
    };
    let mut modules = Vec::new();
    // Each run is a layer and the norms after it, or the norms before the first layer.
    for slots in slots.chunk_by(|_, next| !next.class.is_layer()) {
        let (class, matrices) = (slots[0].class, slots[0].class.matrices());
        let rank = if class == Class::Convolution { 3 } else { 2 };
        if tensors.get(..matrices)?.iter().any(|matrix| matrix.shape.len() != rank) {
            return None;
        }
        // A Keras GRU's two rows of biases are no new layer.
        let has_rows = matches!(class, Class::Recurrent(_))
            && matches!(tensors, [input, _, bias, ..] if bias.shape == [2, input.shape[1]])
            && module_of(class, &tensors[..3]).is_some_and(|cell| fits_a_layout(&cell));
        let start = matrices + usize::from(has_rows);
        let vectors = tensors[start..].iter().take_while(|tensor| !is_matrix(tensor)).count();

        let norms = &slots[usize::from(class.is_layer())..];
        let of_norms: usize = norms.iter().map(|slot| slot.class.parts().len()).sum();
        let biases = (start + vectors).checked_sub(matrices + of_norms)?;
        // Before a norm, a tensor that is missing might as well be one of the norm's. Only the
        // biases of several gates are longer than those.
        let least = match class {
            _ if norms.is_empty() => 0,
            Class::Recurrent(CellKind::Lstm | CellKind::Gru) => 0,
            _ => matrices,
        };
        if !(least..=matrices).contains(&biases) {
            return None;
        }
        for slot in slots {
            let count =
                if slot.class.is_layer() { matrices + biases } else { slot.class.parts().len() };
            modules.push(module_of(slot.class, tensors.split_off(..count)?)?);
        }
    }
    tensors.is_empty().then_some(modules)
}

/// Whether the list is matrices and then one bias, which could also belong to an earlier matrix.
fn has_wandering_bias(tensors: &[&StoredTensor]) -> bool {
    let [earlier @ .., last, bias] = tensors else { return false };
    let [length] = bias.shape[..] else { return false };
    earlier.iter().chain([last]).all(|tensor| is_weight(tensor))
        && earlier.iter().any(|matrix| matrix.shape.contains(&length))
}

fn unclear(request: &Request, tensors: &[&StoredTensor]) -> Error {
    let cause = format!(
        "the tensors in {} are only numbered, and their shapes do not settle their steps: {}",
        request.path,
        all_described(tensors),
    );
    let blanks = |slot: &LayerSlot| match slot.class {
        Class::Recurrent(_) => "(_, _, ..)".to_owned(),
        class => format!("({})", vec!["_"; class.parts().len()].join(", ")),
    };
    let entries: Vec<_> = request.slots.iter().map(blanks).collect();
    let mut help = format!(
        "compare the chain with the trainer's layers, and add `layers = [{}]` with each step's \
         weight, bias, mean and variance, and `none` for a part that it lacks. Keras's \
         `get_weights` lists a weight before its bias, but `jax.tree.leaves` sorts by name: \
         `bias` before `kernel`, and `beta` before `gamma`",
        entries.join(", ")
    );
    if request.slots.iter().any(|slot| matches!(slot.class, Class::Recurrent(_))) {
        help = format!("{help}. Name a recurrent layer's tensors {CELL_PARTS}");
    }
    request.refuse(cause, help)
}
