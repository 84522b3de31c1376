//! The tree of layers, as Keras has it. A model is a layer too.

use serde_json::Value;

use super::call::Call;
use super::definition::Definition;
use super::saved::Writer;
use super::wiring::{Input, Wiring};
use crate::builder::fault::{Fault, Result, Severity};
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::text::{printable, quoted};

#[derive(Default)]
pub struct Layer {
    /// Empty for a part that no setting describes, such as a recurrent layer's cell.
    pub name: String,
    /// One of Keras's own.
    pub class: String,
    /// The attribute of its parent that holds it.
    pub attribute: &'static str,
    /// Present if the layer also occurs elsewhere in the tree, with the same variables.
    pub shared: Option<u64>,
    pub is_frozen: bool,
    /// Whether it or a part keeps its state from one call of the model to the next.
    pub is_stateful: bool,
    /// In the order in which Keras saves them.
    pub variables: Vec<Variable>,
    pub parts: Vec<Layer>,
    pub body: Body,
    /// What it says of its own input, as the first layer of a `Sequential` may.
    pub input: Option<Input>,
    /// As a chain spells it.
    pub activation: Option<String>,
}

pub struct Variable {
    /// What Keras calls it.
    pub role: &'static str,
    /// Empty until the weights are filled in.
    pub tensor: Tensor,
}

pub type Compute = Box<dyn Fn(&mut Call) -> Result<Vec<Tensor>>>;

#[derive(Default)]
pub enum Body {
    /// An input, or a part that only holds variables.
    #[default]
    Inert,
    Computed(Compute),
    /// Its parts are its layers.
    Model(Wiring),
    /// Its part is applied to each entry of the second axis.
    Distributed,
}

/// Why a model cannot be read, and which layer is to blame.
pub struct Flaw {
    layer: Option<String>,
    reason: Refusal,
}

pub type Flawed<T> = std::result::Result<T, Flaw>;

impl From<Refusal> for Flaw {
    fn from(reason: Refusal) -> Self {
        Self { layer: None, reason }
    }
}

impl Flaw {
    /// The innermost layer that has a name takes the blame.
    pub fn within(self, layer: &str) -> Self {
        Self { layer: self.layer.or_else(|| (!layer.is_empty()).then(|| layer.to_owned())), ..self }
    }

    pub fn refusal(self, path: &str) -> Refusal {
        let subject = self.layer.map_or_else(|| printable(path), |layer| subject(&layer, path));
        Fault::new(&subject, self.reason, Severity::Usage).refusal.clone()
    }
}

/// What messages call a layer.
pub fn subject(layer: &str, path: &str) -> String {
    format!("the layer {} in {}", quoted(layer), printable(path))
}

impl Layer {
    /// A layer within another, which takes the blame for its own flaws.
    pub fn parse(description: Value, writer: Writer) -> Flawed<Self> {
        let names = [&description["name"], &description["config"]["name"]];
        let name = names.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned();
        let layer = Definition::parse(description, writer).map_err(|flaw| flaw.within(&name))?;
        Ok(Self { name, ..layer })
    }

    pub fn is_model(&self) -> bool {
        matches!(self.body, Body::Model(_))
    }

    /// Its own variables, and then those of each part.
    pub fn tensors(&self) -> Vec<Tensor> {
        let own = self.variables.iter().map(|variable| variable.tensor.clone());
        own.chain(self.parts.iter().flat_map(Self::tensors)).collect()
    }

    /// Its class as Keras spells it in the names that it makes: `conv2d_transpose`.
    pub fn kind(&self) -> String {
        let (letters, mut kind) = (self.class.as_bytes(), String::new());
        for (at, letter) in letters.iter().enumerate() {
            let is_lower = |at: usize| letters.get(at).is_some_and(u8::is_ascii_lowercase);
            if at > 0 && letter.is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
                kind.push('_');
            }
            kind.push(letter.to_ascii_lowercase().into());
        }
        kind
    }
}
