const LIMIT: f32 = 2.0;

dnn_runtime::network! {
    struct Net<3 => linear 4 => clip(LIMIT, -LIMIT)>;
}

fn main() {}
