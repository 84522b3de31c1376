//! What a stream remembers, and its evaluation in `f64`, step by step.

use std::collections::{HashMap, VecDeque};

use super::network::Network;
use super::op::{Op, Value};
use super::parameter::{ParameterId, Parameters};
use crate::numbers;

/// Time steps that are `dilation` apart, of which the last is `delay` steps before the present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Taps {
    pub count: usize,
    pub dilation: usize,
    pub delay: usize,
}

impl Taps {
    /// The last of them is the present.
    pub fn causal(count: usize, dilation: usize) -> Self {
        Self { count, dilation, delay: 0 }
    }

    /// How many steps ago the first one was.
    pub fn reach(self) -> usize {
        (self.count - 1).saturating_mul(self.dilation).saturating_add(self.delay)
    }

    /// How many steps ago each one was.
    fn delays(self) -> impl Iterator<Item = usize> {
        (0..self.count).rev().map(move |tap| self.delay + tap * self.dilation)
    }
}

/// A network on its way through a sequence.
pub struct Sequence<'a> {
    network: &'a Network,
    /// Empty before the first step.
    updates: Vec<Vec<f64>>,
    /// For each [`Op::History`], its operand from the present backwards.
    histories: HashMap<Value, VecDeque<Vec<f64>>>,
}

impl<'a> Sequence<'a> {
    pub fn from_rest(network: &'a Network) -> Self {
        Self { network, updates: Vec::new(), histories: HashMap::new() }
    }

    /// The result of the next step, or `None` if it depends on numbers that the macro cannot see.
    pub fn step(&mut self, input: &[f64]) -> Option<Vec<f64>> {
        let Network { graph, parameters } = self.network;
        let mut outputs = graph.evaluate(parameters, &[input], |value, values| {
            if let Op::State { index, rest } = graph[value].op {
                let first = || at_rest(parameters, rest, graph[value].len);
                return self.updates.get(index).cloned().or_else(first);
            }
            let Op::History { taps, rest, x } = graph[value].op else { return None };
            let past = self.histories.entry(value).or_default();
            let rest = at_rest(parameters, rest, graph[x].len)?;
            past.truncate(taps.reach());
            past.push_front(values[x.0].clone());
            Some(
                taps.delays().flat_map(|delay| past.get(delay).unwrap_or(&rest)).copied().collect(),
            )
        })?;
        self.updates = outputs.split_off(1);
        outputs.pop()
    }
}

fn at_rest(parameters: &Parameters, rest: Option<ParameterId>, len: usize) -> Option<Vec<f64>> {
    rest.map_or(Some(vec![0.0; len]), |id| Some(numbers::map(parameters.visible(id)?, f64::from)))
}

impl Network {
    /// Makes each history rest at what endless zeros in the input leave there. Gives `None`, and
    /// changes nothing, unless all numbers are visible and the network has no [`Op::State`].
    pub fn settle(&mut self) -> Option<()> {
        let (graph, mut settled) = (&self.graph, Vec::new());
        graph.evaluate(&self.parameters, &[&vec![0.0; self.inputs()]], |value, values| {
            let Op::History { taps, x, .. } = graph[value].op else { return None };
            settled.push((value, x, numbers::map(&values[x.0], |number| number as f32)));
            Some(values[x.0].repeat(taps.count))
        })?;
        // Histories of one value share their memory only if they name the same parameter.
        let mut rests = HashMap::new();
        for (value, x, numbers) in settled {
            if let Op::History { rest, .. } = &mut self.graph.nodes[value.0].op {
                *rest = Some(*rests.entry(x).or_insert_with(|| self.parameters.embed(numbers)));
            }
        }
        Some(())
    }
}
