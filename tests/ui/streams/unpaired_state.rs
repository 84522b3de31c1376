dnn_runtime::network! {
    struct Walk = "fixtures/onnx/streams/masked.onnx";
}

fn main() {
    Walk.state();
}
