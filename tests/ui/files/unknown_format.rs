dnn_runtime::network! {
    struct Net<2 => linear 1> = "fixtures/files/text.safetensors";
}

fn main() {}
