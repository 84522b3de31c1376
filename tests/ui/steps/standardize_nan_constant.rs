dnn_runtime::network! {
    struct Net<3 => standardize([f32::NAN; 3], [1.0; 3]) => linear 2>;
}

fn main() {}
