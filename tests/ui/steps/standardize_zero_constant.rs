const STD: [f32; 3] = [1.0, 0.0, 2.0];

dnn_runtime::network! {
    struct Net<3 => standardize([0.0; 3], STD) => linear 2>;
}

fn main() {}
