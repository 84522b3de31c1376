//! Holds a network to examples in a text file.

use std::fs;

use dnn_runtime::__private::{Blank, Program, StreamProgram};

use crate::entry_points::entry_points;
use crate::{Outcome, assert_close, stream_entry_points};

/// Examples in each file.
const EXAMPLES: usize = 3;
/// Below, between and above the sizes of tiles.
const LENGTHS: [usize; 4] = [1, 7, 16, 53];
const ROWS: usize = LENGTHS[LENGTHS.len() - 1];

/// Compares every entry point on every instruction set with the file at `path`.
///
/// Its lines have the input's name and numbers, and then each output's. `tolerance` is a fraction
/// of an output's largest number, or of 1.
pub fn assert_examples<N, const I: usize, const O: usize>(network: &N, path: &str, tolerance: f64)
where
    N: Program<I, O>,
{
    compare_examples(network, path, &fs::read_to_string(path).unwrap(), tolerance);
}

/// The same for the `text` of that file, on a target that may have no files.
pub fn compare_examples<N: Program<I, O>, const I: usize, const O: usize>(
    network: &N,
    path: &str,
    text: &str,
    tolerance: f64,
) -> Outcome {
    let lines: Vec<_> = text.lines().map(parse).collect();
    let ((_, inputs), cases) = lines.split_first().unwrap();
    // A leak from one example to the next would show beside a row of NaN.
    let example = |row: usize| Some(row % 7).filter(|&at| at != 4).map(|at| at % EXAMPLES);
    let row = |row| match example(row) {
        Some(example) => std::array::from_fn(|at| inputs[example * I + at] as f32),
        None => [f32::NAN; I],
    };
    let rows: Vec<[f32; I]> = (0..ROWS).map(row).collect();

    let outcome = entry_points(path, network, &rows, &LENGTHS);
    assert_rows::<O>(path, &outcome, cases, (EXAMPLES, example), tolerance);
    outcome
}

/// The same for a stream, whose examples are the steps of one sequence.
pub fn assert_sequence<N, const I: usize, const O: usize>(network: &N, path: &str, tolerance: f64)
where
    N: StreamProgram<I, O, State: Blank + Clone>,
{
    let text = fs::read_to_string(path).unwrap();
    let lines: Vec<_> = text.lines().map(parse).collect();
    let ((_, inputs), cases) = lines.split_first().unwrap();
    let inputs: Vec<f32> = inputs.iter().map(|&x| x as f32).collect();
    let outcome = stream_entry_points(path, network, inputs.as_chunks().0);
    assert_rows::<O>(path, &outcome, cases, (inputs.len() / I, Some), tolerance);
}

/// `example` says which of the file's `count` examples a row is.
fn assert_rows<const O: usize>(
    path: &str,
    outcome: &Outcome,
    cases: &[(&str, Vec<f64>)],
    (count, example): (usize, impl Fn(usize) -> Option<usize>),
    tolerance: f64,
) {
    for (isa, outputs) in outcome {
        for (row, mut rest) in outputs.chunks(O).enumerate() {
            let Some(example) = example(row) else { continue };
            for (case, expected) in cases {
                let expected = expected.chunks(expected.len() / count).nth(example).unwrap();
                let largest =
                    expected.iter().filter(|e| e.is_finite()).fold(1.0, |a, e| e.abs().max(a));
                let actual = rest.split_off(..expected.len()).unwrap();
                let what = format!("{case} of {path} on {isa}, row {row}");
                assert_close(actual, expected, tolerance * largest, &what);
            }
            assert!(rest.is_empty(), "{path} lacks some outputs");
        }
    }
}

fn parse(line: &str) -> (&str, Vec<f64>) {
    let mut words = line.split(' ');
    (words.next().unwrap(), words.map(|word| word.parse().unwrap()).collect())
}
