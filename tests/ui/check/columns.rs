dnn_runtime::network! {
    struct Net<2 => gelu 3 => linear 2> = "fixtures/check/model.npz",
        check = "fixtures/check/columns.npz";
}

fn main() {}
