//! The table of what the macro understood, for rustdoc and for `Display`.

use proc_macro2::TokenStream;
use quote::quote;

use dnn_compiler::constants::Count;
use dnn_compiler::files::SourceFile;
use dnn_compiler::table::TableRow;
use dnn_compiler::text::printable;

use super::context::Context;

pub fn documentation(cx: &Context) -> TokenStream {
    let weights = match &cx.model.embedding {
        None => "whose weights are values".to_owned(),
        Some(embedding) => format!("embedded from {}", markdown(embedding.sources[0].path.shown())),
    };
    let mut lines = vec![
        String::new(),
        format!("A neural network {weights}."),
        String::new(),
        "| Step | Inputs | Outputs | Parameters | Tensors |".to_owned(),
        "|---|--:|--:|--:|---|".to_owned(),
    ];
    let count = |count: &Count| markdown(&count.to_string());
    for TableRow { step, inputs, outputs, params, tensors } in &cx.model.table {
        let tensors: Vec<_> = tensors.iter().map(|name| markdown(name)).collect();
        let cells =
            [markdown(step), count(inputs), count(outputs), count(params), tensors.join(", ")];
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    if let Some(hint) = &cx.model.state_hint {
        let lead = "Some of its inputs and outputs look like state:";
        lines.extend([String::new(), format!("{lead} {}.", with_code(hint))]);
    }
    // The space is the one after `///`, so that rustdoc unindents these lines like the user's.
    let lines = lines.iter().map(|line| format!(" {line}"));
    quote!(#(#[doc = #lines])*)
}

pub fn display(cx: &Context) -> TokenStream {
    let Context { rt, name, model, .. } = cx;
    let rows = model.table.iter().map(|TableRow { step, inputs, outputs, params, tensors }| {
        let tensors = tensors.iter().map(|name| printable(name)).collect::<Vec<_>>().join(", ");
        let [inputs, outputs, params] = [inputs, outputs, params].map(|count| cx.count(count));
        quote! {
            #rt::Row { step: #step, inputs: #inputs, outputs: #outputs, params: #params, tensors: #tensors }
        }
    });
    let sources = model.embedding.iter().flat_map(|embedding| &embedding.sources);
    let checksums: String = sources.map(checksum_line).collect();
    quote! {
        impl ::core::fmt::Display for #name {
            #[inline]
            fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #rt::write_table(__formatter, const { &[#(#rows),*] }, #checksums)
            }
        }
    }
}

/// What `cksum` prints in the file's folder.
fn checksum_line(SourceFile { path, cksum, length }: &SourceFile) -> String {
    format!("\ncksum: {cksum} {length} {}", printable(path.file_name()))
}

/// `text` as Markdown that shows just that: no link, tag, code block or table cell.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        if character.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// One line of a message as Markdown, in which only its backticks mean anything.
fn with_code(message: &str) -> String {
    let pieces = message.split('`').enumerate().filter(|(_, piece)| !piece.is_empty());
    let shown = |(at, piece)| if at % 2 == 0 { markdown(piece) } else { format!("`{piece}`") };
    pieces.map(shown).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_text_in_markdown() {
        let name = "a|b\n```\n<i>[x]";
        assert_eq!(super::markdown(name), r"a\|b\\n\`\`\`\\n\<i\>\[x\]");
        assert_eq!(super::with_code("add `[\"a`<i>``[x]`\"]`"), r#"add `["a`\<i\>\[x\]`"]`"#);
    }
}
