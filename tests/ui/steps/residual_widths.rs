dnn_runtime::network! {
    struct Net<3 => residual(relu 8 => linear 4)>;
}

fn main() {}
