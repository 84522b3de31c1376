dnn_runtime::network! {
    struct Net<2 => tanh 4 => tanh 4 => linear 3> = "fixtures/binding/rows.safetensors";
}

fn main() {}
