use dnn_runtime::network;

network! {
    struct Net<3 => tanh 4 => linear 2>;
}

fn main() {
    let (w1, b1) = ([[0.0; 4]; 3], [0.0; 4]);
    let (w2, b2) = ([[0.0; 4]; 2], [0.0; 2]);
    let _ = Net::from_layers((&w1, &b1), (&w2, &b2));
}
