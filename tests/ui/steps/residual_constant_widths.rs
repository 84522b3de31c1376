const WIDE: usize = 4;

dnn_runtime::network! {
    struct Net<3 => residual(relu 8 => linear WIDE)>;
}

fn main() {}
