//! Holds a network's derivatives to differences in `f64`.

use std::array;
use std::cell::RefCell;

use dnn_runtime::__private::{self as rt, Differentiable, Isa, Program, Task};

use crate::compare::assert_fused_agree;
use crate::{Outcome, Reference, assert_close, same_bits, uniform};

/// For each instruction set, the gradient and then, if it is wanted, the Jacobian.
pub fn derivatives<N, const I: usize, const O: usize, const WITH_JACOBIAN: bool>(
    what: &str,
    network: &N,
    x: &[f32; I],
    weights: &[f32; O],
) -> Outcome
where
    N: Program<I, O> + Differentiable<I, O>,
{
    let task =
        Derivatives::<N, I, O, WITH_JACOBIAN> { network, x, weights, outcome: RefCell::default() };
    rt::on_every_isa(&task);
    let outcome = task.outcome.into_inner();
    assert_fused_agree(&outcome, what);
    outcome
}

struct Derivatives<'a, N, const I: usize, const O: usize, const WITH_JACOBIAN: bool> {
    network: &'a N,
    x: &'a [f32; I],
    weights: &'a [f32; O],
    outcome: RefCell<Outcome>,
}

impl<N, const I: usize, const O: usize, const WITH_JACOBIAN: bool> Task
    for &Derivatives<'_, N, I, O, WITH_JACOBIAN>
where
    N: Program<I, O> + Differentiable<I, O>,
{
    type Output = ();

    fn run<A: Isa>(self, isa: A) {
        let (y, gradient) = self.network.vjp(isa, self.x, self.weights);
        assert!(same_bits(&y, &rt::forward(isa, self.network, self.x)), "vjp changes the outputs");
        let mut all = gradient.to_vec();
        if const { WITH_JACOBIAN } {
            let (again, jacobian) = self.network.jacobian(isa, self.x);
            assert!(same_bits(&again, &y), "jacobian changes the outputs");
            all.extend(jacobian.as_flattened());
        }
        self.outcome.borrow_mut().push((A::NAME, all));
    }
}

/// What [`differentiate!`](crate::differentiate!) calls.
pub fn differentiate<N, const I: usize, const O: usize>(
    chain: &str,
    build: impl FnOnce(&[f32]) -> Box<N>,
) -> Outcome
where
    N: Program<I, O> + Differentiable<I, O>,
{
    let random = &mut fastrand::Rng::with_seed(2027);
    let reference = Reference::new(chain, random);
    let (x, weights) =
        (array::from_fn(|_| 2.0 * uniform(random)), array::from_fn(|_| uniform(random)));
    let outcome = derivatives::<N, I, O, true>(chain, &*build(&reference.params), &x, &weights);

    let columns: Vec<Vec<f64>> = (0..I).map(|input| reference.column(&x, input)).collect();
    let weighted =
        |column: &Vec<f64>| column.iter().zip(weights).map(|(d, w)| d * f64::from(w)).sum();
    let gradient: Vec<f64> = columns.iter().map(weighted).collect();
    let jacobian: Vec<f64> = (0..O * I).map(|at| columns[at % I][at / I]).collect();
    for (isa, found) in &outcome {
        for (found, expected) in [(&found[..I], &gradient), (&found[I..], &jacobian)] {
            // The differences themselves are off by about 1e-9.
            let largest = expected.iter().fold(1e-3, |largest, d| d.abs().max(largest));
            assert_close(found, expected, 1e-5 * largest, &format!("{chain} on {isa}"));
        }
    }
    outcome
}
