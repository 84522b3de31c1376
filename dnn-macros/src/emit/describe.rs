//! The table of what the macro understood, for rustdoc and for `Display`.

use dnn_compiler::constants::Count;
use dnn_compiler::files::SourceFile;
use dnn_compiler::model::{Model, Origin, Weights};
use dnn_compiler::table::{LayerRow, Port, TableRow};
use dnn_compiler::text::printable;
use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;

pub fn documentation(cx: &Context) -> TokenStream {
    let path = |origin: &Origin| markdown(origin.sources[0].path.shown());
    let weights = match &cx.model.weights {
        Weights::Values => "whose weights are values".to_owned(),
        Weights::Embedded(origin) => format!("embedded from {}", path(origin)),
        Weights::Loaded { example, .. } => format!("that loads any file like {}", path(example)),
    };
    let mut lines = vec![String::new(), format!("A neural network {weights}."), String::new()];
    let row = |cells: [String; 5]| format!("| {} |", cells.map(|cell| markdown(&cell)).join(" | "));
    if let layers @ [_, ..] = cx.model.layers() {
        let heading = ["| Layer | Inputs | Outputs | Parameters | Name |", "|---|---|---|--:|---|"];
        lines.extend(heading.map(str::to_owned));
        lines.extend(layers.iter().map(LayerRow::cells).map(row));
    } else {
        let heading =
            ["| Step | Inputs | Outputs | Parameters | Tensors |", "|---|--:|--:|--:|---|"];
        lines.extend(heading.map(str::to_owned));
    }
    let count = |count: &Count| markdown(&count.to_string());
    for TableRow { step, inputs, outputs, params, tensors } in &cx.model.table {
        let tensors: Vec<_> = tensors.iter().map(|name| markdown(name)).collect();
        let cells =
            [markdown(step), count(inputs), count(outputs), count(params), tensors.join(", ")];
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    if cx.model.summary.is_some() {
        lines.push(String::new());
        lines.extend(ports(cx.model).map(|(side, Port { name, shape, .. })| {
            format!("- The {side} “{}” is `{shape:?}`.", markdown(name))
        }));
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
    let sources = match &model.weights {
        Weights::Embedded(origin) => &origin.sources[..],
        Weights::Values | Weights::Loaded { .. } => &[],
    };
    let port_line =
        |(side, port): (_, &Port)| format!("\n{side}: {} {:?}", printable(&port.name), port.shape);
    let footer: String =
        ports(model).map(port_line).chain(sources.iter().map(checksum_line)).collect();
    let write = match model.layers() {
        [] => quote!(#rt::write_table(__formatter, const { &[#(#rows),*] }, #footer)),
        layers => {
            let text = aligned(layers) + &footer;
            quote!(::core::fmt::Formatter::write_str(__formatter, #text))
        }
    };
    quote! {
        impl ::core::fmt::Display for #name {
            #[inline]
            fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #write
            }
        }
    }
}

/// Each named input and output, with its side.
fn ports(model: &Model) -> impl Iterator<Item = (&str, &Port)> {
    let sides =
        model.summary.iter().flat_map(|all| [("input", &all.inputs), ("output", &all.outputs)]);
    sides.flat_map(|(side, ports)| ports.iter().map(move |port| (side, port)))
}

/// The table of layers as text, all of which is known here.
fn aligned(layers: &[LayerRow]) -> String {
    /// A longer cell pushes on only the rest of its own row.
    const WIDEST: usize = 60;

    let params: usize = layers.iter().map(|row| row.params).sum();
    let mut heading = LayerRow::HEADINGS.map(str::to_owned);
    if layers.iter().all(|row| row.name.is_empty()) {
        heading[4].clear();
    }
    let total = ["total", "", "", &params.to_string(), ""].map(str::to_owned);
    let rows: Vec<_> =
        [heading].into_iter().chain(layers.iter().map(LayerRow::cells)).chain([total]).collect();
    let [a, b, c, d] = [0, 1, 2, 3].map(|column| {
        rows.iter().map(|row| row[column].len()).filter(|&len| len <= WIDEST).max().unwrap_or(0)
    });
    let line = |[layer, inputs, outputs, params, name]: &[String; 5]| {
        let line =
            format!("{layer:a$}  {inputs:b$}  {outputs:c$}  {params:>d$}  {}", printable(name));
        line.trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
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
