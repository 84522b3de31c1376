dnn_runtime::network! {
    struct First<3 => relu 4>
    struct Second<4 => relu 2>;
}

fn main() {}
