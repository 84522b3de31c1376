const HIDDEN: usize = 16_385;

dnn_runtime::network! {
    struct Net<3 => relu HIDDEN => linear 2>;
}

fn main() {}
