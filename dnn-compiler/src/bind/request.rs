//! What a declaration asks of a weight file, and whether a list of modules can meet that.

use std::iter;

use super::class::Class;
use super::grouping;
use super::module::{Module, vector_length};
use super::order::KnownOrder;
use super::search::{GaveUp, OrderSearch, WantedShapes, WantedSlot};
use crate::chain::LayerKind;
use crate::declaration::{Chain, File, MatrixLayout, Options, Step, StepKind, Width};
use crate::error::{Error, Refusal, Site};
use crate::tensors::{StoredTensor, Writer};
use crate::text::printable;

/// A step that takes a module from the file.
pub struct LayerSlot<'a> {
    pub step: &'a Step,
    pub class: Class,
    /// A layer's outputs.
    pub width: Option<&'a Width>,
}

impl LayerSlot<'_> {
    pub fn taps(&self) -> Option<usize> {
        let StepKind::CausalConv { taps, .. } = self.step.kind else { return None };
        Some(taps.count)
    }
}

/// What the declaration asks of the file.
pub struct Request<'a> {
    pub chain: &'a Chain,
    pub slots: Vec<LayerSlot<'a>>,
    pub options: &'a Options,
    /// The path as messages show it.
    pub path: String,
    /// Where errors about the file as a whole point.
    pub site: Site,
    pub writer: Writer,
    /// Whether `check` will test the reading, so that the likeliest one may be taken.
    pub presumes: bool,
}

/// The module of each slot, or `None` where more than one would fit.
pub type Fit<'a> = Vec<Option<Module<'a>>>;

impl<'a> Request<'a> {
    pub fn new(chain: &'a Chain, file: &'a File, writer: Writer) -> Self {
        let slot = |step: &'a Step| {
            let class = Class::of(LayerKind::of(&step.kind)?);
            Some(LayerSlot { step, class, width: step.kind.width() })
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
    pub fn modules<'t>(&self, tensors: &[&'t StoredTensor]) -> Vec<Module<'t>> {
        let mut modules = grouping::by_name(tensors);
        let has_norms = self.count(Class::LayerNorm) + self.count(Class::RmsNorm) > 0;
        if has_norms && self.count(Class::Convolution) == 0 {
            // A weight of the shape `[1, 1, 8]` may as well be a norm's.
            let is_vector = |module: &&mut Module| {
                module.class == Class::Convolution
                    && module.gain.is_none()
                    && module.weight.and_then(vector_length).is_some()
            };
            modules.iter_mut().filter(is_vector).for_each(|module| module.class = Class::Vectors);
        }
        if self.presumes && has_norms {
            for module in &mut modules {
                let step = match module.class {
                    Class::Dense
                    | Class::Recurrent(_)
                    | Class::Convolution
                    | Class::Bidirectional
                    | Class::BatchNorm => continue,
                    Class::IncompleteBatchNorm => Class::BatchNorm,
                    Class::LayerNorm | Class::RmsNorm | Class::Vectors | Class::Unsupported(_) => {
                        module.class
                    }
                };
                if self.count(step) == 0 {
                    module.class = Class::Vectors;
                }
            }
        }
        modules
    }

    /// The number of slots of this class.
    pub fn count(&self, class: Class) -> usize {
        self.slots.iter().filter(|slot| slot.class == class).count()
    }

    /// The number of slots that are not norms.
    pub fn count_layers(&self) -> usize {
        self.slots.iter().filter(|slot| slot.class.is_layer()).count()
    }

    pub fn refuse(&self, cause: String, help: impl Into<String>) -> Error {
        Refusal::new(cause, help).at(self.site)
    }

    pub fn readings<'t>(&self, modules: &[Module<'t>]) -> Vec<Vec<Module<'t>>> {
        readings(modules, self.options, self.writer)
    }

    /// The chain's classes and widths. A width written as a constant matches any here, and is
    /// compared with the file's later, by an assertion.
    pub fn wanted_shapes(&self) -> WantedShapes {
        let known = |width: &Width| width.value.known();
        let slots = self.slots.iter().map(|slot| WantedSlot {
            class: Some(slot.class),
            outputs: slot.width.and_then(known),
            taps: slot.taps(),
        });
        WantedShapes { inputs: known(&self.chain.input), slots: slots.collect() }
    }

    /// What `layers`, or else the names, say about the order of the modules.
    pub fn order(&self, modules: &[Module]) -> KnownOrder {
        match self.options.layers {
            Some(_) => KnownOrder::fixed(modules.len()),
            None if self.presumes => KnownOrder::presumed(modules),
            None => KnownOrder::by_name(modules),
        }
    }

    /// Puts the modules into the slots. `None` if no order that `known` allows fits the chain.
    pub fn fit<'t>(
        &self,
        modules: &[Module<'t>],
        known: &KnownOrder,
    ) -> Result<Option<Fit<'t>>, GaveUp> {
        let wanted_shapes = self.wanted_shapes();
        let mut search = OrderSearch::new(&wanted_shapes, modules, known);
        let certain = search.any()?.map(|order| search.certain(&order));
        Ok(certain.map(|order| order.iter().map(|position| Some(modules[(*position)?])).collect()))
    }
}

/// The possible readings. A matrix has the layout that the option or else its name gives. If that
/// leaves some without one, there are two readings: all of those `out_in`, and all `in_out`.
pub fn readings<'a>(
    modules: &[Module<'a>],
    options: &Options,
    writer: Writer,
) -> Vec<Vec<Module<'a>>> {
    let given = options.layout.as_ref().map(|layout| layout.value);
    let known = |module: &Module| given.or_else(|| module.named_layout(writer));
    let reading = |otherwise| {
        let layout = |module: &Module| known(module).or(Some(otherwise));
        modules.iter().map(|module| Module { layout: layout(module), ..*module }).collect()
    };
    let is_open =
        modules.iter().any(|module| module.depends_on_layout() && known(module).is_none());
    iter::once(MatrixLayout::OutIn)
        .chain(is_open.then_some(MatrixLayout::InOut))
        .map(reading)
        .collect()
}
