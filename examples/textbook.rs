//! A network in textbook form: `Z = W·A + b`, with one example in each column of `X`.

dnn_runtime::network! {
    struct Textbook<2 => sigmoid 3 => sigmoid 1>;
}

const W1: [[f32; 2]; 3] = [[0.1, 0.2], [0.3, 0.4], [-0.5, 0.6]];
const B1: [f32; 3] = [0.1, -0.2, 0.3];
const W2: [[f32; 3]; 1] = [[0.7, -0.8, 0.9]];
const B2: [f32; 1] = [-0.1];

static NET: Textbook = Textbook::from_layers((&W1, &B1), (&W2, &B2));

fn main() {
    let x = [[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]];
    let mut y = [0.0; 4];
    NET.forward_columns([&x[0], &x[1]], [&mut y]);
    println!("X = {:?}\n    {:?}", x[0], x[1]);
    println!("all columns at once: {y:.6?}");

    let looped = [0, 1, 2, 3].map(|column| NET.forward(&[x[0][column], x[1][column]])[0]);
    println!("one after another:   {looped:.6?}");
}
