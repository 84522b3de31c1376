dnn_runtime::network! {
    struct Net<3 => tanh 4 => tanh 4 => linear 2> = "fixtures/binding/ema.safetensors",
        layers = ["ema.0", "ema.2", "ema.4"];
}

fn main() {}
