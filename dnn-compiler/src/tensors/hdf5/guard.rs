//! Opens a file so that the library reads nothing outside it, and cannot be led in circles.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hdf5_reader::error::Error;
use hdf5_reader::{
    BytesStorage, ExternalLinkResolver, Hdf5File, OpenOptions, Storage, StorageBuffer,
};

use crate::error::Refusal;
use crate::tensors::refusals::{damaged, truncated};
use crate::text::printable;

pub const SAVE_AGAIN: &str =
    "use the file as Keras's `model.save` or `model.save_weights` wrote it";

pub fn open(bytes: &[u8]) -> Result<Hdf5File, Error> {
    let options =
        OpenOptions { external_link_resolver: Some(Arc::new(NoLinks)), ..Default::default() };
    Hdf5File::from_storage_with_options(Arc::new(Metered::new(bytes)), options)
}

/// The library's errors, and ours.
pub struct Unreadable(pub Refusal);

impl From<Refusal> for Unreadable {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl From<Error> for Unreadable {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::UnexpectedEof { .. } => truncated("its HDF5 points past its end"),
            Error::Other(cause) if cause == NoLinks::CAUSE => Refusal::new(cause, SAVE_AGAIN),
            _ => damaged(format!("its HDF5 cannot be read: {}", printable(&error.to_string()))),
        })
    }
}

/// Without a resolver, a link to another file would be skipped in silence.
struct NoLinks;

impl NoLinks {
    const CAUSE: &str = "has a link to another file";
}

impl ExternalLinkResolver for NoLinks {
    fn resolve_external_link(&self, _: &str) -> Result<Option<Hdf5File>, Error> {
        Err(Error::Other(Self::CAUSE.to_owned()))
    }
}

/// A file that can be read only so many times over, however its parts point to each other.
struct Metered {
    bytes: BytesStorage,
    left: AtomicUsize,
}

impl Metered {
    const PASSES: usize = 8;

    fn new(bytes: &[u8]) -> Self {
        let left = AtomicUsize::new(bytes.len().saturating_mul(Self::PASSES));
        Self { bytes: BytesStorage::new(bytes.to_vec()), left }
    }
}

impl Storage for Metered {
    fn len(&self) -> u64 {
        self.bytes.len()
    }

    fn read_range(&self, offset: u64, len: usize) -> Result<StorageBuffer, Error> {
        let range = self.bytes.read_range(offset, len)?;
        let pay = |left: usize| left.checked_sub(len.max(1));
        match self.left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, pay) {
            Ok(_) => Ok(range),
            Err(_) => Err(Error::ResourceLimit("its parts overlap".to_owned())),
        }
    }
}
