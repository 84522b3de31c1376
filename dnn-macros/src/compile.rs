//! Turns one parsed definition into a checked model.

use crate::chain::{self, Lowered};
use crate::error::{Error, Refusal};
use crate::model::{Model, Weights};
use crate::syntax::Definition;

pub fn compile(definition: Definition) -> Result<Model, Error> {
    match definition {
        Definition::Values(chain) => {
            let Lowered { graph, fields, table, assertions } = chain::lower(&chain, None)?;
            Ok(Model { graph, weights: Weights::Values(fields), table, ports: None, assertions })
        }
        Definition::File(_, file) => {
            Err(Refusal::new("files cannot be read yet", "give the weights as values")
                .at(file.path.span))
        }
    }
}
