//! Modules, which are the tensors of one layer.

use std::ptr;

use super::cell::{Cell, Gates, Naming, columns_and_rows};
use super::cell_names;
use super::class::Class;
use super::wording::{described, literal};
use crate::declaration::{CellKind, MatrixLayout};
use crate::tensors::names::{self, Name, NamePiece};
use crate::tensors::{StoredTensor, Writer};

/// The tensors of one layer or norm. The default is a norm without parameters.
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
    /// All the tensors of a recurrent layer, which has none of those above.
    pub cell: Option<Cell<'a>>,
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
            (Class::Recurrent(kind), &[Some(input), Some(hidden), ref biases @ ..])
                if biases.len() <= 2 =>
            {
                let [input_bias, hidden_bias] = [0, 1].map(|at| biases.get(at).copied().flatten());
                let gates = Gates { input, hidden, input_bias, hidden_bias };
                return Some(Self::of_cell(Cell::fused(cell_names::naming(hidden), gates), kind));
            }
            (Class::Dense | Class::Convolution, [Some(_)] | [Some(_), _])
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

    /// The shapes tell the kind. If they fit none, messages take it for the `expected` one.
    pub fn of_cell(cell: Cell<'a>, expected: CellKind) -> Self {
        let class = cell.class().unwrap_or(Class::Recurrent(expected));
        Self { class, cell: Some(cell), ..Self::default() }
    }

    pub fn naming(&self) -> Option<Naming<'a>> {
        self.cell.map(|cell| cell.naming)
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
        matches!(self.naming(), Some(Naming::Pytorch { .. }))
            || self.anchor().is_some_and(|anchor| names::has_pytorch_ending(&anchor.name))
    }

    /// A tensor of the module that PyTorch would not have named so.
    pub fn foreign_tensor(&self, writer: Writer) -> Option<&'a StoredTensor> {
        match self.naming() {
            Some(Naming::Pytorch { owner, .. }) if names::is_pytorch_owner(owner, writer) => None,
            Some(_) => self.anchor(),
            None => self.tensors().find(|tensor| !names::is_pytorch(&tensor.name, writer)),
        }
    }

    /// The layout that the weight's name implies. `kernel` and PyTorch's names imply one, but `W`
    /// and `layer/weight` are used with both.
    pub fn named_layout(&self, writer: Writer) -> Option<MatrixLayout> {
        match Name::parse(&self.anchor()?.name)?.word {
            "kernel" => Some(MatrixLayout::InOut),
            _ => self.foreign_tensor(writer).is_none().then_some(MatrixLayout::OutIn),
        }
    }

    /// The class, the widths and the taps. A chain cannot tell apart two modules that agree in these.
    pub fn signature(&self) -> (Class, Option<(usize, usize)>, Option<usize>) {
        (self.class, self.widths(), self.taps())
    }

    pub fn tensors(&self) -> impl Iterator<Item = &'a StoredTensor> + use<'a> {
        let own = [self.weight, self.gain, self.bias, self.mean, self.variance];
        own.into_iter().flatten().chain(self.cell.into_iter().flat_map(|cell| cell.tensors()))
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
        let is_matrix =
            |weight: &StoredTensor| weight.shape.len() >= 2 && vector_length(weight) != Some(1);
        self.tensors().take(self.class.matrices()).any(is_matrix)
    }

    /// Inputs and outputs, unless the module has no tensors or their shapes contradict each other.
    pub fn widths(&self) -> Option<(usize, usize)> {
        if let Some(cell) = &self.cell {
            return cell.widths(self.layout);
        }
        let anchor = self.anchor()?;
        if !self.class.is_layer() {
            let width = vector_length(anchor)?;
            let agree = self.tensors().all(|tensor| vector_length(tensor) == Some(width));
            return agree.then_some((width, width));
        }
        let (inputs, outputs) = match (self.class, &anchor.shape[..]) {
            (Class::Convolution, _) => {
                self.kernel().map(|[outputs, inputs, _]| (inputs, outputs))?
            }
            (_, &[inputs]) => (inputs, 1),
            _ => columns_and_rows(anchor, self.layout)?,
        };
        let agree = self.bias.is_none_or(|bias| vector_length(bias) == Some(outputs));
        agree.then_some((inputs, outputs))
    }

    pub fn outputs(&self) -> Option<usize> {
        self.widths().map(|(_, outputs)| outputs)
    }

    /// A convolution's outputs, inputs and taps.
    pub fn kernel(&self) -> Option<[usize; 3]> {
        let weight = self.weight.filter(|_| self.class == Class::Convolution)?;
        let [a, b, c] = weight.shape[..] else { return None };
        Some(if self.layout == Some(MatrixLayout::InOut) { [c, b, a] } else { [a, b, c] })
    }

    pub fn taps(&self) -> Option<usize> {
        self.kernel().map(|[.., taps]| taps)
    }

    /// The module as a step, with `_` for all that the file does not record.
    pub fn blank_step(&self) -> String {
        let step = match self.taps() {
            Some(1) => "causal_conv(1)".to_owned(),
            Some(taps) => format!("causal_conv({taps}, dilation = _)"),
            None => self.class.blank_step().to_owned(),
        };
        match self.outputs() {
            _ if !self.class.is_layer() => step,
            Some(outputs) => format!("{step} {outputs}"),
            None => format!("{step} _"),
        }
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
            _ if self.cell.is_some() => {}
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

/// What the first module that has widths takes.
pub fn input_width(modules: &[Module]) -> Option<usize> {
    modules.iter().find_map(Module::widths).map(|(inputs, _)| inputs)
}

pub fn count_layers(modules: &[Module]) -> usize {
    modules.iter().filter(|module| module.class.is_layer()).count()
}

/// The modules without the norms.
pub fn layers<'a>(modules: &[Module<'a>]) -> Vec<Module<'a>> {
    modules.iter().copied().filter(|module| module.class.is_layer()).collect()
}

/// The `layers` option for the user to copy, with a blank for each `None`.
pub fn layers_line<'m, 'a: 'm>(modules: impl Iterator<Item = Option<&'m Module<'a>>>) -> String {
    let entries: Vec<_> =
        modules.map(|module| module.map_or("_".to_owned(), Module::entry)).collect();
    format!("`layers = [{}]`", entries.join(", "))
}
