const OUTPUTS: usize = 16_385;

dnn_runtime::network! {
    struct Net<1 => linear OUTPUTS> = "fixtures/binding/too_wide.npz";
}

fn main() {}
