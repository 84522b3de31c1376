//! What a tensor's name says about it.

use std::ops::Range;

use crate::syntax::Layout;

/// What stands between a module's name and the names inside it.
pub const SEPARATORS: [char; 2] = ['.', '/'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Of a dense layer or of a norm, as the shape tells.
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

/// PyTorch's names, which always end a tensor's name. One that ends in another comes before it.
const PYTORCH: [(&str, Role); 8] = [
    ("parametrizations.weight.original0", Role::Gain),
    ("parametrizations.weight.original1", Role::Weight),
    ("weight_g", Role::Gain),
    ("weight_v", Role::Weight),
    ("weight", Role::Weight),
    ("bias", Role::Bias),
    ("running_mean", Role::Mean),
    ("running_var", Role::Variance),
];

fn role_of_word(word: &str) -> Option<Role> {
    Some(match word.to_lowercase().as_str() {
        "w" | "weight" | "weights" | "kernel" | "kernels" | "coef" | "coefs" => Role::Weight,
        "b" | "bias" | "biases" | "intercept" | "intercepts" => Role::Bias,
        "gamma" | "scale" => Role::Scale,
        "beta" | "offset" => Role::Shift,
        "mean" => Role::Mean,
        "var" | "variance" => Role::Variance,
        _ => return None,
    })
}

/// A name, cut around the part that gives its role: `fc1.` `weight` ``, or `` `W` `1`.
pub struct Name<'a> {
    before: &'a str,
    word: &'a str,
    after: &'a str,
    pub role: Role,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        if let Some(pytorch) = Self::pytorch(name) {
            return Some(pytorch);
        }
        // TensorFlow numbers a variable's outputs, and Flax's NNX wraps its array.
        let suffixes = [":0", "/value", ".value"];
        let name = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
        let (word, role) = words(name)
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
            (before.is_empty() || before.ends_with('.')).then_some(Self {
                before,
                word,
                after: "",
                role,
            })
        })
    }

    /// The same for all the tensors of one module. Flax keeps them in two collections.
    pub fn key(&self) -> (String, &'a str) {
        let is_collection =
            |part: &&str| ["params", "batch_stats"].contains(&part.trim_end_matches(SEPARATORS));
        let parts = self.before.split_inclusive(SEPARATORS);
        (parts.filter(|part| !is_collection(part)).collect(), self.after)
    }

    /// The module's name, if the role has the last part of the name to itself.
    pub fn module(&self) -> Option<&'a str> {
        let module = self.before.strip_suffix(SEPARATORS);
        module.or(self.before.is_empty().then_some("")).filter(|_| self.after.is_empty())
    }

    /// `weight` and `kernel` tell the layout, but `weight1` and `W` are anyone's names.
    pub fn layout(&self) -> Option<Layout> {
        if self.word == "kernel" {
            return Some(Layout::InOut);
        }
        self.module()?;
        PYTORCH.iter().any(|(known, _)| *known == self.word).then_some(Layout::OutIn)
    }
}

pub fn is_pytorch(name: &str) -> bool {
    Name::pytorch(name).is_some()
}

/// Whether PyTorch computes the weight from this tensor in a way that the file does not record,
/// as pruning and spectral norm do.
pub fn is_reparametrized(name: &str) -> bool {
    ["weight_orig", "bias_orig", "parametrizations.weight.original"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// The runs of letters.
fn words(name: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (start, letter) in name.char_indices().filter(|(_, character)| character.is_alphabetic()) {
        let end = start + letter.len_utf8();
        match words.last_mut() {
            Some(word) if word.end == start => word.end = end,
            _ => words.push(start..end),
        }
    }
    words
}

/// A run of digits, or of anything else.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Number(u64),
    Text(String),
}

/// A name in pieces, which sort `fc2` before `fc10`.
pub fn parts(name: &str) -> Vec<Part> {
    let part = |run| {
        let run = String::from_utf8_lossy(run);
        run.parse().map_or_else(|_| Part::Text(run.into_owned()), Part::Number)
    };
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
}

/// Keras and Haiku number their second layer of a kind 1, and leave the first without its 0.
pub fn with_implied_zeros(module: &str) -> String {
    const KINDS: [&str; 5] =
        ["dense", "batch_normalization", "layer_normalization", "linear", "layer_norm"];
    let numbered = |part| if KINDS.contains(&part) { format!("{part}_0") } else { part.to_owned() };
    module.split('/').map(numbered).collect::<Vec<_>>().join("/")
}
