const HIDDEN: usize = 4;

dnn_runtime::network! {
    struct Net<3 => tanh HIDDEN => residual(relu { 2 * HIDDEN } => linear 4) => linear 2>;
}

fn main() {
    assert_eq!(Net::PARAMS, 16 + 40 + 36 + 10);
}
