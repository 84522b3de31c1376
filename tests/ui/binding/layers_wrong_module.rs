dnn_runtime::network! {
    struct Net<3 => tanh 4 => tanh 4 => linear 2> = "fixtures/binding/plain.safetensors",
        layers = ["0", "2", "2"];
}

fn main() {}
