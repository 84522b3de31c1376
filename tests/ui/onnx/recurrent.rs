dnn_runtime::network! {
    struct Policy = "fixtures/onnx/refused.onnx", outputs = ["lstm"];
}

fn main() {
    let _ = Policy.forward(&[0.0; Policy::INPUTS]);
}
