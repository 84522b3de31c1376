dnn_runtime::network! {
    struct Net<2 => linear 1> = "fixtures/check/extremes.npz", storage = f16;
}

fn main() {}
