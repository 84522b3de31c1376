dnn_runtime::network! {
    struct Net<3 => standardize("obs_mean", "obs_std") => tanh 4 => tanh 4 => linear 2> = "fixtures/binding/zero_std.safetensors";
}

fn main() {}
