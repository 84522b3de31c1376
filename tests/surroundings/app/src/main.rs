//! Runs every entry point. `.ci/surroundings` provides the models, edits one and reads the program.

use std::hint::black_box;

use dnn_runtime::{argmax, network, Layout};

network! {
    struct Digits<64 => relu 32 => relu 16 => softmax 10> = "models/digits.safetensors";
    struct Wide<64 => gelu 300 => layer_norm => relu 150 => softmax 10>;
    struct Amp = "models/amp.nam";
}

macro_rules! run {
    ($net:expr) => {{
        let rows = black_box(50);
        let (x, mut y) = (vec![[0.5; 64]; rows], vec![[0.0; 10]; rows]);
        let (column, mut columns) = (vec![0.5; rows], [(); 10].map(|()| vec![0.0; rows]));
        $net.forward_batch(&x, &mut y);
        $net.par_forward_batch(&x, &mut y);
        $net.forward_columns([&column; 64], columns.each_mut().map(|column| &mut column[..]));
        let output = $net.forward(&x[0]);
        assert!(output == y[1] && output[9] == columns[9][1] && output == $net.trace(&x[0]).a3);
        black_box($net.to_string());
        output
    }};
}

fn play() {
    let x = vec![[0.5]; black_box(100)];
    let (mut y, mut samples) = (x.clone(), x.as_flattened().to_vec());
    Amp.run(&mut Amp.state(), &x, &mut y);
    Amp.run_in_place(&mut Amp.boxed_state(), &mut samples);
    assert!(y.as_flattened() == samples && y[0] != y[99]);
    assert_eq!(Amp.step(&mut Amp.state(), &x[0]), y[0]);
}

fn main() {
    play();
    let wide = Wide::boxed_from_params(Layout::InOut, &vec![0.01; Wide::PARAMS]).unwrap();
    assert_eq!(wide.params(Layout::OutIn).count(), black_box(Wide::PARAMS));
    run!(wide);
    println!("{:?}", argmax(&run!(Digits)));
}
