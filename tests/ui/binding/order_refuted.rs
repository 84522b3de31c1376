dnn_runtime::network! {
    struct Net<3 => tanh 3 => linear 3> = "fixtures/binding/nested_calls.npz",
        check = "fixtures/binding/nested_calls_samples.npz";
}

fn main() {}
