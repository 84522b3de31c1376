use dnn_runtime::{Layout, network};

network! {
    struct First<3 => rleu 4 => tanh 0>;
    struct Sound<3 => relu 2>;
    struct Third<3 => Tanh 2> = "model.safetensors", layout = sideways;
}

// Uses of the names add no errors.
fn main() {
    let _ = First::from_params(Layout::InOut, &[0.0; 8]).forward(&[0.0; First::INPUTS]);
    let _ = Sound::from_params(Layout::InOut, &[0.0; 8]);
    let _ = Third.forward(&[0.0; 3]);
}
