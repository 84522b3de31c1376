//! The printer and the verifier, on a graph that has every operation.

use std::rc::Rc;

use super::{
    Binary, Graph, Layer, Network, Op, ParameterId, Product, Reduction, RowFunction, Scan, Unary,
    Value, View,
};
use crate::testing::{Weights, network, optimize};

fn running_sum(steps: usize, width: usize) -> Scan {
    let mut body = Graph::new(width);
    let row = body.push(Op::Input(1), width);
    body.outputs = vec![body.push(Op::Binary(Binary::Add, Graph::INPUT, row), width); 2];
    Scan { steps, is_backward: false, states: 1, sequences: 1, body: Rc::new(body) }
}

fn everything() -> Network {
    network(6, |x| {
        let layer = x.embed(Weights { bias: Some(vec![0.5; 2]), ..Weights::trained(3, 2) });
        let y = x
            .layer(Layer { tuning: super::Tuning::Rectified, ..layer })
            .apply(Unary::LeakyRelu(0.2));
        let product = Product { stacks: 1, rows: 2, depth: 2, columns: 3 };
        let y = y.push(Op::MatMul(product, y.value, x.value), 6);
        let y = (y - x).select(x, y).rowwise(RowFunction::Softmax, 3);
        let sums = y.reduce_axis(Reduction::Sum, 2, 3);
        let y = y.view(View::strided(0, &[3, 2], &[1, 3])).join_rows(3, sums);
        let indices = x.table(&[2.0, 0.0]).value;
        let y = y.push(Op::Lookup { width: 3, table: y.value, indices }, 6);
        let y = y.push(Op::Scan(running_sum(2, 3), vec![sums.value, y.value]), 9);
        y.push(Op::Yielded(3..9, y.value), 6).gather([0, 5, 2])
    })
}

#[test]
fn each_operation_is_printed_with_its_geometry() {
    let expected = "\
%0: 6 = input(0)
%1: 4 = dense(3 => 2, #0 + #1, rectified) %0
%2: 4 = leaky_relu(0.2) %1
%3: 6 = matmul(1 of 2x2 by 2x3) %2 %0
%4: 6 = sub %3 %0
%5: 6 = where %4 %0 %3
%6: 6 = softmax of 3 %5
%7: 3 = reduce_sum(2x3) %6
%8: 6 = view(from 0, 3 by 1, 2 by 3) %6
%9: 9 = concat(3) %8 %7
%10: 2 = parameter(#2)
%11: 6 = lookup(3) %9 %10
%12: 9 = scan(2) %7 %11
    %0: 3 = input(0)
    %1: 3 = input(1)
    %2: 3 = add %0 %1
    return %2 %2
%13: 6 = yielded(3..9) %12
%14: 3 = view(from 0, 3 listed) %13
return %14";
    assert_eq!(everything().graph.to_string(), expected);
}

#[track_caller]
fn fault(edit: impl FnOnce(&mut Graph)) -> String {
    let mut network = everything();
    assert_eq!(network.verify(), Ok(()));
    edit(&mut network.graph);
    network.verify().unwrap_err().lines().next().unwrap().to_owned()
}

#[test]
fn each_operation_must_have_its_own_length() {
    for node in 1..everything().graph.nodes.len() {
        let doubled = fault(|graph| graph.nodes[node].len *= 2);
        assert_eq!(doubled, format!("%{node} does not fit its operands"));
    }
}

#[test]
fn geometry_must_fit_the_operands_and_the_parameters() {
    let Op::Dense(layer, x) = everything().graph.nodes[1].op else { panic!("%1 is no layer") };
    let product = Product { stacks: 1, rows: 2, depth: 3, columns: 3 };
    for (node, op) in [
        (1, Op::Dense(Layer { weights: ParameterId(1), ..layer }, x)),
        (1, Op::Dense(Layer { bias: Some(ParameterId(0)), ..layer }, x)),
        (3, Op::MatMul(product, Value(2), x)),
        (4, Op::Input(1)),
        (5, Op::Select(x, x, Value(1))),
        (6, Op::Rowwise { function: RowFunction::Softmax, width: 4, x }),
        (7, Op::Reduce { reduction: Reduction::Sum, length: 2, inner: 2, x }),
        (12, Op::Scan(running_sum(2, 2), vec![Value(7), x])),
        (12, Op::Scan(running_sum(2, 3), vec![Value(10), x])),
    ] {
        let found = fault(|graph| graph.nodes[node].op = op);
        assert_eq!(found, format!("%{node} does not fit its operands"));
    }
}

#[test]
fn a_graph_runs_from_its_input_to_its_outputs() {
    assert_eq!(fault(|graph| graph.nodes.swap(0, 10)), "it does not start with its input");
    assert_eq!(fault(|graph| graph.nodes.swap(1, 2)), "%1 reads a later node");
    assert_eq!(fault(|graph| graph.outputs.clear()), "an output is missing");
    assert_eq!(fault(|graph| graph.outputs.push(Value(15))), "an output is missing");
}

#[test]
#[should_panic(expected = "after lowering, %1 does not fit its operands")]
fn the_verifier_runs_in_these_tests() {
    optimize(network(2, |x| x.gather([2])));
}
