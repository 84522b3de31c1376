//! Models whose files bring their own graphs.

use super::formats::{Content, Imported};
use super::storage_of;
use crate::chain::Lowered;
use crate::constants::UserConstants;
use crate::declaration::{Chain, File, Options};
use crate::describe;
use crate::error::{Error, Refusal};
use crate::import::{Import, Source};
use crate::model::Stream;
use crate::optimize::optimize;
use crate::table::Summary;

/// What `front_end` makes of a file's `bytes`.
pub(super) fn from_graph(
    chain: Option<&Chain>,
    file: &File,
    bytes: &[u8],
    front_end: impl FnOnce(&Source) -> Result<Import, Error>,
) -> (Content, Result<Imported, Error>) {
    let File { path, options } = file;
    let source = Source { path: &path.value, site: path.site, bytes, options };
    let imported =
        stream(chain, options).and_then(|stream| finish(chain, file, stream, front_end(&source)?));
    (Content::Graph, imported)
}

fn stream(chain: Option<&Chain>, options: &Options) -> Result<Option<Stream>, Error> {
    let stream = (options.state.is_some() || options.time.is_some()).then(Stream::default);
    if let (Some(chain), Some(_)) = (chain, stream) {
        return Err(not_comparable(chain, "`state` or `time` makes a stream"));
    }
    Ok(stream)
}

fn not_comparable(chain: &Chain, reason: &str) -> Error {
    let cause = format!("a chain cannot be compared with a model that {reason}");
    let help = r#"remove the chain, and compare the results with `check = "samples.npz"`"#;
    Refusal::new(cause, help).at(chain.input.site)
}

fn finish(
    chain: Option<&Chain>,
    file: &File,
    stream: Option<Stream>,
    import: Import,
) -> Result<Imported, Error> {
    let Import { network, inputs, outputs, largest, modules, state_hint } = import;
    // A model may keep a state by itself, as a stateful Keras layer does.
    let has_state = network.graph.outputs.len() > 1;
    let stream = stream.or(has_state.then(Stream::default));
    if let (Some(chain), true) = (chain, has_state) {
        return Err(not_comparable(chain, "keeps a state"));
    }
    let layers = describe::layers(&network, modules);
    let network = optimize(network, storage_of(file));
    let assertions = match chain {
        Some(chain) => describe::verify(chain, &network, file.path.value.shown())?,
        None => Vec::new(),
    };
    let table = if layers.is_empty() { describe::table(&network) } else { Vec::new() };
    let summary = Some(Summary { inputs, outputs, layers });
    let constants = UserConstants { assertions, ..UserConstants::default() };
    let lowered = Lowered { table, network, fields: Vec::new(), constants, stream };
    Ok(Imported { lowered, summary, largest: Some(largest), doubt: None, state_hint })
}

/// An ONNX model before any optimization, which tests compare the compiled code with.
#[cfg(feature = "onnx")]
pub fn import_onnx(path: &crate::files::FilePath, options: &Options) -> Result<Import, Error> {
    let (mut files, site) = (crate::files::Files::beside_manifest(), Default::default());
    let bytes = &files.read(path).map_err(|refusal| refusal.at(site))?;
    crate::onnx::import(&Source { path, site, bytes, options }, &mut files)
}
