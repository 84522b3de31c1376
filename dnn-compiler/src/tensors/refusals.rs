//! The refusals that the readers share. Each cause continues a sentence that starts with the path.

use std::fmt::Display;

use crate::error::Refusal;
use crate::files::SAVE_LESS;
use crate::text::quoted;

/// Ends all advice to save only a model's weights, since a model often does more than they show.
pub const CHECK_THE_REST: &str = "then write all that the model does as a chain, with any scaling \
    of its inputs and outputs, and confirm it with `check`";

/// The file is of this `kind`, such as "a NumPy archive", which only a cargo feature reads.
pub fn feature_is_off(kind: &str, feature: &str) -> Refusal {
    Refusal::new(
        format!("is {kind}, but the `{feature}` feature is off"),
        format!("run `cargo add dnn-runtime --features {feature}`"),
    )
}

pub fn named_twice(name: &str) -> Refusal {
    let cause = format!("holds two tensors named {}", quoted(name));
    Refusal::new(cause, "save each tensor under a name of its own")
}

pub fn damaged(detail: impl Display) -> Refusal {
    Refusal::new(format!("is damaged: {detail}"), "save or copy the file again")
}

pub fn truncated(detail: impl Display) -> Refusal {
    Refusal::new(format!("is truncated: {detail}"), "save or copy the file again")
}

pub fn too_large(cause: impl Into<String>) -> Refusal {
    Refusal::new(cause, SAVE_LESS)
}
