use dnn_runtime::{Layout, network};

network! {
    struct Encoder<8 => tanh 2>;
    struct Decoder<3 => linear 8>;
}

fn main() {
    let encoder = Encoder::from_params(Layout::InOut, &[0.0; Encoder::PARAMS]);
    let decoder = Decoder::from_params(Layout::InOut, &[0.0; Decoder::PARAMS]);
    let _ = decoder.forward(&encoder.forward(&[0.0; 8]));
}
