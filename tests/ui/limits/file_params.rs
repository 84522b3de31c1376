dnn_runtime::network! {
    struct Net<16_384 => linear 2_048> = "fixtures/binding/too_many.pt";
}

fn main() {}
