use dnn_runtime::{Layout, network};

network! {
    struct Net<3 => tanh 4 => linear 2>;
}

fn main() {
    let net = Net::from_params(Layout::InOut, &[0.0; Net::PARAMS]);
    net.forward_batch(&[[0.0; 3]; 8], &mut [[0.0; 3]; 8]);
}
