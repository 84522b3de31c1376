dnn_runtime::network! {
    struct Net<3 => tanh 4 => tanh 5 => linear 2> = "fixtures/binding/plain.safetensors";
}

fn main() {}
