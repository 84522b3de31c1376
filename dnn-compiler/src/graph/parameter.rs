//! The one table of a network's numbers. Operations name its entries, wherever those will be kept.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ParameterId(pub usize);

#[derive(Clone, Debug)]
pub enum Parameter {
    /// Numbers that become part of the program. Only these may be folded.
    Embedded(Rc<[f32]>),
    /// The numbers of an example file. The network keeps those of another file in a field.
    Loaded(Rc<[f32]>),
    /// Numbers that the program is given, which the network keeps in a field.
    Given,
    /// The user's constant expression of this number, with its values if they are written out.
    Expression(usize, Option<Rc<[f32]>>),
}

#[derive(Clone, Debug, Default)]
pub struct Parameters {
    entries: Vec<Parameter>,
    /// Whether another file's numbers will take the place of these. The graph must then be the
    /// same for all trained numbers, so no pass may profit from a zero, a one or two equal tensors.
    pub are_replaceable: bool,
    /// Whether the file has some weights in 8 bits, which layers should then keep so.
    pub were_bytes: bool,
}

impl Parameters {
    pub fn push(&mut self, parameter: Parameter) -> ParameterId {
        self.entries.push(parameter);
        ParameterId(self.entries.len() - 1)
    }

    pub fn embed(&mut self, numbers: impl Into<Rc<[f32]>>) -> ParameterId {
        self.push(Parameter::Embedded(numbers.into()))
    }

    pub fn get(&self, id: ParameterId) -> Option<&Parameter> {
        self.entries.get(id.0)
    }

    /// The numbers, if they may be folded.
    pub fn embedded(&self, id: ParameterId) -> Option<&[f32]> {
        match &self[id] {
            Parameter::Embedded(numbers) => Some(numbers),
            Parameter::Loaded(_) | Parameter::Given | Parameter::Expression(..) => None,
        }
    }

    pub fn embedded_mut(&mut self, id: ParameterId) -> Option<&mut [f32]> {
        match &mut self[id] {
            Parameter::Embedded(numbers) => Some(Rc::make_mut(numbers)),
            Parameter::Loaded(_) | Parameter::Given | Parameter::Expression(..) => None,
        }
    }

    /// Ends all folding of replaceable numbers, so that none becomes part of the code.
    pub fn seal(&mut self) {
        if std::mem::take(&mut self.are_replaceable) {
            for entry in &mut self.entries {
                if let Parameter::Embedded(numbers) = entry {
                    *entry = Parameter::Loaded(Rc::clone(numbers));
                }
            }
        }
    }

    /// The numbers, if the compiler can see them.
    pub fn visible(&self, id: ParameterId) -> Option<&[f32]> {
        match &self[id] {
            Parameter::Embedded(numbers) | Parameter::Loaded(numbers) => Some(numbers),
            Parameter::Expression(_, written) => written.as_deref(),
            Parameter::Given => None,
        }
    }
}

impl Index<ParameterId> for Parameters {
    type Output = Parameter;

    fn index(&self, id: ParameterId) -> &Parameter {
        &self.entries[id.0]
    }
}

impl IndexMut<ParameterId> for Parameters {
    fn index_mut(&mut self, id: ParameterId) -> &mut Parameter {
        &mut self.entries[id.0]
    }
}
