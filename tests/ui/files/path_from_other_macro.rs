dnn_runtime::network! {
    struct Net = concat!(folder!(), "/model.onnx");
}

fn main() {}
