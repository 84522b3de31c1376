//! The safetensors format: the length of a JSON header, the header, and the tensors' bytes.
//!
//! The `safetensors` crate would add 2.6 CPU seconds to a clean build. It also keeps the last of two
//! equal names in silence, and panics on offsets near 2^64 when it is built unoptimized.

use std::fmt;
use std::ops::Range;

use serde_core::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::collector::Collector;
use super::refusals::{damaged, named_twice, too_large, truncated};
use super::stored::{TensorFile, Writer};
use super::view::ByteView;
use crate::error::Refusal;
use crate::limits::HEADER_BYTES;
use crate::numbers::Element;
use crate::text::{printable, quoted};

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
    let Members::<Option<Members<Value>>>(mut members) =
        serde_json::from_slice(header).map_err(|error| in_header(printable(&error.to_string())))?;
    members.retain(|(name, _)| name != "__metadata__");
    members.sort_by(|a, b| a.0.cmp(&b.0));
    if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(named_twice(&pair[0].0));
    }
    let entry = |(name, fields): (String, Option<Members<Value>>)| {
        fields.and_then(|fields| Entry::new(&name, &fields)).ok_or_else(|| {
            let name = quoted(&name);
            in_header(format!(
                "{name} lacks a known `dtype`, a `shape`, or `data_offsets` that fit them"
            ))
        })
    };
    members.into_iter().map(entry).collect()
}

impl Entry {
    fn new(name: &str, fields: &Members<Value>) -> Option<Self> {
        let counts = |key| -> Option<Vec<usize>> {
            let list = fields.only(key)?.as_array()?;
            list.iter().map(|count| count.as_u64()?.try_into().ok()).collect()
        };
        let (shape, [start, end]) = (counts("shape")?, counts("data_offsets")?.try_into().ok()?);
        let (element, bits) = number_type(fields.only("dtype")?.as_str()?)?;
        let all_bits =
            shape.iter().try_fold(bits, |product, &length| length.checked_mul(product))?;
        let fits = end.checked_sub(start)?.checked_mul(8)? == all_bits;
        fits.then(|| Self { name: name.to_owned(), element, shape, bytes: start..end })
    }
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

/// The members of a JSON object. A map would hide a key that is there twice.
struct Members<T>(Vec<(String, T)>);

impl<T> Members<T> {
    fn only(&self, key: &str) -> Option<&T> {
        let mut found = self.0.iter().filter(|member| member.0 == key);
        found.next().filter(|_| found.next().is_none()).map(|member| &member.1)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
