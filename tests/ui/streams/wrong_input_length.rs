use dnn_runtime::{Layout, network};

fn main() {
    let stream = network!(3 => rnn 1).with_params(Layout::OutIn, &[0.0; 6]);
    stream.step(&mut stream.state(), &[1.0, 2.0]);
}
