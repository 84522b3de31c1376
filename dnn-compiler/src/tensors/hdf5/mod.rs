//! HDF5, as far as Keras uses it: groups with text for attributes, and uncompressed arrays.

mod guard;

use std::collections::{BTreeMap, HashSet};

use hdf5_reader::group::Group;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::layout::DataLayout;
use hdf5_reader::{Attribute, ByteOrder, Dataset, Datatype, Hdf5File, StringSize};

use self::guard::{SAVE_AGAIN, Unreadable};
use super::collector::Collector;
use super::dtype::Dtype;
use super::refusals::{damaged, too_large, truncated};
use super::stored::{StoredTensor, Writer};
use super::view::ByteView;
use crate::error::Refusal;
use crate::limits::keras::{NAME_BYTES, OBJECTS};
use crate::numbers::Element;
use crate::text::quoted;

/// Groups that hold only an optimizer's state, which is often most of a file.
const UNREAD: [&str; 2] = ["optimizer", "optimizer_weights"];

/// A whole file. Paths have no leading slash, and none of the backslashes that some versions of
/// Keras write on Windows.
#[derive(Clone)]
pub struct Hdf5 {
    /// Sorted by their paths.
    pub tensors: Vec<StoredTensor>,
    /// The attributes of each group.
    groups: BTreeMap<String, Attributes>,
}

type Attributes = BTreeMap<String, Vec<String>>;

impl Hdf5 {
    pub fn read(bytes: &[u8]) -> Result<Self, Refusal> {
        Self::walk(bytes).map_err(|Unreadable(refusal)| refusal)
    }

    fn walk(bytes: &[u8]) -> Result<Self, Unreadable> {
        let file = guard::open(bytes)?;
        let claimed = file.superblock().eof_address;
        if claimed > bytes.len() as u64 {
            return Err(truncated(format!("it has {} of its {claimed} bytes", bytes.len())).into());
        }
        let (tensors, seen) = (Collector::new(bytes.len()), HashSet::new());
        let mut walk =
            Walk { file: &file, tensors, tensor_count: 0, seen, bytes_left: bytes.len() };
        let mut groups = BTreeMap::new();
        let mut pending = vec![(String::new(), file.root_group()?)];
        while let Some((path, group)) = pending.pop() {
            pending.extend(walk.members(&path, &group)?);
            groups.entry(path).or_insert_with(Attributes::new).extend(walk.attributes(&group)?);
        }
        let tensors = match walk.tensor_count {
            0 => Vec::new(),
            _ => walk.tensors.finish(Writer::Unknown)?.tensors,
        };
        Ok(Self { tensors, groups })
    }

    pub fn has_group(&self, path: &str) -> bool {
        self.groups.contains_key(path)
    }

    pub fn tensor(&self, path: &str) -> Option<&StoredTensor> {
        let path = with_slashes(path);
        self.tensors.binary_search_by_key(&&path, |it| &it.name).ok().map(|at| &self.tensors[at])
    }

    pub fn text(&self, group: &str, attribute: &str) -> Option<&str> {
        Some(self.groups.get(group)?.get(attribute)?.first()?)
    }

    /// An attribute that is a list. Keras cuts a long one into numbered pieces.
    pub fn list(&self, group: &str, attribute: &str) -> Vec<&str> {
        let Some(attributes) = self.groups.get(&with_slashes(group)) else { return Vec::new() };
        let pieces = (0..).map_while(|piece| attributes.get(&format!("{attribute}{piece}")));
        attributes.get(attribute).into_iter().chain(pieces).flatten().map(String::as_str).collect()
    }
}

fn with_slashes(path: &str) -> String {
    path.replace('\\', "/")
}

struct Walk<'a> {
    file: &'a Hdf5File,
    tensors: Collector,
    tensor_count: usize,
    /// The addresses of the objects so far.
    seen: HashSet<u64>,
    /// Arrays and attributes that overlap would have the same bytes copied again and again.
    bytes_left: usize,
}

impl Walk<'_> {
    /// Reads a group's arrays, and gives the groups in it.
    fn members(&mut self, path: &str, group: &Group) -> Result<Vec<(String, Group)>, Unreadable> {
        self.refuse_long_names(group)?;
        let (groups, datasets) = group.members()?;
        for dataset in datasets {
            let path = self.visit(path, dataset.name(), dataset.address())?;
            self.array(path, &dataset)?;
        }
        let read = groups.into_iter().filter(|group| !UNREAD.contains(&group.name()));
        read.map(|group| Ok((self.visit(path, group.name(), group.address())?, group))).collect()
    }

    /// The path of a member that has not been reached in another way.
    fn visit(&mut self, parent: &str, name: &str, address: u64) -> Result<String, Refusal> {
        let path = with_slashes(format!("{parent}/{name}").trim_start_matches('/'));
        if path.len() > NAME_BYTES || self.seen.len() == OBJECTS {
            return Err(past_limits());
        }
        if !self.seen.insert(address) {
            let cause =
                format!("has {} as a link to something that it holds already", quoted(&path));
            return Err(Refusal::new(cause, SAVE_AGAIN));
        }
        Ok(path)
    }

    fn pay(&mut self, bytes: usize) -> Result<(), Refusal> {
        let left = self.bytes_left.checked_sub(bytes);
        self.bytes_left = left.ok_or_else(|| damaged("it claims more than it holds"))?;
        Ok(())
    }

    /// Those that are text. Many entries may point to one long text, so each is paid for in turn.
    fn attributes(&mut self, group: &Group) -> Result<Attributes, Unreadable> {
        let mut attributes = Attributes::new();
        for message in &self.file.get_or_parse_header(group.address())?.messages {
            let HdfMessage::Attribute(attribute) = message else { continue };
            let texts = match attribute.datatype {
                Datatype::String { size: StringSize::Fixed(_), .. } => {
                    self.pay(attribute.raw_data.len())?;
                    Attribute::from_message(attribute.clone()).read_strings()?
                }
                Datatype::String { .. } | Datatype::VarLen { .. } => {
                    // A length, an address and an index.
                    let references =
                        attribute.raw_data.chunks_exact(8 + usize::from(group.offset_size()));
                    references.map(|it| self.text(group, it)).collect::<Result<_, _>>()?
                }
                // Keras writes an empty list as floats.
                _ => continue,
            };
            attributes.insert(attribute.name.clone(), texts);
        }
        Ok(attributes)
    }

    fn text(&mut self, group: &Group, reference: &[u8]) -> Result<String, Unreadable> {
        let text = group.resolve_vlen_reference_bytes(reference, 1)?;
        self.pay(text.len())?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// The library copies a name for each member that points to it, before any can be looked at.
    fn refuse_long_names(&self, group: &Group) -> Result<(), Unreadable> {
        for message in &self.file.get_or_parse_header(group.address())?.messages {
            let HdfMessage::SymbolTable(table) = message else { continue };
            let (storage, sizes) = (group.storage(), (group.offset_size(), group.length_size()));
            let heap = LocalHeap::parse_at_storage(storage, table.heap_address, sizes.0, sizes.1)?;
            let length = heap.data_segment_size.try_into().unwrap_or(usize::MAX);
            let names = storage.read_range(heap.data_segment_address, length)?;
            if names.as_ref().split(|&byte| byte == 0).any(|name| name.len() > NAME_BYTES) {
                return Err(past_limits().into());
            }
        }
        Ok(())
    }

    fn array(&mut self, path: String, dataset: &Dataset) -> Result<(), Unreadable> {
        for message in &self.file.get_or_parse_header(dataset.address())?.messages {
            let kept = match message {
                HdfMessage::ExternalFiles(_) => "in another file",
                HdfMessage::DataLayout(message) => match message.layout {
                    DataLayout::Chunked { .. } => "in chunks or compressed",
                    DataLayout::Compact { .. } | DataLayout::Contiguous { .. } => continue,
                },
                _ => continue,
            };
            return Err(Refusal::new(format!("keeps {} {kept}", quoted(&path)), SAVE_AGAIN).into());
        }
        self.pay(dataset.raw_byte_len()?)?;
        self.tensor_count += 1;
        let shape = dataset.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX));
        let Some((element, order)) = element(dataset.dtype()) else {
            return Ok(self.tensors.add_other(path, shape.collect(), "non-numeric")?);
        };
        let big_endian = order == ByteOrder::BigEndian;
        let view = ByteView { big_endian, ..ByteView::row_major(element, shape.collect()) };
        Ok(self.tensors.add(path, view, &dataset.read_raw_bytes()?)?)
    }
}

fn past_limits() -> Refusal {
    too_large(format!(
        "passes the limit of {OBJECTS} groups and arrays, or of {NAME_BYTES} bytes in a path"
    ))
}

fn element(datatype: &Datatype) -> Option<(Element, ByteOrder)> {
    let (kind, size, order) = match *datatype {
        Datatype::FloatingPoint { size, byte_order } => ('f', size, byte_order),
        Datatype::FixedPoint { size, signed: true, byte_order } => ('i', size, byte_order),
        Datatype::FixedPoint { size, signed: false, byte_order } => ('u', size, byte_order),
        _ => return None,
    };
    let Dtype::Number(element) = Dtype::parse(&format!("{kind}{size}"))? else { return None };
    Some((element, order))
}
