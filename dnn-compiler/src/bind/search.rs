//! Finds the orders of modules whose shapes fit a chain.

use super::class::Class;
use super::module::Module;
use super::order::KnownOrder;

/// The most tries in one search. The problem is NP-hard, and the user can always give the order in
/// `layers` instead.
const MAX_TRIES: usize = 1_000_000;

/// What a chain demands. `None` stands for any number or class.
pub struct WantedShapes {
    pub inputs: Option<usize>,
    pub slots: Vec<WantedSlot>,
}

#[derive(Clone, Copy)]
pub struct WantedSlot {
    pub class: Option<Class>,
    pub outputs: Option<usize>,
    pub taps: Option<usize>,
}

/// Given a slot and a module, whether the search must not pair them.
type Avoided<'a> = &'a dyn Fn(usize, usize) -> bool;

/// The search ran out of tries.
pub struct GaveUp;

/// A backtracking search that fills the slots from the first.
pub struct OrderSearch<'a> {
    wanted_shapes: &'a WantedShapes,
    known: &'a KnownOrder,
    modules: &'a [Module<'a>],
    widths: Vec<ModuleWidths>,
    tries: usize,
}

#[derive(Clone, Copy)]
enum ModuleWidths {
    Sized {
        inputs: usize,
        outputs: usize,
    },
    /// A norm without parameters has any width.
    Bare,
    Contradictory,
}

impl<'a> OrderSearch<'a> {
    pub fn new(
        wanted_shapes: &'a WantedShapes,
        modules: &'a [Module],
        known: &'a KnownOrder,
    ) -> Self {
        let of_module = |module: &Module| match module.widths() {
            Some((inputs, outputs)) => ModuleWidths::Sized { inputs, outputs },
            None if module.anchor().is_none() => ModuleWidths::Bare,
            None => ModuleWidths::Contradictory,
        };
        let widths = modules.iter().map(of_module).collect();
        Self { wanted_shapes, known, modules, widths, tries: 0 }
    }

    /// The module of each slot in one order that fits. Modules may be left over.
    pub fn any(&mut self) -> Result<Option<Vec<usize>>, GaveUp> {
        self.avoiding(&|_, _| false)
    }

    /// For each slot, its module in `order` if every order that fits has it there.
    pub fn certain(&mut self, order: &[usize]) -> Vec<Option<usize>> {
        let mut certain: Vec<_> = order.iter().copied().map(Some).collect();
        if self.known.families.len() == 1 {
            return certain;
        }
        let mut width = self.wanted_shapes.inputs;
        for (slot, &module) in order.iter().enumerate() {
            let rivals = (0..self.modules.len()).filter(|&other| other != module);
            let mut rivals = rivals.filter(|&other| self.after(other, slot, width).is_some());
            if certain[slot].is_some() && rivals.next().is_some() {
                match self.avoiding(&|place, other| (place, other) == (slot, module)) {
                    Ok(None) => {}
                    Ok(Some(other)) => {
                        let differing = (0..order.len()).filter(|&slot| other[slot] != order[slot]);
                        differing.for_each(|slot| certain[slot] = None);
                    }
                    Err(GaveUp) => certain[slot] = None,
                }
            }
            let wanted = self.wanted_shapes.slots[slot];
            if wanted.class.is_some_and(Class::is_layer) {
                width = wanted.outputs;
            }
        }
        certain
    }

    /// Whether every order that fits has the same classes and widths as `order`.
    pub fn has_only_shapes_of(&mut self, order: &[usize]) -> bool {
        let signatures: Vec<_> = self.modules.iter().map(Module::signature).collect();
        self.known.families.len() == 1
            || order.iter().enumerate().all(|(slot, &module)| {
                let is_alike =
                    |place, other: usize| place == slot && signatures[other] == signatures[module];
                matches!(self.avoiding(&is_alike), Ok(None))
            })
    }

    fn avoiding(&mut self, avoided: Avoided) -> Result<Option<Vec<usize>>, GaveUp> {
        let (mut order, mut used) = (Vec::new(), vec![0; self.known.families.len()]);
        Ok(self.extend(&mut order, &mut used, self.wanted_shapes.inputs, avoided)?.then_some(order))
    }

    /// Completes `order`, which took `used` modules of each family and gives `width` values.
    fn extend(
        &mut self,
        order: &mut Vec<usize>,
        used: &mut [usize],
        width: Option<usize>,
        avoided: Avoided,
    ) -> Result<bool, GaveUp> {
        let slot = order.len();
        if slot == self.wanted_shapes.slots.len() {
            return Ok(true);
        }
        for family in 0..used.len() {
            self.tries += 1;
            if self.tries > MAX_TRIES {
                return Err(GaveUp);
            }
            let Some(&module) = self.known.families[family].get(used[family]) else { continue };
            let Some(next) = self.after(module, slot, width) else { continue };
            if !self.known.allows(order, module) || avoided(slot, module) {
                continue;
            }
            order.push(module);
            used[family] += 1;
            if self.extend(order, used, next, avoided)? {
                return Ok(true);
            }
            used[family] -= 1;
            order.pop();
        }
        Ok(false)
    }

    /// The width after `module`, or `None` unless it suits `slot` and takes `width` values. The
    /// inner `None` is a width that is not known yet.
    fn after(&self, module: usize, slot: usize, width: Option<usize>) -> Option<Option<usize>> {
        let (wanted, candidate) = (self.wanted_shapes.slots[slot], &self.modules[module]);
        if wanted.class.is_some_and(|class| !candidate.suits(class))
            || wanted.taps.is_some_and(|taps| candidate.taps() != Some(taps))
        {
            return None;
        }
        match self.widths[module] {
            ModuleWidths::Sized { inputs, outputs } => {
                let fits = width.unwrap_or(inputs) == inputs
                    && wanted.outputs.unwrap_or(outputs) == outputs;
                fits.then_some(Some(outputs))
            }
            ModuleWidths::Bare => Some(width),
            ModuleWidths::Contradictory => None,
        }
    }
}
