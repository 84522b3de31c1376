//! Writes the weight files of `main.rs`, which are too large to keep in the repository.

use std::{env, fs};

const NETWORKS: [(&str, &[usize]); 3] = [
    ("mnist", &[784, 512, 512, 10]),
    ("wide_ends", &[16_384, 8, 16_384]),
    ("wide_middle", &[3, 16_384, 2]),
];

fn main() {
    // For the tests of `dnn-numerics`, which tests/debug.rs runs again.
    println!("cargo::rustc-env=FIXTURES=tests/fixtures");
    println!("cargo::rerun-if-changed=tests/large/build.rs");
    let folder = env::var("OUT_DIR").unwrap();
    for (name, widths) in NETWORKS {
        fs::write(format!("{folder}/{name}.safetensors"), safetensors(widths)).unwrap();
    }
}

/// The data after the header is the parameters in flat order, output by output.
fn safetensors(widths: &[usize]) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (layer, pair) in widths.windows(2).enumerate() {
        let scale = (12.0 / pair[0] as f32).sqrt();
        for (name, shape) in [("weight", &[pair[1], pair[0]][..]), ("bias", &[pair[1]])] {
            let start = data.len();
            let numbers = (0..shape.iter().product()).map(|_| scale * (random.f32() - 0.5));
            data.extend(numbers.flat_map(f32::to_le_bytes));
            let offsets = [start, data.len()];
            entries.push(format!(
                r#""{layer}.{name}":{{"dtype":"F32","shape":{shape:?},"data_offsets":{offsets:?}}}"#
            ));
        }
    }
    let header = format!("{{{}}}", entries.join(","));
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}
