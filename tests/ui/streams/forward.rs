dnn_runtime::network! {
    struct Amp<1 => gru 2>;
}

fn play(amp: &Amp) {
    amp.forward(&[1.0]);
}

fn main() {}
