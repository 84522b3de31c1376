//! Resource variables, which make a model a stream.
//!
//! An operator sees the last value that was assigned before it in the file's order, or else what the
//! step before left. The subgraph of `CALL_ONCE` assigns the first values.

use std::collections::HashMap;

use super::node::{Options, OptionsType};
use super::quantized;
use super::schema::{Code, Operator, Subgraph, TensorInfo};
use super::store::shape;
use super::walk::{Values, Walker};
use crate::builder::fault::{Outcome, Result, invalid, unsupported};
use crate::builder::tensor::{Data, Tensor};
use crate::builder::{State, TensorBuilder};
use crate::graph::Quantized;

const CALL_ONCE: OptionsType = OptionsType { tag: 103, fields: 1 };
const VAR_HANDLE: OptionsType = OptionsType { tag: 111, fields: 2 };

/// A variable's container, and its name there.
type Name<'m> = [&'m [u8]; 2];

struct Variable<'m> {
    state: State,
    info: &'m TensorInfo<'m>,
    /// What an operator would read now.
    value: Tensor,
}

impl<'m> Walker<'m> {
    /// The `wanted` tensors of the model's own subgraph.
    pub fn run_with_variables(
        &mut self,
        b: &TensorBuilder,
        values: &mut Values,
        wanted: &[usize],
    ) -> Vec<Outcome<Tensor>> {
        match self.follow_variables(b, values) {
            Ok(()) => self.run(b, &self.model.subgraphs[0], values, wanted),
            Err(fault) => vec![Err(fault); wanted.len()],
        }
    }

    /// Adds what each `READ_VARIABLE` gives to `values`.
    fn follow_variables(&mut self, b: &TensorBuilder, values: &mut Values) -> Outcome<()> {
        let main = &self.model.subgraphs[0];
        // What is assigned so far, while nothing has read the variable.
        let (mut first, mut unread) = (HashMap::new(), HashMap::new());
        let mut variables: Vec<(Name, Variable)> = Vec::new();
        for operator in &main.operators {
            match (operator.code, &operator.inputs[..], &operator.outputs[..]) {
                (Code::Builtin("CALL_ONCE"), ..) if variables.is_empty() && unread.is_empty() => {
                    self.first_values(b, operator, &mut first)?;
                }
                (Code::Builtin("ASSIGN_VARIABLE"), &[handle, Some(tensor)], []) => {
                    let name = name(main, handle).map_err(|reason| self.fault(reason))?;
                    let value = self.run(b, main, values, &[tensor]).remove(0)?;
                    match variables.iter_mut().find(|(own, _)| *own == name) {
                        Some((_, variable)) => variable
                            .assign(value, &main.tensors[tensor])
                            .map_err(|reason| self.fault(reason))?,
                        None => _ = unread.insert(name, (value, &main.tensors[tensor])),
                    }
                }
                (Code::Builtin("READ_VARIABLE"), &[handle], &[tensor]) => {
                    let name = name(main, handle).map_err(|reason| self.fault(reason))?;
                    let info = &main.tensors[tensor];
                    self.spend(variables.len()).map_err(|reason| self.fault(reason))?;
                    let mut read = || {
                        if let Some((value, assigned)) = unread.get(&name) {
                            return fits(value, assigned, info).map(|()| value.clone());
                        }
                        let known = variables.iter().position(|(own, _)| *own == name);
                        let position = known.unwrap_or(variables.len());
                        if known.is_none() {
                            variables.push((name, Variable::new(b, info, first.get(&name))?));
                        }
                        let Variable { value, info: own, .. } = &variables[position].1;
                        fits(value, own, info).map(|()| value.clone())
                    };
                    values.insert(tensor, Ok(read().map_err(|reason| self.fault(reason))?));
                }
                (Code::Builtin("CALL_ONCE" | "ASSIGN_VARIABLE"), ..) => {
                    return Err(self.fault(invalid(
                        "it sets a variable in a way that the converter never does",
                    )));
                }
                _ => {}
            }
        }
        let nested = self.model.subgraphs[1..].iter().flat_map(|subgraph| &subgraph.operators);
        let assigns = nested.filter(|operator| operator.code == Code::Builtin("ASSIGN_VARIABLE"));
        if !variables.is_empty() && assigns.count() > first.len() {
            return Err(
                self.fault(unsupported("it assigns to a variable inside a loop or a branch"))
            );
        }
        variables
            .iter()
            .try_for_each(|(_, variable)| variable.hand_on(b))
            .map_err(|reason| self.fault(reason))
    }

    fn first_values(
        &mut self,
        b: &TensorBuilder,
        call: &Operator,
        first: &mut HashMap<Name<'m>, Tensor>,
    ) -> Outcome<()> {
        let index = Options::of(call, CALL_ONCE).and_then(|options| options.int(0));
        let subgraph =
            index.and_then(|index| self.subgraph(index, 0)).map_err(|reason| self.fault(reason))?;
        let mut values = Values::new();
        for operator in &subgraph.operators {
            if let (Code::Builtin("ASSIGN_VARIABLE"), &[handle, Some(tensor)]) =
                (operator.code, &operator.inputs[..])
            {
                let name = name(subgraph, handle).map_err(|reason| self.fault(reason))?;
                first.insert(name, self.run(b, subgraph, &mut values, &[tensor]).remove(0)?);
            }
        }
        Ok(())
    }
}

/// The variable that a `handle` stands for.
fn name<'m>(subgraph: &Subgraph<'m>, handle: Option<usize>) -> Result<Name<'m>> {
    let maker = handle.and_then(|handle| subgraph.producer(handle));
    let maker = maker.filter(|maker| maker.code == Code::Builtin("VAR_HANDLE"));
    let maker = maker.ok_or_else(|| unsupported("it computes a variable's handle"))?;
    let options = Options::of(maker, VAR_HANDLE)?;
    Ok([options.or(0, &[][..])?, options.or(1, &[][..])?])
}

/// The interpreter copies bytes to and from a variable, whatever they stand for.
fn fits(value: &Tensor, own: &TensorInfo, other: &TensorInfo) -> Result<()> {
    let same = own.kind == other.kind
        && own.scales.is_some() == other.scales.is_some()
        && shape(other)?.dims == value.shape.dims;
    same.then_some(()).ok_or_else(|| unsupported("it changes the shape or the type of a variable"))
}

impl<'m> Variable<'m> {
    fn new(b: &TensorBuilder, info: &'m TensorInfo, first: Option<&Tensor>) -> Result<Self> {
        let Some(Data::Floats(first)) = first.map(|first| &first.data) else {
            return Err(unsupported(
                "it has a variable that is not floats or 8 bits, or that starts from no constant",
            ));
        };
        let state = b.state(shape(info)?, Some(first))?;
        let value = match info.scales {
            Some(_) => quantized::encoding(info)
                .and_then(|_| b.on_codes(Quantized::Unpack, &[&state.value]))?,
            None => state.value.clone(),
        };
        Ok(Self { state, info, value })
    }

    fn assign(&mut self, value: Tensor, info: &TensorInfo) -> Result<()> {
        fits(&value, info, self.info)?;
        self.value = value;
        Ok(())
    }

    fn hand_on(&self, b: &TensorBuilder) -> Result<()> {
        if let Some(fault) = b.fault(&self.value) {
            return Err(fault.refusal.clone());
        }
        match self.info.scales {
            Some(_) => {
                let shape = self.value.shape.clone();
                b.update(&self.state, &b.quantized(Quantized::Pack, shape, &[&self.value])?)
            }
            None => b.update(&self.state, &self.value),
        }
    }
}
