dnn_runtime::network! {
    struct Net<2 => gelu_tanh 3 => linear 2> = "fixtures/check/model.npz",
        check = "fixtures/check/samples.npz";
}

fn main() {}
