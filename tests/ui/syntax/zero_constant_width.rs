const HIDDEN: usize = 0;

dnn_runtime::network! {
    struct Net<3 => relu HIDDEN => relu HIDDEN => linear 2>;
}

fn main() {}
