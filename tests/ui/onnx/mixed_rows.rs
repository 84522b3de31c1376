dnn_runtime::network! {
    struct Policy = "fixtures/onnx/refused.onnx", outputs = ["fine", "batch_mean"];
}

fn main() {
    let _ = Policy.forward(&[0.0; Policy::INPUTS]);
}
