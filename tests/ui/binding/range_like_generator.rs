dnn_runtime::network! {
    struct Net<3 => tanh 3 => linear 1> = "fixtures/binding/range_like_generator.npz";
}

fn main() {}
