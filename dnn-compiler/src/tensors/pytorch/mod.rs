//! The files of `torch.save`: a pickle that describes the tensors, and the storages they view.

mod array;
mod budget;
mod checkpoint;
mod foreign;
mod loose;
mod opcode;
mod pickle;
mod tensor;

use std::collections::HashMap;

use self::checkpoint::needs_python;
use self::pickle::Pickle;
use self::tensor::{StorageRef, Storages};
use super::archive::Archive;
use super::collector::Collector;
use super::format::other_zip;
use super::refusals::{damaged, truncated};
use super::stored::TensorFile;
use crate::error::Refusal;
use crate::text::quoted;

/// Reads a zip archive of `NAME/data.pkl`, `NAME/byteorder` and `NAME/data/KEY`.
pub fn read_archive(bytes: &[u8]) -> Result<TensorFile, Refusal> {
    let archive = Archive::open(bytes)?;
    let mut records = HashMap::new();
    for member in &archive.members {
        let name = member.name.split_once('/').map_or("", |(_, name)| name);
        if !name.is_empty() && records.insert(name, member).is_some() {
            return Err(damaged(format!("it has two records named {}", quoted(name))));
        }
    }
    if records.contains_key("constants.pkl") {
        return Err(program("TorchScript"));
    }
    if records.contains_key("archive_format") || records.contains_key("serialized_state_dict.pt") {
        return Err(program("a `torch.export` archive"));
    }

    let pickle = archive.read(records.get("data.pkl").ok_or_else(other_zip)?)?;
    let pickle = Pickle::load(&mut &*pickle)?;
    let order = records.get("byteorder").map(|record| archive.read(record)).transpose()?;
    let big_endian = match order.as_deref() {
        None | Some(b"little") => false,
        Some(b"big") => true,
        Some(_) => return Err(damaged("its byte order is neither `little` nor `big`")),
    };
    let mut storages = Storages { bytes: HashMap::new(), big_endian };
    for StorageRef { key, .. } in StorageRef::all(&pickle) {
        if let Some(record) = records.get(format!("data/{key}").as_str())
            && !storages.bytes.contains_key(key)
        {
            storages.bytes.insert(key, archive.read(record)?);
        }
    }
    checkpoint::tensors(&pickle, &storages, Collector::new(archive.inflated_bytes))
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

fn program(kind: &str) -> Refusal {
    needs_python(format!("is {kind}, which holds a program that only PyTorch can run"))
}
