//! Decides which tensor of a weight file belongs to which step of a chain.
//!
//! A wrong guess would compile and give plausible numbers. So every reading that the names allow
//! is tried against the shapes, and exactly one must fit. Only where `check` will test the result
//! is the likeliest reading taken.

mod bookkeeping;
mod class;
mod fit;
mod leftover;
mod listed;
mod mismatch;
mod module;
pub mod names;
mod numbering;
mod order;
mod positional;
mod search;
mod skeleton;
mod statistics;
mod tensor_index;
mod values;
mod widths;

use crate::error::Site;

use crate::chain::{Binding, LayerKind};
use crate::constants::Assertion;
use crate::declaration::{Chain, File, Options, Step, Width, advice};
use crate::error::{Error, Errors, Refusal, both};
use crate::tensors::{Tensor, Writer};
use crate::text::{printable, quoted};
use class::Class;
use module::Module;
use tensor_index::TensorIndex;

pub use skeleton::chain_needed;

/// A step that takes a module from the file.
struct Slot<'a> {
    step: &'a Step,
    class: Class,
    /// A dense layer's outputs.
    width: Option<&'a Width>,
}

/// What the declaration asks of the file.
struct Request<'a> {
    chain: &'a Chain,
    slots: Vec<Slot<'a>>,
    options: &'a Options,
    /// The path as messages show it.
    path: String,
    /// Takes the blame for what is wrong with the file as a whole.
    site: Site,
    writer: Writer,
    /// Whether `check` will test the reading, so that the likeliest one may be taken.
    presumes: bool,
}

/// A file's tensors in a chain's steps.
pub struct Bound {
    pub binding: Binding,
    /// That the chain's constant widths are the file's.
    pub assertions: Vec<Assertion>,
    /// Why the file would have been refused, if only `check` can confirm this reading.
    pub doubt: Option<Error>,
}

pub fn bind(
    chain: &Chain,
    file: &File,
    tensors: &[Tensor],
    writer: Writer,
) -> Result<Bound, Error> {
    let request = Request::new(chain, file, writer);
    let index = TensorIndex::new(tensors, &request.path);
    match attempt(&request, &index) {
        Err(doubt) if file.options.check.is_some() => {
            let request = Request { presumes: true, ..Request::new(chain, file, writer) };
            Ok(Bound { doubt: Some(doubt), ..attempt(&request, &index)? })
        }
        certain => certain,
    }
}

fn attempt<'a>(request: &Request<'a>, index: &TensorIndex<'a>) -> Result<Bound, Error> {
    let (statistics, ignored) =
        both(statistics::find(request, index), index.ignored(request.options))?;
    let named = statistics.iter().map(|statistic| statistic.tensor.value);
    let available = index.without(ignored.into_iter().chain(named));

    let sequence = positional::sequence(&available).filter(|_| request.options.layers.is_none());
    let groupings = match (&request.options.layers, &sequence) {
        (Some(layers), _) => vec![listed::modules(request, layers, index)?],
        (None, Some(sequence)) => positional::groupings(request, sequence)?,
        (None, None) => vec![request.modules(&available)],
    };
    let modules = fit::only(request, &groupings, &available)?;
    if let Some(sequence) = sequence.filter(|_| !request.presumes) {
        positional::refuse_sorted(request, &sequence, &modules)?;
    }

    let checks = both(
        leftover::refuse(request, &modules, &groupings[0], &available),
        defaults_are_meant(request, &modules),
    );
    let (_, binding) = both(checks, values::extract(request, &modules, &statistics))?;
    let assertions = widths::compare(request, &modules, &widths::shown(request, &modules))?;
    Ok(Bound { binding, assertions, doubt: None })
}

impl<'a> Request<'a> {
    fn new(chain: &'a Chain, file: &'a File, writer: Writer) -> Self {
        let slot = |step: &'a Step| {
            let class = match LayerKind::of(&step.kind)? {
                LayerKind::Dense => Class::Dense,
                LayerKind::LayerNorm { .. } => Class::LayerNorm,
                LayerKind::RmsNorm { .. } => Class::RmsNorm,
                LayerKind::BatchNorm => Class::BatchNorm,
            };
            Some(Slot { step, class, width: step.kind.width() })
        };
        Self {
            chain,
            slots: chain.flattened().into_iter().filter_map(slot).collect(),
            options: &file.options,
            path: printable(file.path.value.shown()),
            site: file.path.site,
            writer,
            presumes: false,
        }
    }

    /// The modules that the names describe. Where `check` decides, a name that contradicts the
    /// chain is presumed to mislead, as `self.bn1 = nn.LayerNorm(8)` does.
    fn modules<'t>(&self, tensors: &[&'t Tensor]) -> Vec<Module<'t>> {
        let mut modules = module::by_name(tensors);
        if self.presumes && self.count(Class::LayerNorm) + self.count(Class::RmsNorm) > 0 {
            for module in &mut modules {
                let step = match module.class {
                    Class::Dense | Class::BatchNorm => continue,
                    Class::IncompleteBatchNorm => Class::BatchNorm,
                    class => class,
                };
                if self.count(step) == 0 {
                    module.class = Class::Vectors;
                }
            }
        }
        modules
    }

    fn count(&self, class: Class) -> usize {
        self.slots.iter().filter(|slot| slot.class == class).count()
    }

    fn refuse(&self, cause: String, help: impl Into<String>) -> Error {
        Refusal::new(cause, help).at(self.site)
    }
}

/// PyTorch's defaults may be taken for granted only beside PyTorch's names.
fn defaults_are_meant(request: &Request, modules: &[Module]) -> Result<(), Error> {
    let Some(foreign) = modules.iter().find_map(|module| module.foreign_tensor(request.writer))
    else {
        return Ok(());
    };
    let mut errors = Errors::default();
    for Step { text, site, .. } in request.chain.flattened() {
        if let Some(defaults) = advice::disputed_default(text) {
            let cause = format!(
                "frameworks disagree on `{text}`, and {} in {} is not a PyTorch name",
                quoted(&foreign.name),
                request.path
            );
            let help = format!("write what the trainer has; the defaults are {defaults}");
            errors.push(Refusal::new(cause, help).at(*site));
        }
    }
    errors.finish()
}

/// Items with commas between them. A file with thousands of tensors must not flood the terminal.
fn listing(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 24;
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MOST).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    if shown.is_empty() { "none".to_owned() } else { shown.join(", ") }
}

/// A name as a string literal, for the user to copy.
fn literal(name: &str) -> String {
    printable(&format!("{name:?}"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A tensor's name and shape.
fn described(tensor: &Tensor) -> String {
    format!("{} {}", quoted(&tensor.name), printable(&format!("{:?}", tensor.shape)))
}
