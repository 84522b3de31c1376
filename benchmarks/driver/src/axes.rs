//! The models of the suite `axes`.

use fastrand::Rng;

use crate::networks::{Shape, log_uniform};

pub fn named() -> Vec<Shape> {
    let kind = Shape::of_kind;
    vec![
        kind("functions", "width=256"),
        kind("fourier_features", "inputs=3 waves=64 hidden=64 outputs=3"),
        kind("siren", "inputs=3 hidden=64 layers=3"),
        kind("tied_steps", "width=8 hidden=32 steps=100"),
        kind("embedding", "rows=500 used=500 width=32 hidden=32"),
        Shape::new("large_embedding", "embedding rows=100000 used=500 width=32 hidden=32"),
        kind("tabular", "tables=6 rows=60 width=8 numbers=10 hidden=64"),
        kind("transpose", "rows=32 columns=32"),
        kind("gram", "rows=16 columns=32"),
        kind("softmax_rows", "rows=4096 columns=2"),
        kind("points", "points=4096 width=3"),
        kind("deep_sets", "points=500 width=3 hidden=16 outputs=2"),
        Shape::new("tiny_attention", "attention tokens=4 features=8 heads=1 outputs=4"),
        kind("attention", "tokens=32 features=32 heads=1 outputs=4"),
        kind("encoder", "tokens=12 features=24 heads=4 hidden=96"),
        kind("mixer", "tokens=49 channels=20 hidden=80"),
    ]
}

/// Each kind once, at sizes around those of [`named`].
pub fn drawn(seed: u64) -> Vec<Shape> {
    let mut rng = Rng::with_seed(seed);
    // The heads must share the features evenly.
    let heads = log_uniform(&mut rng, 2..=6);
    let features = heads * log_uniform(&mut rng, 4..=16);
    let (heads, features) = (("heads", heads..=heads), ("features", features..=features));

    let mut draw = |kind, sizes: &[_]| Shape::drawn(&mut rng, kind, sizes);
    let (hidden, outputs) = (|| ("hidden", 16..=128), || ("outputs", 1..=10));
    vec![
        draw("functions", &[("width", 16..=1024)]),
        draw("fourier_features", &[("inputs", 2..=6), ("waves", 16..=128), hidden(), outputs()]),
        draw("siren", &[("inputs", 2..=6), hidden(), ("layers", 2..=4)]),
        draw("tied_steps", &[("width", 2..=24), ("hidden", 16..=64), ("steps", 10..=100)]),
        draw(
            "embedding",
            &[("rows", 500..=50_000), ("used", 100..=500), ("width", 8..=64), hidden()],
        ),
        draw(
            "tabular",
            &[
                ("tables", 3..=12),
                ("rows", 20..=200),
                ("width", 3..=16),
                ("numbers", 2..=30),
                hidden(),
            ],
        ),
        draw("transpose", &[("rows", 6..=96), ("columns", 6..=96)]),
        draw("gram", &[("rows", 6..=48), ("columns", 6..=96)]),
        draw("softmax_rows", &[("rows", 64..=1024), ("columns", 2..=12)]),
        draw("points", &[("points", 128..=2048), ("width", 2..=6)]),
        draw("deep_sets", &[("points", 32..=512), ("width", 2..=8), ("hidden", 8..=48), outputs()]),
        draw("attention", &[("tokens", 4..=48), ("features", 8..=48), ("heads", 1..=1), outputs()]),
        draw("encoder", &[("tokens", 4..=32), features, heads, hidden()]),
        draw("mixer", &[("tokens", 9..=64), ("channels", 8..=48), hidden()]),
    ]
}
