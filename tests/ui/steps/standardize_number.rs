dnn_runtime::network! {
    struct Net<3 => standardize(0.5, [1.0; 3]) => linear 2>;
}

fn main() {}
