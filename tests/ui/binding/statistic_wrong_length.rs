dnn_runtime::network! {
    struct Net<3 => tanh 4 => tanh 4 => linear 2 => standardize("obs_mean", [1.0; 2])> = "fixtures/binding/standardized.safetensors", ignore = ["obs_std"];
}

fn main() {}
