use super::*;
use crate::graph::{Op, Product, Taps, Unary};
use crate::testing::network;

fn tensor(name: &str, shape: &[usize], numbers: &[f32]) -> StoredTensor {
    StoredTensor { name: name.into(), shape: shape.into(), data: StoredData::Float(numbers.into()) }
}

/// Checks a network that takes the square roots of `width` numbers.
fn check(width: usize, tensors: &[StoredTensor]) -> Result<(), String> {
    let network = network(width, |x| x.apply(Unary::Sqrt));
    let samples = Samples::new("file", tensors, &network, false);
    samples
        .and_then(|samples| samples.compare(&network, Suspects::default(), 1e-4))
        .map_err(|refusal| refusal.cause)
}

fn check_pairs(inputs: &[f32], outputs: &[f32]) -> Result<(), String> {
    let shape = [inputs.len() / 2, 2];
    check(2, &[tensor("inputs", &shape, inputs), tensor("outputs", &shape, outputs)])
}

#[test]
fn the_tolerance_grows_with_the_rows_largest_magnitude_from_one() {
    assert_eq!(check_pairs(&[0.0, 0.0, 1e4, 0.0], &[9e-5, 0.0, 100.0, 9e-3]), Ok(()));
    assert!(check_pairs(&[0.0, 0.0, 1e4, 0.0], &[11e-5, 0.0, 100.0, 0.0]).is_err());
    assert!(check_pairs(&[0.0, 0.0, 1e4, 0.0], &[0.0, 0.0, 100.0, 11e-3]).is_err());
}

#[test]
fn the_worst_row_is_named() {
    let cause = check_pairs(&[1.0; 6], &[1.0, 1.0, 0.9, 1.0, 0.8, 0.5]).unwrap_err();
    assert!(cause.contains("2 of 3 rows, most in row 2: output 1 is 1.0 instead of 0.5"));
}

#[test]
fn nothing_that_is_not_finite_passes() {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    for (input, output) in
        [(-1.0, 1.0), (-1.0, nan), (1.0, nan), (1.0, infinity), (infinity, infinity), (nan, 0.0)]
    {
        let cause = check_pairs(&[9.0, 1.0, 1.0, input], &[1.0, 1.0, 1.0, output]).unwrap_err();
        assert!(cause.contains("row 1"), "{cause}");
    }
}

#[test]
fn rows_may_have_any_shape_of_the_right_size() {
    let passes = |width, inputs: &[usize], outputs: &[usize]| {
        let filled =
            |name, shape: &[usize], x| tensor(name, shape, &vec![x; shape.iter().product()]);
        check(width, &[filled("inputs", inputs, 4.0), filled("outputs", outputs, 2.0)]).is_ok()
    };
    assert!(passes(6, &[5, 1, 2, 3], &[5, 6]));
    assert!(passes(6, &[2, 3], &[6]));
    assert!(passes(1, &[5, 1], &[5]));
    assert!(!passes(6, &[6, 5], &[5, 6]));
    assert!(!passes(6, &[12], &[2, 6]));
    assert!(!passes(6, &[5, 6], &[4, 6]));
    assert!(!passes(6, &[0, 6], &[0, 6]));
}

#[test]
fn large_labels_are_not_confused_with_their_neighbours() {
    let check_label = |label| {
        let outputs = StoredTensor {
            data: StoredData::Integer([label].into()),
            ..tensor("outputs", &[1], &[])
        };
        check(1, &[tensor("inputs", &[1], &[65536.0 * 65536.0]), outputs]).is_ok()
    };
    assert!(check_label(65536.0) && !check_label(65537.0));
}

/// Checks a stream that gives its one input a step late.
fn check_delay(shape: &[usize], outputs: &[f32]) -> Result<(), String> {
    let taps = Taps { count: 1, dilation: 1, delay: 1 };
    let network = network(1, |x| x.then(|x| Op::History { taps, rest: None, x }));
    let tensors =
        [tensor("inputs", shape, &[1.0, 2.0, 3.0, 4.0]), tensor("outputs", shape, outputs)];
    Samples::new("file", &tensors, &network, true)
        .and_then(|samples| samples.compare(&network, Suspects::default(), 1e-4))
        .map_err(|refusal| refusal.cause)
}

#[test]
fn each_sequence_starts_from_rest() {
    let (whole, halves) = ([0.0, 1.0, 2.0, 3.0], [0.0, 1.0, 0.0, 3.0]);
    for shape in [&[4][..], &[4, 1], &[1, 4], &[1, 4, 1], &[1, 4, 1, 1]] {
        assert_eq!(check_delay(shape, &whole), Ok(()));
        let cause = check_delay(shape, &halves).unwrap_err();
        assert!(cause.contains("1 of 4 steps, most in step 2: "), "{cause}");
    }
    for shape in [&[2, 2][..], &[2, 2, 1]] {
        assert_eq!(check_delay(shape, &halves), Ok(()));
        let cause = check_delay(shape, &whole).unwrap_err();
        assert!(cause.contains("most in step 0 of sequence 1: "), "{cause}");
    }
}

#[test]
fn sequences_of_one_step_test_no_memory() {
    assert!(check_delay(&[4, 1, 1], &[0.0; 4]).unwrap_err().contains("has one step"));
}

#[test]
fn a_network_is_not_checked_if_one_row_would_take_too_long() {
    let side = 1 << 12;
    let product = Product { stacks: 1, rows: side, depth: side, columns: side };
    let network = network(1, |x| {
        let square = x.splat(side * side).then(|x| Op::MatMul(product, x, x));
        square.gather([0])
    });
    let tensors = [tensor("inputs", &[1], &[0.0]), tensor("outputs", &[1], &[0.0])];
    let refusal = Samples::new("file", &tensors, &network, false).err().unwrap();
    assert!(refusal.cause.starts_with("even one row of file"), "{refusal}");
}
