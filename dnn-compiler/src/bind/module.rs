//! Modules, which are the tensors of one layer, and how names group tensors into them.

use std::collections::BTreeMap;
use std::ptr;

use super::class::Class;
use super::wording::{described, literal};
use crate::declaration::MatrixLayout;
use crate::tensors::names::{self, Name, NamePiece, NamedRole};
use crate::tensors::{StoredTensor, Writer};

/// The tensors of one dense layer or norm. The default is a norm without parameters.
#[derive(Clone, Copy, Default)]
pub struct Module<'a> {
    pub class: Class,
    /// Its name in `layers`. A module without one is listed there tensor by tensor, and is never
    /// reordered.
    pub label: Option<&'a str>,
    /// `None` until the module is part of a reading.
    pub layout: Option<MatrixLayout>,
    pub weight: Option<&'a StoredTensor>,
    pub gain: Option<&'a StoredTensor>,
    pub bias: Option<&'a StoredTensor>,
    pub mean: Option<&'a StoredTensor>,
    pub variance: Option<&'a StoredTensor>,
}

/// The length of a tensor that is a vector, a row, a column or a single number.
pub fn vector_length(tensor: &StoredTensor) -> Option<usize> {
    let mut long = tensor.shape.iter().copied().filter(|&length| length != 1);
    let length = long.next().unwrap_or(1);
    long.next().is_none().then_some(length)
}

impl<'a> Module<'a> {
    /// Takes tensors in the order of PyTorch's `state_dict` and Keras's `get_weights`. `None` is a
    /// part that the module lacks.
    pub fn of(class: Class, parts: &[Option<&'a StoredTensor>]) -> Option<Self> {
        let (parameters, mean, variance) = match (class, parts) {
            (Class::Dense, [Some(_)] | [Some(_), _])
            | (Class::LayerNorm | Class::RmsNorm, [] | [_] | [_, _]) => (parts, None, None),
            (Class::BatchNorm, [parameters @ .., mean @ Some(_), variance @ Some(_)])
                if matches!(parameters.len(), 0 | 2) =>
            {
                (parameters, *mean, *variance)
            }
            _ => return None,
        };
        let [weight, bias] = [0, 1].map(|position| parameters.get(position).copied().flatten());
        Some(Self { class, weight, bias, mean, variance, ..Self::default() })
    }

    /// Whether a step of this class may take the module. Two vectors are not taken for an RMS
    /// norm's unless their name says so.
    pub fn suits(&self, step: Class) -> bool {
        match (self.class, step) {
            (Class::Vectors, Class::LayerNorm) => true,
            (Class::Vectors, Class::RmsNorm) => self.bias.is_none(),
            (class, _) => class == step,
        }
    }

    pub fn has_pytorch_ending(&self) -> bool {
        self.anchor().is_some_and(|anchor| names::has_pytorch_ending(&anchor.name))
    }

    /// A tensor of the module that PyTorch would not have named so.
    pub fn foreign_tensor(&self, writer: Writer) -> Option<&'a StoredTensor> {
        self.tensors().find(|tensor| !names::is_pytorch(&tensor.name, writer))
    }

    /// The layout that the weight's name implies. `kernel` and PyTorch's names imply one, but `W`
    /// and `layer/weight` are used with both.
    pub fn named_layout(&self, writer: Writer) -> Option<MatrixLayout> {
        match Name::parse(&self.weight?.name)?.word {
            "kernel" => Some(MatrixLayout::InOut),
            _ => self.foreign_tensor(writer).is_none().then_some(MatrixLayout::OutIn),
        }
    }

    /// The class and the widths. A chain cannot tell apart two modules that agree in these.
    pub fn signature(&self) -> (Class, Option<(usize, usize)>) {
        (self.class, self.widths())
    }

    pub fn tensors(&self) -> impl Iterator<Item = &'a StoredTensor> + use<'a> {
        [self.weight, self.gain, self.bias, self.mean, self.variance].into_iter().flatten()
    }

    /// The tensor that stands for the module in messages.
    pub fn anchor(&self) -> Option<&'a StoredTensor> {
        self.tensors().next()
    }

    pub fn has_same_tensors(&self, other: &Self) -> bool {
        self.tensors().map(ptr::from_ref).eq(other.tensors().map(ptr::from_ref))
    }

    /// Whether the numbers would differ with the layout.
    pub fn depends_on_layout(&self) -> bool {
        let is_matrix = |weight: &StoredTensor| weight.shape.len() == 2 && weight.shape != [1, 1];
        self.class == Class::Dense && self.weight.is_some_and(is_matrix)
    }

    /// Inputs and outputs, unless the module has no tensors or their shapes contradict each other.
    pub fn widths(&self) -> Option<(usize, usize)> {
        let anchor = self.anchor()?;
        if self.class != Class::Dense {
            let width = vector_length(anchor)?;
            let agree = self.tensors().all(|tensor| vector_length(tensor) == Some(width));
            return agree.then_some((width, width));
        }
        let (inputs, outputs) = match (anchor.shape.as_slice(), self.layout) {
            (&[inputs], _) => (inputs, 1),
            (&[inputs, outputs], Some(MatrixLayout::InOut)) => (inputs, outputs),
            (&[outputs, inputs], _) => (inputs, outputs),
            _ => return None,
        };
        let agree = self.bias.is_none_or(|bias| vector_length(bias) == Some(outputs));
        agree.then_some((inputs, outputs))
    }

    /// The key by which modules sort naturally: `fc2` before `fc10`.
    pub fn rank(&self) -> Option<Vec<NamePiece>> {
        let label = self.label?;
        Some(match self.has_pytorch_ending() {
            true => names::pieces(label),
            false => names::pieces(&names::with_implied_zeros(label)),
        })
    }

    /// The module as an entry of `layers`.
    pub fn entry(&self) -> String {
        let lacks_weight = self.weight.is_none() && self.bias.is_some();
        let mut names: Vec<_> = self.tensors().map(|tensor| literal(&tensor.name)).collect();
        match (lacks_weight, names.len()) {
            (true, _) => names.insert(0, "none".to_owned()),
            (false, 3) => names.insert(1, "none".to_owned()),
            (false, _) => {}
        }
        self.label.map_or_else(|| format!("({})", names.join(", ")), literal)
    }

    pub fn described(&self) -> String {
        self.anchor().map_or_else(|| "a norm without parameters".to_owned(), described)
    }
}

pub fn count(modules: &[Module], class: Class) -> usize {
    modules.iter().filter(|module| module.class == class).count()
}

pub fn dense_layers<'a>(modules: &[Module<'a>]) -> Vec<Module<'a>> {
    modules.iter().copied().filter(|module| module.class == Class::Dense).collect()
}

/// The `layers` option for the user to copy, with a blank for each `None`.
pub fn layers_line<'m, 'a: 'm>(modules: impl Iterator<Item = Option<&'m Module<'a>>>) -> String {
    let entries: Vec<_> =
        modules.map(|module| module.map_or("_".to_owned(), Module::entry)).collect();
    format!("`layers = [{}]`", entries.join(", "))
}

/// The modules that the names describe, in natural order. Other tensors are in none of them.
pub fn by_name<'a>(tensors: &[&'a StoredTensor]) -> Vec<Module<'a>> {
    let mut groups: BTreeMap<_, BTreeMap<NamedRole, &StoredTensor>> = BTreeMap::new();
    for tensor in tensors {
        if let Some(name) = Name::parse(&tensor.name) {
            // A second tensor in one role is left over, and so reported.
            groups.entry(name.key()).or_default().entry(name.role).or_insert(tensor);
        }
    }
    let mut modules = Vec::new();
    for mut roles in groups.into_values() {
        let dense = dense(&mut roles);
        // `W1`, `b1`, `gamma1` and `beta1` are two modules, and cannot share a label.
        let norm = norm(&roles).map(|norm| labelled(norm, dense.is_none()));
        modules.extend(dense.map(|dense| labelled(dense, true)).into_iter().chain(norm));
    }
    modules.sort_by_cached_key(Module::rank);
    modules
}

/// Takes a dense layer's tensors out of `roles`, if they are there.
fn dense<'a>(roles: &mut BTreeMap<NamedRole, &'a StoredTensor>) -> Option<Module<'a>> {
    let weight = *roles.get(&NamedRole::Weight)?;
    let has_one_bias =
        roles.get(&NamedRole::Bias).is_some_and(|bias| vector_length(bias) == Some(1));
    // A layer with one output is often saved as a vector and a number.
    if !(weight.shape.len() == 2
        || matches!(weight.shape[..], [inputs] if inputs > 1) && has_one_bias)
    {
        return None;
    }
    let parts = [NamedRole::Weight, NamedRole::Bias].map(|role| roles.remove(&role));
    Some(Module { gain: roles.remove(&NamedRole::Gain), ..Module::of(Class::Dense, &parts)? })
}

/// The norm that the tensors in `roles` make, if their names and shapes suggest one.
fn norm<'a>(roles: &BTreeMap<NamedRole, &'a StoredTensor>) -> Option<Module<'a>> {
    let either = |a, b| roles.get(&a).or(roles.get(&b)).copied();
    let (weight, bias) =
        (either(NamedRole::Scale, NamedRole::Weight), either(NamedRole::Shift, NamedRole::Bias));
    let module = Module { weight, bias, ..Module::default() };
    let module =
        match (roles.get(&NamedRole::Mean).copied(), roles.get(&NamedRole::Variance).copied()) {
            (None, None) => {
                let anchor = module.anchor()?;
                let name = Name::parse(&anchor.name)?;
                let class = Class::named(&name.owner());
                // Alone, `class_weights`, `input_scale` or a discount `gamma` is no norm.
                let is_in_module = name.module().is_some() && !anchor.shape.is_empty();
                let is_evident = weight.is_some() && (is_in_module || bias.is_some());
                (is_evident || class != Class::Vectors).then_some(Module { class, ..module })?
            }
            (mean, variance) => Module {
                class: Class::BatchNorm,
                mean: Some(mean?),
                variance: Some(variance?),
                ..module
            },
        };
    vector_length(module.anchor()?).map(|_| module)
}

/// Labels a module with its own name if it has one, and else with its first tensor's.
fn labelled(module: Module, has_own_name: bool) -> Module {
    let label = module.anchor().map(|anchor| {
        let own = Name::parse(&anchor.name).and_then(|name| name.module());
        own.filter(|own| has_own_name && !own.is_empty()).unwrap_or(&anchor.name)
    });
    Module { label, ..module }
}
