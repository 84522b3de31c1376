//! What the macro writes. `UPDATE_EXPECT=1` rewrites the snapshots in tests/expansions.

use expect_test::expect_file;
use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use quote::quote;
use syn::Lit;

use super::data;

fn expand(declaration: &str) -> TokenStream {
    let expansion = crate::expand(
        &crate::Target { runtime: quote!(dnn_runtime), is_optimized: true },
        declaration.parse().unwrap(),
    );
    assert!(!expansion.to_string().contains("compile_error"), "{expansion}");
    expansion
}

/// Replaces each byte string by a note of its length.
fn without_bytes(tokens: TokenStream) -> TokenStream {
    let shorten = |token| match token {
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), without_bytes(group.stream())).into()
        }
        TokenTree::Literal(literal) => match Lit::new(literal.clone()) {
            Lit::ByteStr(bytes) => {
                Literal::byte_string(format!("<{} bytes>", bytes.value().len()).as_bytes()).into()
            }
            _ => literal.into(),
        },
        token => token,
    };
    tokens.into_iter().map(shorten).collect()
}

fn assert_snapshot(name: &str, declaration: &str) {
    let code = without_bytes(expand(declaration)).to_string();
    let file = syn::parse_str(&code.replace("dnn_runtime :: __private :: ", "")).unwrap();
    let note = "Without the bytes of weights, and without `dnn_runtime::__private::` in paths.";
    let text = format!("// {declaration}\n// {note}\n\n{}", prettyplease::unparse(&file));
    expect_file![data(&format!("expansions/{name}.txt"))].assert_eq(&text);
}

#[test]
fn a_chain_whose_weights_are_values() {
    assert_snapshot("values", "struct Net<2 => relu 3 => linear 1>;");
}

#[test]
fn an_embedded_chain() {
    let declaration =
        r#"struct Net<2 => gelu 3 => linear 2> = "../tests/fixtures/check/model.npz";"#;
    assert_snapshot("embedded", declaration);
}

#[test]
fn a_model_with_a_loop_over_rows() {
    assert_snapshot("rows", r#"struct Net = "../tests/fixtures/rows/dense_40.onnx";"#);
}

#[test]
fn the_statements_in_the_architecture_page_are_the_real_ones() {
    let declaration =
        r#"struct Tiny<2 => relu 3 => softmax 2> = "../tests/fixtures/check/model.npz";"#;
    let compact = |text: &str| text.replace(char::is_whitespace, "").replace(",}", "}");
    let code = compact(&expand(declaration).to_string()).replace("dnn_runtime::__private::", "");
    let page = compact(&std::fs::read_to_string(data("../docs/architecture.md")).unwrap());
    let statements: Vec<&str> = page.split("statement!(batch,frame,").skip(1).collect();
    assert_eq!(statements.len(), 4);
    for statement in statements {
        let (kernel, _) = statement.split_once(");").unwrap();
        assert!(code.contains(kernel), "{kernel} is not in {code}");
    }
}

#[test]
fn a_raw_name_is_as_good_as_a_plain_one() {
    let target = crate::Target { runtime: quote!(dnn_runtime), is_optimized: true };
    for chain in ["2 => linear 1", "2 => gru 1", "2 => mistake 1"] {
        let [plain, raw, keyword] = ["Net", "r#Net", "r#type"].map(|name| {
            crate::expand(&target, format!("struct {name}<{chain}>;").parse().unwrap())
        });
        let raw = raw.to_string();
        assert_eq!(raw.replace("r#Net", "Net"), plain.to_string(), "{chain}");
        assert!(!raw.contains("r#NetState"), "`Debug` would print the prefix");
        syn::parse2::<syn::File>(keyword).unwrap();
    }
}

fn count(tokens: TokenStream) -> usize {
    let inside =
        |token| if let TokenTree::Group(group) = token { count(group.stream()) } else { 0 };
    tokens.into_iter().map(|token| 1 + inside(token)).sum()
}

/// The length of the text, in which the bytes of a table still have their `\x`.
fn without_digits(text: &str) -> usize {
    text.chars().filter(|character| !matches!(character, '0'..='9' | ' ')).count()
}

#[test]
fn ten_times_the_rows_take_no_more_code() {
    for model in ["dense", "softmax", "matmul", "lookup", "transpose", "reduce", "cumsum"] {
        let [few, many] = [40, 400].map(|rows| {
            expand(&format!(r#"struct Net = "../tests/fixtures/rows/{model}_{rows}.onnx";"#))
        });
        // A table that grew would be one token, but a longer one. Numbers only gain a digit.
        let [short, long] = [&few, &many].map(|tokens| without_digits(&tokens.to_string()));
        assert_eq!(short, long, "{model}");
        assert_eq!(count(few), count(many), "{model}");
    }
}
