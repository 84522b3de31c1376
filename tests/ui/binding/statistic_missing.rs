dnn_runtime::network! {
    struct Net<3 => standardize("obs_mean", "obs_var") => tanh 4 => tanh 4 => linear 2> = "fixtures/binding/standardized.safetensors";
}

fn main() {}
