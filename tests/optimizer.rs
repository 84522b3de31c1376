//! An exported network is the same as its chain, whichever exporter spelt it.
//!
//! Each `check` holds a network to PyTorch's own outputs.

use dnn_runtime::{Network, network};

/// Declares a chain with PyTorch's weights, and the same network from both ONNX exporters.
macro_rules! exported {
    ($name:ident, [$($chain:tt)*], $weights:tt, $legacy:tt, $dynamo:tt, $samples:tt) => {
        mod $name {
            dnn_runtime::network! {
                pub struct Chain<$($chain)*> = $weights, check = $samples;
                pub struct Legacy = $legacy, check = $samples;
                pub struct Dynamo<$($chain)*> = $dynamo, check = $samples;
            }
        }
    };
}

exported!(
    activations,
    [3 => gelu 8 => silu 5 => mish 17 => gelu_tanh 4 => softplus 6 => softmax 2],
    "tests/fixtures/optimizer/activations.safetensors",
    "tests/fixtures/optimizer/activations_legacy.onnx",
    "tests/fixtures/optimizer/activations_dynamo.onnx",
    "tests/fixtures/optimizer/activations_samples.npz"
);

exported!(
    policy,
    [3 => standardize("0.mean", "0.std") => clip(-5, 5) => linear 8 => layer_norm
        => residual(relu 12 => linear 8) => tanh 2],
    "tests/fixtures/optimizer/policy.safetensors",
    "tests/fixtures/optimizer/policy_legacy.onnx",
    "tests/fixtures/optimizer/policy_dynamo.onnx",
    "tests/fixtures/optimizer/policy_samples.npz"
);

exported!(
    batch_norm,
    [3 => linear 8 => batch_norm => relu => linear 2],
    "tests/fixtures/optimizer/batch_norm.safetensors",
    "tests/fixtures/optimizer/batch_norm_legacy.onnx",
    "tests/fixtures/optimizer/batch_norm_dynamo.onnx",
    "tests/fixtures/optimizer/batch_norm_samples.npz"
);

/// The outputs for a fixed batch around `center`, whose last row holds a NaN.
fn outputs(network: &impl Network<3, 2>, center: [f32; 3]) -> Vec<[f32; 2]> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut inputs: Vec<_> =
        (0..100).map(|_| center.map(|c| c + 8.0 * random.f32() - 4.0)).collect();
    inputs.push([0.0, f32::NAN, 0.0]);
    let mut outputs = vec![[0.0; 2]; inputs.len()];
    network.forward_batch(&inputs, &mut outputs);
    assert!(outputs.pop().unwrap().iter().all(|y| y.is_nan()));
    outputs
}

/// Each row of the table, without the names of tensors, inputs and outputs.
fn steps(network: impl ToString) -> Vec<String> {
    let table = network.to_string();
    let end = table.lines().next().and_then(|header| header.find("tensors"));
    let words = |line: &str| {
        let columns: String = line.chars().take(end.unwrap_or(usize::MAX)).collect();
        columns.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    table
        .lines()
        .take_while(|line| !line.starts_with("input:") && !line.starts_with("cksum:"))
        .map(words)
        .collect()
}

#[test]
fn activations_written_as_arithmetic_give_the_bits_of_the_chain() {
    use activations::{Chain, Dynamo, Legacy};
    assert_eq!(outputs(&Legacy, [0.0; 3]), outputs(&Chain, [0.0; 3]));
    assert_eq!(outputs(&Dynamo, [0.0; 3]), outputs(&Chain, [0.0; 3]));
    assert_eq!([steps(Legacy), steps(Dynamo)], [steps(Chain), steps(Chain)]);
    assert_eq!([Legacy::PARAMS, Dynamo::PARAMS], [Chain::PARAMS; 2]);
}

#[test]
fn norms_clips_and_residuals_give_the_bits_of_the_chain() {
    use policy::{Chain, Dynamo, Legacy};
    assert_eq!(outputs(&Legacy, MEAN), outputs(&Chain, MEAN));
    assert_eq!(outputs(&Dynamo, MEAN), outputs(&Chain, MEAN));
    assert_eq!([steps(Legacy), steps(Dynamo)], [steps(Chain), steps(Chain)]);
    assert_eq!([Legacy::PARAMS, Dynamo::PARAMS], [Chain::PARAMS; 2]);
}

/// The dynamo exporter folds this batch norm itself, and rounds in its own way.
#[test]
fn a_batch_norm_is_folded_into_its_layer() {
    use batch_norm::{Chain, Dynamo, Legacy};
    assert_eq!(steps(Legacy), steps(Dynamo));
    let expected = outputs(&Chain, [0.0; 3]);
    for found in [outputs(&Legacy, [0.0; 3]), outputs(&Dynamo, [0.0; 3])] {
        let pairs = found.as_flattened().iter().zip(expected.as_flattened());
        pairs.for_each(|(found, expected)| assert!((found - expected).abs() < 2e-6));
    }
}

const MEAN: [f32; 3] = [1000.0, -2.0, 0.0];

#[test]
fn constants_that_agree_with_the_file_are_accepted() {
    const HIDDEN: usize = 8;
    const LIMIT: f32 = 5.0;
    network! {
        struct Policy<{ MEAN.len() } => standardize(MEAN, [3.0, 0.5, 7.0]) => clip(-LIMIT, LIMIT)
            => linear HIDDEN => layer_norm => residual(relu 12 => linear HIDDEN) => tanh 2>
            = "tests/fixtures/optimizer/policy_legacy.onnx";
    }
    assert_eq!(outputs(&Policy, MEAN), outputs(&policy::Chain, MEAN));
}
