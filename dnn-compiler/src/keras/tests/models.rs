//! Each model against the outputs that Keras gave.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{folder, lower, open};
use crate::declaration::{ForInput, Located, Options};
use crate::describe::layers;
use crate::error::Site;
use crate::graph::Sequence;
use crate::import::Import;
use crate::testing::optimize;

const TOLERANCE: f64 = 1e-5;

fn located<T>(value: T) -> Located<T> {
    Located { value, site: Site::default() }
}

fn options(case: &Value) -> Options {
    let name = |name: &Value| located(name.as_str().unwrap().to_owned());
    let pair = |pair: &Value| ForInput { name: name(&pair[0]), given: name(&pair[1]) };
    Options {
        time: case["time"].as_u64().map(|axis| located(axis as usize)),
        state: case["state"].as_array().map(|pairs| located(pairs.iter().map(pair).collect())),
        ..Options::default()
    }
}

/// The names of the outputs that differ from Keras's, before or after optimization. The count of
/// parameters must agree too.
fn differences(import: Import, case: &Value) -> Vec<String> {
    let rows = |key| serde_json::from_value::<Vec<Vec<f64>>>(case[key].clone()).unwrap();
    let names = import.outputs.iter().flat_map(|port| vec![&port.name; port.width]);
    let mut differing = Vec::new();
    let params: usize = layers(&import.network, import.modules).iter().map(|row| row.params).sum();
    if case["params"] != params {
        differing.push(format!("{params} parameters, not {}", case["params"]));
    }
    for network in [optimize(import.network.clone()), import.network] {
        let mut sequence = Sequence::from_rest(&network);
        for (input, expected) in rows("inputs").iter().zip(rows("outputs")) {
            let found = sequence.step(input).unwrap();
            assert_eq!(found.len(), expected.len(), "{}", case["file"]);
            let agrees = |(a, b): (&f64, f64)| (a - b).abs() <= TOLERANCE * b.abs().max(1.0);
            let verdicts = found.iter().zip(expected).map(agrees).zip(names.clone());
            differing.extend(verdicts.filter(|(agrees, _)| !agrees).map(|(_, name)| name.clone()));
        }
    }
    differing.sort();
    differing.dedup();
    differing
}

/// The case of this file in a folder.
pub fn case(folder: &Path, file: &str) -> Value {
    cases(folder).into_iter().find(|case| case["file"] == file).unwrap()
}

fn cases(folder: &Path) -> Vec<Value> {
    serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap()
}

/// What is wrong with the result for a file.
pub fn failure(bytes: &[u8], case: &Value) -> Option<String> {
    let result = open(bytes).and_then(|model| lower(model, &options(case)));
    let failure = match (result, case["refusal"].as_str()) {
        (Ok(import), None) => {
            Some(differences(import, case).join(", ")).filter(|it| !it.is_empty())
        }
        (Ok(_), Some(words)) => Some(format!("accepted, instead of: {words}")),
        (Err(error), words) => words.is_none_or(|words| !error.contains(words)).then_some(error),
    };
    failure.map(|failure| format!("{}: {failure}", case["file"]))
}

fn assert_all_pass(folder: &Path) {
    let check = |case: &Value| {
        failure(&fs::read(folder.join(case["file"].as_str().unwrap())).unwrap(), case)
    };
    let cases = cases(folder);
    let failures: Vec<String> = cases.iter().filter_map(check).collect();
    assert!(cases.len() > 20 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn keras_2_agrees() {
    assert_all_pass(&folder().join("keras_2"));
}

#[test]
fn keras_3_agrees() {
    assert_all_pass(&folder().join("keras_3"));
}

#[test]
#[ignore = "needs a folder that generate.py has filled, in DNN_KERAS"]
fn a_wider_draw_agrees() {
    assert_all_pass(&PathBuf::from(std::env::var("DNN_KERAS").unwrap()));
}
