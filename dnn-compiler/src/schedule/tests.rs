use fastrand::Rng;

use super::memory::plan;
use super::{Buffer, Kernel, Pattern, Place, Routine, Statement, Unit, schedule};
use crate::graph::Unary::{Exp, Relu, Tanh};
use crate::graph::{RowFunction, View};
use crate::testing::{Term, Weights, network};

fn routine(inputs: usize, function: impl FnOnce(Term) -> Term) -> Routine {
    let network = network(inputs, function).verified("writing");
    schedule(&network, &network.graph.outputs, Unit::Cell)
}

/// The kernels in order, without those that only move rows and results.
fn summary(statements: &[Statement]) -> String {
    let name = |statement: &Statement| match &statement.kernel {
        Kernel::Dense(_, Some(function)) => format!("Dense+{function:?}"),
        Kernel::Elementwise(formula) => format!("Elementwise({})", formula.size()),
        Kernel::RowLoop { rows, body } => format!("{rows} rows [{}]", summary(&body.statements)),
        Kernel::Repeat { times, body, .. } => format!("{times} times [{}]", summary(body)),
        kernel => format!("{kernel:?}").split(['(', ' ']).next().unwrap().to_owned(),
    };
    let works = |statement: &&Statement| !statement.is_port() && !statement.only_delivers();
    statements.iter().filter(works).map(name).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn runs(expected: &str, inputs: usize, function: impl FnOnce(Term) -> Term) {
    assert_eq!(summary(&routine(inputs, function).statements), expected);
}

#[test]
fn a_cheap_activation_joins_its_layer_unless_the_sum_is_read_too() {
    runs("Dense+Relu Dense Activate", 4, |x| x.matmul(8).apply(Relu).matmul(2).apply(Tanh));
    runs("Dense Elementwise(2)", 4, |x| {
        let sum = x.matmul(8);
        sum.apply(Relu) + sum
    });
}

#[test]
fn arithmetic_is_one_pass_but_nothing_is_computed_twice() {
    runs("Elementwise(3)", 4, |x| (x * 2.0 + x).apply(Tanh));
    runs("Elementwise(1) Elementwise(2)", 4, |x| {
        let power = x.apply(Exp);
        power / (power + 1.0)
    });
}

#[test]
fn a_formula_has_a_largest_size() {
    runs("Elementwise(8) Elementwise(2)", 4, |x| (0..10).fold(x, |x, _| x.apply(Tanh)));
}

#[test]
fn a_slice_is_read_where_it_is_and_a_transposition_is_copied() {
    runs("Dense", 6, |x| x.gather(2..5).matmul(2));
    runs("Copy Dense", 6, |x| x.view(View::strided(0, &[3, 2], &[1, 3])).matmul(2));
}

#[test]
fn operations_on_the_same_rows_share_a_loop() {
    runs("50 rows [Dense+Relu Dense Rowwise]", 150, |x| {
        let hidden = x.through(Weights::trained(3, 8)).apply(Relu);
        hidden.through(Weights::trained(8, 4)).rowwise(RowFunction::Softmax, 4)
    });
    runs("6 rows [Rowwise] 4 rows [Rowwise]", 24, |x| {
        x.rowwise(RowFunction::Softmax, 4).rowwise(RowFunction::Softmax, 6)
    });
}

#[test]
fn many_steps_are_rolled_into_a_loop_only_if_their_weights_are_tied() {
    let tied = |items| {
        routine(4, |x| {
            let layer = x.embed(Weights::trained(4, 4));
            (0..items).fold(x, |x, _| x.layer(layer))
        })
    };
    assert_eq!(summary(&tied(3).statements), "Dense Dense Dense");
    // The first step reads the input, and the others take turns in two slots.
    assert_eq!(summary(&tied(101).statements), "Dense 50 times [Dense Dense]");
    assert!(tied(101).is_inlined);

    let untied = routine(4, |x| (0..101).fold(x, |x, _| x.matmul(4)));
    assert_eq!(summary(&untied.statements), "Block Block");
    assert!(!untied.is_inlined);
}

#[test]
fn a_chain_needs_the_memory_of_two_layers_however_long_it_is() {
    for layers in [3, 30] {
        assert_eq!(routine(32, |x| (0..layers).fold(x, |x, _| x.matmul(32))).slots, 64);
    }
}

/// Statements that each fill a new slot from some of the `readable`. `lens` has each slot's length.
fn random_statements(
    random: &mut Rng,
    mut readable: Vec<Place>,
    lens: &mut Vec<usize>,
    depth: usize,
) -> Vec<Statement> {
    let mut statements = Vec::new();
    for _ in 0..random.usize(1..8) {
        let reads = (0..random.usize(..3)).filter_map(|_| random.choice(&readable).copied());
        let reads = reads.collect();
        let len = TURNS * random.usize(1..30);
        let slot = Place::whole(Buffer::Slot(lens.len()), len);
        lens.push(len);
        let fill = |to: Place| Statement {
            kernel: Kernel::Copy(0, Pattern::Run(to.len)),
            reads,
            writes: vec![to],
        };
        statements.push(if depth < 2 && random.u8(..4) == 0 {
            let mut body = random_statements(random, readable.clone(), lens, depth + 1);
            let row = Place { advance: len / TURNS, ..slot.part(0, len / TURNS) };
            body.insert(random.usize(..=body.len()), fill(row));
            Statement::around(Kernel::Repeat { times: TURNS, is_backward: false, body })
        } else {
            fill(slot)
        });
        readable.push(slot);
    }
    statements
}

const TURNS: usize = 3;

/// Runs statements on cells that each hold the slot that was last written there.
fn assert_values_survive(
    numbered: &[Statement],
    planned: &[Statement],
    turn: usize,
    memory: &mut [Option<Buffer>],
) {
    let cells = |place: &Place| {
        let Buffer::Slot(offset) = place.buffer else { panic!("{place:?} is no slot") };
        let start = offset + place.start + turn * place.advance;
        start..start + place.len
    };
    for (before, after) in numbered.iter().zip(planned) {
        if let (Kernel::Repeat { times, body, .. }, Kernel::Repeat { body: planned, .. }) =
            (&before.kernel, &after.kernel)
        {
            (0..*times).for_each(|turn| assert_values_survive(body, planned, turn, memory));
        }
        // Kernels may write before they have read everything.
        for (slot, place) in before.writes.iter().zip(&after.writes) {
            memory[cells(place)].fill(Some(slot.buffer));
        }
        for (slot, place) in before.reads.iter().zip(&after.reads) {
            let is_intact = memory[cells(place)].iter().all(|&cell| cell == Some(slot.buffer));
            assert!(is_intact, "{slot:?} was overwritten");
        }
    }
}

#[test]
fn memory_is_reused_but_never_while_its_value_is_needed() {
    let (mut used, mut unshared) = (0, 0);
    for seed in 0..500 {
        let mut lens = Vec::new();
        let numbered = random_statements(&mut Rng::with_seed(seed), Vec::new(), &mut lens, 0);
        let mut planned = numbered.clone();
        let len = plan(&mut planned, &mut [], lens.len(), Unit::Cell);
        assert_values_survive(&numbered, &planned, 0, &mut vec![None; len]);
        used += len;
        unshared += lens.iter().sum::<usize>();
    }
    assert!(used < unshared * 2 / 3, "{used} cells for {unshared}");
}
