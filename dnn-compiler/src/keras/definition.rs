//! Makes a layer of its description, once that is known to be of Keras's own class.

use serde_json::{Value, json};

use super::layer::{Body, Flawed, Layer, Variable};
use super::saved::Writer;
use super::settings::{Settings, lacks, sizes};
use super::wiring::{self, Input};
use super::{layers, ops};
use crate::builder::fault::{Result, invalid, strings};
use crate::builder::tensor::{Tensor, Type};
use crate::error::Refusal;
use crate::text::quoted;

pub const OTHER_WAYS: &str = "build the model from the layers in dnn's docs/keras.md, or export it \
    to ONNX with `model.export(\"model.onnx\", format=\"onnx\")`";

/// A layer while its settings are read.
pub struct Definition {
    pub settings: Settings,
    pub writer: Writer,
    pub layer: Layer,
}

impl Definition {
    pub fn parse(mut description: Value, writer: Writer) -> Flawed<Layer> {
        let class = own_class(&description)?;
        let config = match description["config"].take() {
            // Before Keras 2.2.3, a `Sequential` was just its layers.
            Value::Array(layers) => json!({ "layers": layers }),
            config => config,
        };
        let shared = description["shared_object_id"].as_u64();
        let layer = Layer { class: class.clone(), shared, ..Layer::default() };
        let mut this = Self { settings: Settings::of(config)?, writer, layer };
        this.settings.ignore("name");

        let built_for = sizes(&description["build_config"]["input_shape"]);
        this.layer.body = match class.as_str() {
            "InputLayer" => this.input_layer()?,
            "Sequential" => {
                this.common().and_then(|()| wiring::sequential(&mut this, built_for))?
            }
            "Functional" | "Model" => this.common().and_then(|()| wiring::functional(&mut this))?,
            _ if this.is_operation() => ops::define(&class, std::mem::take(&mut this.settings)),
            _ => {
                let define = layers::find(&class)?;
                this.common()?;
                define(&mut this)?
            }
        };
        this.settings.finish()?;
        let is_stateful = this.layer.parts.iter().any(|part| part.is_stateful);
        Ok(Layer { is_stateful: this.layer.is_stateful || is_stateful, ..this.layer })
    }

    /// An operation of Keras 3 may share its name with a layer, but not its settings.
    fn is_operation(&self) -> bool {
        let is_layer = self.settings.has("dtype") && layers::find(&self.layer.class).is_ok();
        self.writer.is_keras_3() && !self.settings.has("trainable") && !is_layer
    }

    /// The settings that every layer has.
    fn common(&mut self) -> Flawed<()> {
        self.layer.is_frozen = !self.settings.flag("trainable", true)?;
        // Keras 2 may name a shape that the layer is not then given.
        if let Ok(Some(sizes)) = self.settings.sizes("batch_input_shape") {
            self.layer.input = Some(Input::of_floats(Some(sizes)));
        }
        let policy = self.settings.take("dtype").unwrap_or_else(|| "float32".into());
        match policy.as_str().or(policy["config"]["name"].as_str()) {
            Some("float32" | "float64") if policy["config"]["mode"].is_null() => {
                Ok(self.settings.refuse("lora_rank quantization_config")?)
            }
            name => {
                let name = name.or(policy["class_name"].as_str()).unwrap_or_default();
                let name = policy["config"]["mode"].as_str().unwrap_or(name);
                let cause = format!("its dtype policy is {}, not `float32`", quoted(name));
                let help = "build the model in float32, and give it the trained weights with \
                            `set_weights`; `storage = f16` keeps them in 16 bits";
                Err(Refusal::new(cause, help).into())
            }
        }
    }

    fn input_layer(&mut self) -> Result<Body> {
        let settings = &mut self.settings;
        settings.ignore("optional");
        settings.refuse("sparse ragged type_spec")?;
        let sizes = settings.sizes("batch_shape")?.or(settings.sizes("batch_input_shape")?);
        let kind = settings.text("dtype")?.map_or(Ok(Type::Float), |name| dtype(&name));
        self.layer.input = Some(Input { kind, ..Input::of_floats(sizes) });
        Ok(Body::Inert)
    }

    /// Declares the next variables, whose `roles` have spaces between them.
    pub fn variables(&mut self, roles: &'static str) {
        self.layer.variables.extend(variables(roles));
    }

    /// Declares a variable unless the setting `key` turns it off.
    pub fn variable_if(&mut self, key: &str, role: &'static str) -> Result<()> {
        if self.settings.flag(key, true)? {
            self.variables(role);
        }
        Ok(())
    }

    /// Declares a part that only holds variables.
    pub fn variables_in(&mut self, attribute: &'static str, roles: &'static str) {
        let variables = variables(roles).collect();
        self.layer.parts.push(Layer { attribute, variables, ..Layer::default() });
    }

    /// Adds a layer as a part, and gives its position.
    pub fn part(&mut self, attribute: &'static str, description: Value) -> Flawed<usize> {
        self.layer.parts.push(Layer { attribute, ..Layer::parse(description, self.writer)? });
        Ok(self.layer.parts.len() - 1)
    }
}

fn variables(roles: &'static str) -> impl Iterator<Item = Variable> {
    roles.split(' ').map(|role| Variable { role, tensor: Tensor::floats(&[]) })
}

/// Whether a module is part of Keras.
fn is_own_module(module: &str) -> bool {
    matches!(module.split('.').next(), Some("keras" | "tf_keras"))
}

/// A class of the user's may have the name and the settings of one of Keras's. An `.h5` file names
/// no modules, but it has the registered name in the place of the class's.
fn own_class(description: &Value) -> Result<String> {
    let class = description["class_name"].as_str().ok_or_else(|| lacks("class_name"))?;
    let is_own = description.get("module").is_none_or(|it| it.as_str().is_some_and(is_own_module))
        && description["registered_name"].as_str().is_none_or(|name| name == class)
        && !class.contains('>');
    if !is_own {
        let cause =
            format!("its class {} is not Keras's, and only Python has its code", quoted(class));
        return Err(Refusal::new(cause, OTHER_WAYS));
    }
    Ok(class.to_owned())
}

/// The type of a tensor.
pub fn dtype(name: &str) -> Result<Type> {
    let (signed, integer) = name.strip_prefix('u').map_or((true, name), |rest| (false, rest));
    match (name, integer.strip_prefix("int").and_then(|bits| bits.parse().ok())) {
        ("float32" | "float64", _) => Ok(Type::Float),
        ("float16" | "bfloat16", _) => Type::Half.computable(),
        ("bool", _) => Ok(Type::Bool),
        ("string", _) => Err(strings()),
        (_, Some(bits @ (8 | 16 | 32 | 64))) => Ok(Type::Integer { bits, signed }),
        _ => Err(invalid(format!("its type {} holds no real numbers", quoted(name)))),
    }
}
