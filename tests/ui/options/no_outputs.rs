dnn_runtime::network! {
    struct Net = "model.onnx", outputs = [];
}

fn main() {}
