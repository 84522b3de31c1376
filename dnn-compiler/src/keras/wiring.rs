//! Which tensors each layer of a model is called with.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use serde_json::Value;

use super::call::{Arguments, reference};
use super::definition::Definition;
use super::layer::{Body, Flaw, Flawed, Layer};
use super::settings::{Settings, natural};
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::tensor::Type;
use crate::text::quoted;

pub struct Wiring {
    pub inputs: Vec<Input>,
    /// Each comes after those that it reads.
    pub nodes: Vec<Node>,
    pub outputs: Vec<(String, Origin)>,
    /// Whether each layer must give just one tensor.
    pub is_sequential: bool,
}

#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub kind: Result<Type>,
    /// With the batch.
    pub sizes: Option<Vec<Option<usize>>>,
}

/// One call of a layer.
pub struct Node {
    /// Its position among the model's parts.
    pub layer: usize,
    pub arguments: Arguments,
    pub tensors: Vec<Origin>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Input(usize),
    Result { node: usize, position: usize },
}

impl Input {
    pub fn of_floats(sizes: Option<Vec<Option<usize>>>) -> Self {
        Self { name: "input".to_owned(), kind: Ok(Type::Float), sizes }
    }
}

fn descriptions(model: &mut Definition) -> Result<Vec<Value>> {
    match model.settings.require("layers")? {
        Value::Array(layers) if !layers.is_empty() => Ok(layers),
        _ => Err(invalid("it has no layers")),
    }
}

/// The input that a layer declares. An `InputLayer` lends it its name.
fn input_of(layer: &Layer) -> Option<Input> {
    let input = layer.input.clone()?;
    let is_named = matches!(layer.body, Body::Inert);
    Some(if is_named { Input { name: layer.name.clone(), ..input } } else { input })
}

pub fn sequential(model: &mut Definition, built_for: Option<Vec<Option<usize>>>) -> Flawed<Body> {
    let (mut nodes, mut last) = (Vec::new(), Origin::Input(0));
    for description in descriptions(model)? {
        let layer = model.part("layers", description)?;
        if layer > 0 || !matches!(model.layer.parts[layer].body, Body::Inert) {
            nodes.push(Node { layer, arguments: Arguments::one_tensor(), tensors: vec![last] });
            last = Origin::Result { node: nodes.len() - 1, position: 0 };
        }
    }
    let sizes = model.settings.sizes("build_input_shape").ok().flatten().or(built_for);
    let layers = &model.layer.parts;
    let input = input_of(&layers[0]).unwrap_or_else(|| Input::of_floats(sizes));
    let outputs = vec![(layers[layers.len() - 1].name.clone(), last)];
    model.layer.input = Some(input.clone());
    Ok(Body::Model(Wiring { inputs: vec![input], nodes, outputs, is_sequential: true }))
}

/// A tensor as the file names it.
struct History {
    layer: String,
    call: usize,
    position: usize,
}

impl History {
    fn of(value: &Value) -> Option<Self> {
        let [layer, call, position] = &value.as_array()?[..] else { return None };
        let layer = layer.as_str()?.to_owned();
        Some(Self { layer, call: natural(call)?, position: natural(position)? })
    }
}

/// A node whose tensors are not yet found.
struct Described {
    layer: usize,
    arguments: Arguments,
    tensors: Vec<History>,
}

pub fn functional(model: &mut Definition) -> Flawed<Body> {
    let mut calls = Vec::new();
    for mut description in descriptions(model)? {
        let inbound = description.get_mut("inbound_nodes").map(Value::take);
        let layer = model.part("layers", description)?;
        let Layer { name, is_stateful, .. } = &model.layer.parts[layer];
        let blame = |reason| Flaw::from(reason).within(name);
        let Some(Value::Array(inbound)) = inbound else {
            return Err(blame(invalid("it lacks `inbound_nodes`")));
        };
        if *is_stateful && inbound.len() > 1 {
            return Err(blame(unsupported("it is `stateful`, and is called more than once")));
        }
        for node in inbound {
            calls.push(described(layer, node).map_err(blame)?);
        }
    }
    let inputs = ports(&model.settings.require("input_layers")?)?;
    let mut outputs = ports(&model.settings.require("output_layers")?)?;
    let layers = &model.layer.parts;
    let index = Index::new(layers, &calls, &inputs)?;

    // A functional model may count the call that made it as its first, though that is not listed.
    // Keras 3 does so among outputs only. For Keras 2, what is never read is not listed.
    let mut read: Vec<&mut History> = outputs.iter_mut().map(|(_, output)| output).collect();
    if !model.writer.is_keras_3() {
        read.extend(calls.iter_mut().flat_map(|call| &mut call.tensors));
    }
    let from_zero = read.iter().filter(|it| it.call == 0).map(|it| it.layer.clone());
    let from_zero: HashSet<String> = from_zero.collect();
    for history in read.into_iter().filter(|history| !from_zero.contains(&history.layer)) {
        let layer = index.layers.get(history.layer.as_str()).map(|&at| &layers[at]);
        history.call -= usize::from(layer.is_some_and(|layer| match model.writer.is_keras_3() {
            true => layer.class == "Functional",
            false => layer.is_model(),
        }));
    }

    let node = |Described { layer, arguments, tensors }| {
        let tensors = tensors.iter().map(|it| index.origin(it)).collect::<Result<_>>()?;
        Ok(Node { layer, arguments, tensors })
    };
    let nodes = calls.into_iter().map(node).collect::<Result<_>>()?;
    let output = |(name, history): (String, History)| Ok((name, index.origin(&history)?));
    let outputs = outputs.into_iter().map(output).collect::<Result<_>>()?;
    let input = |(name, history): &(String, History)| {
        let input = index.layers.get(history.layer.as_str()).and_then(|&at| input_of(&layers[at]));
        let input = input.ok_or_else(|| invalid(format!("it lacks the input {}", quoted(name))))?;
        Ok(Input { name: name.clone(), ..input })
    };
    let inputs: Vec<_> = inputs.iter().map(input).collect::<Result<_>>()?;
    let wiring = Wiring { inputs, nodes, outputs, is_sequential: false }.sorted()?;
    model.layer.input = wiring.inputs.first().cloned();
    Ok(Body::Model(wiring))
}

/// Finds tensors by their histories.
struct Index<'a> {
    layers: HashMap<&'a str, usize>,
    /// For each layer, its nodes.
    calls: Vec<Vec<usize>>,
    inputs: HashMap<String, usize>,
}

impl<'a> Index<'a> {
    fn new(layers: &'a [Layer], nodes: &[Described], inputs: &[(String, History)]) -> Result<Self> {
        let mut calls = vec![Vec::new(); layers.len()];
        nodes.iter().zip(0..).for_each(|(node, at)| calls[node.layer].push(at));
        let layers: HashMap<_, _> = layers.iter().map(|it| it.name.as_str()).zip(0..).collect();
        if layers.len() < calls.len() {
            return Err(invalid("two of its layers have the same name"));
        }
        let inputs = inputs.iter().map(|(_, input)| input.layer.clone()).zip(0..).collect();
        Ok(Self { layers, calls, inputs })
    }

    fn origin(&self, History { layer, call, position }: &History) -> Result<Origin> {
        if let Some(&input) = self.inputs.get(layer) {
            return Ok(Origin::Input(input));
        }
        match self.layers.get(layer.as_str()).and_then(|&at| self.calls[at].get(*call)) {
            Some(&node) => Ok(Origin::Result { node, position: *position }),
            None => Err(invalid(format!("it reads a call of {} that it lacks", quoted(layer)))),
        }
    }
}

impl Wiring {
    /// Keeps the file's order as far as it can.
    fn sorted(mut self) -> Result<Self> {
        let count = self.nodes.len();
        let (mut readers, mut awaited) = (vec![Vec::new(); count], vec![0; count]);
        for (reader, node) in self.nodes.iter().enumerate() {
            for origin in &node.tensors {
                if let Origin::Result { node, .. } = *origin {
                    readers[node].push(reader);
                    awaited[reader] += 1;
                }
            }
        }
        let mut ready: BinaryHeap<_> =
            (0..count).filter(|&at| awaited[at] == 0).map(Reverse).collect();
        let (mut places, mut placed) = (vec![0; count], 0);
        while let Some(Reverse(node)) = ready.pop() {
            (places[node], placed) = (placed, placed + 1);
            for &reader in &readers[node] {
                awaited[reader] -= 1;
                ready.extend((awaited[reader] == 0).then_some(Reverse(reader)));
            }
        }
        if placed < count {
            return Err(invalid("its layers read each other in a cycle"));
        }
        let origins = self.nodes.iter_mut().flat_map(|node| &mut node.tensors);
        for origin in origins.chain(self.outputs.iter_mut().map(|(_, origin)| origin)) {
            if let Origin::Result { node, .. } = origin {
                *node = places[*node];
            }
        }
        let nodes: BTreeMap<_, _> = places.into_iter().zip(self.nodes).collect();
        Ok(Self { nodes: nodes.into_values().collect(), ..self })
    }
}

/// A model's inputs or outputs in the order in which Keras flattens them, with distinct names.
fn ports(structure: &Value) -> Result<Vec<(String, History)>> {
    let (mut ports, mut names, mut pending) = (Vec::new(), HashSet::new(), vec![(None, structure)]);
    while let Some((key, value)) = pending.pop() {
        match (History::of(value), value) {
            (Some(history), _) => {
                let mut name = match (key, history.position) {
                    (Some(key), _) => String::clone(key),
                    (None, 0) => history.layer.clone(),
                    (None, position) => format!("{}:{position}", history.layer),
                };
                if !names.insert(name.clone()) {
                    name = format!("{name}#{}", ports.len());
                }
                ports.push((name, history));
            }
            (_, Value::Array(items)) => pending.extend(items.iter().rev().map(|item| (None, item))),
            (_, Value::Object(members)) => {
                let sorted: BTreeMap<_, _> = members.iter().collect();
                pending.extend(sorted.into_iter().rev().map(|(key, item)| (Some(key), item)));
            }
            _ => return Err(invalid("its list of inputs or of outputs is malformed")),
        }
    }
    Ok(ports)
}

fn described(layer: usize, mut node: Value) -> Result<Described> {
    let mut tensors = Vec::new();
    let (positional, named) = if node["args"].is_array() && node["kwargs"].is_object() {
        refer(&mut node, &mut tensors, |value| History::of(&value["config"]["keras_history"]));
        (node["args"].as_array_mut().map(std::mem::take).unwrap_or_default(), node["kwargs"].take())
    } else {
        let mut named = Value::Object(serde_json::Map::new());
        split_keywords(&mut node, &mut named);
        refer(&mut node, &mut tensors, History::of);
        refer(&mut named, &mut tensors, History::of);
        // A single tensor is written as a list of one.
        if let Some([only]) = node.as_array_mut().map(Vec::as_mut_slice) {
            node = only.take();
        }
        (vec![node], named)
    };
    let arguments = Arguments { positional, named: Settings::of(named)? };
    Ok(Described { layer, arguments, tensors })
}

/// Keras 2 writes only the first argument, and repeats the others beside each tensor in that.
fn split_keywords(argument: &mut Value, named: &mut Value) {
    match argument {
        Value::Array(entry) if entry.first().is_some_and(Value::is_string) => {
            if entry.len() == 4 {
                *named = entry.remove(3);
            }
            if entry.len() == 3 && entry[0] == "_CONSTANT_VALUE" {
                *argument = entry.remove(2);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| split_keywords(item, named)),
        Value::Object(members) => members.values_mut().for_each(|it| split_keywords(it, named)),
        _ => {}
    }
}

/// Moves each history in `value` to `tensors`, and leaves a reference to it.
fn refer(value: &mut Value, tensors: &mut Vec<History>, history: fn(&Value) -> Option<History>) {
    match (history(value), &mut *value) {
        (Some(found), _) => {
            *value = reference(tensors.len());
            tensors.push(found);
        }
        (_, Value::Array(items)) => items.iter_mut().for_each(|it| refer(it, tensors, history)),
        (_, Value::Object(members)) => {
            members.values_mut().for_each(|it| refer(it, tensors, history));
        }
        _ => {}
    }
}
