dnn_runtime::network! {
    struct Net<2 => relu 3 => linear 1> = "fixtures/files/masked_bias.pt";
}

fn main() {}
