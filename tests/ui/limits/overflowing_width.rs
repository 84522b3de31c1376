dnn_runtime::network! {
    struct Net<3 => relu 99999999999999999999999999>;
}

fn main() {}
