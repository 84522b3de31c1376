//! Chooses the layers that gain from `precision = int16`.

use std::collections::{HashMap, HashSet};

use dnn_layout::LINE;
use dnn_layout::integer::INT16_TERMS;

use super::is_small;
use crate::graph::{Filter, Graph, Layer, Op, ParameterId, Stencil, Tuning};

/// With fewer multiply-adds in a call, rounding the inputs takes as long as the integers save.
const FEWEST_PRODUCTS: usize = 1 << 12;
/// The same for each input of a convolution.
const FEWEST_FOR_EACH_INPUT: usize = 3 * LINE;
/// Below this, a small network's convolutions may run faster with one example a lane.
const FEWEST_IN_SMALL_NETWORK: usize = 1 << 17;

/// Their matrices. One that is shared must gain in every use, or it would be kept twice.
pub fn of(graph: &Graph) -> HashSet<ParameterId> {
    let (is_small, mut gains) = (is_small(graph), HashMap::new());
    for op in graph.all_ops() {
        let Some(layer) = op.layer() else { continue };
        *gains.entry(layer.weights).or_insert(true) &= is_wide(&layer)
            && match op {
                Op::Stencil(stencil, _) => is_busy(stencil, is_small),
                // Blocks of steps run in lanes, which integers do not.
                _ => {
                    !is_small
                        && layer.tuning != Tuning::Blocks
                        && layer.inputs * layer.outputs >= FEWEST_PRODUCTS
                }
            };
    }
    gains.into_iter().filter_map(|(weights, gains)| gains.then_some(weights)).collect()
}

fn is_wide(layer: &Layer) -> bool {
    (2 * LINE..=INT16_TERMS).contains(&layer.inputs) && layer.outputs >= LINE
}

fn is_busy(stencil: &Stencil, is_in_small_network: bool) -> bool {
    let products = stencil.result_len().saturating_mul(stencil.terms());
    matches!(stencil.filter, Filter::Full(_))
        // Then its weights are packed as a dense layer's are.
        && stencil.run().is_multiple_of(2)
        && products / stencil.input_len() >= FEWEST_FOR_EACH_INPUT
        && products >= if is_in_small_network { FEWEST_IN_SMALL_NETWORK } else { FEWEST_PRODUCTS }
}
