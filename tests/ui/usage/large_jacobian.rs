dnn_runtime::network! { struct Wide<600 => relu 4 => linear 600>; }

fn main() {
    let net = Wide::from_fn(dnn_runtime::Layout::OutIn, |_| 0.0);
    let _ = net.vjp(&[0.0; 600], &[0.0; 600]);
    let _ = net.jacobian(&[0.0; 600]);
}
