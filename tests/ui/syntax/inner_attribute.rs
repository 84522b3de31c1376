dnn_runtime::network! {
    #![allow(unused)]
    struct Net<3 => relu 4>;
}

fn main() {}
