use dnn_runtime::{Layout, network};

network! {
    struct Net<3 => tanh 4 => linear 2>;
}

fn main() {
    let _ = Net::from_params(Layout::InOut, &[0.0; 25]);
}
