//! Finds the orders of modules whose shapes fit a chain.

use super::module::{Class, Module};
use super::order::Order;

/// The tries in one search. The problem is NP-hard, and `layers` can always settle it.
const PATIENCE: usize = 1_000_000;

/// What a chain demands. `None` stands for any width.
pub struct Pattern {
    pub inputs: Option<usize>,
    /// The class and the outputs of each slot.
    pub slots: Vec<(Class, Option<usize>)>,
}

/// The search ran out of tries.
pub struct GaveUp;

pub struct Search<'a> {
    pattern: &'a Pattern,
    known: &'a Order,
    shapes: Vec<Shape>,
    tries: usize,
}

#[derive(Clone, Copy)]
enum Shape {
    Sized {
        class: Class,
        inputs: usize,
        outputs: usize,
    },
    /// A layer norm without parameters has any width.
    Bare,
    Contradictory,
}

impl<'a> Search<'a> {
    pub fn new(pattern: &'a Pattern, modules: &[Module], known: &'a Order) -> Self {
        let shape = |module: &Module| match module.widths() {
            Some((inputs, outputs)) => Shape::Sized { class: module.class, inputs, outputs },
            None if module.anchor().is_none() => Shape::Bare,
            None => Shape::Contradictory,
        };
        Self { pattern, known, shapes: modules.iter().map(shape).collect(), tries: 0 }
    }

    /// The module of each slot in one order that fits. Modules may be left over.
    pub fn any(&mut self) -> Result<Option<Vec<usize>>, GaveUp> {
        self.avoiding(None)
    }

    /// For each slot, its module in `order` if every order that fits has it there.
    pub fn certain(&mut self, order: &[usize]) -> Vec<Option<usize>> {
        let mut certain: Vec<_> = order.iter().copied().map(Some).collect();
        if self.known.families.len() == 1 {
            return certain;
        }
        let mut width = self.pattern.inputs;
        for (slot, &module) in order.iter().enumerate() {
            let rivals = (0..self.shapes.len()).filter(|&other| other != module);
            let mut rivals = rivals.filter(|&other| self.after(other, slot, width).is_some());
            if certain[slot].is_some() && rivals.next().is_some() {
                match self.avoiding(Some((slot, module))) {
                    Ok(None) => {}
                    Ok(Some(other)) => {
                        let differing = (0..order.len()).filter(|&slot| other[slot] != order[slot]);
                        differing.for_each(|slot| certain[slot] = None);
                    }
                    Err(GaveUp) => certain[slot] = None,
                }
            }
            if let (Class::Dense, outputs) = self.pattern.slots[slot] {
                width = outputs;
            }
        }
        certain
    }

    fn avoiding(&mut self, avoided: Option<(usize, usize)>) -> Result<Option<Vec<usize>>, GaveUp> {
        let (mut order, mut used) = (Vec::new(), vec![0; self.known.families.len()]);
        Ok(self.extend(&mut order, &mut used, self.pattern.inputs, avoided)?.then_some(order))
    }

    /// Completes `order`, which took `used` modules of each family and gives `width` values.
    fn extend(
        &mut self,
        order: &mut Vec<usize>,
        used: &mut [usize],
        width: Option<usize>,
        avoided: Option<(usize, usize)>,
    ) -> Result<bool, GaveUp> {
        let slot = order.len();
        if slot == self.pattern.slots.len() {
            return Ok(true);
        }
        for family in 0..used.len() {
            self.tries += 1;
            if self.tries > PATIENCE {
                return Err(GaveUp);
            }
            let Some(&module) = self.known.families[family].get(used[family]) else { continue };
            let Some(next) = self.after(module, slot, width) else { continue };
            let is_backwards = order.last().is_some_and(|&last| !self.known.allows(last, module));
            if is_backwards || avoided == Some((slot, module)) {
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

    /// The width after `module`, if it suits `slot` and takes `width` values.
    fn after(&self, module: usize, slot: usize, width: Option<usize>) -> Option<Option<usize>> {
        let (wanted, wanted_outputs) = self.pattern.slots[slot];
        match self.shapes[module] {
            Shape::Sized { class, inputs, outputs } => {
                let suits = class == wanted
                    && width.unwrap_or(inputs) == inputs
                    && wanted_outputs.unwrap_or(outputs) == outputs;
                suits.then_some(Some(outputs))
            }
            Shape::Bare => (wanted == Class::LayerNorm).then_some(width),
            Shape::Contradictory => None,
        }
    }
}
