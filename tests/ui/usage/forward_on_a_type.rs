dnn_runtime::network! { struct Net<3 => tanh 4 => linear 2>; }

fn main() {
    let _ = Net.forward(&[1.0, 2.0, 3.0]);
}
