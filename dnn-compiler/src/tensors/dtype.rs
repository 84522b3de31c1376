//! NumPy's types, as `.npy` headers and pickles spell them.

use crate::numbers::Element;

#[derive(Clone, Copy)]
pub enum Dtype {
    Number(Element),
    /// The name of a kind of number that no network uses.
    Unread(&'static str),
    /// The name of a type that holds no numbers.
    Label(&'static str),
    /// References to Python objects.
    Object,
}

impl Dtype {
    /// Reads a kind and a size, such as `f4`.
    pub fn parse(code: &str) -> Option<Self> {
        Some(Self::Number(match code.as_bytes() {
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
            [b'O', ..] => return Some(Self::Object),
            [b'f', ..] => return Some(Self::Unread("long double or float8")),
            [b'c', ..] => return Some(Self::Unread("complex")),
            [b'S' | b'U', ..] => return Some(Self::Label("string")),
            [b'M' | b'm', ..] => return Some(Self::Label("time")),
            // NumPy writes the types it does not know without their names.
            [b'V', ..] => return Some(Self::Unread("void (perhaps bfloat16)")),
            _ => return None,
        }))
    }
}
