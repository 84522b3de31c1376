dnn_runtime::network! {
    struct Net<3 => swish 4 => dropout(0.1) => linear 2>;
}

fn main() {}
