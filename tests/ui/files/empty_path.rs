dnn_runtime::network! {
    struct Net<3 => linear 2> = "";
}

fn main() {}
