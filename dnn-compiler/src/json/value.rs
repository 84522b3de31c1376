//! One value of a document, which knows its place for the sake of messages.

use std::fmt::{self, Display};

use serde_core::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::Refusal;
use crate::limits::json::ENTRIES;
use crate::tensors::refusals::{damaged, too_large};
use crate::text::printable;

#[derive(Clone)]
pub struct Json<'a> {
    /// Valid JSON, with no space around it.
    pub(super) text: &'a str,
    /// Such as `config.layers[0]`. Empty for the whole document.
    pub(super) path: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    List,
    Object,
}

impl<'a> Json<'a> {
    pub(super) fn new(text: &'a str, path: &str) -> Self {
        Self { text, path: path.chars().take(crate::text::LONGEST + 1).collect() }
    }

    pub fn kind(&self) -> Kind {
        match self.text.as_bytes() {
            [b'n', ..] => Kind::Null,
            [b't' | b'f', ..] => Kind::Boolean,
            [b'"', ..] => Kind::String,
            [b'[', ..] => Kind::List,
            [b'{', ..] => Kind::Object,
            _ => Kind::Number,
        }
    }

    /// The length of its text.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// The value itself if it is short, and otherwise its kind.
    pub fn shown(&self) -> String {
        match self.kind() {
            Kind::List => "a list".into(),
            Kind::Object => "an object".into(),
            Kind::Null | Kind::Boolean | Kind::Number | Kind::String => printable(self.text),
        }
    }

    /// Refuses the value, in whose place `expected` belongs.
    pub fn is_not(&self, expected: impl Display) -> Refusal {
        damaged(format!("{self} is {}, not {expected}", self.shown()))
    }

    pub fn string(&self) -> Result<String, Refusal> {
        serde_json::from_str(self.text).map_err(|_| self.is_not("a name"))
    }

    pub fn boolean(&self) -> Result<bool, Refusal> {
        match self.text {
            "true" | "1" | "1.0" => Ok(true),
            "false" | "0" | "0.0" => Ok(false),
            _ => Err(self.is_not("true or false")),
        }
    }

    pub fn number(&self) -> Result<f32, Refusal> {
        let number = self.text.parse().ok().filter(|number: &f32| number.is_finite());
        number.ok_or_else(|| self.is_not("a finite number"))
    }

    /// A whole number from 1 to `most`, which may be written as `3.0`.
    pub fn count(&self, most: usize) -> Result<usize, Refusal> {
        match self.text.parse::<f64>() {
            Ok(count) if count > most as f64 => Err(Refusal::new(
                format!("has {} for {self}, past the limit of {most}", self.shown()),
                "use a smaller model",
            )),
            Ok(count) if count >= 1.0 && count.fract() == 0.0 => Ok(count as usize),
            _ => Err(self.is_not("a whole number above 0")),
        }
    }

    pub fn list(&self) -> Result<Vec<Self>, Refusal> {
        if self.kind() != Kind::List {
            return Err(self.is_not("a list"));
        }
        let item = |(index, (_, text))| Self::new(text, &format!("{}[{index}]", self.path));
        Ok(self.entries()?.into_iter().enumerate().map(item).collect())
    }

    /// The keys and the text of an object's values. A list's keys are empty.
    pub(super) fn entries(&self) -> Result<Vec<(String, &'a str)>, Refusal> {
        let entries = serde_json::Deserializer::from_str(self.text).deserialize_any(Entries);
        entries.map_err(|error| match error.is_data() {
            true => too_large(format!("has more than the limit of {ENTRIES} entries in {self}")),
            false => damaged(format!("{self} has a key that is not Unicode")),
        })
    }
}

/// Its place.
impl Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path.is_empty() {
            true => f.write_str("its JSON"),
            false => write!(f, "`{}`", printable(&self.path)),
        }
    }
}

struct Entries;

impl Entries {
    fn collect<'a, E: Error>(
        mut next: impl FnMut() -> Result<Option<(String, &'a RawValue)>, E>,
    ) -> Result<Vec<(String, &'a str)>, E> {
        let mut entries = Vec::new();
        while let Some((key, value)) = next()? {
            if entries.len() == ENTRIES {
                return Err(E::custom("too many entries"));
            }
            entries.push((key, value.get()));
        }
        Ok(entries)
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de str)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        Self::collect(|| map.next_entry())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        Self::collect(|| Ok(list.next_element()?.map(|item| (String::new(), item))))
    }
}
