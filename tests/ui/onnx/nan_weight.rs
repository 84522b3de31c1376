dnn_runtime::network! {
    struct Policy = "fixtures/onnx/refused.onnx", outputs = ["nan_weight"];
}

fn main() {
    let _ = Policy.forward(&[0.0; Policy::INPUTS]);
}
