dnn_runtime::network! {
    struct Net<3 => residual(residual(residual(residual(residual(
        residual(residual(residual(residual(relu 3))))
    )))))>;
}

fn main() {}
