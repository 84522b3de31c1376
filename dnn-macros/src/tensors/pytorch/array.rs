//! Recognizes pickled NumPy arrays of floats. Checkpoints often keep input statistics in them,
//! and a network that left those out in silence would be wrong.

use std::borrow::Cow;

use super::pickle::{Call, Id, Object, Pickle};
use crate::numbers::Element;
use crate::tensors::view::{View, packed_strides};

/// The array's layout and data. `None` for any other object, such as a random generator's state.
pub fn float_array(pickle: &Pickle, call: &Call) -> Option<(View, Id)> {
    let (module, function) = pickle.global(call.callee)?;
    let (shape, dtype, order, data) = match (module.starts_with("numpy."), function) {
        (true, "_reconstruct") => {
            let &[_, shape, dtype, is_fortran, data] =
                pickle.sequence(call.state?)?.first_chunk()?;
            (shape, dtype, if pickle.size(is_fortran)? == 1 { "F" } else { "C" }, data)
        }
        // Pickle protocol 5.
        (true, "_frombuffer") => {
            let &[data, dtype, shape, order] = pickle.sequence(call.arguments)?.first_chunk()?;
            (shape, dtype, pickle.text(order)?, data)
        }
        _ => return None,
    };

    let Object::Call(dtype) = &pickle[dtype] else { return None };
    let element = match pickle.text(*pickle.sequence(dtype.arguments)?.first()?)? {
        "f2" => Element::F16,
        "f4" => Element::F32,
        "f8" => Element::F64,
        _ => return None,
    };
    let mut view = View::row_major(element, pickle.sizes(shape)?);
    view.big_endian = pickle.text(*pickle.sequence(dtype.state?)?.get(1)?)? == ">";
    match order {
        "C" => {}
        "F" => view.strides = packed_strides(&view.shape),
        // Any other order of axes takes three of them, which no weight has.
        _ => return None,
    }
    Some((view, data))
}

/// An array's data, of which no more than `count` bytes need decoding.
pub fn bytes<'a>(pickle: &Pickle<'a>, data: Id, count: usize) -> Cow<'a, [u8]> {
    match &pickle[data] {
        Object::Bytes(bytes) => Cow::Borrowed(bytes),
        Object::Text(text) => text.as_bytes().into(),
        // Protocol 2 has no bytes, and calls `_codecs.encode(text, "latin1")`.
        Object::Call(call) => {
            let text = pickle.sequence(call.arguments).and_then(|ids| pickle.text(*ids.first()?));
            text.unwrap_or_default().chars().take(count).map(|character| character as u8).collect()
        }
        _ => Cow::Borrowed(&[]),
    }
}
