//! Prints every layer of a small network whose weights are 0.01, 0.02, …, 0.53.

use dnn_runtime::{Layout, network};

fn main() {
    let params = std::array::from_fn(|i| (i + 1) as f32 / 100.0);
    let net = network!(3 => tanh 4 => tanh 5 => softmax 2).with_params(Layout::InOut, &params);
    println!("{net}\n");

    let x = [1.0, 2.0, 3.0];
    let trace = net.trace(&x);
    println!("x  = {x:.4?}");
    println!("z1 = {:.4?}\na1 = {:.4?}", trace.z1, trace.a1);
    println!("z2 = {:.4?}\na2 = {:.4?}", trace.z2, trace.a2);
    println!("z3 = {:.4?}\na3 = {:.4?}", trace.z3, trace.a3);
    println!("\nforward(x) = {:.4?}", net.forward(&x));
}
