//! The numbers that the example programs print.

#[path = "../examples/digits/model.rs"]
mod digits;

use digits::Digits;
use dnn_numerics::{assert_close, uniform};
use dnn_runtime::{Layout, argmax, network};

#[test]
fn every_layer_of_the_small_network() {
    let params: [f32; 53] = std::array::from_fn(|i| (i + 1) as f32 / 100.0);
    let net = network!(3 => tanh 4 => tanh 5 => softmax 2).with_params(Layout::InOut, &params);
    let trace = net.trace(&[1.0, 2.0, 3.0]);
    assert_eq!(format!("{:.4}", trace.z1[0]), "0.5100");
    assert_eq!(format!("{:.4?}", trace.a1), "[0.4699, 0.5227, 0.5717, 0.6169]");
    assert_eq!(format!("{:.4}", trace.z2[0]), "0.9166");
    assert_eq!(format!("{:.4?}", trace.a2), "[0.7243, 0.7391, 0.7532, 0.7666, 0.7794]");
    assert_eq!(format!("{:.4?}", trace.z3), "[2.2536, 2.3012]");
    assert_eq!(format!("{:.4?}", trace.a3), "[0.4881, 0.5119]");
    assert_eq!(net.forward(&[1.0, 2.0, 3.0]), trace.a3);
}

#[test]
fn columns_equal_the_loop_and_the_textbook() {
    let (w1, b1) = ([[0.1, 0.2], [0.3, 0.4], [-0.5, 0.6]], [0.1, -0.2, 0.3]);
    let (w2, b2) = ([[0.7, -0.8, 0.9]], [-0.1]);
    let net = network!(2 => sigmoid 3 => sigmoid 1).with_layers((&w1, &b1), (&w2, &b2));
    let neuron = |w: &[f32], a: &[f64], b: f32| {
        let z = w.iter().zip(a).map(|(&w, a)| f64::from(w) * a).sum::<f64>() + f64::from(b);
        1.0 / (1.0 + (-z).exp())
    };

    let mut random = fastrand::Rng::with_seed(1);
    let x = [[(); 101]; 2].map(|row| row.map(|()| 4.0 * uniform(&mut random)));
    let mut y = [0.0; 101];
    net.forward_columns([&x[0], &x[1]], [&mut y]);
    for (column, y) in y.into_iter().enumerate() {
        let example = [x[0][column], x[1][column]];
        assert_eq!([y], net.forward(&example));
        let a1 = [0, 1, 2].map(|j| neuron(&w1[j], &example.map(f64::from), b1[j]));
        assert_close(&[y], &[neuron(&w2[0], &a1, b2[0])], 3e-7, "the textbook's formula");
    }
}

#[test]
fn digits_agree_with_pytorch() {
    let (images, labels) = digits::held_out();
    let outputs: Vec<_> = images.iter().map(|image| Digits.forward(image)).collect();
    let pytorch = include_str!("../examples/digits/pytorch_outputs.csv").lines();
    let pytorch: Vec<f64> =
        pytorch.flat_map(|line| line.split(',')).map(|n| n.parse().unwrap()).collect();
    assert_close(outputs.as_flattened(), &pytorch, 1e-5, "digits");

    let right = outputs.iter().zip(labels).filter(|(y, label)| argmax(*y) == Some(*label)).count();
    assert!(right * 100 >= 95 * images.len(), "{right} of {}", images.len());
}
