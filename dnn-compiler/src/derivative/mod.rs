//! Derivatives by the input, as further networks.
//!
//! One routine runs the network and saves what its derivatives need, such as each activation's
//! slope. With those as parameters, the derivative is a linear network: the *pullback* takes
//! weights of the outputs to a gradient, and the *pushforward* takes a direction of the input to
//! one of the outputs. A Jacobian is a batch of unit vectors through either, so it needs no rules
//! of its own.

mod forward;
mod reverse;
mod rows;
mod scans;
mod slopes;
mod stencils;
mod tape;
#[cfg(test)]
mod tests;

use dnn_layout::STACK_FLOATS;

use self::tape::Tape;
use crate::graph::{Graph, Network, Op, Parameter, ParameterId, Parameters, Storage, Value};
use crate::limits;
use crate::optimize::tidy;
use crate::schedule::{Routine, Unit, schedule};

/// The parts of a network's derivatives, as graphs or as routines.
pub struct Derivatives<T = Routine> {
    /// Its outputs are the network's, and then the values that are saved.
    pub primal: T,
    /// The parameter that each saved value is to the other two, and its length.
    pub saved: Vec<(ParameterId, usize)>,
    /// No layer in these two has a bias.
    pub pullback: T,
    /// Absent if there are surely more inputs than outputs.
    pub pushforward: Option<T>,
}

/// Why a network has none.
#[derive(Debug)]
pub enum Obstacle {
    TooManyOperations,
    TooMuchMemory,
    Quantized,
    Int16,
    /// The outputs do not depend on the inputs.
    Constant,
    /// They do only through this one, as a graph prints it.
    Operation(String),
}

impl Derivatives {
    /// Adds their constants to the network's table.
    pub(crate) fn of(network: &mut Network, unit: Unit) -> Result<Self, Obstacle> {
        let mut layers = network.graph.all_ops().into_iter().filter_map(Op::layer);
        if network.graph.nodes.len() > limits::DIFFERENTIATED_NODES {
            return Err(Obstacle::TooManyOperations);
        } else if network.graph.is_quantized() {
            return Err(Obstacle::Quantized);
        } else if layers.any(|layer| layer.storage == Storage::I16) {
            return Err(Obstacle::Int16);
        }
        let is_widening = unit == Unit::Widest || network.inputs() <= network.outputs();
        let Derivatives { primal, saved, pullback, pushforward } =
            Derivatives::graphs(network, is_widening)?;
        let routine = |graph: Graph| {
            let part = Network { graph, parameters: network.parameters.clone() };
            schedule(&part, &part.graph.outputs, unit)
        };
        let (primal, pullback) = (routine(primal), routine(pullback));
        let memory = saved.iter().map(|&(_, len)| len).sum::<usize>() + pullback.most_memory();
        if unit != Unit::Widest && memory > STACK_FLOATS {
            return Err(Obstacle::TooMuchMemory);
        }
        Ok(Self { primal, saved, pullback, pushforward: pushforward.map(routine) })
    }
}

impl Derivatives<Graph> {
    fn graphs(network: &mut Network, with_pushforward: bool) -> Result<Self, Obstacle> {
        let (result, ends) = (network.graph.result(), [network.inputs(), network.outputs()]);
        let mut tape = Tape::new(&network.graph, &mut network.parameters, &[true]);
        if !tape.varies(result) {
            return Err(without_derivative(&tape));
        }
        let [direction, weights] = ends.map(|len| tape.seed(len));
        let gradient = tape.pull_back(&[(result, weights)])[0];
        let tangent = with_pushforward.then(|| tape.push_forward(&[Some(direction)])[0]);

        let mut saved: Vec<(Value, ParameterId)> = Vec::new();
        let mut linear = |seed, output: Option<Value>, len| {
            let output = tape.or_zeros(output, len);
            tape.linear_part(&[(0, seed)], &[output], |value, parameters| {
                let known = saved.iter().find(|entry| entry.0 == value).map(|entry| entry.1);
                Op::Parameter(known.unwrap_or_else(|| {
                    saved.push((value, parameters.push(Parameter::Given)));
                    saved[saved.len() - 1].1
                }))
            })
        };
        let pullback = linear(weights, gradient, ends[0]);
        let pushforward = tangent.map(|tangent| linear(direction, tangent, ends[1]));
        let primal = tape.primal_part(saved.iter().map(|entry| entry.0));
        let saved = saved.into_iter().map(|(value, id)| (id, tape.len(value))).collect();
        Ok(Self { primal, saved, pullback, pushforward })
    }
}

/// Names the last operation that hides the input from the result.
fn without_derivative(tape: &Tape) -> Obstacle {
    let hides = |&value: &Value| {
        !tape.varies(value) && tape.op(value).operands().iter().any(|&x| tape.varies(x))
    };
    let hiding = tape.values().rfind(hides);
    hiding.map_or(Obstacle::Constant, |value| Obstacle::Operation(tape.op(value).to_string()))
}

/// A graph without the nodes and the copies that it does not need.
fn tidied(graph: Graph, parameters: &mut Parameters) -> Graph {
    let network = tidy(Network { graph, parameters: std::mem::take(parameters) });
    *parameters = network.parameters;
    network.graph
}
