//! Visits the operators that the wanted outputs need, each after its inputs.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::node::{Node, Options, OptionsType};
use super::schema::{Model, Operator, Subgraph, TensorInfo};
use super::store::Store;
use super::{ops, quantized};
use crate::builder::fault::{Fault, Outcome, Result, Severity, invalid, too_large, unsupported};
use crate::builder::tensor::Tensor;
use crate::builder::{Batch, TensorBuilder};
use crate::error::Refusal;
use crate::graph::Quantization;
use crate::import;
use crate::limits::tflite::{DEPTH, ENTRIES};
use crate::text::{printable, quoted};

const COMPOSITE: OptionsType = OptionsType { tag: 256 + 21, fields: 5 };

/// What some tensors of a subgraph are, or why they cannot be computed.
pub type Values = HashMap<usize, Outcome<Tensor>>;

pub struct Walker<'m> {
    pub model: &'m Model<'m>,
    store: Store,
    /// The model's path, ready to show.
    path: String,
    /// The variables that an operator has taken for its own.
    variables: HashSet<usize>,
    /// The operators with subgraphs that are around the present one.
    depth: usize,
    /// Tensors and operands, counting a subgraph's once for each use.
    visits: usize,
    /// For the counters of all loops, so that they have one budget.
    pub counters: Rc<TensorBuilder>,
}

impl<'m> Walker<'m> {
    pub fn new(model: &'m Model, store: Store, path: &str) -> Self {
        let (path, variables) = (printable(path), HashSet::new());
        let counters = Rc::new(TensorBuilder::new(1, Batch::Any));
        Self { model, store, path, variables, depth: 0, visits: 0, counters }
    }

    /// The `wanted` tensors of a subgraph, given some `values`.
    pub fn run(
        &mut self,
        b: &TensorBuilder,
        subgraph: &'m Subgraph,
        values: &mut Values,
        wanted: &[usize],
    ) -> Vec<Outcome<Tensor>> {
        // An explicit stack, since recursion would overflow on a deep model. A tensor is popped once
        // to push its operator's inputs, and once more to run that. In a cycle one is missing then.
        let mut pending: Vec<usize> = wanted.iter().rev().copied().collect();
        let mut opened = HashSet::new();
        while let Some(tensor) = pending.pop() {
            if let Err(reason) = self.spend(1) {
                return vec![Err(self.fault(reason)); wanted.len()];
            }
            match subgraph.producer(tensor) {
                _ if values.contains_key(&tensor) => {}
                None => _ = values.insert(tensor, self.load(b, subgraph, tensor)),
                Some(operator) if opened.insert(operator.outputs[0]) => {
                    pending.push(tensor);
                    pending.extend(operator.inputs.iter().rev().flatten());
                }
                Some(operator) => {
                    let results = self.operator(b, subgraph, operator, values);
                    values.extend(operator.outputs.iter().copied().zip(results));
                }
            }
        }
        wanted.iter().map(|&tensor| self.find(subgraph, values, tensor)).collect()
    }

    pub fn spend(&mut self, visits: usize) -> Result<()> {
        self.visits += visits;
        if self.visits > ENTRIES || self.depth > DEPTH {
            return Err(too_large("it has too many operators, or nests its subgraphs too deeply"));
        }
        Ok(())
    }

    /// The subgraph that an option names, which must take so many `inputs`.
    pub fn subgraph(&mut self, index: i64, inputs: usize) -> Result<&'m Subgraph<'m>> {
        let subgraph = usize::try_from(index).ok().and_then(|at| self.model.subgraphs.get(at));
        let subgraph = subgraph.filter(|subgraph| subgraph.inputs.len() == inputs);
        let subgraph =
            subgraph.ok_or_else(|| invalid("it has no subgraph that fits its inputs"))?;
        self.spend(inputs + subgraph.tensors.len() + subgraph.operators.len())?;
        Ok(subgraph)
    }

    fn find(&self, subgraph: &Subgraph, values: &Values, tensor: usize) -> Outcome<Tensor> {
        values.get(&tensor).cloned().unwrap_or_else(|| {
            let name = quoted(subgraph.tensors[tensor].name);
            Err(self.fault(invalid(format!("{name} depends on itself"))))
        })
    }

    /// Applies `convert` to one of the model's ends, if the file has integers there.
    pub fn converted(
        &self,
        x: Outcome<Tensor>,
        info: &TensorInfo,
        convert: impl FnOnce(&Tensor, Quantization) -> Result<Tensor>,
    ) -> Outcome<Tensor> {
        if info.scales.is_none() {
            return x;
        }
        let (x, encoding) = (x?, quantized::encoding(info));
        encoding
            .and_then(|encoding| convert(&x, encoding.quantization))
            .map_err(|reason| self.fault(reason))
    }

    pub fn fault(&self, reason: Refusal) -> Rc<Fault> {
        Fault::new(&self.path, reason, Severity::Usage)
    }

    fn load(&mut self, b: &TensorBuilder, subgraph: &Subgraph, tensor: usize) -> Outcome<Tensor> {
        let info = &subgraph.tensors[tensor];
        let loaded = match info.is_variable {
            true => Err(unsupported("it is a variable, which only one LSTM may use")),
            false => self.store.load(b, info),
        };
        let subject = || format!("the tensor {} in {}", quoted(info.name), self.path);
        loaded.map_err(|reason| Fault::new(&subject(), reason, Severity::Usage))
    }

    /// One outcome for each of the operator's outputs.
    fn operator(
        &mut self,
        b: &TensorBuilder,
        subgraph: &'m Subgraph,
        operator: &'m Operator,
        values: &Values,
    ) -> Vec<Outcome<Tensor>> {
        let result = quoted(subgraph.tensors[operator.outputs[0]].name);
        let subject = format!("the {} that computes {result} in {}", operator.code, self.path);
        let input = |(position, tensor): (usize, &Option<usize>)| {
            let tensor =
                tensor.filter(|&at| !self.claims_variable(subgraph, operator, position, at));
            tensor.map(|tensor| self.find(subgraph, values, tensor)).transpose()
        };
        let inputs: Vec<_> = operator.inputs.iter().enumerate().map(input).collect();

        let lowering = ops::find(operator.code)
            .map_err(|(reason, severity)| Fault::new(&subject, reason, severity));
        let inherited = inputs.iter().filter_map(|input| input.as_ref().err());
        let results = match Fault::worst(inherited.chain(lowering.as_ref().err())) {
            Some(fault) => Err(fault),
            None => lowering.and_then(|lowering| {
                let node =
                    Node { subgraph, operator, inputs: inputs.into_iter().flatten().collect() };
                self.lower(b, lowering, &node, &subject)
            }),
        };
        match results {
            Ok(results) if results.len() == operator.outputs.len() => {
                results.into_iter().map(Ok).collect()
            }
            Ok(_) => {
                let reason = invalid("it has the wrong number of outputs");
                vec![Err(Fault::new(&subject, reason, Severity::Usage)); operator.outputs.len()]
            }
            Err(fault) => vec![Err(fault); operator.outputs.len()],
        }
    }

    /// Whether this input is a variable that holds the operator's state, and no other's.
    fn claims_variable(
        &mut self,
        subgraph: &Subgraph,
        operator: &Operator,
        position: usize,
        tensor: usize,
    ) -> bool {
        let info = &subgraph.tensors[tensor];
        ops::is_state(operator.code, position)
            && info.is_variable
            && info.data.is_empty()
            && subgraph.producer(tensor).is_none()
            && !subgraph.inputs.contains(&tensor)
            && self.depth == 0
            && self.variables.insert(tensor)
    }

    fn lower(
        &mut self,
        b: &TensorBuilder,
        lowering: ops::Lowering,
        node: &Node<'m>,
        subject: &str,
    ) -> Outcome<Vec<Tensor>> {
        let nested = match lowering {
            ops::Lowering::While => Self::repeat,
            ops::Lowering::Composite => Self::call,
            ops::Lowering::Plain(plain) => {
                let inputs: Vec<Tensor> = node.inputs.iter().flatten().cloned().collect();
                return import::operator(b, subject, Severity::Usage, &inputs, |inputs| {
                    let mut inputs = inputs.iter().cloned();
                    let inputs =
                        node.inputs.iter().map(|own| own.as_ref().and_then(|_| inputs.next()));
                    quantized::lower(b, plain, Node { inputs: inputs.collect(), ..*node })
                });
            }
        };
        self.depth += 1;
        let results = nested(self, b, node, subject);
        self.depth -= 1;
        results.map_err(|reason| Fault::new(subject, b.reworded(reason), Severity::Usage))?
    }

    /// A composite operator means what its subgraph does. The inner error is that of an operator there.
    fn call(
        &mut self,
        b: &TensorBuilder,
        node: &Node<'m>,
        _: &str,
    ) -> Result<Outcome<Vec<Tensor>>> {
        let (index, inputs) = (Options::of(node.operator, COMPOSITE)?.int(1)?, node.all()?);
        let subgraph = self.subgraph(index, inputs.len())?;
        let mut values = subgraph.inputs.iter().copied().zip(inputs.into_iter().map(Ok)).collect();
        Ok(self.run(b, subgraph, &mut values, &subgraph.outputs).into_iter().collect())
    }
}
