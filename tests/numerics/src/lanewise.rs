//! Applies a function to slices, in vectors of every instruction set.

use std::cell::RefCell;

use dnn_runtime::__private::{self as rt, Binary, Isa, Task, Unary, Vector};

use crate::Outcome;
use crate::compare::assert_fused_agree;

/// The lengths of slices must be multiples of this.
pub const MOST_LANES: usize = 16;

/// `function` of each value, on each instruction set. The fused ones must agree.
pub fn unary(function: impl Unary, x: &[f32]) -> Outcome {
    binary(OfFirst(function), x, x)
}

/// `function` of each pair, on each instruction set. The fused ones must agree.
pub fn binary(function: impl Binary, a: &[f32], b: &[f32]) -> Outcome {
    assert!(a.len() == b.len() && a.len().is_multiple_of(MOST_LANES));
    let outcome = RefCell::default();
    rt::on_every_isa(&Apply { function, a, b, outcome: &outcome });
    let outcome: Outcome = outcome.into_inner();
    assert_fused_agree(&outcome, std::any::type_name_of_val(&function));
    outcome
}

/// `function` of each pair, in vectors of one type.
pub fn apply<V: Vector>(isa: V::Isa, function: impl Binary, a: &[f32], b: &[f32]) -> Vec<f32> {
    let mut outputs = vec![0.0; a.len()];
    isa.call(
        #[inline(always)]
        || {
            let pairs = a.chunks_exact(V::LANES).zip(b.chunks_exact(V::LANES));
            for ((a, b), y) in pairs.zip(outputs.chunks_exact_mut(V::LANES)) {
                function.apply(V::load(isa, a), V::load(isa, b)).store(y);
            }
        },
    );
    outputs
}

/// A function of one value, as one that ignores a second.
#[derive(Clone, Copy)]
pub struct OfFirst<F>(pub F);

impl<F: Unary> Binary for OfFirst<F> {
    #[inline(always)]
    fn apply<V: Vector>(self, a: V, _: V) -> V {
        self.0.apply(a)
    }
}

struct Apply<'a, F> {
    function: F,
    a: &'a [f32],
    b: &'a [f32],
    outcome: &'a RefCell<Outcome>,
}

impl<F: Binary> Task for &Apply<'_, F> {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        let outputs = apply::<I::X16>(isa, self.function, self.a, self.b);
        self.outcome.borrow_mut().push((I::NAME, outputs));
    }
}
