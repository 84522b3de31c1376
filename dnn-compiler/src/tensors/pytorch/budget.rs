//! A limit on the work of looking through a pickle.

use crate::error::Refusal;
use crate::limits::pickle::OPCODES;
use crate::tensors::refusals::too_large;

/// Counts the objects visited, since containers that share containers can have exponentially many
/// paths through them.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.0 += steps;
        if self.0 > OPCODES {
            return Err(too_large(format!("expands to more than the limit of {OPCODES} objects")));
        }
        Ok(())
    }
}
