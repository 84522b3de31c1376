const MEAN: [f32; 2] = [0.0; 2];
const STD: [f32; 2] = [1.0; 2];

dnn_runtime::network! {
    struct Net<2 => standardize(MEAN, STD) => gelu 3 => linear 2> = "fixtures/check/model.npz",
        check = "fixtures/check/samples.npz";
}

fn main() {}
