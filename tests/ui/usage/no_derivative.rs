dnn_runtime::network! { struct Label = "fixtures/loading/label.onnx"; }

fn main() {
    let _ = Label.forward(&[0.0; 2]);
    let _ = Label.jacobian(&[0.0; 2]);
}
