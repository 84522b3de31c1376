dnn_runtime::network! {
    struct Net<3 => maxout 4>;
}

fn main() {}
