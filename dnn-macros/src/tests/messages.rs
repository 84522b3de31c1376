//! Each mistake in tests/messages gets the errors that stand under it, at the tokens named there.
//!
//! To add one, write `=== its_name` and a declaration. `UPDATE_EXPECT=1` fills in the errors.

use std::fs;
use std::rc::Rc;

use dnn_compiler::compile;
use dnn_compiler::error::{Error, Refusal, Site};
use expect_test::expect_file;

use super::data;
use crate::origins::Origins;
use crate::syntax::parse;

fn errors(declarations: &str) -> String {
    let origins = Rc::new(Origins::default());
    let errors: Vec<Error> = parse(declarations.parse().unwrap(), &origins)
        .into_iter()
        .filter_map(|parsed| parsed.and_then(|parsed| compile(&parsed.definition?)).err())
        .collect();
    assert!(!errors.is_empty(), "this compiles: {declarations}");

    let show = |(site, refusal): &(Site, Refusal)| {
        let span = origins.span(*site);
        let place = span.source_text().map_or("the whole call".to_owned(), |text| {
            format!("{}:{} {text}", span.start().line, span.start().column + 1)
        });
        format!("error: {refusal}\n--> {place}\n")
    };
    errors.iter().flat_map(Error::refusals).map(show).collect()
}

fn check(topic: &str) {
    let path = data(&format!("messages/{topic}.txt"));
    let text = format!("\n{}", fs::read_to_string(&path).unwrap());
    let answered = |case: &str| {
        let (name, rest) = case.split_once('\n').unwrap();
        let declarations = rest.split("\n---\n").next().unwrap().trim_end();
        format!("=== {name}\n{declarations}\n---\n{}", errors(declarations))
    };
    let cases: Vec<String> = text.split("\n=== ").skip(1).map(answered).collect();
    assert!(!cases.is_empty(), "{topic} has no cases");
    expect_file![path].assert_eq(&cases.join("\n"));
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            check(stringify!($topic));
        }
    )*};
}

topics!(archives binding files json keras limits onnx onnx_chain onnx_streams options samples steps syntax temporal tflite);
