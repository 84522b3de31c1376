dnn_runtime::network! {
    struct Net = "fixtures/binding/plain.safetensors";
}

fn main() {}
