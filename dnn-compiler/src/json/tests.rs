//! JSON as a weight file, which goes through all that the audio models' readers use.

use super::Document;
use crate::limits::json::{BYTES, ENTRIES, NESTING};
use crate::tensors::{self, StoredData, Writer};

fn tensors(text: &str) -> Vec<(String, Vec<usize>, Vec<f32>)> {
    let file = tensors::read("file", text.as_bytes()).unwrap_or_else(|refusal| panic!("{refusal}"));
    let parts = |tensor: tensors::StoredTensor| match tensor.data {
        StoredData::Float(numbers) => (tensor.name, tensor.shape, numbers.to_vec()),
        other => panic!("{other:?}"),
    };
    file.tensors.into_iter().map(parts).collect()
}

fn names(text: &str) -> Vec<String> {
    tensors(text).into_iter().map(|(name, ..)| name).collect()
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let cause = tensors::read("file.JSON", text.as_bytes()).unwrap_err().cause;
    assert!(cause.contains(words) && cause.len() < 1_000, "{cause}");
}

#[test]
fn lists_become_tensors_in_row_major_order() {
    let found = tensors("{\"net\": {\"w\" : [ [[1 ,2.5]],\r\n\t[[-3E0, 4e-1 ]] ] }}");
    assert_eq!(found, [("net.w".into(), vec![2, 1, 2], vec![1.0, 2.5, -3.0, 0.4])]);
    assert_eq!(names(r#"[{"W": [1]}, {"W": [2]}]"#), ["0.W", "1.W"]);
}

#[test]
fn numbers_are_rounded_once() {
    // Through `f64`, the first two land on a tie, and then on the wrong side of it.
    let cases = [
        ("7.038531e-26", 0x15ae_43fd),
        ("1.00000005960464477539062500000001", 0x3f80_0001),
        ("16777217", 0x4b80_0000),
        ("100000000000000000000000000000000000000", 0x7e96_7699),
        ("1.401298464324817e-45", 1),
        ("1e-400", 0),
        ("-0", 0x8000_0000),
    ];
    for (text, bits) in cases {
        assert_eq!(tensors(&format!("{{\"w\": [{text}]}}"))[0].2[0].to_bits(), bits, "{text}");
    }
}

#[test]
fn pythons_words_are_numbers_only_outside_strings() {
    let found = tensors(r#"{"NaN \" -Infinity": [NaN,-Infinity, Infinity], "esr": NaN}"#);
    assert_eq!(format!("{found:?}"), r#"[("NaN \" -Infinity", [3], [NaN, -inf, inf])]"#);
}

#[test]
fn settings_are_no_tensors_but_lone_parameters_are() {
    let settings = r#""epoch": 3, "name": "a", "on": true, "off": null, "tags": ["x"], "e": []"#;
    let text = format!(r#"{{{settings}, "weight_decay": 0.1, "W1": [[1]], "b1": 2}}"#);
    assert_eq!(names(&text), ["W1", "b1"]);
    assert_eq!(names(r#"{"fc.weight": [[1]], "gain": 2}"#), ["fc.weight", "gain"]);
}

#[test]
fn a_bias_of_strings_does_not_go_missing() {
    for (bias, weight) in
        [("fc.bias", "fc.weight"), ("bias_ih_l0", "weight_ih_l0"), ("beta", "gamma")]
    {
        let text = format!(r#"{{"{bias}": ["NA", 0.5], "{weight}": [1, 2]}}"#);
        let file = tensors::read("file", text.as_bytes()).unwrap();
        assert_eq!(file.tensors[0].data, StoredData::Other("non-numeric"), "{bias}");
    }
}

#[test]
fn joined_keys_are_not_pytorchs_names() {
    let writer = |text: &str| tensors::read("file", text.as_bytes()).unwrap().writer;
    assert_eq!(writer(r#"{"fc": {"weight": [[1]]}}"#), Writer::Handwritten);
    assert_eq!(writer(r#"{"model": {"fc.weight": [[1]]}}"#), Writer::Unknown);
}

#[test]
fn lists_that_are_no_tensor_are_refused() {
    for list in ["[[1], [2, 3]]", "[[1], 2]", "[1, [2]]", "[1, []]", "[[1], []]", "[[1], [[]]]"] {
        assert_refused(&format!("{{\"w\": {list}}}"), "unequal lengths or depths in `w`");
    }
    for list in ["[1, null]", "[null, 0.5]", "[1, \"2]\"]", "[1, true]", "[1, {\"a\": 1}]"] {
        assert_refused(&format!("{{\"w\": {list}}}"), "in `w` is not a number");
    }
    assert_refused(r#"{"w": [[0, 1e39]]}"#, "1e39 at [0, 1] in `w` is beyond the range of f32");
    assert_refused(r#"{"w": [1], "w": [2]}"#, "`w` twice");
    assert_refused(r#"{"a.w": [1], "a": {"w": [2]}}"#, "two tensors named `a.w`");
    assert_refused("[[1, 2]]", "no names");
    assert_refused("{\"w\": [1,]}", "line 1 column 10");
    assert_refused("weights", "not JSON");
}

#[test]
fn a_model_among_others_is_no_weight_file() {
    assert_refused(r#"{"low": {"in_shape": [1], "layers": []}}"#, "`low` is an RTNeural model");
}

#[test]
fn hostile_files_meet_a_limit() {
    let nested = |open: &str, close: &str, depth| {
        format!("{{\"w\": {}[1]{}}}", open.repeat(depth), close.repeat(depth))
    };
    assert_refused(&nested("[", "]", 200_000), "more than 64 axes");
    assert_refused(&nested("[", "", 200_000), "not JSON");
    assert_refused(&nested("{\"a\":", "}", 10_000), "nests deeper");
    assert_eq!(names(&nested("{\"a\":", "}", NESTING - 1)).len(), 1);
    assert_refused(&format!("[{}{{}}]", "{},".repeat(ENTRIES)), "65536 entries");
    assert_refused(&format!("{{\"{}\": [1]}}", "k".repeat(2_000)), "1024 bytes");
    assert!(Document::parse(&vec![0; BYTES + 1]).is_err_and(|it| it.cause.contains("128 MiB")));
}
