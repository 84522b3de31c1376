//! Products in Einstein's notation.

use super::contract::Operand;
use super::fault::{Result, unsupported};
use super::nodes::TensorBuilder;
use super::tensor::Tensor;
use crate::text::quoted;

impl TensorBuilder {
    /// NumPy's `einsum` of two factors.
    pub fn einsum(&self, equation: &str, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        let equation = equation.replace(' ', "");
        let refuse = || {
            let equation = quoted(&equation);
            unsupported(format!(
                "{equation} is not a product of two tensors with its result spelt out"
            ))
        };
        let (factors, result) = equation.split_once("->").ok_or_else(refuse)?;
        let (left, right) = factors.split_once(',').ok_or_else(refuse)?;

        let hidden = |term: &str, x: &Tensor| {
            if term.contains("...") { (x.shape.rank() + 3).saturating_sub(term.len()) } else { 0 }
        };
        let (x_hidden, y_hidden) = (hidden(left, x), hidden(right, y));
        let left = labels(left, x_hidden)
            .filter(|term| term.len() == x.shape.rank())
            .ok_or_else(refuse)?;
        let right = labels(right, y_hidden)
            .filter(|term| term.len() == y.shape.rank())
            .ok_or_else(refuse)?;
        let mut order = labels(result, x_hidden.max(y_hidden)).ok_or_else(refuse)?;
        let kept = order.len();
        if order.iter().any(|label| !left.contains(label) && !right.contains(label)) {
            return Err(refuse());
        }
        let summed: Vec<u8> = left.iter().copied().filter(|label| !order.contains(label)).collect();
        if summed.iter().any(|label| !right.contains(label)) {
            return Err(refuse());
        }
        order.extend(summed);

        let operand = |tensor, term: &[u8]| {
            let axes = term.iter().map(|label| order.iter().position(|own| own == label));
            axes.collect::<Option<_>>().map(|axes| Operand { tensor, axes }).ok_or_else(refuse)
        };
        self.contract(operand(x, &left)?, operand(y, &right)?, order.len(), kept)
    }
}

/// The labels of one term, if they are distinct. The `hidden` axes of `...` are numbered from
/// the right, and there are too few to be taken for letters.
fn labels(term: &str, hidden: usize) -> Option<Vec<u8>> {
    let (before, hidden, after) =
        term.split_once("...").map_or((term, 0, ""), |(a, b)| (a, hidden, b));
    let letters = before.bytes().chain(after.bytes()).all(|letter| letter.is_ascii_alphabetic());
    let labels: Vec<u8> =
        before.bytes().chain((0..hidden as u8).rev()).chain(after.bytes()).collect();
    let distinct = labels.iter().enumerate().all(|(at, label)| !labels[..at].contains(label));
    (letters && distinct).then_some(labels)
}
