//! Gathers a model's operators into the layers that its author wrote.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::arithmetic::{Function, functions};
use crate::builder::{Module, Role, Shaped};
use crate::graph::{Network, Value};
use crate::table::LayerRow;

/// No function is spelt with more operators.
const LONGEST_SPELLING: usize = 24;

/// The rows of a network that is not optimized yet, or none if it reads as a chain.
pub fn layers(network: &Network, mut modules: Vec<Module>) -> Vec<LayerRow> {
    let needed = network.graph.needed();
    modules.retain(|module| module.results.iter().any(|result| needed[result.value.0]));
    if !modules.iter().any(is_beyond_a_chain) {
        return Vec::new();
    }
    let mut grouping = Grouping::new(network, modules);
    for at in 0..grouping.modules.len() {
        grouping.take_constants(at);
        grouping.take_attention(at);
    }
    grouping.rows()
}

fn is_beyond_a_chain(module: &Module) -> bool {
    let has_rows = module.results[0].dims.iter().filter(|&&size| size > 1).count() > 1;
    module.role == Role::Layer || has_rows && ["linear", "matmul"].contains(&&*module.label)
}

struct Grouping<'a> {
    network: &'a Network,
    /// One that another has taken in is left as a movement.
    modules: Vec<Module>,
    /// What each result of a movement was before it.
    origins: HashMap<Value, Value>,
    /// The other modules that read each origin, in order.
    readers: HashMap<Value, Vec<usize>>,
    /// The first module that gives each value.
    producers: HashMap<Value, usize>,
}

impl<'a> Grouping<'a> {
    fn new(network: &'a Network, modules: Vec<Module>) -> Self {
        let (mut origins, mut readers) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (at, module) in modules.iter().enumerate() {
            for input in &module.inputs {
                let origin = *origins.get(&input.value).unwrap_or(&input.value);
                if module.role == Role::Movement {
                    origins.insert(module.results[0].value, origin);
                } else {
                    readers.entry(origin).or_default().push(at);
                }
            }
        }
        let results =
            modules.iter().enumerate().rev().map(|(at, module)| (module.results[0].value, at));
        Self { network, producers: results.collect(), modules, origins, readers }
    }

    fn origin(&self, x: &Shaped) -> Value {
        *self.origins.get(&x.value).unwrap_or(&x.value)
    }

    fn readers(&self, x: &Shaped) -> &[usize] {
        self.readers.get(&self.origin(x)).map_or(&[], Vec::as_slice)
    }

    /// The only module that reads what the one `at` a position gives.
    fn successor(&self, at: usize) -> Option<usize> {
        let [result] = &self.modules[at].results[..] else { return None };
        let &[next] = self.readers(result) else { return None };
        (next > at).then_some(next)
    }

    /// Gives a layer the weight and the bias that the exporter has written after it.
    fn take_constants(&mut self, at: usize) {
        let module = &self.modules[at];
        let kind = module.label.split('(').next().unwrap_or_default();
        let is_norm = kind == "instance_norm" && module.weights.is_empty();
        let awaited: &[&str] = match module.weights.len() {
            1 if kind == "linear" || kind.contains("conv") => &["add"],
            _ if is_norm => &["mul", "add"],
            _ => return,
        };
        for label in awaited {
            let Some(next) = self.successor(at) else { return };
            let next = &mut self.modules[next];
            let ([numbers], dims) = (&next.weights[..], &next.results[0].dims) else { return };
            let is_per_channel = [dims.get(1), dims.last()].contains(&Some(&numbers.len()));
            if next.role != Role::Arithmetic || next.label != *label || !is_per_channel {
                return;
            }
            next.role = Role::Movement;
            let (weights, results) = (mem::take(&mut next.weights), next.results.clone());
            let module = &mut self.modules[at];
            module.weights.extend(weights);
            if is_norm {
                // PyTorch reshapes so that each group is an instance.
                module.label = "group_norm".to_owned();
                module.inputs[0].dims.clone_from(&results[0].dims);
            }
            module.results = results;
        }
    }

    /// Makes one module of scores, their softmax, and its product with the values.
    fn take_attention(&mut self, scores: usize) {
        let is = |at: usize, label: &str| self.modules[at].label == label;
        if !is(scores, "matmul") || self.modules[scores].role != Role::Step {
            return;
        }
        let mut path = vec![scores];
        while let Some(next) = self.successor(path[path.len() - 1]) {
            path.push(next);
            if self.modules[next].role != Role::Arithmetic || path.len() > LONGEST_SPELLING {
                break;
            }
        }
        let [ref before @ .., last] = path[..] else { return };
        if !is(last, "matmul") || !before.iter().any(|&at| is(at, "softmax")) {
            return;
        }
        let inside = Vec::from_iter(before.iter().map(|&at| self.modules[at].results[0].value));
        let inputs = path.iter().flat_map(|&at| &self.modules[at].inputs);
        let inputs: Vec<_> =
            inputs.filter(|x| !inside.contains(&self.origin(x))).cloned().collect();
        inputs.iter().take(3).for_each(|x| self.hide_preparation(x));
        before.iter().for_each(|&at| self.modules[at].role = Role::Movement);
        (self.modules[last].label, self.modules[last].inputs) = ("attention".to_owned(), inputs);
    }

    /// Drops the rows that only cut `x` from a projection, and scale it, for its one reader.
    fn hide_preparation(&mut self, x: &Shaped) {
        let mut x = x.clone();
        while let (&[_], Some(&at)) = (self.readers(&x), self.producers.get(&self.origin(&x))) {
            let module = &mut self.modules[at];
            let is_scale = module.label == "mul" && module.weights.iter().all(|all| all.len() == 1);
            let [input] = &module.inputs[..] else { return };
            if module.role == Role::Movement || !is_scale && module.label != "gather" {
                return;
            }
            (module.role, x) = (Role::Movement, input.clone());
        }
    }

    /// The last of the operators from `first` on that together are a function of its input.
    fn end_of_spelling(&self, first: usize) -> usize {
        let mut known = vec![self.origin(&self.modules[first].inputs[0])];
        let (mut end, mut last_reader) = (first, first);
        for (at, module) in self.modules.iter().enumerate().skip(first).take(LONGEST_SPELLING) {
            match module.role {
                Role::Movement => continue,
                Role::Arithmetic | Role::Reduction => {}
                Role::Layer | Role::Step | Role::Activation | Role::Caller => break,
            }
            if !module.inputs.iter().all(|x| known.contains(&self.origin(x))) {
                break;
            }
            if last_reader <= at && module.role == Role::Arithmetic {
                end = at;
            }
            known.push(self.origin(&module.results[0]));
            last_reader = last_reader.max(*self.readers(&module.results[0]).last().unwrap_or(&at));
        }
        end
    }

    /// The last module of those from `first` on that make the next rows, and a function for each.
    fn functions(&self, first: usize) -> (usize, Vec<Function>) {
        let module = &self.modules[first];
        let spelt = |last: usize| {
            let (input, result) = (&module.inputs[0], &self.modules[last].results[0]);
            let found = functions(self.network, input.value, result.value)?;
            (found.len() <= last + 1 - first).then_some((last, found))
        };
        let is_spelling = matches!(module.role, Role::Arithmetic | Role::Reduction);
        let found =
            is_spelling.then(|| spelt(self.end_of_spelling(first)).or_else(|| spelt(first)));
        found.flatten().unwrap_or_else(|| {
            let (label, is_activation) = (module.label.clone(), module.role == Role::Activation);
            (first, vec![Function { label, is_activation, params: 0 }])
        })
    }

    fn rows(&self) -> Vec<LayerRow> {
        let (mut rows, mut counted) = (Vec::<LayerRow>::new(), HashSet::new());
        // The row that an activation of each value would join.
        let mut awaiting = HashMap::new();
        let mut next = 0;
        for (at, module) in self.modules.iter().enumerate() {
            if at < next || matches!(module.role, Role::Movement | Role::Caller) {
                continue;
            }
            let (last, functions) = self.functions(at);
            next = last + 1;
            let is_only_reader =
                |x| self.readers(x).iter().all(|reader| (at..next).contains(reader));
            let input = &module.inputs[0];
            let mut host = awaiting.remove(&self.origin(input)).filter(|_| is_only_reader(input));
            let results = &self.modules[last].results;
            let mut shown: Vec<_> =
                results.iter().filter(|x| !self.readers(x).is_empty()).collect();
            if shown.is_empty() {
                shown.push(&results[0]);
            }

            let mut inputs: Vec<_> = module.inputs.iter().map(|x| x.dims.clone()).collect();
            for Function { label, is_activation, mut params } in functions {
                if module.role != Role::Arithmetic {
                    let unseen = module.weights.iter().filter(|all| counted.insert(all.as_ptr()));
                    params += unseen.map(|all| all.len()).sum::<usize>();
                }
                if let Some(row) = host.take().filter(|_| is_activation) {
                    let row: &mut LayerRow = &mut rows[row];
                    row.layer = format!("{} {label}", row.layer);
                    row.params += params;
                    continue;
                }
                let outputs: Vec<_> = shown.iter().map(|x| x.dims.clone()).collect();
                let (inputs, name) = (mem::replace(&mut inputs, outputs.clone()), &module.name);
                rows.push(LayerRow { layer: label, name: name.clone(), inputs, outputs, params });
            }
            if matches!(module.role, Role::Layer | Role::Step) && !module.weights.is_empty() {
                awaiting.insert(self.origin(&results[0]), rows.len() - 1);
            }
        }
        rows
    }
}
