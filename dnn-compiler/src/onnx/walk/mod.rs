//! Visits the nodes that the wanted outputs need, each after its inputs, and through functions,
//! branches and loops.

mod carried;
mod counter;
mod loops;

use std::collections::HashMap;
use std::rc::Rc;

use prost::Message;

use self::counter::OpenLoop;
use self::loops::Body;
use super::node::{Item, OnnxNode, Values, required};
use super::ops::{self, Lowering};
use super::proto::{self, Attribute};
use super::store::Store;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Fault, Outcome, Severity, invalid, too_large, unsupported};
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::limits;
use crate::text::{printable, quoted};

/// Levels of functions, branches and loops inside one another.
const DEPTH: usize = 32;
/// Nodes in the model, counting a function's once for each call.
const VISITS: usize = 8 * limits::NODES;
/// Bytes of functions that calls may go through again, after the first call of each.
const REPEATED_BYTES: usize = 1 << 23;

type Attributes<'m> = Vec<(&'m str, &'m Attribute)>;

pub struct Walker<'m, 'a, 'f> {
    builder: &'a TensorBuilder,
    store: &'a mut Store<'f>,
    /// The model's path, ready to show.
    path: String,
    functions: HashMap<[&'m str; 3], &'m proto::Function>,
    visits: usize,
    /// How many more bytes of functions may be gone through.
    bytes_left: usize,
    /// Those around the current node, from the outermost.
    loops: Vec<OpenLoop<'a>>,
}

/// The main graph, a branch, a loop's body or one call of a function.
struct NameScope<'m, 's> {
    values: Values<'m>,
    /// The scope around a branch or a body, whose names that may use.
    outer: Option<&'s NameScope<'m, 's>>,
    opsets: &'m [proto::Opset],
    /// The attributes of the call that this is in.
    arguments: &'s HashMap<&'m str, &'m Attribute>,
    depth: usize,
}

impl<'m> NameScope<'m, '_> {
    fn get(&self, name: &str) -> Option<&Outcome<Item>> {
        self.values.get(name).or_else(|| self.outer?.get(name))
    }

    fn attributes(&self, node: &'m proto::Node) -> Attributes<'m> {
        let resolve = |attribute: &'m Attribute| {
            let value = match attribute.reference.as_str() {
                "" => attribute,
                argument => self.arguments.get(argument)?,
            };
            Some((attribute.name.as_str(), value))
        };
        node.attributes.iter().filter_map(resolve).collect()
    }
}

impl<'m, 'a, 'f> Walker<'m, 'a, 'f> {
    pub fn new(
        model: &'m proto::Model,
        builder: &'a TensorBuilder,
        store: &'a mut Store<'f>,
    ) -> Self {
        let key = |f: &'m proto::Function| ([f.domain.as_str(), &f.name, &f.overload], f);
        let path = printable(store.path.shown());
        let functions = model.functions.iter().map(key).collect();
        let first_calls: usize = model.functions.iter().map(Message::encoded_len).sum();
        Self {
            builder,
            store,
            path,
            functions,
            visits: 0,
            bytes_left: first_calls + REPEATED_BYTES,
            loops: Vec::new(),
        }
    }

    /// The `wanted` values of the main graph, given its inputs.
    pub fn run(
        &mut self,
        graph: &'m proto::Graph,
        opsets: &'m [proto::Opset],
        values: Values<'m>,
        wanted: &[&'m str],
    ) -> Vec<Outcome<Item>> {
        let scope = NameScope { values, outer: None, opsets, arguments: &HashMap::new(), depth: 0 };
        self.body(&graph.nodes, &graph.initializers, scope, wanted)
    }

    fn body(
        &mut self,
        nodes: &'m [proto::Node],
        initializers: &'m [proto::Tensor],
        mut scope: NameScope<'m, '_>,
        wanted: &[&'m str],
    ) -> Vec<Outcome<Item>> {
        self.visits += 1 + nodes.len() + initializers.len();
        if scope.depth > DEPTH || self.visits > VISITS {
            return vec![Err(self.too_many_nodes()); wanted.len()];
        }
        let stored: HashMap<_, _> = initializers.iter().map(|x| (x.name.as_str(), x)).collect();
        let mut producers = HashMap::new();
        for (position, node) in nodes.iter().enumerate() {
            for name in node.outputs.iter().map(String::as_str).filter(|name| !name.is_empty()) {
                let known = stored.contains_key(name) || scope.values.contains_key(name);
                if producers.insert(name, position).is_some() || known {
                    let reason = invalid(format!("it defines {} twice", quoted(name)));
                    return vec![Err(self.fault(reason)); wanted.len()];
                }
            }
        }

        // An explicit stack, since recursion would overflow on a deep model. A node is popped once
        // to push its inputs, and once more to run. In a cycle an input is still missing then.
        let mut pending: Vec<&str> = wanted.iter().rev().copied().collect();
        let mut opened = vec![false; nodes.len()];
        while let Some(name) = pending.pop() {
            if scope.values.contains_key(name) {
                continue;
            } else if let Some(tensor) = stored.get(name) {
                scope.values.insert(name, self.load(tensor, name).map(Item::Tensor));
            } else if let Some(&position) = producers.get(name) {
                let node = &nodes[position];
                if std::mem::replace(&mut opened[position], true) {
                    let outputs = node.outputs.iter().map(String::as_str);
                    let results = self.node(node, &scope);
                    scope.values.extend(outputs.zip(results));
                } else {
                    pending.push(name);
                    mentions(node, &mut pending);
                }
            }
        }
        wanted.iter().map(|name| self.find(name, &scope)).collect()
    }

    fn find(&self, name: &str, scope: &NameScope) -> Outcome<Item> {
        match scope.get(name) {
            _ if name.is_empty() => Ok(Item::Absent),
            Some(outcome) => outcome.clone(),
            None => {
                let cause = format!("{} is never defined, or depends on itself", quoted(name));
                Err(self.fault(invalid(cause)))
            }
        }
    }

    fn fault(&self, reason: Refusal) -> Rc<Fault> {
        Fault::new(&self.path, reason, Severity::Usage)
    }

    fn too_many_nodes(&self) -> Rc<Fault> {
        self.fault(too_large("it has too many nodes, or nests functions too deeply"))
    }

    fn load(&mut self, stored: &proto::Tensor, name: &str) -> Outcome<Tensor> {
        self.store.load(stored, name).inspect(|tensor| self.builder.allow_for(tensor))
    }

    /// One outcome for each of the node's outputs.
    fn node(&mut self, node: &'m proto::Node, scope: &NameScope<'m, '_>) -> Vec<Outcome<Item>> {
        let inputs: Vec<_> = node.inputs.iter().map(|name| self.find(name, scope)).collect();
        let result = node.outputs.iter().find(|name| !name.is_empty()).map_or("", String::as_str);
        let (operator, result) = (printable(&node.operator), quoted(result));
        let subject = format!("the {operator} that computes {result} in {}", self.path);

        let function = self.functions.get(&[node.domain.as_str(), &node.operator, &node.overload]);
        let results = match function {
            Some(function) => self.call(function, inputs, scope.attributes(node), scope.depth),
            None => self.operator(node, &subject, inputs, scope),
        };
        let (mut results, rest) = match results {
            Ok(results) => {
                let reason = unsupported("one of its further outputs is not supported");
                (results, Fault::new(&subject, reason, Severity::Usage))
            }
            Err(fault) => (Vec::new(), fault),
        };
        results.resize(node.outputs.len(), Err(rest));
        results
    }

    fn call(
        &mut self,
        function: &'m proto::Function,
        mut inputs: Vec<Outcome<Item>>,
        arguments: Attributes<'m>,
        depth: usize,
    ) -> Outcome<Vec<Outcome<Item>>> {
        // `encoded_len` is itself slow, so it is not called once the budget is spent.
        if self.bytes_left > 0 {
            self.bytes_left = self.bytes_left.saturating_sub(function.encoded_len());
        }
        if self.bytes_left == 0 {
            return Err(self.fault(too_large("it calls large functions too often")));
        }
        inputs.resize(function.inputs.len(), Ok(Item::Absent));
        let defaults = function.defaults.iter().map(|default| (default.name.as_str(), default));
        let arguments = &defaults.chain(arguments).collect();
        let values = function.inputs.iter().map(String::as_str).zip(inputs).collect();
        let opsets = &function.opsets;
        let scope = NameScope { values, outer: None, opsets, arguments, depth: depth + 1 };
        let wanted: Vec<&str> = function.outputs.iter().map(String::as_str).collect();
        Ok(self.body(&function.nodes, &[], scope, &wanted))
    }

    fn operator(
        &mut self,
        proto: &'m proto::Node,
        subject: &str,
        inputs: Vec<Outcome<Item>>,
        scope: &NameScope<'m, '_>,
    ) -> Outcome<Vec<Outcome<Item>>> {
        let lowering =
            ops::find(proto).map_err(|(reason, severity)| Fault::new(subject, reason, severity));
        let inherited = inputs.iter().filter_map(|input| input.as_ref().err());
        if let Some(fault) = Fault::worst(inherited.chain(lowering.as_ref().err())) {
            return Err(fault);
        }
        let (lowering, attributes) = (lowering?, scope.attributes(proto));
        let opset = ops::opset(proto, scope.opsets).map_err(|reason| self.fault(reason))?;
        let inputs = inputs.into_iter().collect::<Outcome<_>>()?;
        let mut node = OnnxNode::new(proto, subject, opset, inputs, &attributes);
        let builder = self.builder;
        let misused = |reason| Fault::new(subject, builder.reworded(reason), Severity::Usage);

        let value = attributes.iter().find(|(name, _)| *name == "value");
        if let Some(stored) = value.and_then(|(_, attribute)| attribute.tensor.as_ref()) {
            node.value = Some(self.load(stored, &proto.outputs[0])?);
        }
        if let Some(item) = self.follow_counters(lowering, &mut node)? {
            return Ok(vec![Ok(item)]);
        }
        let graph = |name| {
            let found = attributes.iter().find(|(own, _)| *own == name);
            let found = found.and_then(|(_, attribute)| attribute.graph.as_deref());
            node.ignore(&[name]);
            required(name, found).map_err(misused)
        };
        let items = match lowering {
            Lowering::Branch => {
                let holds = condition(&node).map_err(misused)?;
                let branch = graph(if holds { "then_branch" } else { "else_branch" })?;
                return Ok(self.subgraph(branch, Vec::new(), scope, 0..branch.outputs.len()));
            }
            Lowering::Loop => self.repeat(&Body { node: &node, graph: graph("body")?, scope })?,
            Lowering::Scan => self.scan(&Body { node: &node, graph: graph("body")?, scope })?,
            _ => lowering.run(builder, &mut node)?,
        };
        Ok(items.into_iter().map(Ok).collect())
    }

    /// The outputs at the `wanted` positions of a graph inside a node.
    fn subgraph(
        &mut self,
        graph: &'m proto::Graph,
        inputs: Vec<Outcome<Item>>,
        scope: &NameScope<'m, '_>,
        wanted: impl IntoIterator<Item = usize>,
    ) -> Vec<Outcome<Item>> {
        let wanted: Vec<&str> = wanted.into_iter().map(|at| &*graph.outputs[at].name).collect();
        let values = graph.inputs.iter().map(|input| &*input.name).zip(inputs).collect();
        let inner = NameScope { values, outer: Some(scope), depth: scope.depth + 1, ..*scope };
        self.body(&graph.nodes, &graph.initializers, inner, &wanted)
    }
}

fn condition(node: &OnnxNode) -> Result<bool, Refusal> {
    let condition = node.input(0)?;
    node.ignore(&["then_branch", "else_branch"]);
    node.finish()?;
    if !condition.is_constant() {
        let help = "export both branches, and choose between their results with `where`";
        return Err(Refusal::new("its condition depends on the input", help));
    }
    Ok(condition.int()? != 0)
}

/// Adds the names that `node` and its graphs use, last first.
fn mentions<'m>(node: &'m proto::Node, names: &mut Vec<&'m str>) {
    for branch in node.attributes.iter().filter_map(|attribute| attribute.graph.as_ref()) {
        names.extend(branch.outputs.iter().map(|output| output.name.as_str()));
        branch.nodes.iter().for_each(|node| mentions(node, names));
    }
    names.extend(node.inputs.iter().rev().map(String::as_str));
}
