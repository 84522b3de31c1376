dnn_runtime::network! {
    struct Net<3 => residual() => linear 2>;
}

fn main() {}
