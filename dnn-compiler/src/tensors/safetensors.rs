//! The safetensors format: the length of a JSON header, the header, and the tensors' bytes.
//!
//! The `safetensors` crate would add 2.6 CPU seconds to a clean build. It also keeps the last of two
//! equal names in silence, and panics on offsets near 2^64 when it is built unoptimized. serde_json
//! would add 2 seconds, where hifijson adds a tenth and keeps both names.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use hifijson::token::Lex;
use hifijson::{SliceLexer, value};

use super::collector::Collector;
use super::refusals::{damaged, named_twice, too_large, truncated};
use super::stored::{TensorFile, Writer};
use super::view::ByteView;
use crate::error::Refusal;
use crate::limits::HEADER_BYTES;
use crate::numbers::Element;
use crate::text::{printable, quoted};

type Value<'a> = value::Value<&'a str, Cow<'a, str>>;

/// A header needs four levels. The rest is for metadata that a writer did not make into strings.
const NESTING: usize = 64;

pub fn read(bytes: &[u8]) -> Result<TensorFile, Refusal> {
    let (length, rest) = bytes.split_first_chunk().ok_or_else(|| truncated("it has no header"))?;
    let length = u64::from_le_bytes(*length);
    let parts = usize::try_from(length).ok().and_then(|length| rest.split_at_checked(length));
    let (header, data) = parts.ok_or_else(|| {
        truncated(format!("its header claims {length} bytes, but only {} follow", rest.len()))
    })?;
    if header.len() > HEADER_BYTES {
        let limit = HEADER_BYTES >> 20;
        return Err(too_large(format!("has a header over the limit of {limit} MiB")));
    }

    let mut entries = entries(header)?;
    entries.sort_by_key(|entry| (entry.bytes.start, entry.bytes.end));
    let mut claimed = 0;
    for Entry { name, bytes, .. } in &entries {
        if bytes.start != claimed {
            return Err(in_header(format!("{} has an invalid offset", quoted(name))));
        }
        claimed = bytes.end;
    }
    let held = data.len();
    if claimed != held {
        let detail = format!("its tensors take {claimed} bytes, but {held} follow the header");
        return Err(if claimed > held { truncated(detail) } else { damaged(detail) });
    }

    let mut tensors = Collector::new(held);
    for Entry { name, element, shape, bytes } in entries {
        match element {
            Ok(element) => tensors.add(name, ByteView::row_major(element, shape), &data[bytes])?,
            Err(kind) => tensors.add_other(name, shape, kind)?,
        }
    }
    tensors.finish(Writer::Unknown)
}

/// What the header says of one tensor.
struct Entry {
    name: String,
    /// Or the kind of a type that is not decoded.
    element: Result<Element, &'static str>,
    shape: Vec<usize>,
    bytes: Range<usize>,
}

fn entries(header: &[u8]) -> Result<Vec<Entry>, Refusal> {
    let parse = |next, lexer: &mut _| value::parse_bounded(NESTING, next, lexer);
    let mut lexer = SliceLexer::new(header);
    let root = lexer.exactly_one(Lex::ws_peek, parse).map_err(|error| {
        let (at, cause) = (header.len() - lexer.as_slice().len(), printable(&error.to_string()));
        in_header(format!("the JSON is broken at byte {at}: {cause}"))
    })?;
    let Value::Object(mut members) = root else {
        return Err(in_header("the JSON is not an object".into()));
    };
    members.retain(|(name, _)| name != "__metadata__");
    let mut names = HashSet::<&str>::new();
    if let Some((name, _)) = members.iter().find(|(name, _)| !names.insert(name)) {
        return Err(named_twice(name));
    }
    let entry = |(name, fields): &(Cow<str>, Value)| {
        Entry::new(name, fields).ok_or_else(|| {
            let name = quoted(name);
            in_header(format!(
                "{name} lacks a known `dtype`, a `shape`, or `data_offsets` that fit them"
            ))
        })
    };
    members.iter().map(entry).collect()
}

impl Entry {
    fn new(name: &str, fields: &Value) -> Option<Self> {
        let Value::String(dtype) = only_member(fields, "dtype")? else { return None };
        let counts = |key| counts(only_member(fields, key)?);
        let (shape, [start, end]) = (counts("shape")?, counts("data_offsets")?.try_into().ok()?);
        let (element, bits) = number_type(dtype)?;
        let all_bits =
            shape.iter().try_fold(bits, |product, &length| length.checked_mul(product))?;
        let fits = end.checked_sub(start)?.checked_mul(8)? == all_bits;
        fits.then(|| Self { name: name.to_owned(), element, shape, bytes: start..end })
    }
}

/// The object's member with this key, unless there are two.
fn only_member<'a>(object: &'a Value, key: &str) -> Option<&'a Value<'a>> {
    let Value::Object(members) = object else { return None };
    let mut found = members.iter().filter(|member| member.0 == key);
    found.next().filter(|_| found.next().is_none()).map(|member| &member.1)
}

fn counts(list: &Value) -> Option<Vec<usize>> {
    let Value::Array(items) = list else { return None };
    let count = |item: &Value| match item {
        Value::Number((digits, _)) => digits.parse().ok(),
        _ => None,
    };
    items.iter().map(count).collect()
}

/// The type with this name, and the bits in one of its numbers.
fn number_type(dtype: &str) -> Option<(Result<Element, &'static str>, usize)> {
    let narrow_float = |bits| Some((Err("float8 or narrower"), bits));
    let element = match dtype {
        "F16" => Element::F16,
        "BF16" => Element::Bf16,
        "F32" => Element::F32,
        "F64" => Element::F64,
        "I8" => Element::I8,
        "I16" => Element::I16,
        "I32" => Element::I32,
        "I64" => Element::I64,
        "BOOL" | "U8" => Element::U8,
        "U16" => Element::U16,
        "U32" => Element::U32,
        "U64" => Element::U64,
        "C64" => return Some((Err("complex"), 64)),
        "F8_E5M2" | "F8_E4M3" | "F8_E8M0" | "F8_E4M3FNUZ" | "F8_E5M2FNUZ" => {
            return narrow_float(8);
        }
        "F6_E2M3" | "F6_E3M2" => return narrow_float(6),
        "F4" => return narrow_float(4),
        _ => return None,
    };
    Some((Ok(element), 8 * element.size()))
}

fn in_header(detail: String) -> Refusal {
    damaged(format!("in its header, {detail}"))
}
