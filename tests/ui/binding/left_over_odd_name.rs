dnn_runtime::network! {
    struct Net<3 => linear 2> = "fixtures/binding/odd_names.safetensors";
}

fn main() {}
