//! Edits of the files in tests/fixtures/json. tests/streams/json.rs checks what those compute.

use std::fs;

use super::{Format, import};
use crate::chain::Lowered;
use crate::declaration::{File, Located, Options};
use crate::error::Site;
use crate::graph::{Op, Sequence};
use crate::json::Document;
use crate::optimize::optimize;
use crate::schedule::{Unit, schedule_step};
use crate::tensors;
use crate::{graph::Storage, storage};

const MODELS: [&str; 7] = [
    "wavenet.nam",
    "container.nam",
    "lstm.nam",
    "convnet.nam",
    "convolutions.json",
    "grus.json",
    "aida.json",
];

fn fixture(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/json");
    fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

/// A fixture in which the first `old` has become `new`.
fn edited(name: &str, old: &str, new: &str) -> String {
    let text = fixture(name);
    assert!(text.contains(old), "{name} lacks {old}");
    text.replacen(old, new, 1)
}

/// Reads under a name that says nothing about the format.
fn lowered(bytes: impl AsRef<[u8]>) -> Result<Lowered, String> {
    let bytes = bytes.as_ref();
    (tensors::Format::of("file", bytes) == tensors::Format::Json)
        .then_some(())
        .ok_or("it is not JSON")?;
    let document = Document::parse(bytes).map_err(|refusal| refusal.cause)?;
    let root = document.root().object().map_err(|refusal| refusal.cause)?;
    let path = Located { value: "file".into(), site: Site::default() };
    let file = File { path, options: Options::default() };
    let format = Format::of(&root).ok_or("it is a weight file")?;
    Ok(import(format, root, None, &file).map_err(|error| error.to_string())?.0)
}

fn outputs(bytes: impl AsRef<[u8]>) -> Vec<Vec<f64>> {
    let network = lowered(bytes).unwrap().network;
    let mut sequence = Sequence::from_rest(&network);
    (0..8)
        .map(|step| sequence.step(&vec![f64::from(step).sin(); network.inputs()]).unwrap())
        .collect()
}

#[test]
fn files_as_people_save_them_give_the_same_outputs() {
    for name in MODELS {
        let clean = fixture(name);
        let marked = format!("\u{feff}{clean}");
        let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        let with = |member: &[u8]| [b"{", member, b",", &clean.as_bytes()[1..]].concat();
        let variants: [Vec<u8>; 8] = [
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            format!("\r\n {}\r\n", clean.replace(", ", " ,\r\n\t")).into(),
            clean.replace(", ", ",\r").replace(": ", ":").into(),
            clean.replace(": 1,", ": 1.0,").replace(": 3,", ": 3e0,").into(),
            with(br#""training": {"esr": NaN, "worst": [-Infinity], "note": null}"#),
            with(b"\"author\": \"Andr\xe9 \\ud83c\""),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(outputs(variant), outputs(&clean), "{name}, variant {index}");
        }
    }
}

#[test]
fn useless_metadata_is_absent() {
    let stream = |old, new| lowered(edited("wavenet.nam", old, new)).unwrap().stream.unwrap();
    for useless in ["null", "NaN", "-Infinity", "\"loud\"", "[]", "1e99"] {
        assert_eq!(stream("-18.5", useless).loudness, None, "{useless}");
        assert_eq!(stream("44100", useless).sample_rate, None, "{useless}");
    }
    assert_eq!(stream("44100", "-1").sample_rate, None);
}

#[test]
fn a_wavenet_layer_is_two_dense_layers() {
    let network = optimize(lowered(fixture("wavenet.nam")).unwrap().network, Storage::F32);
    let graph = &network.graph;
    let on_joins = graph.nodes.iter().filter_map(|node| match &node.op {
        Op::Dense(layer, x) if matches!(graph[*x].op, Op::Concat { .. }) => Some(layer.inputs),
        _ => None,
    });
    assert_eq!(on_joins.collect::<Vec<_>>(), [10, 10, 10, 7, 7, 7]);
}

#[track_caller]
fn assert_refusals(name: &str, cases: &[(&str, &str, &str)]) {
    for (old, new, words) in cases {
        let error = lowered(edited(name, old, new)).err().unwrap_or_default();
        assert!(error.contains(words), "{new}: {error}");
    }
}

#[test]
fn an_input_layer_is_the_only_unknown_one_that_is_skipped() {
    let with_first = |shape: &str| {
        let layer = format!(r#"{{"type": "unknown", "shape": {shape}, "weights": []}}"#);
        edited("grus.json", r#""layers": ["#, &format!(r#""layers": [{layer}, "#))
    };
    assert_eq!(outputs(with_first("[[null, null, 2]]")), outputs(fixture("grus.json")));
    assert!(lowered(with_first("[null, null, 2]")).is_err_and(|it| it.contains("`unknown`")));
}

#[test]
fn each_setting_of_a_capture_is_computed_or_refused() {
    let gated = r#""gated": false"#;
    assert_refusals(
        "wavenet.nam",
        &[
            ("0.7.0", "0.8.0", "version `0.8.0`"),
            ("WaveNet", "CatWaveNet", "architecture `CatWaveNet`"),
            ("Tanh", "Fasttanh", "activation `Fasttanh`"),
            ("Tanh", "PReLU", "lacks `negative_slope`"),
            (r#""Tanh""#, r#"{"type": "Tanh", "gain": 2}"#, "activation.gain`"),
            (r#""Tanh""#, r#"["Tanh"]"#, "1 entries for 3 layers"),
            (r#""head": null"#, r#""head": {}"#, "uses `config.head`"),
            (r#""head": null"#, r#""condition_dsp": {}"#, "uses `config.condition_dsp`"),
            (r#""head": null"#, r#""parametric": {}"#, "key `config.parametric`"),
            (gated, r#""gating_mode": "blended""#, "blended"),
            (gated, r#""groups_input": 3"#, "groups_input`"),
            (gated, r#""groups_input_mixin": 3"#, "groups_input_mixin`"),
            (gated, r#""layer1x1": {"active": true, "groups": 3}"#, "layer1x1.groups`"),
            (gated, r#""head1x1": {"active": true}"#, "head1x1`"),
            (gated, r#""activation_post_film": true"#, "activation_post_film`"),
            (gated, r#""slimmable": {"method": "prune"}"#, "prune"),
            (gated, r#""kernel_sizes": [3, 3, 3]"#, "both"),
            (gated, r#""channels": 3"#, "twice"),
            (r#""condition_size": 1"#, r#""condition_size": 2"#, "not the 1 that it is given"),
            (r#""head_size": 2"#, r#""head_size": 3"#, "adds 2 channels to a head of 3"),
            ("[1, 2, 5]", "[1, 0, 5]", "whole number above 0"),
            ("[1, 2, 5]", "[1, 2.5, 5]", "whole number above 0"),
            ("[1, 2, 5]", "[]", "one with layers"),
            ("0.75]", "0.75, 1]", "has 269 weights, but its `config` needs 268"),
        ],
    );
    assert_refusals(
        "container.nam",
        &[
            (r#""metadata": null"#, r#""sample_rate": 44100"#, "its submodel for 44100 Hz"),
            (r#"{"type": "Softsigmoid"}"#, "null", "whose gate is null"),
            ("[0.5, -0.25]", "[1, 2, 3]", "2 slopes"),
            (r#""max_val": 0.5"#, r#""max_val": -1"#, "above its `max_val`"),
        ],
    );
    assert_refusals("convnet.nam", &[("0.01,", "-9,", "variance that is not above 0")]);
}

#[test]
fn no_layer_of_an_rtneural_model_is_skipped() {
    assert_refusals(
        "convolutions.json",
        &[
            (r#""prelu""#, r#""unknown""#, "type `unknown` in `layers[3]`"),
            (r#""elu""#, r#""gelu""#, "activation `gelu`"),
            (r#""softmax""#, r#""""#, "activation without a name"),
            (r#""groups": 2"#, r#""groups": 4"#, "into 4 groups"),
            (r#""groups": 2"#, r#""groups": 2, "strides": [2]"#, "key `layers[1].strides`"),
            (r#""kernel_size": [3]"#, r#""kernel_size": [2]"#, "[3, 2, 6], not [2, 2, 6]"),
            ("[null, null, 2]", "[null, null, 2, 1]", "4 axes"),
        ],
    );
    assert_refusals(
        "aida.json",
        &[
            (r#""tanh""#, r#""relu""#, "activation `relu` in `layers[0]`"),
            (r#""in_skip": 1"#, r#""in_skip": 2"#, "`in_skip` of 2"),
            (r#""in_gain": -6"#, r#""in_gain": NaN"#, "not a finite number"),
            (r#""in_gain": -6"#, r#""in_gain": 9000"#, "not a gain"),
        ],
    );
    let lengths = |after: usize| {
        let layer =
            r#""type": "conv1d", "kernel_size": 2, "dilation": 1, "weights": [[[[1]], [[2]]]]"#;
        lowered(format!(
            r#"{{"in_shape": [1, 10, 1], "layers": [{{{layer}, "shape": [1, {after}, 1]}}]}}"#
        ))
    };
    assert!(lengths(10).is_ok() && lengths(9).is_ok());
    assert!(lengths(5).is_err_and(|error| error.contains("a stride")));
}

#[test]
fn huge_sizes_meet_a_limit() {
    let many = format!("[{}1]", "1, ".repeat(2_000));
    assert_refusals(
        "wavenet.nam",
        &[
            ("[1, 2, 5]", "[1, 2, 1e18]", "past the limit"),
            ("[1, 2, 5]", "[1000000, 1000000, 1]", "remembers 12000000 values"),
            ("[1, 2, 5]", &many, "1024 layers"),
            (r#""channels": 3"#, r#""channels": 99999999999999999999999"#, "past the limit"),
            (r#""kernel_size": 3"#, r#""kernel_size": 1000000"#, "needs 27000187"),
        ],
    );
    let cells = (r#""hidden_size": 3"#, r#""hidden_size": 1048576"#, "but its `config` needs");
    assert_refusals("lstm.nam", &[cells, (r#""num_layers": 2"#, r#""num_layers": 1e9"#, "limit")]);
}

#[test]
fn damaged_files_never_panic() {
    const WORDS: [&str; 12] =
        ["0", "1", "2", "-1", "65536", "1e38", "null", "true", "[]", "{}", "[[1]]", "NaN"];
    let mut random = fastrand::Rng::with_seed(5);
    for name in MODELS {
        let (original, mut refused) = (fixture(name), 0);
        // Most of a file is weights, so half of the damage aims at the values of keys.
        let values: Vec<usize> = original.match_indices(": ").map(|(at, _)| at + 2).collect();
        for _ in 0..200 {
            let mut file = original.clone().into_bytes();
            let anywhere = random.usize(..file.len());
            match random.u8(..6) {
                0 => file.truncate(anywhere),
                1 => file[anywhere] = random.u8(..),
                2 => drop(file.drain(anywhere..file.len().min(anywhere + random.usize(1..30)))),
                _ => {
                    let start = *random.choice(&values).unwrap();
                    let start = start + original[start..].find(|c| c != '[').unwrap();
                    let end = start + original[start..].find([',', ']', '}']).unwrap();
                    file.splice(start..end, random.choice(WORDS).unwrap().bytes());
                }
            }
            let Ok(model) = lowered(&file).inspect_err(|_| refused += 1) else { continue };
            if let Ok((network, _)) =
                storage::prepare(optimize(model.network, Storage::F32), Default::default())
            {
                schedule_step(&network, Unit::Cell);
            }
        }
        assert!((1..200).contains(&refused), "{name}: {refused} refusals");
    }
}
