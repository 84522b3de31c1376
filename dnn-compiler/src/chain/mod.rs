//! Turns a chain into a network, whether its weights are values or come from a file.

mod binding;
mod layer;
mod lower;
mod lower_layer;
mod requirements;

pub use binding::{Binding, BoundLayer, LayerNumbers};
pub use layer::{LayerKind, Role};
pub use lower::{Field, Lowered, lower};
pub use requirements::too_many_params;
