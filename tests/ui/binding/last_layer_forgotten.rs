dnn_runtime::network! {
    struct Net<3 => tanh 4 => linear 4> = "fixtures/binding/plain.safetensors";
}

fn main() {}
