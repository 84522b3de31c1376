//! Holds a stream to the reference, and its entry points to each other.

use std::cell::RefCell;

use dnn_runtime::__private::{self as rt, Blank, Isa, StreamProgram, Task};

use crate::compare::assert_fused_agree;
use crate::{Outcome, Reference, assert_close, same_bits, uniform};

/// Enough to go twice round the ring of a history that is just long enough to have one.
const STEPS: usize = 450;
/// The longest block in each of the random cuts of a sequence.
const LONGEST_BLOCKS: [u32; 2] = [20, 140];
/// On both sides of each tile's size.
const STREAMS: [usize; 8] = [0, 1, 2, 7, 12, 27, 32, 45];
/// The steps that each batch of streams takes.
const BATCH_STEPS: usize = 3;

/// What [`compare_stream!`](crate::compare_stream!) calls.
pub fn compare_stream<N, const I: usize, const O: usize>(
    chain: &str,
    build: impl FnOnce(&[f32]) -> Box<N>,
) -> Outcome
where
    N: StreamProgram<I, O, State: Blank + Clone>,
{
    let mut random = fastrand::Rng::with_seed(2027);
    let (reference, mut rows) = (Reference::new(chain, &mut random), vec![[0.0; I]; STEPS]);
    rows.as_flattened_mut().fill_with(|| 2.0 * uniform(&mut random));
    rows[STEPS / 2] = [1e-40; I];

    let outcome = stream_entry_points(chain, &*build(&reference.params), &rows);

    let (mut memories, mut largest) = (Vec::new(), 1.0_f64);
    for (step, row) in rows.iter().enumerate() {
        let (expected, here) = reference.step(row, &mut memories);
        largest = largest.max(here);
        for (isa, outputs) in &outcome {
            let what = format!("{chain} on {isa}, step {step}");
            assert_close(&outputs[step * O..][..O], &expected, 1e-5 * largest, &what);
        }
    }
    outcome
}

/// The outputs of `step` from rest, once `run` and `step_batch` have given the same bits.
pub fn stream_entry_points<N, const I: usize, const O: usize>(
    what: &str,
    network: &N,
    rows: &[[f32; I]],
) -> Outcome
where
    N: StreamProgram<I, O, State: Blank + Clone>,
{
    let task = EntryPoints::<N, I, O> { what, network, rows, outcome: RefCell::default() };
    rt::on_every_isa(&task);
    let outcome = task.outcome.into_inner();
    assert_fused_agree(&outcome, what);
    outcome
}

struct EntryPoints<'a, N, const I: usize, const O: usize> {
    what: &'a str,
    network: &'a N,
    rows: &'a [[f32; I]],
    outcome: RefCell<Outcome>,
}

impl<N, const I: usize, const O: usize> Task for &EntryPoints<'_, N, I, O>
where
    N: StreamProgram<I, O, State: Blank + Clone>,
{
    type Output = ();

    fn run<A: Isa>(self, isa: A) {
        let EntryPoints { what, network, rows, ref outcome } = *self;
        let (what, mut state) = (format!("{what} on {}", A::NAME), rt::boxed::<N::State>());
        // The states before evenly spaced steps, for the batches.
        let (mut earlier, spacing) = (Vec::new(), rows.len().div_ceil(11));
        let mut single = Vec::new();
        rt::reset(network, &mut state);
        for (step, row) in rows.iter().enumerate() {
            if step % spacing == 0 && step + BATCH_STEPS <= rows.len() {
                earlier.push((step, N::State::clone(&state)));
            }
            single.push(rt::step(isa, network, &mut state, row));
            assert!(!N::floats(&mut state).iter().any(|x| x.is_subnormal()), "{what}: step {step}");
        }

        let mut random = fastrand::Rng::with_seed(1);
        for longest in LONGEST_BLOCKS {
            // Nothing of an earlier sequence may survive a reset.
            N::floats(&mut state).fill(f32::NAN);
            rt::reset(network, &mut state);
            let mut first = 0;
            while first < rows.len() {
                let steps = first..rows.len().min(first + random.u32(0..=longest) as usize);
                let mut block = vec![[f32::MAX; O]; steps.len()];
                rt::run(isa, network, &mut state, &rows[steps.clone()], &mut block);
                let expected = single[steps.clone()].as_flattened();
                assert!(same_bits(block.as_flattened(), expected), "{what}: steps {steps:?}");
                first = steps.end;
            }
        }

        for count in STREAMS {
            let (starts, mut states): (Vec<usize>, Vec<_>) =
                earlier.iter().cycle().take(count).cloned().unzip();
            for step in 0..BATCH_STEPS {
                let x: Vec<_> = starts.iter().map(|start| rows[start + step]).collect();
                let expected: Vec<_> = starts.iter().map(|start| single[start + step]).collect();
                let mut y = vec![[f32::MAX; O]; x.len()];
                rt::step_batch(isa, network, &mut states, &x, &mut y);
                assert!(
                    same_bits(y.as_flattened(), expected.as_flattened()),
                    "{what}: {count} streams"
                );
            }
        }
        outcome.borrow_mut().push((A::NAME, single.into_flattened()));
    }
}
