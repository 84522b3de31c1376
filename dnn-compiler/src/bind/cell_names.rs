//! Finds recurrent layers by the names that the frameworks give their tensors.

use std::collections::BTreeMap;

use super::cell::{Cell, Gates, Naming};
use super::class::Class;
use super::module::Module;
use crate::declaration::{CellKind, MatrixLayout};
use crate::tensors::StoredTensor;
use crate::tensors::names::{self, SEPARATORS};

/// The dense layers inside Flax's cells: for each gate, those of the input and of the state. NNX
/// joins the gates of some cells, and writes `if_`.
const FLAX: [&[[&str; 2]]; 5] = [
    &[["ii", "hi"], ["if", "hf"], ["ig", "hg"], ["io", "ho"]],
    &[["ii", "hi"], ["if_", "hf"], ["ig", "hg"], ["io", "ho"]],
    &[["ir", "hr"], ["iz", "hz"], ["in", "hn"]],
    &[["i", "h"]],
    &[["dense_i", "dense_h"]],
];

const PROJECTION: Class = Class::Unsupported("LSTM with a projection");
const INCOMPLETE: Class =
    Class::Unsupported("recurrent layer whose other matrix is missing or reparametrized");

/// The recurrent layers among the tensors, with those that no step can take.
pub fn modules<'a>(tensors: &[&'a StoredTensor]) -> Vec<Module<'a>> {
    let file = ByName(tensors.iter().map(|&tensor| (tensor.name.as_str(), tensor)).collect());
    let module = |&tensor| {
        file.pytorch(tensor).or(file.keras(tensor)).or(file.flax(tensor)).or(file.haiku(tensor))
    };
    tensors.iter().filter_map(module).collect()
}

/// What the name of a hidden matrix in `layers` says of the order of its gates.
pub fn naming(hidden: &StoredTensor) -> Naming<'_> {
    match pytorch_name(&hidden.name, "weight_hh") {
        Some(name) => Naming::Pytorch { owner: name.owner, layer: name.layer },
        None if hidden.name.contains("recurrent_kernel") => Naming::Keras,
        None if hidden.name.contains("dense_h") => Naming::Flax,
        None if haiku_owner(hidden).is_some() => Naming::Haiku,
        None => Naming::Unknown,
    }
}

fn haiku_owner(hidden: &StoredTensor) -> Option<&str> {
    hidden.name.strip_suffix("w_h").filter(|owner| owner.ends_with(SEPARATORS))
}

/// A name such as `lstm.weight_ih_l0_reverse`, cut around `weight_ih`.
struct PytorchName<'a> {
    owner: &'a str,
    suffix: &'a str,
    layer: Option<u64>,
}

fn pytorch_name<'a>(name: &'a str, word: &str) -> Option<PytorchName<'a>> {
    let (owner, suffix) = name.rsplit_once(word)?;
    let layer = match suffix.strip_suffix("_reverse").unwrap_or(suffix) {
        "" => None,
        numbered => Some(numbered.strip_prefix("_l")?.parse().ok()?),
    };
    Some(PytorchName { owner, suffix, layer })
}

/// Each method takes a tensor, and gives the layer that it stands for.
struct ByName<'a>(BTreeMap<&'a str, &'a StoredTensor>);

impl<'a> ByName<'a> {
    fn get(&self, pieces: &[&str]) -> Option<&'a StoredTensor> {
        self.0.get(pieces.concat().as_str()).copied()
    }

    fn pytorch(&self, tensor: &'a StoredTensor) -> Option<Module<'a>> {
        let named = |word| pytorch_name(&tensor.name, word);
        let PytorchName { owner, suffix, layer } = named("weight_ih").or(named("weight_hh"))?;
        let part = |word| self.get(&[owner, word, suffix]);
        if part("weight_ih").is_some_and(|input| input.name != tensor.name) {
            return None;
        }
        // The layers of a stack cannot share its name.
        let is_alone = matches!(suffix, "" | "_l0") && self.get(&[owner, "weight_ih_l1"]).is_none();
        let label = label(if is_alone { owner } else { "" }, tensor);
        let refused = |class| Some(unusable(class, label, tensor));

        let Some((input, hidden)) = part("weight_ih").zip(part("weight_hh")) else {
            return layer.and(refused(INCOMPLETE));
        };
        if suffix.ends_with("_reverse") || self.get(&[&input.name, "_reverse"]).is_some() {
            return refused(Class::Bidirectional);
        }
        if part("weight_hr").is_some() {
            return refused(PROJECTION);
        }
        let is_lstm =
            matches!(hidden.shape[..], [rows, cells] if cells.checked_mul(4) == Some(rows));
        let (input_bias, hidden_bias) = match (part("bias_ih"), part("bias_hh")) {
            // Equinox's cells have PyTorch's matrices, but biases of their own.
            (None, None) if is_lstm || part("bias_n").is_some() => (part("bias"), part("bias_n")),
            biases => biases,
        };
        let gates = Gates { input, hidden, input_bias, hidden_bias };
        let cell = Cell::fused(Naming::Pytorch { owner, layer }, gates);
        (layer.is_some() || self.is_evident(&cell, owner)).then(|| labelled(cell, label))
    }

    fn keras(&self, hidden: &'a StoredTensor) -> Option<Module<'a>> {
        let (owner, suffix) = hidden.name.rsplit_once("recurrent_kernel")?;
        let Some(input) = self.get(&[owner, "kernel", suffix]) else {
            return Some(unusable(INCOMPLETE, label(owner, hidden), hidden));
        };
        let input_bias = self.get(&[owner, "bias", suffix]);
        let cell =
            Cell::fused(Naming::Keras, Gates { input, hidden, input_bias, hidden_bias: None });
        let is_numbered =
            names::without_wrapper(&hidden.name) != [owner, "recurrent_kernel"].concat();
        Some(one_way(cell, owner, label(if is_numbered { "" } else { owner }, input)))
    }

    fn flax(&self, tensor: &'a StoredTensor) -> Option<Module<'a>> {
        let (before, suffix) = tensor.name.rsplit_once("kernel")?;
        let path = before.strip_suffix(SEPARATORS)?;
        let (separator, level) = (&before[path.len()..], path.rsplit(SEPARATORS).next()?);
        let owner = path.strip_suffix(level)?;
        let part = |layer, word| self.get(&[owner, layer, separator, word, suffix]);
        let cell = |layers: &&[[&'static str; 2]]| {
            let mut cell = Cell { naming: Naming::Flax, parts: [None; 4] };
            for (gates, &[input, hidden]) in cell.parts.iter_mut().zip(*layers) {
                *gates = Some(Gates {
                    input: part(input, "kernel")?,
                    hidden: part(hidden, "kernel")?,
                    input_bias: part(input, "bias"),
                    hidden_bias: part(hidden, "bias"),
                });
            }
            // No cell of Flax's has both biases of its first gate.
            let first = cell.parts[0]?;
            (first.input_bias.and(first.hidden_bias).is_none() && self.is_evident(&cell, owner))
                .then_some(cell)
        };
        let cell = FLAX.iter().filter(|layers| layers[0][0] == level).find_map(cell)?;
        Some(one_way(cell, owner, label(owner, tensor)))
    }

    /// Only its GRU has these names.
    fn haiku(&self, hidden: &'a StoredTensor) -> Option<Module<'a>> {
        let owner = haiku_owner(hidden)?;
        let (input, bias) = (self.get(&[owner, "w_i"])?, self.get(&[owner, "b"])?);
        let gates = Gates { input, hidden, input_bias: Some(bias), hidden_bias: None };
        let cell = Cell::fused(Naming::Haiku, gates);
        let is_gru = cell.class() == Some(Class::Recurrent(CellKind::Gru))
            && cell.widths(Some(MatrixLayout::InOut)).is_some();
        is_gru.then(|| one_way(cell, owner, label(owner, input)))
    }

    /// Whether tensors whose names might also be those of dense layers are a cell. With one gate
    /// their shapes cannot tell either, so they must be all that their module holds.
    fn is_evident(&self, cell: &Cell, owner: &str) -> bool {
        let mut inside = self.0.range(owner..).take_while(|(name, _)| name.starts_with(owner));
        let layouts = [MatrixLayout::OutIn, MatrixLayout::InOut];
        layouts.into_iter().any(|layout| cell.widths(Some(layout)).is_some())
            && (cell.class() != Some(Class::Recurrent(CellKind::Rnn))
                || inside.nth(cell.tensors().count()).is_none())
    }
}

/// The module's own name if it has one, and else its first tensor's.
fn label<'a>(owner: &'a str, first: &'a StoredTensor) -> &'a str {
    owner.strip_suffix(SEPARATORS).filter(|own| !own.is_empty()).unwrap_or(&first.name)
}

fn labelled<'a>(cell: Cell<'a>, label: &'a str) -> Module<'a> {
    Module { label: Some(label), ..Module::of_cell(cell, CellKind::Rnn) }
}

/// All but PyTorch keep each direction of a layer in a module of its own.
fn one_way<'a>(cell: Cell<'a>, owner: &str, label: &'a str) -> Module<'a> {
    let module = labelled(cell, label);
    let says_so = |word: &String| names::is_among(word, "bidirectional backward");
    match names::lowercase_words(owner).iter().any(says_so) {
        true => Module { class: Class::Bidirectional, ..module },
        false => module,
    }
}

fn unusable<'a>(class: Class, label: &'a str, tensor: &'a StoredTensor) -> Module<'a> {
    Module { class, label: Some(label), weight: Some(tensor), ..Module::default() }
}
