//! The files of `torch.save` and `torch.jit.save`: a pickle that describes the tensors, and the
//! storages they view.

mod array;
mod budget;
mod checkpoint;
mod foreign;
mod loose;
mod opcode;
mod pickle;
mod script;
mod tensor;

use std::borrow::Cow;
use std::collections::HashMap;

use self::checkpoint::needs_python;
use self::pickle::Pickle;
use self::tensor::{StorageRef, Storages};
use super::archive::{Archive, Member};
use super::collector::Collector;
use super::format::other_zip;
use super::refusals::{damaged, truncated};
use super::stored::TensorFile;
use crate::error::Refusal;
use crate::text::quoted;

pub fn read_archive(bytes: &[u8]) -> Result<TensorFile, Refusal> {
    read_records(&Archive::open(bytes)?)
}

/// Reads `NAME/data.pkl`, `NAME/byteorder` and `NAME/data/KEY`. TorchScript adds
/// `NAME/constants.pkl` and `NAME/constants/KEY`.
pub fn read_records(archive: &Archive) -> Result<TensorFile, Refusal> {
    let records = Records::of(archive)?;
    if ["archive_format", "serialized_state_dict.pt"].iter().any(|&name| records.has(name)) {
        return Err(needs_python(
            "is a `torch.export` archive, which holds a program that only PyTorch can run",
        ));
    }
    let pickle = records.read("data.pkl")?.ok_or_else(other_zip)?;
    let mut pickle = Pickle::load(&mut &*pickle)?;
    let mut tensors = Collector::new(archive.inflated_bytes);
    if let Some(constants) = records.read("constants.pkl")? {
        let constants = Pickle::load(&mut &*constants)?;
        script::refuse_frozen(&pickle, &constants)?;
        let storages = records.storages(&constants, "constants")?;
        script::add_constants(&constants, &storages, &mut tensors)?;
        script::as_checkpoint(&mut pickle);
    }
    checkpoint::tensors(&pickle, &records.storages(&pickle, "data")?, tensors)
}

/// An archive's members, by their names within its one folder.
struct Records<'a> {
    archive: &'a Archive<'a>,
    members: HashMap<&'a str, &'a Member>,
}

impl<'a> Records<'a> {
    fn of(archive: &'a Archive) -> Result<Self, Refusal> {
        let mut members = HashMap::new();
        for member in &archive.members {
            let name = member.name.split_once('/').map_or("", |(_, name)| name);
            if !name.is_empty() && members.insert(name, member).is_some() {
                return Err(damaged(format!("it has two records named {}", quoted(name))));
            }
        }
        Ok(Self { archive, members })
    }

    fn has(&self, name: &str) -> bool {
        self.members.contains_key(name)
    }

    fn read(&self, name: &str) -> Result<Option<Cow<'a, [u8]>>, Refusal> {
        self.members.get(name).map(|member| self.archive.read(member)).transpose()
    }

    /// The storages that `pickle` refers to, which are in `folder`.
    fn storages(&self, pickle: &Pickle<'a>, folder: &str) -> Result<Storages<'a>, Refusal> {
        let big_endian = match self.read("byteorder")?.as_deref() {
            None | Some(b"little") => false,
            Some(b"big") => true,
            Some(_) => return Err(damaged("its byte order is neither `little` nor `big`")),
        };
        let mut storages = Storages { bytes: HashMap::new(), big_endian };
        for StorageRef { key, .. } in StorageRef::all(pickle) {
            if !storages.bytes.contains_key(key)
                && let Some(bytes) = self.read(&format!("{folder}/{key}"))?
            {
                storages.bytes.insert(key, bytes);
            }
        }
        Ok(storages)
    }
}

/// Reads five pickles in a row and then the storages, which are little-endian on every machine.
pub fn read_legacy(file: &[u8]) -> Result<TensorFile, Refusal> {
    let mut bytes = file;
    for _magic_version_and_system in 0..3 {
        Pickle::load(&mut bytes)?;
    }
    let pickle = Pickle::load(&mut bytes)?;
    let keys = Pickle::load(&mut bytes)?;

    let sizes: HashMap<_, _> =
        StorageRef::all(&pickle).map(|storage| (storage.key, storage.element_size())).collect();
    let mut storages = Storages { bytes: HashMap::new(), big_endian: false };
    for &key in keys.sequence(keys.root).unwrap_or_default() {
        let stored = keys.text(key).and_then(|key| sizes.get_key_value(key));
        let (&key, &size) = stored.ok_or_else(|| damaged("it lists an unknown storage"))?;
        let parts = bytes.split_first_chunk().and_then(|(count, rest)| {
            let count = usize::try_from(u64::from_le_bytes(*count)).ok()?;
            rest.split_at_checked(count.checked_mul(size)?)
        });
        let (storage, rest) = parts.ok_or_else(|| truncated("it ends within a tensor"))?;
        storages.bytes.insert(key, storage.into());
        bytes = rest;
    }
    checkpoint::tensors(&pickle, &storages, Collector::new(file.len()))
}
