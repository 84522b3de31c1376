//! What a tensor's name says about it.

use std::ops::Range;

use super::stored::Writer;

/// What stands between a module's name and the names inside it.
pub const SEPARATORS: [char; 2] = ['.', '/'];

/// What Keras calls the layers that the user does not name.
pub const KERAS_LAYERS: &str = "dense batch_normalization layer_normalization rms_normalization";
/// What Haiku calls them.
pub const HAIKU_LAYERS: &str = "linear layer_norm rms_norm";
/// What either calls the layers that work along time.
pub const TEMPORAL_LAYERS: &str =
    "conv1d conv1_d lstm gru simple_rnn lstm_cell gru_cell simple_rnn_cell";

/// What a tensor's name says it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamedRole {
    /// A dense layer's weight or a norm's, as the shape tells.
    Weight,
    Bias,
    /// The lengths to which weight norm scales the weight.
    Gain,
    /// A norm's weight.
    Scale,
    /// A norm's bias.
    Shift,
    Mean,
    Variance,
}

/// The endings that PyTorch gives the names of its tensors. The first that matches counts.
const PYTORCH: [(&str, NamedRole); 8] = [
    ("parametrizations.weight.original0", NamedRole::Gain),
    ("parametrizations.weight.original1", NamedRole::Weight),
    ("weight_g", NamedRole::Gain),
    ("weight_v", NamedRole::Weight),
    ("weight", NamedRole::Weight),
    ("bias", NamedRole::Bias),
    ("running_mean", NamedRole::Mean),
    ("running_var", NamedRole::Variance),
];

pub fn role_of_word(word: &str) -> Option<NamedRole> {
    Some(match word.to_lowercase().as_str() {
        "w" | "weight" | "weights" | "kernel" | "kernels" | "coef" | "coefs" => NamedRole::Weight,
        "b" | "bias" | "biases" | "intercept" | "intercepts" => NamedRole::Bias,
        "gamma" | "scale" => NamedRole::Scale,
        "beta" | "offset" => NamedRole::Shift,
        "mean" => NamedRole::Mean,
        "var" | "variance" => NamedRole::Variance,
        _ => return None,
    })
}

/// A name, cut around the word that gives its role: `weight` in `fc1.weight`, or `W` in `W1`.
pub struct Name<'a> {
    before: &'a str,
    pub word: &'a str,
    after: &'a str,
    pub role: NamedRole,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        if let Some(pytorch) = Self::pytorch(name) {
            return Some(pytorch);
        }
        let name = without_wrapper(name);
        let (word, role) = runs(name, char::is_alphabetic)
            .into_iter()
            .rev()
            .find_map(|word| Some((word.clone(), role_of_word(&name[word])?)))?;
        let before = &name[..word.start];
        let qualifiers = ["running_", "moving_"];
        let before = qualifiers.iter().find_map(|q| before.strip_suffix(q)).unwrap_or(before);
        Some(Self { before, word: &name[before.len()..word.end], after: &name[word.end..], role })
    }

    fn pytorch(name: &'a str) -> Option<Self> {
        PYTORCH.iter().find_map(|&(word, role)| {
            let before = name.strip_suffix(word)?;
            let is_whole_level = before.is_empty() || before.ends_with('.');
            is_whole_level.then_some(Self { before, word, after: "", role })
        })
    }

    /// A key that all the tensors of one module share. It leaves out `params` and `batch_stats`,
    /// between which Flax splits a batch norm.
    pub fn key(&self) -> (String, &'a str) {
        let is_collection =
            |part: &&str| ["params", "batch_stats"].contains(&part.trim_end_matches(SEPARATORS));
        let parts = self.before.split_inclusive(SEPARATORS);
        (parts.filter(|part| !is_collection(part)).collect(), self.after)
    }

    /// The module's name, if the role's word is the whole last level, as in `fc1.weight`.
    pub fn module(&self) -> Option<&'a str> {
        let module = self.before.strip_suffix(SEPARATORS);
        module.or(self.before.is_empty().then_some("")).filter(|_| self.after.is_empty())
    }

    /// The name without its role.
    pub fn owner(&self) -> String {
        format!("{}{}", self.before, self.after)
    }
}

/// TensorFlow numbers a variable's outputs, and Flax's NNX wraps its array.
pub fn without_wrapper(name: &str) -> &str {
    [":0", "/value", ".value"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// Whether the name ends as PyTorch's do. Equinox's `.layers[0].weight` does too.
pub fn has_pytorch_ending(name: &str) -> bool {
    Name::pytorch(name).is_some()
}

/// Whether a `state_dict` has such a name: attributes and indices, joined by dots.
pub fn is_pytorch(name: &str, writer: Writer) -> bool {
    Name::pytorch(name).is_some_and(|name| is_pytorch_owner(name.before, writer))
}

/// Whether a `state_dict` has this text before the last level of a name.
pub fn is_pytorch_owner(before: &str, writer: Writer) -> bool {
    // A bare `weight` is evidence of PyTorch only in PyTorch's own format.
    let Some(module) = before.strip_suffix('.') else {
        return before.is_empty() && writer == Writer::Pytorch;
    };
    let is_attribute = |level: &str| {
        !level.is_empty() && level.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
    };
    let mut levels = module.rsplit('.');
    match writer {
        // A checkpoint's own keys come first, and may be any text.
        Writer::Pytorch => !before.starts_with('.') && levels.next().is_some_and(is_attribute),
        Writer::Numpy | Writer::Unknown => levels.all(is_attribute),
        Writer::Handwritten => false,
    }
}

/// Whether PyTorch computes the weight from this tensor in a way that the file does not record,
/// as pruning and spectral norm do.
pub fn is_reparametrized(name: &str) -> bool {
    ["weight_orig", "bias_orig", "parametrizations.weight.original"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// Whether `word` is an item of `list`, which has spaces between them.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The longest runs of characters that `belongs` accepts.
pub fn runs(name: &str, belongs: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (start, character) in name.char_indices().filter(|&(_, character)| belongs(character)) {
        let end = start + character.len_utf8();
        match runs.last_mut() {
            Some(run) if run.end == start => run.end = end,
            _ => runs.push(start..end),
        }
    }
    runs
}

/// The runs of letters.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// The [`words`] in lower case, with `LayerNorm` cut in two.
pub fn lowercase_words(name: &str) -> Vec<String> {
    let mut lowercase = Vec::new();
    for word in words(name) {
        let letters: Vec<char> = word.chars().collect();
        for hump in letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())) {
            lowercase.push(hump.iter().flat_map(|letter| letter.to_lowercase()).collect());
        }
    }
    lowercase
}

/// Whether a new level of a name follows this character, as in `a.b`, `a/b` and `a[0]`.
pub fn starts_level(character: char) -> bool {
    SEPARATORS.contains(&character) || character == '['
}

/// Whether a level of a name starts or ends at this character.
pub fn is_edge(character: char) -> bool {
    starts_level(character) || character == ']'
}

/// A run of digits, or of anything else.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum NamePiece {
    Number(u64),
    Text(String),
}

/// A name in pieces, which sort `fc2` before `fc10`.
pub fn pieces(name: &str) -> Vec<NamePiece> {
    let piece = |run| {
        let run = String::from_utf8_lossy(run);
        run.parse().map_or_else(|_| NamePiece::Text(run.into_owned()), NamePiece::Number)
    };
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(piece).collect()
}

/// Keras and Haiku number their second layer of a kind 1, and leave the first without its 0.
pub fn with_implied_zeros(module: &str) -> String {
    let lists = [KERAS_LAYERS, HAIKU_LAYERS, TEMPORAL_LAYERS];
    let numbered = |level| match lists.iter().any(|layers| is_among(level, layers)) {
        true => format!("{level}_0"),
        false => level.to_owned(),
    };
    module.split('/').map(numbered).collect::<Vec<_>>().join("/")
}
