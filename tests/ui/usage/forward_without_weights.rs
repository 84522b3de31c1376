use dnn_runtime::network;

fn main() {
    let _ = network!(3 => tanh 4 => linear 2).forward(&[1.0, 2.0, 3.0]);
}
