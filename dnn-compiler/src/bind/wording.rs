//! The pieces of text that several messages share.

use crate::tensors::StoredTensor;
use crate::text::{printable, quoted};

pub const LIST_TENSORS: &str =
    r#"name each step's tensors in order: `layers = [("weight", "bias"), ...]`"#;

pub const LAYOUTS: &str = "`in_out` if the trainer computes `x @ W` (Keras, Flax, Haiku, \
    scikit-learn's MLP), and `out_in` if it computes `W @ x` or `x @ W.T` (PyTorch, Equinox)";

/// Items with commas between them. A file with thousands of tensors must not flood the terminal.
pub fn listing(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 24;
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MOST).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    if shown.is_empty() { "none".to_owned() } else { shown.join(", ") }
}

/// A name as a string literal, for the user to copy.
pub fn literal(name: &str) -> String {
    printable(&format!("{name:?}"))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn all_described(tensors: &[&StoredTensor]) -> String {
    listing(tensors.iter().copied().map(described))
}

/// A tensor's name and shape.
pub fn described(tensor: &StoredTensor) -> String {
    format!("{} {}", quoted(&tensor.name), printable(&format!("{:?}", tensor.shape)))
}
