//! The statements of a routine while they are being chosen, with numbers for its slots.

use super::compress::compress;
use super::memory::{Unit, plan};
use super::pattern::Pattern;
use super::statement::{Buffer, Feedback, History, Kernel, Place, Routine, Statement};

#[derive(Default)]
pub struct StatementList {
    pub statements: Vec<Statement>,
    pub feedback: Vec<Feedback>,
    pub histories: Vec<History>,
    slots: usize,
}

impl StatementList {
    pub fn slot(&mut self, len: usize) -> Place {
        self.slots += 1;
        Place::whole(Buffer::Slot(self.slots - 1), len)
    }

    pub fn push(&mut self, kernel: Kernel, reads: &[Place], write: Place) {
        self.statements.push(Statement { kernel, reads: reads.to_vec(), writes: vec![write] });
    }

    pub fn copy(&mut self, from: Place, to: Place) {
        self.push(Kernel::Copy(0, Pattern::Run(to.len)), &[from], to);
    }

    /// Moves the `next` value of each state to its slot, with a kernel that copies. Bytes go as they are.
    pub fn hand_over(&mut self, kernel: &Kernel, mut next: Vec<Place>, states: &[Place]) {
        // One that is part of a state must be read before any state is written.
        let is_state = |next: &Place| states.iter().any(|state| state.buffer == next.buffer);
        for next in next.iter_mut().filter(|next| is_state(next)) {
            let copy = self.slot(next.len);
            self.copy(std::mem::replace(next, copy), copy);
        }
        for (next, &state) in next.into_iter().zip(states) {
            match self.feedback.iter().any(|own| own.is_packed && own.slot == state) {
                true => self.copy(next, state),
                false => self.push(kernel.clone(), &[next], state),
            }
        }
    }

    pub fn finish(mut self, unit: Unit) -> Routine {
        let slots = plan(&mut self.statements, &mut self.feedback, self.slots, unit);
        let (statements, is_inlined) = compress(self.statements);
        Routine {
            statements,
            slots,
            is_inlined,
            feedback: self.feedback,
            histories: self.histories,
        }
    }
}
