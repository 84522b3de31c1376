//! Recognizes the calls by which PyTorch would rebuild a tensor from its storage.

use std::borrow::Cow;
use std::collections::HashMap;

use super::pickle::{Call, Id, Object, Pickle};
use crate::error::Refusal;
use crate::numbers::Element;
use crate::tensors::collector::Collector;
use crate::tensors::refusals::damaged;
use crate::tensors::view::ByteView;
use crate::text::quoted;

/// Keys are decimal numbers. Each is hashed once for every reference to it.
const KEY_BYTES: usize = 64;

/// The bytes of each storage, by its key.
pub struct Storages<'a> {
    pub bytes: HashMap<&'a str, Cow<'a, [u8]>>,
    pub big_endian: bool,
}

impl Storages<'_> {
    /// Adds a view of the storage with this `key` to `tensors`.
    pub fn collect(
        &self,
        name: String,
        key: &str,
        view: ByteView,
        tensors: &mut Collector,
    ) -> Result<(), Refusal> {
        let Some(bytes) = self.bytes.get(key) else {
            return Err(damaged(format!("the numbers of {} are missing", quoted(&name))));
        };
        tensors.add(name, ByteView { big_endian: self.big_endian, ..view }, bytes)
    }
}

/// A reference to numbers that are kept outside the pickle.
pub struct StorageRef<'a> {
    pub key: &'a str,
    class: &'a str,
}

impl<'a> StorageRef<'a> {
    /// Every reference in the pickle, even those within foreign objects.
    pub fn all(pickle: &Pickle<'a>) -> impl Iterator<Item = Self> {
        pickle.objects.iter().filter_map(|object| Self::of(pickle, object))
    }

    /// Reads `("storage", class, key, device, length)`.
    fn of(pickle: &Pickle<'a>, object: &Object) -> Option<Self> {
        let Object::Persistent(reference) = *object else { return None };
        let (class, key) = match *pickle.sequence(reference)? {
            [_, class, key, _, _] => (class, key),
            // Legacy files add `None`, or long ago a window on another storage.
            [_, class, key, _, _, window] if pickle.sequence(window).is_none() => (class, key),
            _ => return None,
        };
        let key = pickle.text(key).filter(|key| key.len() <= KEY_BYTES)?;
        Some(Self { key, class: pickle.global(class)?.1 })
    }

    fn element(&self) -> Result<Element, &'static str> {
        Ok(match self.class {
            "HalfStorage" => Element::F16,
            "BFloat16Storage" => Element::Bf16,
            "FloatStorage" => Element::F32,
            "DoubleStorage" => Element::F64,
            "CharStorage" => Element::I8,
            "ShortStorage" => Element::I16,
            "IntStorage" => Element::I32,
            "LongStorage" => Element::I64,
            "ByteStorage" | "BoolStorage" => Element::U8,
            "ComplexFloatStorage" | "ComplexDoubleStorage" => return Err("complex"),
            _ => return Err("unknown"),
        })
    }

    pub fn element_size(&self) -> usize {
        match self.class {
            "ComplexDoubleStorage" => 16,
            "ComplexFloatStorage" => 8,
            "QInt32Storage" => 4,
            _ => self.element().map_or(1, Element::size),
        }
    }
}

/// What a call makes.
pub enum Rebuilt<'a> {
    /// A view of the storage with this key.
    Tensor(&'a str, ByteView),
    /// The same numbers as this object has.
    Wrapper(Id),
    /// The shape, where known, of a kind of tensor that no network uses.
    Other(Vec<usize>, &'static str),
    /// No tensor at all.
    Foreign,
}

/// `None` if the call is PyTorch's but its arguments are not.
pub fn rebuild<'a>(pickle: &Pickle<'a>, call: &Call) -> Option<Rebuilt<'a>> {
    let (mut callee, mut arguments) = (call.callee, call.arguments);
    // A subclass of `Tensor`, or a tensor with attributes.
    if let Some((
        "torch._tensor" | "torch.tensor",
        "_rebuild_from_type" | "_rebuild_from_type_v2",
    )) = pickle.global(callee)
    {
        let &[inner_callee, _, inner_arguments, _] = pickle.sequence(arguments)? else {
            return None;
        };
        (callee, arguments) = (inner_callee, inner_arguments);
    }
    let function = match pickle.global(callee) {
        Some(("torch._utils", name)) if name.starts_with("_rebuild_") => name,
        Some(("torch.nn.parameter", "Parameter")) => "_rebuild_parameter",
        _ => return Some(Rebuilt::Foreign),
    };

    let arguments = pickle.sequence(arguments)?;
    Some(match function {
        "_rebuild_tensor" | "_rebuild_tensor_v2" => {
            view(pickle, arguments, None, arguments.get(6))?
        }
        "_rebuild_tensor_v3" => {
            let (_, dtype) = pickle.global(*arguments.get(6)?)?;
            view(pickle, arguments, Some(dtype), arguments.get(7))?
        }
        "_rebuild_parameter"
        | "_rebuild_parameter_with_state"
        | "_rebuild_device_tensor_from_cpu_tensor" => Rebuilt::Wrapper(*arguments.first()?),
        "_rebuild_qtensor" => Rebuilt::Other(pickle.sizes(*arguments.get(2)?)?, "quantized"),
        "_rebuild_meta_tensor_no_storage" => {
            Rebuilt::Other(pickle.sizes(*arguments.get(1)?)?, "meta")
        }
        "_rebuild_sparse_tensor" => {
            Rebuilt::Other(sparse_shape(pickle, arguments).unwrap_or_default(), "sparse")
        }
        _ => Rebuilt::Other(Vec::new(), "device-specific"),
    })
}

/// Types that came after PyTorch 2.0 have no storage class, and come with a `dtype`.
fn view<'a>(
    pickle: &Pickle<'a>,
    arguments: &[Id],
    dtype: Option<&str>,
    flags: Option<&Id>,
) -> Option<Rebuilt<'a>> {
    let &[storage, offset, shape, strides] = arguments.first_chunk()?;
    let storage = StorageRef::of(pickle, &pickle[storage])?;
    let (shape, strides) = (pickle.sizes(shape)?, pickle.sizes(strides)?);
    let offset = pickle.size(offset)?;
    let element = match dtype {
        None => storage.element(),
        Some("uint16") => Ok(Element::U16),
        Some("uint32") => Ok(Element::U32),
        Some("uint64") => Ok(Element::U64),
        Some(dtype) if dtype.starts_with("float") => Err("float8 or narrower"),
        Some(_) => Err("unknown"),
    };
    let element = match element {
        Err(kind) => return Some(Rebuilt::Other(shape, kind)),
        // The only flag of a real tensor says that its stored numbers have the wrong sign.
        Ok(_) if flags.is_some_and(|&flags| !pickle.items(flags).is_empty()) => {
            return Some(Rebuilt::Other(shape, "lazily negated"));
        }
        Ok(element) => element,
    };

    let view = ByteView { element, big_endian: false, shape, strides, offset };
    (view.shape.len() == view.strides.len()).then_some(Rebuilt::Tensor(storage.key, view))
}

/// The `torch.Size` that follows the indices and the values.
fn sparse_shape(pickle: &Pickle, arguments: &[Id]) -> Option<Vec<usize>> {
    pickle.sequence(*arguments.get(1)?)?.iter().take(4).find_map(|&part| match &pickle[part] {
        Object::Call(call) if pickle.global(call.callee) == Some(("torch", "Size")) => {
            pickle.sizes(*pickle.sequence(call.arguments)?.first()?)
        }
        _ => None,
    })
}
