//! Whatever the file holds, the result is a graph that runs or an error with help.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{SavedModel, fixture, lower, open};
use crate::declaration::Options;
use crate::graph::Sequence;
use crate::testing::optimize;

fn is_accepted(model: Result<SavedModel, String>) -> bool {
    match model.and_then(|model| lower(model, &Options::default())) {
        Ok(import) => {
            let network = optimize(import.network);
            let outputs = Sequence::from_rest(&network).step(&vec![0.5; network.inputs()]).unwrap();
            assert_eq!(outputs.len(), import.outputs.iter().map(|port| port.width).sum::<usize>());
            true
        }
        Err(error) => {
            assert!(error.contains("\nhelp: "), "{error}");
            false
        }
    }
}

/// The floors keep either outcome from going untested.
#[track_caller]
fn assert_both_outcomes(rounds: usize, mut damaged: impl FnMut() -> Result<SavedModel, String>) {
    let accepted = (0..rounds).filter(|_| is_accepted(damaged())).count();
    assert!((rounds / 20..rounds * 19 / 20).contains(&accepted), "{accepted} of {rounds}");
}

#[test]
fn damaged_hdf5() {
    let mut random = Rng::with_seed(1);
    for file in ["keras_2/classifier.h5", "keras_3/stateful.h5"] {
        let original = fixture(file);
        assert_both_outcomes(300, || {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..6) {
                let (place, length) = (random.usize(..bytes.len() - 8), random.usize(1..=8));
                let source = random.usize(..bytes.len() - 8);
                match random.u8(..3) {
                    0 => bytes[place..place + length].fill(random.choice([0, 0x7f, 0xff]).unwrap()),
                    1 => bytes.copy_within(source..source + length, place),
                    _ => bytes[place] = random.u8(..),
                }
            }
            open(&bytes)
        });
    }
}

/// The JSON pointer of each value in the tree that a layer may compute with.
fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children.into_iter().filter(|(key, _)| !key.ends_with("_initializer")) {
        pointers(child, format!("{pointer}/{key}"), found);
    }
    found.push(pointer);
}

#[test]
fn damaged_descriptions() {
    let odd =
        json!([null, true, -1, 0, 1, 2, 3, -2, 2147483647, 1e300, 0.5, "", [], [0], [[]], {}]);
    let odd = odd.as_array().unwrap();
    let mut random = Rng::with_seed(2);
    for file in [
        "keras_3/activations.keras",
        "keras_2/sliding_1d.keras",
        "keras_3/sliding_2d.keras",
        "keras_2/norms.keras",
        "keras_3/recurrent.keras",
        "keras_3/products.keras",
        "keras_2/operations.keras",
        "keras_3/operations.keras",
        "keras_2/nested.h5",
    ] {
        let (original, mut places) = (open(&fixture(file)).unwrap(), Vec::new());
        pointers(&original.config, String::new(), &mut places);
        assert_both_outcomes(60, || {
            let mut model = original.clone();
            let other = original.config.pointer(random.choice(&places).unwrap());
            let value = if random.u8(..4) == 0 { other } else { random.choice(odd) };
            *model.config.pointer_mut(random.choice(&places).unwrap()).unwrap() =
                value.unwrap().clone();
            Ok(model)
        });
    }
}
