//! The safetensors format: the length of a JSON header, the header, and the tensors' bytes.

use std::collections::HashSet;
use std::fmt;

use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::collector::Collector;
use super::refusals::{damaged, named_twice, too_large, truncated};
use super::stored::{TensorFile, Writer};
use super::view::ByteView;
use crate::error::Refusal;
use crate::limits::HEADER_BYTES;
use crate::numbers::Element;
use crate::text::printable;

// `SafeTensors::deserialize` would not say how much is missing, and in an unoptimized build it
// panics on offsets near 2^64. Its `Metadata` still checks the header.
pub fn read(bytes: &[u8]) -> Result<TensorFile, Refusal> {
    let (length, rest) = bytes.split_first_chunk().ok_or_else(|| truncated("it has no header"))?;
    let length = u64::from_le_bytes(*length);
    let parts = usize::try_from(length).ok().and_then(|length| rest.split_at_checked(length));
    let (header, data) = parts.ok_or_else(|| {
        truncated(format!("its header claims {length} bytes, but only {} follow", rest.len()))
    })?;
    if header.len() > HEADER_BYTES {
        return Err(too_large(format!(
            "has a header over the limit of {} MiB",
            HEADER_BYTES >> 20
        )));
    }

    let invalid = |error: serde_json::Error| {
        damaged(format!("in its header, {}", printable(&error.to_string())))
    };
    let repeated = serde_json::Deserializer::from_slice(header).deserialize_map(RepeatedKey);
    if let Some(name) = repeated.map_err(invalid)? {
        return Err(named_twice(&name));
    }
    let metadata: Metadata = serde_json::from_slice(header).map_err(invalid)?;
    let (claimed, held) = (metadata.data_len(), data.len());
    if claimed != held {
        let detail = format!("its tensors take {claimed} bytes, but {held} follow the header");
        return Err(if claimed > held { truncated(detail) } else { damaged(detail) });
    }

    let mut entries: Vec<_> = metadata.tensors().into_iter().collect();
    // A hash map's order would make the first error differ from build to build.
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut tensors = Collector::new(held);
    for (name, info) in entries {
        let (start, end) = info.data_offsets;
        match element(info.dtype) {
            Ok(element) => tensors.add(
                name,
                ByteView::row_major(element, info.shape.clone()),
                &data[start..end],
            )?,
            Err(kind) => tensors.add_other(name, info.shape.clone(), kind)?,
        }
    }
    tensors.finish(Writer::Unknown)
}

/// Finds a key that an object has twice, of which `Metadata` would keep the last in silence.
struct RepeatedKey;

impl<'de> Visitor<'de> for RepeatedKey {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut seen, mut repeated) = (HashSet::new(), None);
        while let Some((key, IgnoredAny)) = map.next_entry()? {
            repeated = repeated.or(seen.replace(key));
        }
        Ok(repeated)
    }
}

fn element(dtype: Dtype) -> Result<Element, &'static str> {
    Ok(match dtype {
        Dtype::F16 => Element::F16,
        Dtype::BF16 => Element::Bf16,
        Dtype::F32 => Element::F32,
        Dtype::F64 => Element::F64,
        Dtype::I8 => Element::I8,
        Dtype::I16 => Element::I16,
        Dtype::I32 => Element::I32,
        Dtype::I64 => Element::I64,
        Dtype::BOOL | Dtype::U8 => Element::U8,
        Dtype::U16 => Element::U16,
        Dtype::U32 => Element::U32,
        Dtype::U64 => Element::U64,
        Dtype::C64 => return Err("complex"),
        _ => return Err("float8 or narrower"),
    })
}
