dnn_runtime::network! {
    struct Policy = "fixtures/onnx/agent.onnx", outputs = ["value", 4, "probs", 3];
}

fn main() {
    let _ = Policy.forward(&[0.0; Policy::INPUTS]);
}
