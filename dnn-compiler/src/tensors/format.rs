//! Tells formats apart by their first bytes, and says what to do about those that are not read.

use std::path::Path;

use super::refusals::{CHECK_THE_REST, feature_is_off};
use crate::error::Refusal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Safetensors,
    Npz,
    /// The zip archive that `torch.save` has written since PyTorch 1.6.
    Pytorch,
    LegacyPytorch,
    StableBaselines,
    Onnx,
    Tflite,
    Json,
    Npy,
    Pickle,
    Keras,
    FlaxMsgpack,
    OtherZip,
    Compressed,
    Unknown,
}

/// The number that starts a legacy PyTorch file, as pickle protocols 2 to 5 write it, and as 0
/// and 1 do.
const LEGACY_MAGIC: [&[u8]; 2] =
    [b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", b"L119547037146038801333356L"];

impl Format {
    /// The format by the content, or by the extension if the content does not tell.
    pub fn of(path: &str, bytes: &[u8]) -> Self {
        let extension = Path::new(path).extension().unwrap_or_default();
        let start = &bytes[..bytes.len().min(32)];
        let is_near_start = |magic: &[u8]| start.windows(magic.len()).any(|part| part == magic);
        match bytes {
            // First, because the offset before it can look like any magic.
            [_, _, _, _, b'T', b'F', b'L', b'3', ..] => Self::Tflite,
            _ if starts_as_json(bytes) => Self::Json,
            // Early, because the header's length comes before this and can look like any magic.
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] | [_, _, _, _, _, _, _, _, b'{', b'"', ..] => {
                Self::Safetensors
            }
            [b'P', b'K', 3, 4, ..] => Self::of_zip(bytes),
            // An archive without members, which `np.savez` writes when it is given no arrays.
            [b'P', b'K', 5, 6, ..] => Self::Npz,
            _ if LEGACY_MAGIC.into_iter().any(is_near_start) => Self::LegacyPytorch,
            [0x80, 2..=5, ..] => Self::Pickle,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [0x89, b'H', b'D', b'F', ..] => Self::Keras,
            // A small map whose first key is a short string.
            [0x81..=0x8f, 0xa1..=0xbf, b'A'..=b'z', ..] => Self::FlaxMsgpack,
            // gzip, zlib, bzip2 and xz.
            [0x1f, 0x8b, ..]
            | [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]
            | [b'B', b'Z', b'h', ..]
            | [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Compressed,
            // Protobuf has no magic, but writers put the field `ir_version` first and then another.
            [0x08, 1..=0x3f, 0x10..=0xff, ..] => Self::Onnx,
            _ if extension.eq_ignore_ascii_case("onnx") => Self::Onnx,
            _ if extension.eq_ignore_ascii_case("tflite") => Self::Tflite,
            _ if ["json", "nam"].iter().any(|usual| extension.eq_ignore_ascii_case(usual)) => {
                Self::Json
            }
            _ => Self::Unknown,
        }
    }

    /// Goes by the first member's name, which a truncated archive still has.
    fn of_zip(bytes: &[u8]) -> Self {
        let name = bytes.get(26..).and_then(|header| match header {
            [low, high, _, _, rest @ ..] => rest.get(..u16::from_le_bytes([*low, *high]).into()),
            _ => None,
        });
        match name {
            None => Self::Unknown,
            Some(name) if name.ends_with(b".npy") => Self::Npz,
            Some(b"metadata.json" | b"config.json" | b"model.weights.h5") => Self::Keras,
            Some(b"data" | b"_stable_baselines3_version" | b"system_info.txt") => {
                Self::StableBaselines
            }
            Some(name) if name.ends_with(b".pth") && !name.contains(&b'/') => Self::StableBaselines,
            // PyTorch keeps all its records in one folder.
            Some(name) if name.contains(&b'/') => Self::Pytorch,
            Some(_) => Self::OtherZip,
        }
    }

    /// Why a file of this format gives no tensors, when no reader of it is compiled in.
    pub fn refusal(self) -> Refusal {
        match self {
            Self::Safetensors => feature_is_off("a safetensors file", "safetensors"),
            Self::Npz => feature_is_off("a NumPy archive", "npz"),
            Self::Pytorch | Self::LegacyPytorch => feature_is_off("a PyTorch file", "pytorch"),
            Self::StableBaselines => feature_is_off(
                "a Stable-Baselines3 archive",
                if cfg!(feature = "pytorch") { "json" } else { "pytorch" },
            ),
            Self::Json => feature_is_off("JSON", "json"),
            Self::Onnx if !cfg!(feature = "onnx") => feature_is_off("an ONNX model", "onnx"),
            Self::Onnx => whole_model("an ONNX model"),
            Self::Tflite if !cfg!(feature = "tflite") => feature_is_off("a TFLite model", "tflite"),
            Self::Tflite => whole_model("a TFLite model"),
            Self::Npy => Refusal::new(
                "is a .npy file, which holds one array without a name",
                "save the arrays together by name: `np.savez(path, W1=W1, b1=b1, ...)`",
            ),
            Self::Pickle => Refusal::new(
                "is a pickle or joblib file, which only Python can load",
                format!(
                    "export to ONNX (for scikit-learn, the whole pipeline with `skl2onnx.to_onnx`), \
                     or save the arrays with `np.savez(path, name=array, ...)`; {CHECK_THE_REST}"
                ),
            ),
            Self::Keras if !cfg!(feature = "keras") => feature_is_off("a Keras file", "keras"),
            Self::Keras => whole_model("a Keras model"),
            Self::FlaxMsgpack => Refusal::new(
                "is a MessagePack file, which cannot be read",
                format!(
                    "from Flax, save `params` and any `batch_stats` with \
                     `np.savez(path, **flatten_dict(variables, sep=\"/\"))`; {CHECK_THE_REST}"
                ),
            ),
            Self::OtherZip => other_zip(),
            Self::Compressed => Refusal::new(
                "is compressed with gzip, zlib, bzip2 or xz",
                "decompress it; if joblib wrote it, export the whole pipeline to ONNX instead",
            ),
            Self::Unknown => Refusal::new(
                "is not a safetensors, npz, PyTorch, ONNX, Keras, TFLite or JSON file, or its \
                 start is damaged",
                "save the weights in one of those formats, or copy the file again",
            ),
        }
    }
}

/// The length that starts a safetensors file may look like a brace, but it has zero bytes.
fn starts_as_json(bytes: &[u8]) -> bool {
    let (text, stride) = crate::files::text_of(bytes);
    let mut characters = text.iter().step_by(stride);
    characters.clone().take(8).all(|&byte| byte != 0)
        && matches!(characters.find(|byte| !byte.is_ascii_whitespace()), Some(b'{' | b'['))
}

fn whole_model(kind: &str) -> Refusal {
    let help = "name a safetensors, npz or PyTorch file here";
    Refusal::new(format!("is {kind}, not a file of tensors"), help)
}

pub fn other_zip() -> Refusal {
    Refusal::new(
        "is a zip archive that neither NumPy, PyTorch nor Stable-Baselines3 wrote",
        "unzip it, and name the model's file inside",
    )
}

#[cfg(test)]
mod tests {
    use crate::tensors::read;

    #[test]
    fn a_format_names_its_feature_exactly_when_that_is_off() {
        let zip = |name: &[u8]| {
            [b"PK\x03\x04", &[0; 22][..], &[name.len() as u8, 0, 0, 0], name].concat()
        };
        for (feature, is_on, start) in [
            ("safetensors", cfg!(feature = "safetensors"), b"\x40\0\0\0\0\0\0\0{".to_vec()),
            ("json", cfg!(feature = "json"), br#"{"net": {"#.to_vec()),
            ("keras", cfg!(feature = "keras"), b"\x89HDF\r\n\x1a\n".to_vec()),
            ("npz", cfg!(feature = "npz"), zip(b"W1.npy")),
            ("pytorch", cfg!(feature = "pytorch"), zip(b"model/data.pkl")),
            ("pytorch", cfg!(feature = "pytorch"), super::LEGACY_MAGIC[1].to_vec()),
        ] {
            let cause = read("file", &start).unwrap_err().cause;
            let expected = if is_on { "truncated".into() } else { format!("`{feature}` feature") };
            assert!(cause.contains(&expected), "{cause}");
        }
    }

    #[test]
    fn so_do_a_tflite_model_and_an_archive_that_needs_two() {
        let cause = |start: &[u8]| read("file", start).unwrap_err().cause;
        let is_named = cause(b"\x1c\0\0\0TFL3").contains("`tflite` feature");
        assert_eq!(is_named, !cfg!(feature = "tflite"));
        let is_named =
            cause(&[b"PK\x03\x04", &[0; 22][..], b"\x04\0\0\0data"].concat()).contains("feature");
        assert_eq!(is_named, !cfg!(all(feature = "json", feature = "pytorch")));
    }
}
