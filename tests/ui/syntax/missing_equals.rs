dnn_runtime::network! {
    struct Net<3 => relu 4> "model.safetensors";
}

fn main() {}
