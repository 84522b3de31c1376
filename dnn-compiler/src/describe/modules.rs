//! Makes one node of each recurrent layer and each convolution, in a copy that is only described.

use std::collections::{HashMap, HashSet};

use crate::builder::Module;
use crate::graph::{Graph, Layer, Network, Op, Parameter, ParameterId, Tuning, Value, View};
use crate::optimize::optimize;
use crate::storage::Storage;

/// The name and the parameters of a module, by the weights of the layer that stands for it.
pub type Labels = HashMap<ParameterId, (String, usize)>;

pub struct Collapsed {
    /// Optimized.
    pub network: Network,
    pub labels: Labels,
}

/// Each module becomes a dense layer whose weights are unknown, so that nothing folds into it.
pub fn collapse(Network { graph, parameters }: &Network, modules: &[Module]) -> Collapsed {
    let starts: HashMap<Option<&Value>, &Module> =
        modules.iter().map(|module| (module.results.iter().min(), module)).collect();
    let (mut new, mut parameters) = (Graph::default(), parameters.clone());
    let (mut labels, mut counted) = (Labels::new(), HashSet::new());
    let (needed, mut roots) = (graph.needed(), graph.outputs.clone());
    let mut moved: HashMap<Value, Value> = HashMap::new();

    for (value, node) in graph.iter() {
        if let Some(module) = starts.get(&Some(&value))
            && module.results.iter().any(|result| needed[result.0])
        {
            let (inputs, outputs) = (graph[module.input].len, graph[module.results[0]].len);
            let weights = parameters.push(Parameter::Given);
            let unseen = module.weights.iter().filter(|numbers| counted.insert(numbers.as_ptr()));
            labels.insert(weights, (module.name.clone(), unseen.map(|all| all.len()).sum()));
            let layer = Layer { inputs, outputs, weights, bias: None, tuning: Tuning::General };
            let output = new.push(Op::Dense(layer, moved[&module.input]), outputs);
            for &result in &module.results {
                let len = graph[result].len;
                let part = View::strided(0, &[len], &[usize::from(len <= outputs)]);
                moved.insert(result, new.push(Op::View(part, output), len));
            }
            // The layers that compute them keep their rows.
            roots.extend(&module.other_inputs);
        }
        if !moved.contains_key(&value) {
            moved.insert(value, new.push(node.op.map_operands(|x| moved[&x]), node.len));
        }
    }
    new.outputs = roots.iter().map(|root| moved[root]).collect();
    Collapsed { network: optimize(Network { graph: new, parameters }, Storage::F32), labels }
}
