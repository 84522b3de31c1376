//! Gives layers the very numbers that will be embedded, so that `check` sees those.

mod matrix;
mod wide_layers;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use dnn_layout::L1_WEIGHTS;

use self::matrix::{Scales, flush, store};
use crate::error::Refusal;
use crate::graph::{
    Filter, Graph, Layer, Network, Node, Op, ParameterId, Parameters, Storage, Value,
};

/// What the options ask for.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rounding {
    /// `F32` or `F16`.
    pub storage: Storage,
    pub precision: Precision,
}

/// What wide layers multiply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Precision {
    #[default]
    F32,
    Int16,
}

/// Whether all of a network's matrices stay near the processor, even as `f32`. Where it has vectors,
/// narrower weights then only cost the time to widen them.
pub fn is_small(graph: &Graph) -> bool {
    let layers = graph.all_ops().into_iter().filter_map(Op::layer);
    let sizes: HashMap<_, _> =
        layers.map(|layer| (layer.weights, layer.inputs.saturating_mul(layer.outputs))).collect();
    sizes.into_values().fold(0, usize::saturating_add) <= 2 * L1_WEIGHTS
}

/// The network as it will run, and the result of each layer in it that is outside any loop.
///
/// Subnormal weights and biases, which slow some processors many times over, become zero.
pub fn prepare(network: Network, rounding: Rounding) -> Result<(Network, Vec<Value>), Refusal> {
    let Network { graph, parameters } = network;
    let in_int16 = match rounding.precision {
        Precision::F32 => HashSet::new(),
        Precision::Int16 => wide_layers::of(&graph),
    };
    let (storage, is_small) = (rounding.storage, is_small(&graph));
    let mut store = Store { parameters, storage, is_small, in_int16, matrices: HashMap::new() };
    let (graph, results) = store.graph(&graph)?;
    store.parameters.seal();
    Ok((Network { graph, parameters: store.parameters }.verified("storing"), results))
}

struct Store {
    parameters: Parameters,
    storage: Storage,
    is_small: bool,
    /// The matrices of the layers that multiply integers.
    in_int16: HashSet<ParameterId>,
    matrices: HashMap<ParameterId, Scales>,
}

impl Store {
    fn graph(&mut self, graph: &Graph) -> Result<(Graph, Vec<Value>), Refusal> {
        let (mut prepared, mut moved, mut results) = (Graph::default(), Vec::new(), Vec::new());
        for node in &graph.nodes {
            let mut op = node.op.map_operands(|operand| moved[operand.0]);
            if let Op::Scan(scan, _) = &mut op {
                scan.body = self.graph(&scan.body)?.0.into();
            }
            let Some(mut layer) = op.layer() else {
                moved.push(prepared.push(op, node.len));
                continue;
            };
            if self.parameters.are_replaceable
                && self.storage_of(&layer) == Storage::F16
                && !self.is_small
            {
                // Its bias becomes a node, which another file must have too.
                layer.bias.get_or_insert_with(|| self.parameters.embed(vec![0.0; layer.outputs]));
            }
            let scales = self.layer(&layer, channels(&op, &layer))?;
            results.push(scales.around(layer, Node { op, len: node.len }, &mut prepared));
            moved.extend(results.last());
        }
        prepared.outputs = graph.outputs.iter().map(|output| moved[output.0]).collect();
        Ok((prepared, results))
    }

    fn storage_of(&self, layer: &Layer) -> Storage {
        if self.in_int16.contains(&layer.weights) { Storage::I16 } else { self.storage }
    }

    fn layer(&mut self, layer: &Layer, channels: usize) -> Result<&Scales, Refusal> {
        let storage = self.storage_of(layer);
        // A network that is loaded takes no flash.
        let widens = self.is_small && self.parameters.are_replaceable;
        let (parameters, number) = (&mut self.parameters, self.matrices.len() + 1);
        flush(layer.bias.and_then(|bias| parameters.embedded_mut(bias)).unwrap_or_default());
        let entry = match self.matrices.entry(layer.weights) {
            Entry::Occupied(stored) => return Ok(stored.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let scales = store(layer, channels, parameters, storage, widens).map_err(|weight| {
            let cause = format!(
                "layer {number} has a weight of {weight}, but f16 holds nothing beyond ±65504"
            );
            Refusal::new(cause, "remove `storage = f16`")
        })?;
        Ok(entry.insert(scales))
    }
}

/// How many of a layer's neighbouring inputs come from different channels of its operand.
fn channels(op: &Op, layer: &Layer) -> usize {
    let Op::Stencil(stencil, _) = op else { return layer.inputs };
    if matches!(stencil.filter, Filter::Full(_)) { stencil.channels } else { 1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The weights and the bias of a network that runs one layer twice, once prepared.
    fn prepared(weights: [f32; 4], storage: Storage) -> Result<[Vec<f32>; 2], Refusal> {
        let mut network = Network::new(2);
        let [weights, bias] = [&weights[..], &[1e-40, 0.1]].map(|n| network.parameters.embed(n));
        let layer = Layer::new(2, 2, weights, Some(bias));
        let hidden = network.graph.push(Op::Dense(layer, Graph::INPUT), 2);
        network.graph.outputs = vec![network.graph.push(Op::Dense(layer, hidden), 2)];
        let mut expected = network.graph.clone();
        for node in &mut expected.nodes {
            node.op = node.op.with_layer(Layer { storage, ..layer });
        }
        let (Network { graph, parameters }, _) =
            prepare(network, Rounding { storage, ..Rounding::default() })?;
        assert_eq!(graph, expected);
        Ok([weights, bias].map(|id| parameters.embedded(id).unwrap().to_vec()))
    }

    #[test]
    fn subnormals_become_zero() {
        let smallest = f32::MIN_POSITIVE;
        let weights = [smallest.next_down(), -1e-45, smallest, 1e30];
        let [weights, bias] = prepared(weights, Storage::F32).unwrap();
        assert_eq!(weights, [0.0, 0.0, smallest, 1e30]);
        assert_eq!(bias, [0.0, 0.1]);
    }

    #[test]
    fn f16_rounds_matrices_but_not_biases() {
        let [weights, bias] = prepared([0.1, 1e-40, 65519.0, -2049.0], Storage::F16).unwrap();
        assert_eq!(weights, [1638.0 / 16384.0, 0.0, 65504.0, -2048.0]);
        assert_eq!(bias, [0.0, 0.1]);
    }

    #[test]
    fn a_weight_too_large_for_f16_is_refused() {
        let refusal = prepared([0.0, -65520.0, 0.0, 0.0], Storage::F16).unwrap_err();
        assert!(refusal.cause.starts_with("layer 1 has a weight of -65520"), "{refusal}");
    }
}
