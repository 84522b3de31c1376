dnn_runtime::network! {
    struct Net<3 => standardize(MEAN) => linear 2>;
}

fn main() {}
