dnn_runtime::network! {
    struct Policy = "fixtures/onnx/agent.onnx";
}

fn main() {
    let _ = Policy.forward(&[0.0; Policy::INPUTS]);
}
