dnn_runtime::network! {
    struct Net<2 => gelu 3 => linear 2> = "fixtures/check/model.npz",
        check = "fixtures/check/many_rows.npz";
}

fn main() {}
