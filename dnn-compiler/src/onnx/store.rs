//! Loads the tensors that a model stores, in itself or in side files.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::proto;
use crate::builder::fault::{
    Fault, Outcome, Result, Severity, inexact_integers, invalid, strings, unsupported,
};
use crate::builder::integer::Integer;
use crate::builder::shape::Shape;
use crate::builder::tensor::{Data, Tensor, Type};
use crate::error::Refusal;
use crate::files::{FilePath, Files};
use crate::numbers::{self, Element, Overflow};
use crate::text::{printable, quoted};

/// How many times over a side file's bytes may be decoded. Tied weights share their bytes, but
/// without a limit a small file could fill the memory.
const REUSES: usize = 8;

pub struct Store<'a> {
    files: &'a mut Files,
    /// The path of the model itself.
    pub path: &'a FilePath,
    side_files: HashMap<PathBuf, SideFile>,
}

struct SideFile {
    bytes: Vec<u8>,
    /// How many bytes tensors have taken from it.
    taken: usize,
}

impl<'a> Store<'a> {
    pub fn new(files: &'a mut Files, path: &'a FilePath) -> Self {
        Self { files, path, side_files: HashMap::new() }
    }

    pub fn load(&mut self, stored: &proto::Tensor, name: &str) -> Outcome<Tensor> {
        let model = printable(self.path.shown());
        let bad_tensor = |reason| {
            Fault::new(&format!("tensor {} in {model}", quoted(name)), reason, Severity::Usage)
        };
        // The subject is the model, so that all tensors in one bad side file give one error.
        let bad_file = |reason| Fault::new(&model, reason, Severity::Usage);
        let (kind, element, shape) = declared(stored).map_err(bad_tensor)?;
        let raw = if stored.is_external {
            let size = shape.len() * element.size();
            self.side_file(stored).and_then(|file| file.take(stored, size)).map_err(bad_file)?
        } else {
            &stored.raw
        };
        let data = decode(stored, element, &shape, raw).map_err(bad_tensor)?;
        let tensor = Tensor::new(kind, shape, data);
        Ok(Tensor { flaw: tensor.find_flaw(name), ..tensor })
    }

    fn side_file(&mut self, stored: &proto::Tensor) -> Result<&mut SideFile> {
        let location = entry(stored, "location").unwrap_or_default();
        // Paths that differ only in `.` and repeated separators are one key.
        let key = Path::new(".").join(location);
        if !self.side_files.contains_key(&key) {
            let bytes = self.read_beside(location)?;
            self.side_files.insert(key.clone(), SideFile { bytes, taken: 0 });
        }
        Ok(self.side_files.get_mut(&key).expect("it has been read"))
    }

    fn read_beside(&mut self, location: &str) -> Result<Vec<u8>> {
        let outside = || {
            // An absolute location is a path on the exporter's machine.
            let name = location.rsplit(['/', '\\']).next().unwrap_or_default();
            let cause = format!("its side file {} is outside the model's folder", quoted(name));
            Refusal::new(cause, "export the model again, with its data in the same folder")
        };
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if location.is_empty() {
            return Err(invalid("a tensor is in a side file that has no name"));
        }
        if !Path::new(location).components().all(descends) {
            return Err(outside());
        }

        let path = self.path.beside(location);
        let (target, model) = (self.files.locate(&path)?, self.files.locate(self.path)?);
        let Ok(target) = target.canonicalize() else {
            let cause = format!("its side file {} does not exist", printable(path.shown()));
            let help = "copy that file too, or export with `external_data=False`";
            return Err(Refusal::new(cause, help));
        };
        // A link may lead to where the model's own link leads, as in a download cache.
        let models = [model.canonicalize().ok(), Some(model)];
        let mut folders = models.iter().filter_map(|at| at.as_ref()?.parent()?.canonicalize().ok());
        if !folders.any(|folder| target.starts_with(folder)) {
            return Err(outside());
        }
        self.files.read(&path)
    }
}

/// The type that ONNX numbers `code`, and how files store it.
pub fn decode_type(code: i64) -> Result<(Type, Element)> {
    let integer = |element: Element, signed| {
        (Type::Integer { bits: 8 * element.size() as u32, signed }, element)
    };
    Ok(match code {
        1 => (Type::Float, Element::F32),
        2 => integer(Element::U8, false),
        3 => integer(Element::I8, true),
        4 => integer(Element::U16, false),
        5 => integer(Element::I16, true),
        6 => integer(Element::I32, true),
        7 => integer(Element::I64, true),
        8 => return Err(strings()),
        9 => (Type::Bool, Element::U8),
        10 => (Type::Half, Element::F16),
        11 => (Type::Float, Element::F64),
        12 => integer(Element::U32, false),
        13 => integer(Element::U64, false),
        16 => (Type::Half, Element::Bf16),
        17..=26 => {
            let kind = if code <= 20 || code == 24 { "8-bit floats" } else { "4 bits or fewer" };
            let cause = format!("it is quantized to {kind}, which is not supported");
            return Err(Refusal::new(cause, "quantize the model with `QuantType.QInt8`"));
        }
        _ => {
            let cause = format!("it has numbers of ONNX type {code}, which is not supported");
            return Err(Refusal::new(cause, "export the model in float32"));
        }
    })
}

fn declared(stored: &proto::Tensor) -> Result<(Type, Element, Shape)> {
    let (kind, element) = decode_type(stored.data_type.into())?;
    let shape = Shape::of_sizes(stored.dims.iter().copied())?;
    shape.checked_volume()?;
    Ok((kind, element, shape))
}

fn decode(stored: &proto::Tensor, element: Element, shape: &Shape, raw: &[u8]) -> Result<Data> {
    let (data, count) = if raw.is_empty() {
        from_fields(stored, element)?
    } else if raw.len() != shape.len() * element.size() {
        let (bytes, dims) = (raw.len(), &shape.dims);
        return Err(invalid(format!("it has {bytes} bytes, which do not fit its shape {dims:?}")));
    } else if element.is_float() {
        floats(element.floats(raw))?
    } else {
        integers(from_bytes(raw, element))?
    };
    if count != shape.len() {
        return Err(invalid(format!("it has {count} numbers, but the shape {:?}", shape.dims)));
    }
    Ok(data)
}

impl SideFile {
    /// The part that `stored` names. Without a length, that is the `size` of its shape.
    fn take(&mut self, stored: &proto::Tensor, size: usize) -> Result<&[u8]> {
        let within = || {
            let rest = self.bytes.get(entry(stored, "offset").unwrap_or("0").parse().ok()?..)?;
            rest.get(..entry(stored, "length").map_or(Ok(size), str::parse).ok()?)
        };
        let part = within().ok_or_else(|| {
            let cause = "a tensor lies past the end of its side file";
            Refusal::new(cause, "copy the model and its side file from the same export")
        })?;
        self.taken += part.len();
        if self.taken > REUSES * self.bytes.len() {
            return Err(invalid("too many of its tensors overlap in their side file"));
        }
        Ok(part)
    }
}

fn entry<'a>(stored: &'a proto::Tensor, key: &str) -> Option<&'a str> {
    stored.external.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str())
}

fn from_fields(stored: &proto::Tensor, element: Element) -> Result<(Data, usize)> {
    let halves = |value: fn(u16) -> f32| numbers::map(&stored.int32s, |bits| value(bits as u16));
    match element {
        Element::F32 => floats(Ok(stored.floats.clone())),
        Element::F64 => floats(numbers::narrow(&stored.doubles)),
        Element::F16 => floats(Ok(halves(numbers::f16_value))),
        Element::Bf16 => floats(Ok(halves(numbers::bf16_value))),
        Element::I64 => integers(numbers::map(&stored.int64s, i128::from)),
        Element::U32 | Element::U64 => integers(numbers::map(&stored.uint64s, i128::from)),
        _ => integers(numbers::map(&stored.int32s, i128::from)),
    }
}

fn from_bytes(raw: &[u8], element: Element) -> Vec<i128> {
    match element {
        Element::I8 => numbers::convert::<i8, _>(raw, i128::from),
        Element::I16 => numbers::convert::<i16, _>(raw, i128::from),
        Element::I32 => numbers::convert::<i32, _>(raw, i128::from),
        Element::I64 => numbers::convert::<i64, _>(raw, i128::from),
        Element::U16 => numbers::convert::<u16, _>(raw, i128::from),
        Element::U32 => numbers::convert::<u32, _>(raw, i128::from),
        Element::U64 => numbers::convert::<u64, _>(raw, i128::from),
        _ => numbers::map(raw, i128::from),
    }
}

fn floats(numbers: std::result::Result<Vec<f32>, Overflow>) -> Result<(Data, usize)> {
    let numbers = numbers.map_err(|Overflow { index, value }| {
        unsupported(format!("it has {value:e} at index {index}, which is too large for f32"))
    })?;
    Ok((Data::Floats(numbers[..].into()), numbers.len()))
}

fn integers(numbers: Vec<i128>) -> Result<(Data, usize)> {
    let narrow = |&n: &i128| i64::try_from(n).map(Integer::from).map_err(|_| inexact_integers());
    Ok((Data::Integers(numbers.iter().map(narrow).collect::<Result<_>>()?), numbers.len()))
}
