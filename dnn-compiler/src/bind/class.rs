//! The kinds of modules, and the names that tell apart those whose tensors look alike.

use crate::chain::LayerKind;
use crate::declaration::CellKind;
use crate::tensors::names;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Class {
    Dense,
    /// Every GRU is a [`CellKind::Gru`] here.
    Recurrent(CellKind),
    Convolution,
    LayerNorm,
    RmsNorm,
    BatchNorm,
    /// One or two vectors under a name that does not say what they are for.
    #[default]
    Vectors,
    /// A batch norm by its name, without running statistics.
    IncompleteBatchNorm,
    /// One direction of a recurrent layer that has two.
    Bidirectional,
    /// A module that no step can compute, with its name for messages.
    Unsupported(&'static str),
}

/// How a class is named. Each list is in lower case, with spaces between its items.
struct Spellings {
    class: Class,
    /// These count anywhere among the letters of a name.
    long: &'static str,
    /// These count only as whole words: `norms` does not say `rms`.
    short: &'static str,
    /// These count only as the whole name: `in1` is an instance norm, but `norm_in` is not.
    alone: &'static str,
}

/// The first that matches counts, since `rms_layer_norm` is no layer norm.
const SPELLINGS: [Spellings; 8] = [
    spelt(Class::RmsNorm, "rmsnorm rootmeansquare", "rms rmsn", ""),
    spelt(Class::IncompleteBatchNorm, "batchnorm batchrenorm", "bn bns bnorm bnorms", ""),
    spelt(Class::Unsupported("group norm"), "groupnorm", "gn gns gnorm gnorms", ""),
    spelt(Class::Unsupported("instance norm"), "instancenorm instnorm", "inorm inorms", "in"),
    spelt(Class::Unsupported("PReLU"), "prelu", "", ""),
    spelt(Class::Unsupported("learnt activation"), "", "", "act acts activation activations relu"),
    spelt(Class::Unsupported("layer scale"), "layerscale", "", ""),
    spelt(Class::LayerNorm, "layernorm", "ln lns lnorm lnorms", ""),
];

const fn spelt(
    class: Class,
    long: &'static str,
    short: &'static str,
    alone: &'static str,
) -> Spellings {
    Spellings { class, long, short, alone }
}

impl Class {
    /// The class of the module that a layer of the chain takes.
    pub fn of(layer: LayerKind) -> Self {
        match layer {
            LayerKind::Dense => Self::Dense,
            LayerKind::Recurrent { cell, .. } => Self::Recurrent(cell),
            LayerKind::CausalConv(_) => Self::Convolution,
            LayerKind::LayerNorm { .. } => Self::LayerNorm,
            LayerKind::RmsNorm { .. } => Self::RmsNorm,
            LayerKind::BatchNorm => Self::BatchNorm,
        }
    }

    /// Whether it has matrices, and so a width of its own. The rest are norms, or may be.
    pub fn is_layer(self) -> bool {
        self.matrices() > 0
    }

    /// How many of its [`Self::parts`] are matrices. They come first.
    pub fn matrices(self) -> usize {
        match self {
            Self::Recurrent(_) => 2,
            Self::Dense | Self::Convolution => 1,
            Self::LayerNorm
            | Self::RmsNorm
            | Self::BatchNorm
            | Self::Vectors
            | Self::IncompleteBatchNorm
            | Self::Bidirectional
            | Self::Unsupported(_) => 0,
        }
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Recurrent(_) | Self::Convolution)
    }

    /// What the name of a module whose weight has three axes says it is.
    pub fn of_convolution(module: &str) -> Self {
        let level =
            module.rsplit(names::starts_level).find(|level| names::words(level).count() > 0);
        let letters = names::lowercase_words(level.unwrap_or(module)).concat();
        match letters.contains("transpose") || letters.starts_with("deconv") {
            true => Self::Unsupported("transposed convolution"),
            false => Self::Convolution,
        }
    }

    /// What the name of a module that has only vectors says it is.
    pub fn named(module: &str) -> Self {
        let mut levels = module.rsplit(names::starts_level);
        let mut is_item = false;
        let mut words = loop {
            let Some(level) = levels.next() else { return Self::Vectors };
            match names::lowercase_words(level) {
                words if words.is_empty() => is_item |= level.contains(|c: char| c.is_numeric()),
                words => break words,
            }
        };
        words.pop_if(|last| names::is_among(last, "layers list modules"));
        let letters = words.concat();
        // `bns.0` is a batch norm, but `bn_block.0` may be anything.
        let own = if is_item { &words[words.len().saturating_sub(1)..] } else { &words[..] };
        let has = |long: &str| match letters.rsplit_once(long) {
            Some((_, after)) => !is_item || ["", "s", "alization", "alizations"].contains(&after),
            None => false,
        };
        let says = |spellings: &&Spellings| {
            spellings.long.split_whitespace().any(has)
                || own.iter().any(|word| names::is_among(word, spellings.short))
                || names::is_among(&letters, spellings.alone)
        };
        SPELLINGS.iter().find(says).map_or(Self::Vectors, |spellings| spellings.class)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Dense => "dense layer",
            Self::Recurrent(CellKind::Lstm) => "LSTM",
            Self::Recurrent(CellKind::Gru | CellKind::GruResetBefore) => "GRU",
            Self::Recurrent(CellKind::Rnn) => "plain recurrent layer",
            Self::Convolution => "convolution",
            Self::Bidirectional => "bidirectional layer",
            Self::LayerNorm => "layer norm",
            Self::RmsNorm => "RMS norm",
            Self::BatchNorm | Self::IncompleteBatchNorm => "batch norm",
            Self::Vectors => "module of vectors",
            Self::Unsupported(noun) => noun,
        }
    }

    /// The noun with its article.
    pub fn indefinite(self) -> String {
        let noun = self.noun();
        format!("{} {noun}", if noun.starts_with(['L', 'R', 'i']) { "an" } else { "a" })
    }

    /// The step as advice shows it, without a width, and with `_` for what no file records.
    pub fn blank_step(self) -> &'static str {
        match self {
            Self::LayerNorm => "layer_norm(_)",
            Self::RmsNorm => "rms_norm(_)",
            Self::BatchNorm | Self::IncompleteBatchNorm => "batch_norm(_)",
            Self::Recurrent(CellKind::Lstm) => "lstm",
            Self::Recurrent(CellKind::Gru | CellKind::GruResetBefore) => "gru",
            Self::Recurrent(CellKind::Rnn) => "rnn(_)",
            Self::Convolution => "causal_conv(_, dilation = _)",
            Self::Dense | Self::Vectors | Self::Bidirectional | Self::Unsupported(_) => "_",
        }
    }

    /// The parts of a step's entry in `layers`, which are also its tensors in a numbered file.
    pub fn parts(self) -> &'static [&'static str] {
        match self {
            Self::RmsNorm => &["weight"],
            Self::BatchNorm => &["weight", "bias", "mean", "variance"],
            Self::Recurrent(_) => &["weight_ih", "weight_hh", "bias_ih", "bias_hh"],
            Self::Dense
            | Self::Convolution
            | Self::Bidirectional
            | Self::LayerNorm
            | Self::Vectors
            | Self::IncompleteBatchNorm
            | Self::Unsupported(_) => &["weight", "bias"],
        }
    }
}
