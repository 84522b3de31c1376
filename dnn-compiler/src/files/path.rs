//! A path from a declaration, which may hold the values of environment variables.

/// A path in two forms. A variable's value is a path on this machine, so the form that is shown has
/// the variable's name instead.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FilePath {
    shown: String,
    expanded: String,
    variables: Vec<String>,
}

impl FilePath {
    /// A file of this `name`, which messages call something else.
    pub fn called(shown: &str, name: &str) -> Self {
        Self { shown: shown.to_owned(), ..name.into() }
    }

    pub fn push_text(&mut self, text: &str) {
        self.shown += text;
        self.expanded += text;
    }

    pub fn push_variable(&mut self, name: &str, value: &str) {
        self.shown += &format!("${{{name}}}");
        self.expanded += value;
        self.variables.push(name.to_owned());
    }

    /// For messages and documentation: `${OUT_DIR}/model.onnx`.
    pub fn shown(&self) -> &str {
        &self.shown
    }

    /// For the file system. Unless it is absolute, it starts at the crate's manifest.
    pub fn expanded(&self) -> &str {
        &self.expanded
    }

    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The shown path without its folders.
    pub fn file_name(&self) -> &str {
        self.shown.rsplit(std::path::is_separator).next().unwrap_or_default()
    }

    /// The path of `name` in this file's folder.
    #[cfg(feature = "onnx")]
    pub fn beside(&self, name: &str) -> Self {
        let beside =
            |path| std::path::Path::new(path).with_file_name(name).to_string_lossy().into_owned();
        let variables = self.variables.clone();
        Self { shown: beside(&self.shown), expanded: beside(&self.expanded), variables }
    }
}

impl From<&str> for FilePath {
    fn from(text: &str) -> Self {
        Self { shown: text.to_owned(), expanded: text.to_owned(), variables: Vec::new() }
    }
}
