//! Recognizes the pickled arrays and scalars of NumPy and JAX.

use std::borrow::Cow;

use super::pickle::{Call, Id, Object, Pickle};
use crate::numbers::Element;
use crate::tensors::dtype::Dtype;
use crate::tensors::view::{ByteView, packed_strides};

pub struct NumpyArray {
    pub shape: Vec<usize>,
    pub dtype: Dtype,
    /// Bytes, or for `Dtype::Object` a list.
    pub data: Id,
    /// Whether it is one of NumPy's scalars, as `np.mean` gives, and not an array without axes.
    pub is_scalar: bool,
    big_endian: bool,
    is_fortran: bool,
}

impl NumpyArray {
    /// `None` for any other object.
    pub fn of(pickle: &Pickle, call: &Call) -> Option<Self> {
        let (module, function) = pickle.global(call.callee)?;
        let arguments = pickle.sequence(call.arguments)?;
        match (module.split('.').next()?, function) {
            ("numpy", "_reconstruct") => Self::from_state(pickle, call.state?),
            ("jax", "_reconstruct_array") => Self::from_state(pickle, *arguments.get(2)?),
            // What lies under a mask is not what the trainer computed with.
            ("numpy", "_mareconstruct") => Some(Self {
                dtype: Dtype::Unread("masked array"),
                ..Self::from_state(pickle, call.state?)?
            }),
            // Pickle protocol 5.
            ("numpy", "_frombuffer") => {
                let &[data, dtype, shape, order] = arguments.first_chunk()?;
                let array = Self::new(pickle, pickle.sizes(shape)?, dtype, data)?;
                Some(match pickle.text(order)? {
                    "C" => array,
                    "F" => Self { is_fortran: true, ..array },
                    // Any other order of axes takes three of them, which no weight has.
                    _ => Self { dtype: Dtype::Unread("permuted array"), ..array },
                })
            }
            ("numpy", "scalar") => {
                let &[dtype, data] = arguments.first_chunk()?;
                Some(Self { is_scalar: true, ..Self::new(pickle, Vec::new(), dtype, data)? })
            }
            _ => None,
        }
    }

    /// Reads `(version, shape, dtype, is_fortran, data)`.
    fn from_state(pickle: &Pickle, state: Id) -> Option<Self> {
        let &[_, shape, dtype, is_fortran, data] = pickle.sequence(state)?.first_chunk()?;
        let is_fortran = pickle.size(is_fortran)? == 1;
        Some(Self { is_fortran, ..Self::new(pickle, pickle.sizes(shape)?, dtype, data)? })
    }

    fn new(pickle: &Pickle, shape: Vec<usize>, dtype: Id, data: Id) -> Option<Self> {
        let call = pickle.call(dtype)?;
        let dtype = match pickle[*pickle.sequence(call.arguments)?.first()?] {
            Object::Text(code) => Dtype::parse(code),
            Object::Global(_, "bfloat16") => Some(Dtype::Number(Element::Bf16)),
            // The first argument of `StringDType`.
            Object::Boolean(_) | Object::Integer(_) => Some(Dtype::Label("string")),
            _ => None,
        };
        let order = call.state.and_then(|state| pickle.text(*pickle.sequence(state)?.get(1)?));
        let (dtype, big_endian) = (dtype.unwrap_or(Dtype::Unread("unknown")), order == Some(">"));
        Some(Self { shape, dtype, data, is_scalar: false, big_endian, is_fortran: false })
    }

    /// Whether its numbers may have fractions, as trained ones do.
    pub fn has_fractions(&self) -> bool {
        match self.dtype {
            Dtype::Number(element) => element.is_float(),
            Dtype::Unread(_) => true,
            Dtype::Label(_) | Dtype::Object => false,
        }
    }

    /// Where its numbers lie and their bytes, or the name of a type that is not read.
    pub fn numbers<'a>(
        &self,
        pickle: &Pickle<'a>,
    ) -> Result<(ByteView, Cow<'a, [u8]>), &'static str> {
        let mut view = match self.dtype {
            Dtype::Number(element) => ByteView::row_major(element, self.shape.clone()),
            Dtype::Unread(kind) | Dtype::Label(kind) => return Err(kind),
            Dtype::Object => return Err("object"),
        };
        view.big_endian = self.big_endian;
        if self.is_fortran {
            view.strides = packed_strides(&view.shape);
        }
        let bytes = bytes(pickle, self.data, view.extent());
        Ok((view, bytes))
    }
}

/// An array's data, of which no more than `count` bytes need decoding.
fn bytes<'a>(pickle: &Pickle<'a>, data: Id, count: usize) -> Cow<'a, [u8]> {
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
