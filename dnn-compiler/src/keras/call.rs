//! One call of a layer: its arguments, and the variables that it computes with.

use serde_json::{Value, json};

use super::layer::{Body, Layer};
use super::settings::{Settings, items, natural};
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::error::Refusal;

/// In the place of each tensor is a [`reference`].
#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Settings,
}

const TENSOR: &str = "__tensor_at__";

/// Stands for the tensor at this position among those that a call is given.
pub fn reference(position: usize) -> Value {
    json!({ TENSOR: position })
}

impl Arguments {
    pub fn one_tensor() -> Self {
        Self { positional: vec![reference(0)], ..Self::default() }
    }
}

pub struct Call<'a> {
    pub b: &'a TensorBuilder,
    pub layer: &'a Layer,
    /// All of them, once [`Self::accept`] has named the positional ones.
    pub arguments: Settings,
    positional: Vec<Value>,
    tensors: &'a [Tensor],
}

impl<'a> Call<'a> {
    pub fn new(
        b: &'a TensorBuilder,
        layer: &'a Layer,
        Arguments { positional, named }: Arguments,
        tensors: &'a [Tensor],
    ) -> Self {
        Self { b, layer, arguments: named, positional, tensors }
    }

    /// The results of a layer that computes them itself.
    pub fn compute(mut self) -> Result<Vec<Tensor>> {
        let Body::Computed(compute) = &self.layer.body else {
            return Err(unsupported("it holds a model or an input where a single layer belongs"));
        };
        let results = compute(&mut self)?;
        self.finish().map(|()| results)
    }

    /// The results of one of this layer's parts, whose first argument is the list of `tensors`.
    pub fn compute_part(&self, part: usize, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
        let positional = vec![(0..tensors.len()).map(reference).collect()];
        let arguments = Arguments { positional, ..Arguments::default() };
        Call::new(self.b, &self.layer.parts[part], arguments, tensors).compute()
    }

    /// Names the arguments. The `signature` has spaces between its parameters, and a `|` before each
    /// other name that a parameter has in some version.
    pub fn accept(&mut self, signature: &str) -> Result<()> {
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        for parameter in signature.split(' ') {
            let named = parameter.split('|').find_map(|name| self.arguments.take(name));
            let name = parameter.split('|').next().unwrap_or(parameter);
            self.arguments.set(name, positional.next().or(named).unwrap_or_default());
        }
        match positional.all(|argument| argument.is_null()) {
            true => Ok(()),
            false => Err(unsupported("it is called with more arguments than are supported")),
        }
    }

    /// Refuses the arguments that are left.
    pub fn finish(mut self) -> Result<()> {
        if self.arguments.flag("training", false)? {
            return Err(Refusal::new(
                "it is called with `training=True`, so it behaves as in training",
                "build the model without that argument, and give it the trained weights",
            ));
        }
        for key in ["mask", "query_mask", "key_mask", "value_mask", "attention_mask"] {
            if self.arguments.take(key).is_some_and(|mask| !is_none(&mask)) {
                return Err(masked(&format!("it is given a `{key}`")));
            }
        }
        self.arguments.finish()
    }

    /// The only tensor that the layer takes.
    pub fn input(&mut self) -> Result<Tensor> {
        self.accept("inputs|x training")?;
        match &self.tensors("inputs")?[..] {
            [x] if x.shape.rank() > 0 => Ok(x.clone()),
            _ => Err(invalid("it is not given one tensor")),
        }
    }

    /// An argument that is a tensor or a list of them. It is empty if the argument is absent.
    pub fn tensors(&mut self, key: &str) -> Result<Vec<Tensor>> {
        let list = self.arguments.take(key).unwrap_or_else(|| json!([]));
        items(&list).iter().map(|item| self.operand(item)).collect()
    }

    pub fn tensor(&mut self, key: &str) -> Result<Tensor> {
        let argument = self.arguments.require(key)?;
        self.operand(&argument)
    }

    /// A tensor, or a constant.
    pub fn operand(&self, argument: &Value) -> Result<Tensor> {
        let given = natural(&argument[TENSOR]).and_then(|position| self.tensors.get(position));
        given.cloned().map_or_else(|| constant(argument), Ok)
    }

    /// Layers compute in floats, whatever they are given.
    pub fn floats(&self, x: &Tensor) -> Result<Tensor> {
        self.b.cast(x, Type::Float)
    }
}

impl Layer {
    /// A variable that the settings may leave out, in whatever shape it has.
    pub fn variable(&self, role: &str) -> Option<&Tensor> {
        self.variables.iter().find(|variable| variable.role == role).map(|it| &it.tensor)
    }

    pub fn optional_weight(&self, role: &str, dims: &[usize]) -> Result<Option<Tensor>> {
        match self.variable(role) {
            Some(tensor) if tensor.shape.dims != dims => Err(misfit(role, tensor, dims)),
            tensor => Ok(tensor.cloned()),
        }
    }

    pub fn weight(&self, role: &str, dims: &[usize]) -> Result<Tensor> {
        self.optional_weight(role, dims)?.ok_or_else(|| invalid(format!("it has no `{role}`")))
    }
}

/// A model's mask has a `None` for each of its inputs.
fn is_none(argument: &Value) -> bool {
    match argument {
        Value::Array(items) => items.iter().all(is_none),
        Value::Object(members) => members.values().all(is_none),
        _ => argument.is_null(),
    }
}

pub fn misfit(role: &str, tensor: &Tensor, needed: &[usize]) -> Refusal {
    let found = &tensor.shape.dims;
    invalid(format!("its `{role}` is {found:?}, but its settings and its input need {needed:?}"))
}

pub fn masked(cause: &str) -> Refusal {
    Refusal::new(
        format!("{cause}, and masks are not supported"),
        "if no input is ever padded, build the model without the mask, and give it the trained \
         weights with `set_weights`",
    )
}

/// A number, an array, or nested lists of numbers.
pub fn constant(value: &Value) -> Result<Tensor> {
    let is_array = matches!(value["class_name"].as_str(), Some("__numpy__" | "__tensor__"));
    let mut level = vec![if is_array { &value["config"]["value"] } else { value }];
    let mut dims = Vec::new();
    let refuse = || unsupported("it is given something other than a tensor or finite numbers");
    while let Some(Value::Array(first)) = level.first() {
        if !level.iter().all(|list| list.as_array().is_some_and(|it| it.len() == first.len())) {
            return Err(refuse());
        }
        dims.push(first.len());
        level = level.into_iter().flat_map(items).collect();
    }
    let number = |value: &Value| Some(value.as_f64()? as f32).filter(|number| number.is_finite());
    let numbers: Vec<f32> =
        level.into_iter().map(number).collect::<Option<_>>().ok_or_else(refuse)?;
    let shape = Shape::of(dims);
    shape.checked_volume()?;
    Ok(Tensor::floats(&numbers).with_shape(shape))
}
