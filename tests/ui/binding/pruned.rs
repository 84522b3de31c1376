dnn_runtime::network! {
    struct Net<3 => linear 2> = "fixtures/binding/pruned.safetensors";
}

fn main() {}
