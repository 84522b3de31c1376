dnn_runtime::network! {
    struct Net<3 => tanh 4 => tanh 4 => linear 2> = "fixtures/binding/two_wrappers.safetensors", layers = ["0", "model.2", "model.4"];
}

fn main() {}
