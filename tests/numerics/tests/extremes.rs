//! Inputs on which the obvious formulas for softmax and layer norm fail.

use dnn_numerics::assert_close;
use dnn_runtime::{Layout, network};

const WIDTH: usize = 4099;

fn normalized(x: &[f32; WIDTH]) -> [f32; WIDTH] {
    network!(WIDTH => layer_norm).with_layers((&[1.0; WIDTH], &[0.0; WIDTH])).forward(x)
}

#[test]
fn layer_norm_keeps_its_digits_beside_an_outlier_or_a_large_mean() {
    for (position, outlier, others) in
        [(0, 0.1, 0.0), (0, 19.9, 0.0), (7, 19.9, 0.0), (0, 10_001.0, 10_000.0)]
    {
        let mut x = [others; WIDTH];
        x[position] = outlier;
        let step = f64::from(outlier - others);
        let mean = step / WIDTH as f64;
        let expected = -mean / (step * mean - mean * mean + 1e-5).sqrt();
        assert_close(
            &normalized(&x)[2..3],
            &[expected],
            1e-5 * expected.abs(),
            "an ordinary feature",
        );
    }
}

#[test]
fn layer_norm_of_equal_features_is_zero() {
    for value in [0.1, -1e10, 3e38] {
        assert_eq!(normalized(&[value; WIDTH]), [0.0; WIDTH]);
    }
}

#[test]
fn softmax_takes_huge_and_masked_logits() {
    let net = network!(3 => clip(f32::NEG_INFINITY, f32::INFINITY) => softmax)
        .with_params(Layout::InOut, &[]);
    assert_eq!(net.forward(&[3e38, -3e38, 3e38]), [0.5, 0.0, 0.5]);
    assert_eq!(net.forward(&[-1e30, f32::NEG_INFINITY, -2e30]), [1.0, 0.0, 0.0]);
    assert!(net.forward(&[0.0, f32::NAN, 0.0]).iter().all(|y| y.is_nan()));
}
