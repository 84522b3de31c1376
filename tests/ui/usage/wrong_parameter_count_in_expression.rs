use dnn_runtime::{Layout, network};

fn main() {
    let _ = network!(3 => tanh 4 => linear 2).with_params(Layout::InOut, &[0.0; 25]);
}
