dnn_runtime::network! {
    struct Net<3 => standardize("mean", "std") => linear 2>;
}

fn main() {}
