dnn_runtime::network! {
    struct Net<2 => gelu 3 => linear 2> = "fixtures/check/model.npz",
        storage = f16, check = "fixtures/check/samples.npz";
}

fn main() {}
