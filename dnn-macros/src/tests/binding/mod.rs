//! Binds tensors that are built in memory. tests/binding has the frameworks' own files.

mod advice;
mod names;
mod order;
mod search;
mod temporal;

use dnn_compiler::bind::{Bound, bind, chain_needed};
use dnn_compiler::declaration::Definition;
use dnn_compiler::tensors::{StoredData, StoredTensor, TensorFile, Writer};

use super::definition;

/// Tensors of ones from a list such as `W1:4x3 b1:4 loss:`, where the last is a scalar.
fn tensors(list: &str) -> Vec<StoredTensor> {
    let tensor = |item: &str| {
        let (name, shape) = item.rsplit_once(':').unwrap();
        let shape: Vec<usize> = shape.split_terminator('x').map(|n| n.parse().unwrap()).collect();
        let data = StoredData::Float(vec![1.0; shape.iter().product()].into());
        StoredTensor { name: name.to_owned(), shape, data }
    };
    list.split_whitespace().map(tensor).collect()
}

/// Tensors that are only numbered, from a list of shapes.
fn numbered(shapes: &str) -> String {
    shapes.split(' ').enumerate().map(|(number, shape)| format!("arr_{number}:{shape} ")).collect()
}

/// `declaration` is a chain, and perhaps options after a `;`. An error is all its messages.
fn attempt(declaration: &str, tensors: &[StoredTensor], writer: Writer) -> Result<Bound, String> {
    let (chain, options) = declaration.split_once(';').unwrap_or((declaration, ""));
    let text = format!(r#"{chain} = "file", {options}"#);
    let bound = definition(&text).and_then(|definition| match definition {
        Definition::File(Some(chain), file) => {
            bind(&chain, &file, &TensorFile { tensors: tensors.to_vec(), writer, policy: None })
        }
        Definition::File(None, file) => Err(chain_needed(&file, tensors, writer)),
        Definition::Values(_) => panic!("{text} has no file"),
    });
    bound.map_err(|error| error.to_string())
}

/// The first tensor of each step, with spaces between.
#[track_caller]
fn order(declaration: &str, list: &str) -> String {
    let bound = attempt(declaration, &tensors(list), Writer::Numpy);
    let modules = bound.unwrap_or_else(|error| panic!("{list}: {error}")).binding.layers;
    modules.iter().map(|module| module.tensors[0].as_str()).collect::<Vec<_>>().join(" ")
}

/// The messages, which must have each of `phrases`.
#[track_caller]
fn refusal(declaration: &str, list: &str, phrases: &[&str]) -> String {
    let Err(error) = attempt(declaration, &tensors(list), Writer::Numpy) else {
        panic!("{declaration} accepts {list}");
    };
    assert!(phrases.iter().all(|phrase| error.contains(phrase)), "{error}lacks one of {phrases:?}");
    error
}

#[test]
fn one_bias_more_than_the_limit_on_parameters_is_refused() {
    let limit = ["more than the limit of 33554432 parameters"];
    refusal("16_384 => linear 2_048", "0.weight:2048x16384 0.bias:2048", &limit);
}
