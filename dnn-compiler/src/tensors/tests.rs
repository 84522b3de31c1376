//! The readers on files that NumPy, PyTorch and safetensors wrote, and on files built to hurt.

use std::fs;
use std::path::PathBuf;

use super::{Format, StoredData, StoredTensor, Writer};
use crate::error::Refusal;

fn folder() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "..", "tests", "fixtures", "files"].iter().collect()
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(folder().join(name)).unwrap()
}

fn read(path: &str, bytes: &[u8]) -> Result<Vec<StoredTensor>, Refusal> {
    super::read(path, bytes).map(|file| file.tensors)
}

fn writer(name: &str) -> Writer {
    super::read("file", &fixture(name)).unwrap().writer
}

/// Reads under a name that says nothing about the format.
fn tensors(name: &str) -> Vec<StoredTensor> {
    read("file", &fixture(name)).unwrap_or_else(|refusal| panic!("{name}: {refusal}"))
}

fn names(tensors: &[StoredTensor]) -> Vec<&str> {
    tensors.iter().map(|tensor| tensor.name.as_str()).collect()
}

#[track_caller]
fn assert_refused(bytes: &[u8], words: &str) {
    let cause = read("file", bytes).unwrap_err().cause;
    assert!(cause.starts_with("file ") && cause.contains(words), "{cause}");
}

#[test]
fn every_type_is_read_from_every_variant_of_every_format() {
    let numpy = ["", "_compressed", "_big_endian_fortran", "_zip64", "_version_2", "_version_3"];
    let numpy = numpy.map(|variant| (format!("types{variant}.npz"), 15));
    let torch = [".safetensors", ".pt", "_legacy.pt", "_no_checksums.pt", "_big_endian.pt"];
    let torch = torch.map(|variant| (format!("types{variant}"), 16));
    let matrix = |factor: f32| [0.0, 1.0, 2.0, 3.0, 4.0, 100.0].map(|x| x * factor).into();

    for (file, count) in numpy.into_iter().chain(torch) {
        let tensors = tensors(&file);
        assert_eq!(tensors.len(), count, "{file}");
        for StoredTensor { name, shape, data } in tensors {
            let expected = match name.as_str() {
                "bool" => (vec![2], StoredData::Integer([1.0, 0.0].into())),
                "complex" => (vec![1], StoredData::Other("complex")),
                "scalar" => (vec![], StoredData::Float([7.0].into())),
                "empty" => (vec![0, 3], StoredData::Float([].into())),
                _ if name.starts_with("uint") => (vec![2, 3], StoredData::Integer(matrix(1.0))),
                _ if name.starts_with("int") => (vec![2, 3], StoredData::Integer(matrix(-1.0))),
                _ => (vec![2, 3], StoredData::Float(matrix(-0.25))),
            };
            assert_eq!((shape, data), expected, "{name} in {file}");
        }
    }
}

#[test]
fn views_hold_what_pytorch_says_they_do() {
    let expected = tensors("views.npz");
    assert_eq!(tensors("views.pt"), expected);
    assert_eq!(tensors("fortran.npz")[..], expected[expected.len() - 1..]);
}

#[test]
fn checkpoints_are_flattened_under_every_protocol() {
    for variant in ["1", "2", "3", "4", "5", "legacy_1", "legacy_2", "legacy_4"] {
        let tensors = tensors(&format!("checkpoint_{variant}.pt"));
        let expected = [
            "by_step.-70000",
            "by_step.1099511627776",
            "history.1.1",
            "model.bias",
            "model.weight",
            "optimizer.state.0.momentum_buffer",
            "optimizer.state.1.momentum_buffer",
            "statistics.0",
            "statistics.1",
            "statistics.2",
        ];
        assert_eq!(names(&tensors), expected, "{variant}");
        assert_eq!(tensors[3].data, StoredData::Float([3.0].into()), "{variant}");
        assert_eq!(tensors[4].data, StoredData::Float([1.0, 2.0].into()), "{variant}");
        assert_eq!(tensors[7].data, StoredData::Float([1.0, 2.0, 3.0, -4.0].into()), "{variant}");
        assert_eq!(tensors[8].data, StoredData::Float([0.0, 2.0].into()), "{variant}");
    }
}

#[test]
fn a_pickled_module_is_refused_unless_weights_are_beside_it() {
    assert_eq!(names(&tensors("module_beside_weights.pt")), ["state.bias", "state.weight"]);
    assert_refused(&fixture("module_in_checkpoint.pt"), "whole pickled module");
}

#[test]
fn a_bias_of_any_kind_is_read_or_listed() {
    for file in ["biases_2.pt", "biases_5.pt"] {
        let tensors = tensors(file);
        assert_eq!(tensors.len(), 2 * 31, "{:?}", names(&tensors));
        for StoredTensor { name, data, .. } in tensors.iter().filter(|t| t.name.ends_with(".b")) {
            match data {
                StoredData::Float(bias) => {
                    assert!(name.starts_with("float") && **bias == [3.0], "{name}")
                }
                StoredData::Integer(bias) => {
                    assert!(name.contains("int") && **bias == [3.0], "{name}")
                }
                StoredData::Other(_) => assert!(name.starts_with("other"), "{name}"),
            }
        }
    }
}

#[test]
fn a_value_counts_where_its_name_or_place_is_a_weights() {
    let tensors = tensors("places.pt");
    let mut found = names(&tensors);
    found.retain(|name| !name.ends_with(".model.weight"));
    let expected = "above.output_bias above.x_mean above.x_std attribute.head by_role.biases.out \
        by_role.weights.out computed.W computed.c listed.0 listed.1 lists.W1 lists.b1 lists.gamma1 \
        lists.w2 module.head parallel.0.0 parallel.0.1 parallel.1.0 parallel.1.1 ragged.0 ragged.1 \
        scaler.scaler";
    assert_eq!(found.join(" "), expected);
    assert_refused(&fixture("object.pt"), "in an object that only Python can load");
}

#[test]
fn the_records_of_a_training_are_no_tensors() {
    assert_eq!(names(&tensors("records.pt")), ["model.bias", "model.weight"]);
    assert_eq!(names(&tensors("records_flat.pt")), ["W1", "b1"]);
}

#[test]
fn arrays_under_the_key_weight_are_not_pytorchs() {
    for file in ["own_arrays.pt", "own_lists_legacy.pt"] {
        assert_eq!(names(&tensors(file)), ["layer1.weight"]);
        assert_eq!(writer(file), Writer::Handwritten, "{file}");
    }
    for file in ["state_dict_as_arrays.pt", "checkpoint_2.pt", "checkpoint_legacy_2.pt"] {
        assert_eq!(writer(file), Writer::Pytorch, "{file}");
    }
}

#[test]
fn unusual_tensors_are_listed_without_numbers() {
    let found: Vec<_> = tensors("unusual.pt").into_iter().map(|t| (t.shape, t.data)).collect();
    let expected = [
        (vec![2], "float8 or narrower"),
        (vec![2], "meta"),
        (vec![1], "lazily negated"),
        (vec![2, 2], "sparse"),
    ];
    assert_eq!(found, expected.map(|(shape, kind)| (shape, StoredData::Other(kind))));
}

/// A legacy PyTorch file around this pickle, with a storage `0` of these numbers.
fn legacy(pickle: &[u8], storage: &[f32]) -> Vec<u8> {
    let mut file = [b"L119547037146038801333356L\n.N.N.", pickle, b".]"].concat();
    file.extend(if storage.is_empty() { &b"."[..] } else { b"U\x010a." });
    file.extend((storage.len() as u64).to_le_bytes());
    file.extend(storage.iter().flat_map(|number| number.to_le_bytes()));
    file
}

/// The pickle of a vector in storage `0`.
fn vector(offset: i64, length: i64, stride: i64) -> Vec<u8> {
    let storage = "(U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x00NtQ";
    let view = format!("I{offset}\n(I{length}\nt(I{stride}\nt");
    format!("ctorch._utils\n_rebuild_tensor\n({storage}{view}tR").into()
}

#[test]
fn python_2_ordered_dicts_are_read() {
    let pickle = [b"ccollections\nOrderedDict\n(((U\x01w", &*vector(1, 2, 1), b"lltR"].concat();
    let expected = StoredTensor {
        name: "w".into(),
        shape: vec![2],
        data: StoredData::Float([2.0, 3.0].into()),
    };
    assert_eq!(read("file", &legacy(&pickle, &[1.0, 2.0, 3.0])), Ok(vec![expected]));
}

#[test]
fn views_stay_within_their_storage() {
    let file = |vector: Vec<u8>| legacy(&[b"]", &*vector, b"a"].concat(), &[1.0, 2.0, 3.0]);
    assert!(read("file", &file(vector(0, 2, 2))).is_ok());
    for (offset, length, stride) in [(1, 2, 2), (0, 4, 1), (i64::MAX, 1, 1), (0, 9, i64::MAX)] {
        assert_refused(&file(vector(offset, length, stride)), "cannot hold");
    }
    assert_refused(&file(vector(2, 2, -1)), "not a valid tensor");
}

#[test]
fn repetition_is_limited() {
    let repeated = |times, storage: &[f32]| {
        let vector = vector(0, storage.len() as i64, 1);
        legacy(&[b"(", &*vector, b"q\0", &b"h\0".repeat(times), b"l"].concat(), storage)
    };
    assert_refused(&repeated(1_000, &[1.0; 100_000]), "expands to more than its limit");
    assert_refused(&repeated(70_000, &[1.0]), "limit of 65536 tensors");

    let long_key = [b"}X\xd0\x07\0\0", &[b'k'; 2_000][..], &vector(0, 1, 1), b"s"].concat();
    assert_refused(&legacy(&long_key, &[1.0]), "name over the limit");
    // Each list holds the one before it twice, and the last is called a weight.
    let doubling = [&b"}U\x01WK\x01"[..], &b"q\0h\0\x86".repeat(50), b"s"].concat();
    assert_refused(&legacy(&doubling, &[]), "limit of 4194304 objects");
    assert_refused(&legacy(&b"N0".repeat(1 << 21), &[]), "opcodes");
}

#[test]
fn depth_does_not_overflow_the_stack() {
    let tuples = [&b"N"[..], &[0x85; 500_000]].concat();
    assert_refused(&legacy(&tuples, &[]), "nests objects deeper");
    let foreign = [&b"cm\nC\n"[..], &tuples, b"R"].concat();
    assert_refused(&legacy(&foreign, &[]), "holds no tensors");

    let header = format!("{{\"a\":{}", "[".repeat(100_000));
    assert_refused(&safetensors(&header, &[]), "in its header");
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn safetensors_headers_must_describe_their_data() {
    let file = |entries: &[(&str, u64, u64)], data: &[u8]| {
        let entries = entries.iter().map(|(name, start, end)| {
            let length = end - start;
            format!(
                r#""{name}":{{"dtype":"U8","shape":[{length}],"data_offsets":[{start},{end}]}}"#
            )
        });
        safetensors(&format!("{{{}}}", entries.collect::<Vec<_>>().join(",")), data)
    };
    assert_refused(&file(&[("a", 0, 1), ("b", 2, 3)], &[1, 2, 3]), "invalid offset");
    assert_refused(&file(&[("a", 0, 1), ("a", 1, 2)], &[1, 2]), "two tensors named `a`");
    assert_refused(&file(&[("a", 0, 1), ("a", 0, 1)], &[1]), "two tensors named `a`");
    assert_refused(&file(&[("a", 0, 1)], &[1, 2]), "is damaged");
    let (names, part) = (["a", "b", "c", "d", "e", "f", "g", "h"], u64::MAX / 8);
    let huge: Vec<_> = (0..).zip(names).map(|(i, name)| (name, i * part, (i + 1) * part)).collect();
    assert_refused(&file(&huge, &[]), "is truncated");

    let one = |fields: &str| {
        safetensors(&format!(r#"{{"__metadata__":null,"a":{{{fields}}}}}"#), &[0; 4])
    };
    assert!(
        read("file", &one(r#""dtype":"F32","shape":[],"data_offsets":[0,4],"more":1"#)).is_ok()
    );
    for fields in [
        r#""dtype":"F16","shape":[1],"data_offsets":[0,4]"#,
        r#""dtype":"F33","shape":[1],"data_offsets":[0,4]"#,
        r#""dtype":"F32","shape":[-1],"data_offsets":[0,4]"#,
        r#""dtype":"F32","shape":[1],"data_offsets":[4,0]"#,
        r#""dtype":"F32","shape":[1],"data_offsets":[0,4,4]"#,
        r#""dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,4]"#,
        r#""dtype":"F32","dtype":"I32","shape":[1],"data_offsets":[0,4]"#,
        r#""dtype":"F32","data_offsets":[0,4]"#,
    ] {
        assert_refused(&one(fields), "in its header, `a` lacks");
    }
}

#[test]
fn broken_json_in_a_header_is_placed_and_printable() {
    let cause = read("file", &safetensors("{\"a\\\x1b\":1}", &[])).unwrap_err().cause;
    assert!(cause.contains("broken at byte 5") && !cause.contains('\x1b'), "{cause:?}");
}

#[test]
fn a_header_length_is_not_taken_for_another_format() {
    // These lengths start as a pickle does, and as an ONNX model does.
    for length in [0x0280, 0x0108] {
        let header = r#"{"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}"#;
        let file = safetensors(&format!("{header:length$}"), &[1]);
        assert!(read("model.onnx", &file).is_ok() && !is_onnx("model.onnx", &file));
    }
}

#[test]
fn onnx_is_known_by_its_content_and_else_by_its_extension() {
    for path in ["model", "model.bin", "model.pt"] {
        assert!(is_onnx(path, b"\x08\x0a\x12\x07pytorch"));
        assert!(!is_onnx(path, b"damaged"));
    }
    assert!(is_onnx("model.onnx", b"damaged") && is_onnx("MODEL.ONNX", b"\x08"));
    assert!(!is_onnx("model.onnx", &fixture("types.npz")));
}

const SAMPLES: [&str; 14] = [
    "../archives/recurrent.pt",
    "../archives/traced.pt",
    "../archives/sac.zip",
    "biases_5.pt",
    "places.pt",
    "types.safetensors",
    "types.npz",
    "types_zip64.npz",
    "types_big_endian_fortran.npz",
    "views.pt",
    "checkpoint_4.pt",
    "types_legacy.pt",
    "checkpoint_legacy_1.pt",
    "checkpoint_legacy_4.pt",
];

#[test]
fn truncated_files_are_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in SAMPLES {
        let file = fixture(name);
        let lengths = (0..40).chain(file.len() - 40..file.len());
        for length in lengths.chain((0..100).map(|_| random.usize(..file.len()))) {
            assert!(read("file", &file[..length]).is_err(), "{name} cut to {length} bytes");
        }
    }
}

#[test]
fn a_flipped_bit_in_an_archive_is_refused_or_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(2);
    for name in ["views.npz", "fortran.npz", "views.pt"] {
        let (file, expected) = (fixture(name), tensors(name));
        for _ in 0..1_500 {
            let (mut file, place) = (file.clone(), random.usize(..file.len()));
            file[place] ^= 1 << random.u8(..8);
            let unchanged = read("file", &file).ok().is_none_or(|found| found == expected);
            assert!(unchanged, "{name} at byte {place}");
        }
    }
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let hdf5 = cfg!(feature = "keras").then_some("../keras/keras_3/own.weights.h5");
    for name in SAMPLES.into_iter().chain(["../json/guitarml.json"]).chain(hdf5) {
        let mut original = fixture(name);
        // Without checksums, the damage reaches the parsers behind them.
        for place in 0..original.len() {
            if original[place..].starts_with(b"PK\x01\x02") {
                original[place + 16..place + 20].fill(0);
            }
        }
        let mut refused = 0;
        for _ in 0..600 {
            let mut file = original.clone();
            for _ in 0..random.usize(1..4) {
                let (place, length) = (random.usize(..file.len() - 8), random.usize(1..=8));
                let (span, source) = (place..place + length, random.usize(..file.len() - 8));
                match random.u8(..5) {
                    0 => file[span].fill(random.choice([0, 0x7f, 0xff, b'9']).unwrap()),
                    1 => file.copy_within(source..source + length, place),
                    2 => drop(file.drain(span)),
                    _ => file[place] = random.u8(..),
                }
            }
            let Ok(tensors) = read("file", &file).inspect_err(|_| refused += 1) else { continue };
            for StoredTensor { shape, data, .. } in tensors {
                if let StoredData::Float(numbers) | StoredData::Integer(numbers) = data {
                    assert_eq!(numbers.len(), shape.iter().product::<usize>(), "{name}");
                }
            }
        }
        assert!((1..600).contains(&refused), "{name}: {refused} refusals");
    }
}

fn is_onnx(path: &str, bytes: &[u8]) -> bool {
    Format::of(path, bytes) == Format::Onnx
}
