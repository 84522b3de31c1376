fn main() {
    let _ = dnn_runtime::network!();
}
