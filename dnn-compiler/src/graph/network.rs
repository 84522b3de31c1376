//! A graph with the numbers that it names.

use super::op::{Graph, Op, Value};
use super::parameter::Parameters;

#[derive(Clone, Debug)]
pub struct Network {
    pub graph: Graph,
    pub parameters: Parameters,
}

impl Network {
    /// A network that returns its input.
    pub fn new(inputs: usize) -> Self {
        Self { graph: Graph::new(inputs), parameters: Parameters::default() }
    }

    pub fn inputs(&self) -> usize {
        self.graph[Graph::INPUT].len
    }

    pub fn outputs(&self) -> usize {
        self.graph[self.graph.result()].len
    }
}

impl Parameters {
    /// The embedded numbers that `value` is, or that it repeats from end to end.
    pub fn repeated(&self, graph: &Graph, value: Value) -> Option<&[f32]> {
        let numbers = self.embedded(graph.parameter_behind(value)?)?;
        let is_scattered =
            matches!(&graph[value].op, Op::View(view, _) if !view.tiles(numbers.len()));
        (!is_scattered).then_some(numbers)
    }

    /// The number that `value` has everywhere. Of replaceable numbers, only a scalar has one.
    pub fn uniform(&self, graph: &Graph, value: Value) -> Option<f32> {
        let numbers = self.embedded(graph.parameter_behind(value)?)?;
        let is_like_first =
            |number: &f32| !self.are_replaceable && number.to_bits() == numbers[0].to_bits();
        numbers[1..].iter().all(is_like_first).then_some(numbers[0])
    }

    /// The numbers that `value` has in each of its rows of this `width`.
    pub fn row(&self, graph: &Graph, value: Value, width: usize) -> Option<Vec<f32>> {
        if let Some(number) = self.uniform(graph, value) {
            return Some(vec![number; width]);
        }
        let numbers = self.repeated(graph, value)?;
        width.is_multiple_of(numbers.len()).then(|| numbers.repeat(width / numbers.len()))
    }
}
