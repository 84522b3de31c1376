//! Decodes a pickle into a description of its objects. Calls are recorded, never made.
//!
//! `serde-pickle` lacks the persistent IDs by which PyTorch refers to storages, and
//! `repugnant-pickle` has had no release since 0.0.1. Python's `pickletools` documents the opcodes.

use std::collections::HashMap;
use std::ops::Index;

use super::opcode::*;
use crate::error::Refusal;
use crate::limits::RANK;
use crate::limits::pickle::OPCODES;
use crate::tensors::refusals::{damaged, too_large, truncated};

/// Objects refer to each other by position, so neither sharing, cycles nor depth cost anything,
/// and nothing is dropped recursively.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(usize);

#[derive(Debug)]
pub enum Object<'a> {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// A string, or bytes that could be one: Python 2 made no difference.
    Text(&'a str),
    Bytes(&'a [u8]),
    /// `None` or a very long integer.
    Opaque,
    /// A module's name and a name in it.
    Global(&'a str, &'a str),
    /// A tuple, list or set.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// Something stored outside the pickle.
    Persistent(Id),
    Call(Box<Call>),
}

/// An object that Python would make by calling a class or function, and then fill.
#[derive(Debug)]
pub struct Call {
    pub callee: Id,
    pub arguments: Id,
    pub state: Option<Id>,
    /// What is appended, if it is a kind of list.
    pub elements: Vec<Id>,
    /// Keys and values in turn, if it is a kind of dict.
    pub items: Vec<Id>,
}

pub struct Pickle<'a> {
    pub objects: Vec<Object<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    /// Decodes the pickle that `bytes` starts with, and moves `bytes` past it.
    pub fn load(bytes: &mut &'a [u8]) -> Result<Self, Refusal> {
        let mut machine = Machine { bytes, ..Machine::default() };
        for _ in 0..OPCODES {
            match machine.take(1)?[0] {
                STOP => {
                    *bytes = machine.bytes;
                    return Ok(Self { root: machine.pop()?, objects: machine.objects });
                }
                opcode => machine.step(opcode)?,
            }
        }
        Err(too_large(format!("has a pickle longer than the limit of {OPCODES} opcodes")))
    }

    /// In lists, in dicts and at the root, replaces each object for which `target` gives another.
    pub fn redirect(&mut self, target: impl Fn(&Self, &Object) -> Option<Id>) {
        let targets: Vec<_> = self.objects.iter().map(|object| target(self, object)).collect();
        let follow = |id: &mut Id| *id = targets[id.0].unwrap_or(*id);
        follow(&mut self.root);
        for object in &mut self.objects {
            if let Object::Sequence(ids) | Object::Dict(ids) = object {
                ids.iter_mut().for_each(follow);
            }
        }
    }

    pub fn text(&self, id: Id) -> Option<&'a str> {
        if let Object::Text(text) = self[id] { Some(text) } else { None }
    }

    pub fn integer(&self, id: Id) -> Option<i64> {
        match self[id] {
            Object::Boolean(boolean) => Some(boolean.into()),
            Object::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        self.integer(id)?.try_into().ok()
    }

    /// A shape, or its strides.
    pub fn sizes(&self, id: Id) -> Option<Vec<usize>> {
        let sizes = self.sequence(id).filter(|sizes| sizes.len() <= RANK)?;
        sizes.iter().map(|&size| self.size(size)).collect()
    }

    pub fn global(&self, id: Id) -> Option<(&'a str, &'a str)> {
        if let Object::Global(module, name) = self[id] { Some((module, name)) } else { None }
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        if let Object::Call(call) = &self[id] { Some(call) } else { None }
    }

    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Object::Sequence(elements) = &self[id] { Some(elements) } else { None }
    }

    pub fn items(&self, id: Id) -> &[[Id; 2]] {
        self[id].items()
    }
}

impl Object<'_> {
    pub fn is_container(&self) -> bool {
        matches!(self, Self::Sequence(_) | Self::Dict(_) | Self::Call(_))
    }

    /// The keys and values of any kind of dict. Other objects have none.
    pub fn items(&self) -> &[[Id; 2]] {
        match self {
            Self::Dict(items) => items.as_chunks().0,
            Self::Call(call) => call.items.as_chunks().0,
            _ => &[],
        }
    }
}

impl<'a> Index<Id> for Pickle<'a> {
    type Output = Object<'a>;

    fn index(&self, id: Id) -> &Object<'a> {
        &self.objects[id.0]
    }
}

#[derive(Default)]
struct Machine<'a> {
    bytes: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    /// The height of the stack at each open mark.
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Machine<'a> {
    fn step(&mut self, opcode: u8) -> Result<(), Refusal> {
        let Some(object) = self.create(opcode)? else { return self.rearrange(opcode) };
        self.stack.push(Id(self.objects.len()));
        self.objects.push(object);
        Ok(())
    }

    /// The new object, if the opcode makes one.
    fn create(&mut self, opcode: u8) -> Result<Option<Object<'a>>, Refusal> {
        let text = |bytes| str::from_utf8(bytes).map_or(Object::Bytes(bytes), Object::Text);
        Ok(Some(match opcode {
            NONE => Object::Opaque,
            NEWFALSE | NEWTRUE => Object::Boolean(opcode == NEWTRUE),
            BININT1 => Object::Integer(self.unsigned(1)? as i64),
            BININT2 => Object::Integer(self.unsigned(2)? as i64),
            BININT => long(self.take(4)?),
            LONG1 => long(self.counted(1)?),
            LONG4 => long(self.counted(4)?),
            INT | LONG => match self.line()?.trim_end_matches('L') {
                // Protocol 1 has no opcodes for booleans.
                digits @ ("00" | "01") => Object::Boolean(digits == "01"),
                digits => digits.parse().map_or(Object::Opaque, Object::Integer),
            },
            BINFLOAT => {
                Object::Float(f64::from_be_bytes(bytemuck::pod_read_unaligned(self.take(8)?)))
            }
            SHORT_BINUNICODE | SHORT_BINSTRING | SHORT_BINBYTES => text(self.counted(1)?),
            BINUNICODE | BINSTRING | BINBYTES => text(self.counted(4)?),
            BINUNICODE8 | BINBYTES8 | BYTEARRAY8 => text(self.counted(8)?),
            EMPTY_TUPLE | EMPTY_LIST | EMPTY_SET => Object::Sequence(Vec::new()),
            TUPLE1..=TUPLE3 => Object::Sequence(self.pop_many((opcode - TUPLE1 + 1).into())?),
            TUPLE | LIST | FROZENSET => Object::Sequence(self.pop_to_mark()?),
            EMPTY_DICT => Object::Dict(Vec::new()),
            DICT => Object::Dict(self.pop_to_mark()?),
            GLOBAL => Object::Global(self.line()?, self.line()?),
            STACK_GLOBAL => {
                let (name, module) = (self.pop()?, self.pop()?);
                match (&self.objects[module.0], &self.objects[name.0]) {
                    (Object::Text(module), Object::Text(name)) => Object::Global(module, name),
                    _ => return Err(malformed()),
                }
            }
            BINPERSID => Object::Persistent(self.pop()?),
            REDUCE | NEWOBJ | NEWOBJ_EX => {
                if opcode == NEWOBJ_EX {
                    let _keywords = self.pop()?;
                }
                let (arguments, callee) = (self.pop()?, self.pop()?);
                let (elements, items) = Default::default();
                Object::Call(Box::new(Call { callee, arguments, state: None, elements, items }))
            }
            _ => return Ok(None),
        }))
    }

    /// Carries out an opcode that makes no object.
    fn rearrange(&mut self, opcode: u8) -> Result<(), Refusal> {
        match opcode {
            PROTO => _ = self.take(1)?,
            FRAME => _ = self.take(8)?,
            MARK => self.marks.push(self.stack.len()),
            POP => _ = self.pop()?,
            POP_MARK => _ = self.pop_to_mark()?,
            BINPUT | LONG_BINPUT | MEMOIZE => {
                let slot = match opcode {
                    BINPUT => self.unsigned(1)?,
                    LONG_BINPUT => self.unsigned(4)?,
                    _ => self.memo.len(),
                };
                self.memo.insert(slot, self.top()?);
            }
            BINGET | LONG_BINGET => {
                let slot = self.unsigned(if opcode == BINGET { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&slot).ok_or_else(malformed)?);
            }
            APPEND | APPENDS | ADDITEMS => {
                let new = if opcode == APPEND { self.pop_many(1) } else { self.pop_to_mark() }?;
                match self.top_object()? {
                    Object::Sequence(elements) => elements.extend(new),
                    Object::Call(call) => call.elements.extend(new),
                    _ => return Err(malformed()),
                }
            }
            SETITEM | SETITEMS => {
                let new = if opcode == SETITEM { self.pop_many(2) } else { self.pop_to_mark() }?;
                match self.top_object()? {
                    _ if new.len() % 2 == 1 => return Err(malformed()),
                    Object::Dict(items) => items.extend(new),
                    Object::Call(call) => call.items.extend(new),
                    _ => return Err(malformed()),
                }
            }
            BUILD => {
                let state = self.pop()?;
                let Object::Call(call) = self.top_object()? else { return Err(malformed()) };
                call.state = Some(state);
            }
            PUT => {
                return Err(Refusal::new(
                    "uses pickle protocol 0, from which `torch.load` cannot read tensors either",
                    "call `torch.save` without `pickle_protocol`",
                ));
            }
            _ => {
                return Err(damaged(format!("its pickle has the unexpected opcode {opcode:#04x}")));
            }
        }
        Ok(())
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], Refusal> {
        self.bytes.split_off(..count).ok_or_else(ends_early)
    }

    /// A little-endian number of `size` bytes, or `usize::MAX` if it is larger.
    fn unsigned(&mut self, size: usize) -> Result<usize, Refusal> {
        let shift_in = |number: usize, &byte: &u8| number.saturating_mul(256) | usize::from(byte);
        Ok(self.take(size)?.iter().rfold(0, shift_in))
    }

    /// The bytes that follow their count, which itself has `size` bytes.
    fn counted(&mut self, size: usize) -> Result<&'a [u8], Refusal> {
        let count = self.unsigned(size)?;
        self.take(count)
    }

    fn line(&mut self) -> Result<&'a str, Refusal> {
        let end = self.bytes.iter().position(|&byte| byte == b'\n').ok_or_else(ends_early)?;
        str::from_utf8(&self.take(end + 1)?[..end]).map_err(|_| malformed())
    }

    fn top(&self) -> Result<Id, Refusal> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn top_object(&mut self) -> Result<&mut Object<'a>, Refusal> {
        self.top().map(|id| &mut self.objects[id.0])
    }

    fn pop(&mut self) -> Result<Id, Refusal> {
        self.stack.pop().ok_or_else(malformed)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>, Refusal> {
        let rest = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        Ok(self.stack.split_off(rest))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>, Refusal> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(malformed)?)
    }
}

/// A little-endian integer in two's complement.
fn long(bytes: &[u8]) -> Object<'static> {
    match *bytes {
        [] => Object::Integer(0),
        [ref low @ .., high] if low.len() < 8 => {
            let shift_in = |number: i64, &byte: &u8| number << 8 | i64::from(byte);
            Object::Integer(low.iter().rfold(high.cast_signed().into(), shift_in))
        }
        _ => Object::Opaque,
    }
}

fn ends_early() -> Refusal {
    truncated("its pickle ends early")
}

fn malformed() -> Refusal {
    damaged("its pickle is malformed")
}
