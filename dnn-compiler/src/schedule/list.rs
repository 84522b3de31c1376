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
