//! Runs the Rust in the README and in the manual as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

// tests/formats.rs runs the declarations of docs/python.md, against the files that its Python saves.
pages! {
    readme: "README.md",
    audio_files: "docs/audio-files.md",
    derivatives: "docs/derivatives.md",
    embedded: "docs/embedded.md",
    integers: "docs/integers.md",
    keras: "docs/keras.md",
    loading: "docs/loading.md",
    onnx: "docs/onnx.md",
    python: "docs/python.md",
    streams: "docs/streams.md",
    syntax: "docs/syntax.md",
    tflite: "docs/tflite.md",
    using: "docs/using.md",
}
