dnn_runtime::network! {
    struct Net = concat!(env!("DNN_UNSET"), "/model.onnx");
}

fn main() {}
