//! Holds a network's entry points to each other.

use std::cell::RefCell;

use dnn_runtime::__private::{self as rt, Isa, Program, Task};

use crate::compare::assert_fused_agree;
use crate::{Outcome, same_bits};

/// Floats in a cache line, which is the most that working memory is aligned to.
const LINE: usize = 16;

/// The outputs of `forward`, once the other entry points have given the same bits, in batches of
/// these `lengths`.
pub fn entry_points<N: Program<I, O>, const I: usize, const O: usize>(
    what: &str,
    network: &N,
    rows: &[[f32; I]],
    lengths: &[usize],
) -> Outcome {
    let task = EntryPoints::<N, I, O> { what, network, rows, lengths, outcome: RefCell::default() };
    rt::on_every_isa(&task);
    let outcome = task.outcome.into_inner();
    assert_fused_agree(&outcome, what);
    outcome
}

struct EntryPoints<'a, N, const I: usize, const O: usize> {
    what: &'a str,
    network: &'a N,
    rows: &'a [[f32; I]],
    lengths: &'a [usize],
    outcome: RefCell<Outcome>,
}

impl<N: Program<I, O>, const I: usize, const O: usize> Task for &EntryPoints<'_, N, I, O> {
    type Output = ();

    fn run<A: Isa>(self, isa: A) {
        let EntryPoints { what, network, rows, lengths, ref outcome } = *self;
        let what = format!("{what} on {}", A::NAME);
        let single: Vec<f32> = rows.iter().flat_map(|row| rt::forward(isa, network, row)).collect();

        let len = rt::scratch_len(N::COST.slots + N::COST.row_slots);
        let mut scratch = vec![0.0; len + LINE];
        for (turn, (x, expected)) in rows.iter().zip(single.chunks(O)).take(2 * LINE).enumerate() {
            let (offset, filling) = (turn / 2, [f32::NAN, 1e30][turn % 2]);
            let mut y = [filling; O];
            scratch.fill(filling);
            rt::forward_with_scratch(isa, network, x, &mut y, &mut scratch[offset..][..len]);
            assert!(same_bits(&y, expected), "{what}: scratch of {filling:e} from {offset}");
        }

        for &length in lengths {
            let (rows, expected) = (&rows[..length], &single[..length * O]);
            let mut batch = vec![[f32::MAX; O]; length];
            rt::forward_batch(isa, network, rows, &mut batch);
            assert!(same_bits(batch.as_flattened(), expected), "{what}: {length} rows");

            let x: [Vec<f32>; I] = std::array::from_fn(|i| rows.iter().map(|row| row[i]).collect());
            let mut y: [Vec<f32>; O] = std::array::from_fn(|_| vec![f32::MAX; length]);
            let inputs = x.each_ref().map(Vec::as_slice);
            rt::forward_columns(isa, network, &inputs, &mut y.each_mut().map(Vec::as_mut_slice));
            let columns: Vec<f32> = (0..length * O).map(|k| y[k % O][k / O]).collect();
            assert!(same_bits(&columns, expected), "{what}: columns of {length}");
        }
        outcome.borrow_mut().push((A::NAME, single));
    }
}
