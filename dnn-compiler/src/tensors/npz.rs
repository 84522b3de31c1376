//! NumPy's `.npz`: a zip archive with one `.npy` file an array.
//!
//! The header of a `.npy` file is a Python literal with three fixed keys. The `npyz` crate reads
//! it with a parser generator, which would add 18 CPU seconds to a clean build.

use super::archive::Archive;
use super::collector::Collector;
use super::dtype::Dtype;
use super::refusals::damaged;
use super::stored::{TensorFile, Writer};
use super::view::{ByteView, packed_strides};
use crate::error::Refusal;
use crate::text::quoted;

pub fn read(bytes: &[u8]) -> Result<TensorFile, Refusal> {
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
    tensors.finish(Writer::Numpy)
}

enum Header {
    Numbers(ByteView),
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
    let element = match Dtype::parse(descr.trim_start_matches(['<', '>', '|', '=']))? {
        Dtype::Number(element) => element,
        Dtype::Unread(kind) | Dtype::Label(kind) => return Some(Header::Other(shape, kind)),
        Dtype::Object => return Some(Header::Pickle),
    };

    let mut view = ByteView::row_major(element, shape);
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
        "NumPy pickles dicts and ragged lists: save each array in them under a name of its own, \
         numbered as the layers run: `np.savez(path, W1=W1, b1=b1, ...)`",
    )
}
