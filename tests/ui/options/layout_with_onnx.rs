dnn_runtime::network! {
    struct Net = "fixtures/onnx/batch_of_one.onnx", layout = in_out;
}

fn main() {}
