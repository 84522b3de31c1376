dnn_runtime::network! {
    struct Net<2 => relu 3 => tanh 2> = "fixtures/check/model.npz",
        check = "fixtures/check/samples.npz";
}

fn main() {}
