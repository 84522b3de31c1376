dnn_runtime::network! {
    struct Net<3 => tanh 3 => tanh 3 => linear 3> = "fixtures/binding/square_unnamed.safetensors";
}

fn main() {}
