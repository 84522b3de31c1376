dnn_runtime::network! {
    struct Net = concat!("model", ".onnx");
}

fn main() {}
