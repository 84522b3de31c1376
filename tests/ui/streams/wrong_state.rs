dnn_runtime::network! {
    struct Left<1 => lstm 2>;
    struct Right<1 => lstm 2>;
}

fn play(left: &Left, right: &Right) {
    left.step(&mut right.state(), &[1.0]);
}

fn main() {}
