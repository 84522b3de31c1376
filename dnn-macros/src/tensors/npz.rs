//! NumPy's `.npz`: a zip archive with one `.npy` file an array.
//!
//! The header of a `.npy` file is a Python literal with three fixed keys. The `npyz` crate reads
//! it with a parser generator, which would add 18 CPU seconds to a clean build.

use super::archive::Archive;
use super::collector::Collector;
use super::view::{View, packed_strides};
use super::{Tensor, damaged};
use crate::error::Refusal;
use crate::numbers::Element;
use crate::text::quoted;

pub fn read(bytes: &[u8]) -> Result<Vec<Tensor>, Refusal> {
    let archive = Archive::open(bytes)?;
    let mut tensors = Collector::new(archive.inflated_bytes);
    for member in &archive.members {
        let name = member.name.strip_suffix(".npy").unwrap_or(&member.name).to_owned();
        let content = archive.read(member)?;
        let array = split(&content).and_then(|(header, data)| Some((parse(header)?, data)));
        match array {
            Some((Header::Numbers(view), data)) => tensors.add(name, view, data)?,
            Some((Header::Other(shape, kind), _)) => tensors.add_other(name, shape, kind)?,
            Some((Header::Pickle, _)) => return Err(pickled(&name)),
            None if name == member.name => tensors.add_other(name, Vec::new(), "non-array")?,
            None => return Err(damaged(format!("{} has no valid .npy header", quoted(&name)))),
        }
    }
    tensors.finish()
}

enum Header {
    Numbers(View),
    Pickle,
    Other(Vec<usize>, &'static str),
}

/// The header's text, and the bytes after it.
fn split(npy: &[u8]) -> Option<(&[u8], &[u8])> {
    match *npy.strip_prefix(b"\x93NUMPY")? {
        [1, 0, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => {
            rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => None,
    }
}

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
fn parse(header: &[u8]) -> Option<Header> {
    // Writers other than NumPy differ in their quotes, spaces and order of keys.
    let header = String::from_utf8_lossy(header).replace('"', "'").replace(' ', "");
    let value = |key: &str| Some(header.split_once(&format!("'{key}':"))?.1);

    let (lengths, _) = value("shape")?.strip_prefix('(')?.split_once(')')?;
    // Python 2 put an `L` after long integers.
    let lengths = lengths.split_terminator(',').map(|n| n.trim_end_matches('L').parse().ok());
    let shape = lengths.collect::<Option<_>>()?;

    let descr = value("descr")?;
    if descr.starts_with('[') {
        return Some(Header::Other(shape, "structured"));
    }
    let (descr, _) = descr.strip_prefix('\'')?.split_once('\'')?;
    let element = match descr.trim_start_matches(['<', '>', '|', '=']).as_bytes() {
        b"f2" => Element::F16,
        b"f4" => Element::F32,
        b"f8" => Element::F64,
        b"i1" => Element::I8,
        b"i2" => Element::I16,
        b"i4" => Element::I32,
        b"i8" => Element::I64,
        b"u1" | b"b1" => Element::U8,
        b"u2" => Element::U16,
        b"u4" => Element::U32,
        b"u8" => Element::U64,
        [b'O', ..] => return Some(Header::Pickle),
        [b'f', ..] => return Some(Header::Other(shape, "long double or float8")),
        [b'c', ..] => return Some(Header::Other(shape, "complex")),
        [b'S' | b'U', ..] => return Some(Header::Other(shape, "string")),
        [b'M' | b'm', ..] => return Some(Header::Other(shape, "time")),
        // NumPy writes the types it does not know without their names.
        [b'V', ..] => return Some(Header::Other(shape, "void (perhaps bfloat16)")),
        _ => return None,
    };

    let mut view = View::row_major(element, shape);
    view.big_endian = descr.starts_with('>');
    match value("fortran_order")?.split([',', '}']).next()? {
        "True" => view.strides = packed_strides(&view.shape),
        "False" => {}
        _ => return None,
    }
    Some(Header::Numbers(view))
}

fn pickled(name: &str) -> Refusal {
    Refusal::new(
        format!("holds {} as a pickle, which only Python can load", quoted(name)),
        "NumPy pickles dicts and ragged lists: spread them into arrays of their own, with \
         `np.savez(path, **dict)` or `np.savez(path, *list)`",
    )
}
