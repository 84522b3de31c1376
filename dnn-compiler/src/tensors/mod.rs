//! Reads named tensors from weight files. Nothing in a file is ever executed.
//!
//! The cause of each refusal made in the modules below continues a sentence that [`read`] starts
//! with the file's path.

#[cfg(any(feature = "npz", feature = "pytorch", feature = "keras"))]
pub(crate) mod archive;
#[cfg(all(feature = "json", feature = "pytorch"))]
mod baselines;
mod collector;
#[cfg(any(feature = "npz", feature = "pytorch", feature = "keras"))]
mod dtype;
mod format;
#[cfg(feature = "json")]
pub(crate) mod guitarml;
#[cfg(feature = "keras")]
pub(crate) mod hdf5;
#[cfg(feature = "json")]
pub(crate) mod json;
#[cfg(feature = "keras")]
pub(crate) mod keras;
pub mod names;
#[cfg(feature = "npz")]
mod npz;
pub mod policy;
#[cfg(feature = "pytorch")]
mod pytorch;
pub(crate) mod refusals;
#[cfg(feature = "safetensors")]
mod safetensors;
mod stored;
#[cfg(all(test, feature = "json", feature = "safetensors", feature = "npz", feature = "pytorch"))]
mod tests;
mod view;

pub(crate) use self::format::Format;
pub use self::stored::{StoredData, StoredTensor, TensorFile, Writer, indices};
use crate::error::Refusal;

/// The tensors of a file, whose content decides its format.
pub fn read(path: &str, bytes: &[u8]) -> Result<TensorFile, Refusal> {
    let file = match Format::of(path, bytes) {
        #[cfg(feature = "safetensors")]
        Format::Safetensors => safetensors::read(bytes),
        #[cfg(feature = "npz")]
        Format::Npz => npz::read(bytes),
        #[cfg(feature = "pytorch")]
        Format::Pytorch => pytorch::read_archive(bytes),
        #[cfg(feature = "pytorch")]
        Format::LegacyPytorch => pytorch::read_legacy(bytes),
        #[cfg(all(feature = "json", feature = "pytorch"))]
        Format::StableBaselines => baselines::read(bytes),
        #[cfg(feature = "json")]
        Format::Json => crate::json::Document::parse(bytes).and_then(|it| json::read(&it.root())),
        #[cfg(feature = "keras")]
        Format::Keras if !bytes.starts_with(b"PK") => {
            hdf5::Hdf5::read(bytes).and_then(keras::weights)
        }
        other => Err(other.refusal()),
    };
    file.map_err(|refusal| refusal.about(path))
}
