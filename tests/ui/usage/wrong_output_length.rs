use dnn_runtime::{Layout, network};

network! {
    struct Net<3 => tanh 4 => linear 2>;
}

fn main() {
    let net = Net::from_params(Layout::InOut, &[0.0; Net::PARAMS]);
    let _: [f32; 3] = net.forward(&[1.0, 2.0, 3.0]);
}
