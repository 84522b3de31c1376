dnn_runtime::network! {
    struct Net = "fixtures/files/page.onnx";
}

fn main() {}
