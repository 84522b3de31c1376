dnn_runtime::network! {
    struct Policy = "fixtures/onnx/refused.onnx", outputs = ["string_labels", "fine"];
}

fn main() {
    let _ = Policy.forward(&[0.0; Policy::INPUTS]);
}
