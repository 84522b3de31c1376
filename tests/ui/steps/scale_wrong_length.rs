const GAINS: [f32; 1] = [2.0];

dnn_runtime::network! {
    struct Net<3 => scale(GAINS) => linear 2>;
}

fn main() {}
