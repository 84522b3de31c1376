//! Weights that are read when the program runs.
//!
//! The macro compiles an example file, and writes its [`Architecture`] into the program. Loading
//! takes another file through the same readers and passes, compares the two, and packs its numbers.

mod architecture;
#[cfg(feature = "load")]
mod loader;
mod outline;

pub use architecture::Architecture;
#[cfg(feature = "load")]
pub use loader::{Example, Source};
pub use outline::Home;
