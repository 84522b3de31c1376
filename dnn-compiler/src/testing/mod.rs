//! What the tests of this crate share with those of `dnn-macros`.

mod term;

pub use term::{Term, Weights, network};

#[cfg(feature = "import")]
pub use crate::describe::{table, verify as verify_chain};
use crate::graph::{Network, Storage};

pub fn optimize(network: Network) -> Network {
    crate::optimize::optimize(network, Storage::F32)
}
