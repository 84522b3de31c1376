//! Reads JSON lazily. serde_json checks the syntax and cuts objects and lists into their parts,
//! which stay text until they are asked for. So no tree is built, and each number is rounded once.
//!
//! The cause of each refusal continues a sentence that starts with the file's path.

mod array;
mod object;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;

use serde_core::de::IgnoredAny;

pub use self::array::Array;
pub use self::object::Object;
pub use self::value::{Json, Kind};
use crate::error::Refusal;
use crate::limits;
use crate::tensors::refusals::{damaged, too_large, truncated};
use crate::text::printable;

/// What Python writes for the numbers that JSON lacks.
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Text that is known to be JSON.
pub struct Document<'a>(Cow<'a, str>);

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        if bytes.len() > limits::json::BYTES {
            let limit = limits::json::BYTES >> 20;
            return Err(too_large(format!("is JSON past the limit of {limit} MiB")));
        }
        let check = |text: &str| serde_json::from_str(text);
        let mut text = decode(bytes);
        let checked = check(&text).or_else(|_| {
            text = quote_not_finite(&text).into();
            check(&text)
        });
        match checked {
            Ok(IgnoredAny) => Ok(Self(text)),
            Err(error) if error.is_eof() => {
                Err(truncated(format!("its JSON breaks off at line {}", error.line())))
            }
            Err(error) => {
                Err(damaged(format!("it is not JSON: {}", printable(&error.to_string()))))
            }
        }
    }

    /// All of it at once, for a small document that has many levels.
    #[cfg(feature = "keras")]
    pub fn tree(&self) -> Result<serde_json::Value, Refusal> {
        serde_json::from_str(&self.0).map_err(|error| {
            damaged(format!("its JSON cannot be read: {}", printable(&error.to_string())))
        })
    }

    pub fn root(&self) -> Json<'_> {
        Json::new(self.0.trim_ascii(), "")
    }
}

/// Bytes of another encoding can only be in names, so they need not stop anything.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |text: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = text.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units).into()
    };
    match bytes {
        [0xff, 0xfe, text @ ..] => utf16(text, u16::from_le_bytes),
        [0xfe, 0xff, text @ ..] => utf16(text, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => String::from_utf8_lossy(text),
    }
}

/// Makes strings of Python's bare words, so that they matter only where a number is needed.
fn quote_not_finite(text: &str) -> String {
    let (bytes, mut quoted) = (text.as_bytes(), String::new());
    let (mut at, mut copied, mut in_string) = (0, 0, false);
    while at < bytes.len() {
        match bytes[at] {
            b'"' => in_string = !in_string,
            b'\\' if in_string => at += 1,
            b'N' | b'I' if !in_string => {
                let start = at - usize::from(text[..at].ends_with('-'));
                if let Some(word) = NOT_FINITE.iter().find(|word| text[start..].starts_with(**word))
                {
                    quoted.extend([&text[copied..start], "\"", word, "\""]);
                    copied = start + word.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    quoted + &text[copied..]
}
