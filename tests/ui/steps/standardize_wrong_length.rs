const MEAN: [f32; 2] = [0.0, 1.0];

dnn_runtime::network! {
    struct Net<3 => standardize(MEAN, [1.0; 3]) => linear 2>;
}

fn main() {}
