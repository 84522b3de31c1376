//! The tensors of a recurrent layer, and what their shapes tell.

use super::class::Class;
use super::module::vector_length;
use crate::declaration::{CellKind, MatrixLayout};
use crate::tensors::StoredTensor;

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub naming: Naming<'a>,
    /// One that has all the gates, or else one for each gate, in PyTorch's order.
    pub parts: [Option<Gates<'a>>; 4],
}

/// The tensors of one or more gates.
#[derive(Clone, Copy)]
pub struct Gates<'a> {
    pub input: &'a StoredTensor,
    pub hidden: &'a StoredTensor,
    /// A Keras GRU may keep both biases here, as two rows.
    pub input_bias: Option<&'a StoredTensor>,
    /// An Equinox GRU has it only for the last gate.
    pub hidden_bias: Option<&'a StoredTensor>,
}

/// Whose names the tensors have.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming<'a> {
    /// With the text before `weight_ih`, and the number after `_l`, which a cell lacks.
    Pytorch {
        owner: &'a str,
        layer: Option<u64>,
    },
    Keras,
    Flax,
    Haiku,
    Unknown,
}

/// How a file holds a recurrent layer.
#[derive(Clone, Copy)]
pub struct Form {
    pub kind: CellKind,
    pub gates: GateOrder,
}

/// The frameworks differ only in a GRU's gates.
#[derive(Clone, Copy, PartialEq)]
pub enum GateOrder {
    Pytorch,
    /// The update gate comes before the reset gate.
    Keras,
    /// As Keras's, but the update gate is the share of the candidate, not that of the state.
    Haiku,
}

/// What a GRU's tensors leave open.
pub enum Doubt {
    GateOrder,
    /// Whether the reset gate comes before the hidden product, or after it.
    Reset,
}

impl<'a> Cell<'a> {
    /// A layer whose tensors each have all the gates.
    pub fn fused(naming: Naming<'a>, gates: Gates<'a>) -> Self {
        Self { naming, parts: [Some(gates), None, None, None] }
    }

    pub fn parts(&self) -> impl Iterator<Item = Gates<'a>> + Clone + use<'a> {
        self.parts.into_iter().flatten()
    }

    pub fn tensors(&self) -> impl Iterator<Item = &'a StoredTensor> + use<'a> {
        self.parts().flat_map(Gates::tensors).flatten()
    }

    /// The hidden matrices tell the number of gates, in either layout.
    pub fn class(&self) -> Option<Class> {
        let [a, b] = self.parts[0]?.hidden.shape[..] else { return None };
        let rows = a.max(b).checked_mul(self.parts().count())?;
        let has_gates = |kind: &CellKind| a.min(b).checked_mul(kind.gates()) == Some(rows);
        let kinds = [CellKind::Lstm, CellKind::Gru, CellKind::Rnn];
        kinds.into_iter().find(has_gates).map(Class::Recurrent)
    }

    /// Inputs and cells, unless the shapes contradict each other in this layout.
    pub fn widths(&self, layout: Option<MatrixLayout>) -> Option<(usize, usize)> {
        let Class::Recurrent(kind) = self.class()? else { return None };
        let of_part = |Gates { input, hidden, input_bias, hidden_bias }| {
            let (inputs, rows) = columns_and_rows(input, layout)?;
            let (cells, hidden_rows) = columns_and_rows(hidden, layout)?;
            let is_bias = |bias: &StoredTensor| vector_length(bias) == Some(rows);
            let is_candidates = |bias: &StoredTensor| {
                kind == CellKind::Gru && bias.name.ends_with("bias_n") && bias.shape == [cells]
            };
            let may_pair = kind == CellKind::Gru && hidden_bias.is_none();
            let agree = rows == hidden_rows
                && rows.checked_mul(self.parts().count()) == cells.checked_mul(kind.gates())
                && input_bias
                    .is_none_or(|bias| is_bias(bias) || may_pair && bias.shape == [2, rows])
                && hidden_bias.is_none_or(|bias| is_bias(bias) || is_candidates(bias));
            agree.then_some((inputs, cells))
        };
        let mut widths = self.parts().map(of_part);
        let first = widths.next()?;
        first.filter(|_| widths.all(|other| other == first))
    }

    /// If `presumes`, what is open is taken as the likeliest framework has it by default.
    pub fn form(
        &self,
        kind: CellKind,
        layout: Option<MatrixLayout>,
        presumes: bool,
    ) -> Result<Form, Doubt> {
        let (CellKind::Gru, Some(Gates { input_bias, hidden_bias, .. })) = (kind, self.parts[0])
        else {
            return Ok(Form { kind, gates: GateOrder::Pytorch });
        };
        let is_in_out = layout == Some(MatrixLayout::InOut);
        let gates = match (self.naming, input_bias, hidden_bias) {
            (Naming::Keras, ..) => GateOrder::Keras,
            (Naming::Haiku, ..) => GateOrder::Haiku,
            (Naming::Pytorch { .. } | Naming::Flax, ..) => GateOrder::Pytorch,
            (Naming::Unknown, _, Some(_)) if !is_in_out || presumes => GateOrder::Pytorch,
            (Naming::Unknown, Some(_), None) if is_in_out => GateOrder::Keras,
            (Naming::Unknown, ..) if !presumes => return Err(Doubt::GateOrder),
            (Naming::Unknown, ..) if is_in_out => GateOrder::Keras,
            (Naming::Unknown, ..) => GateOrder::Pytorch,
        };
        let resets_before = match (gates, input_bias, hidden_bias) {
            (GateOrder::Keras, None, None) if !presumes => return Err(Doubt::Reset),
            (GateOrder::Keras, Some(bias), None) => vector_length(bias).is_some(),
            (GateOrder::Keras | GateOrder::Pytorch, ..) => false,
            (GateOrder::Haiku, ..) => true,
        };
        Ok(Form { kind: if resets_before { CellKind::GruResetBefore } else { kind }, gates })
    }
}

impl<'a> Gates<'a> {
    /// In the order of an entry of `layers`.
    pub fn tensors(self) -> [Option<&'a StoredTensor>; 4] {
        [Some(self.input), Some(self.hidden), self.input_bias, self.hidden_bias]
    }
}

/// A matrix's inputs and outputs.
pub fn columns_and_rows(
    matrix: &StoredTensor,
    layout: Option<MatrixLayout>,
) -> Option<(usize, usize)> {
    let [a, b] = matrix.shape[..] else { return None };
    Some(if layout == Some(MatrixLayout::InOut) { (a, b) } else { (b, a) })
}
