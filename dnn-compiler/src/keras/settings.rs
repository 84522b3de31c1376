//! A layer's settings, or the arguments of a call. Each is taken once, and one that is left over
//! is an error, since it may change what the layer computes.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::Value;

use crate::builder::fault::{Result, invalid};
use crate::error::Refusal;
use crate::text::{printable, quoted};

#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, Value>);

impl Settings {
    pub fn of(object: Value) -> Result<Self> {
        match object {
            Value::Object(members) => Ok(Self(members.into_iter().collect())),
            other => Err(invalid(format!("it has {} in the place of settings", shown(&other)))),
        }
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.0.insert(key.to_owned(), value);
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Python's `None` is the same as no setting.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.0.remove(key).filter(|value| !value.is_null())
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn require(&mut self, key: &str) -> Result<Value> {
        self.take(key).ok_or_else(|| lacks(key))
    }

    /// What `convert` makes of a setting, which gives `None` if it is not the `expected` kind.
    pub fn read<T>(
        &mut self,
        key: &str,
        expected: impl Display,
        convert: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.take(key) else { return Ok(None) };
        let wrong = || invalid(format!("its `{key}` is {}, not {expected}", shown(&value)));
        convert(&value).map(Some).ok_or_else(wrong)
    }

    pub fn flag(&mut self, key: &str, default: bool) -> Result<bool> {
        let truth = |value: &Value| value.as_bool().or(value.as_i64().map(|number| number != 0));
        Ok(self.read(key, "true or false", truth)?.unwrap_or(default))
    }

    pub fn text(&mut self, key: &str) -> Result<Option<String>> {
        self.read(key, "a name", |value| value.as_str().map(str::to_owned))
    }

    pub fn optional_number(&mut self, key: &str) -> Result<Option<f32>> {
        self.read(key, "a finite number", |value| {
            // Old versions keep a slope in an array without axes.
            let number = value.get("config").map_or(value, |array| &array["value"]).as_f64()?;
            Some(number as f32).filter(|number| number.is_finite())
        })
    }

    pub fn number(&mut self, key: &str, default: f32) -> Result<f32> {
        Ok(self.optional_number(key)?.unwrap_or(default))
    }

    pub fn int(&mut self, key: &str, default: i64) -> Result<i64> {
        Ok(self.read(key, "a whole number", int)?.unwrap_or(default))
    }

    /// One number is a list of one.
    pub fn ints(&mut self, key: &str) -> Result<Option<Vec<i64>>> {
        self.read(key, "a list of whole numbers", |value| items(value).iter().map(int).collect())
    }

    pub fn count(&mut self, key: &str) -> Result<usize> {
        self.read(key, "a whole number above 0", count)?.ok_or_else(|| lacks(key))
    }

    pub fn count_or(&mut self, key: &str, default: usize) -> Result<usize> {
        Ok(self.read(key, "a whole number above 0", count)?.unwrap_or(default))
    }

    /// A number above 0 for each of `rank` axes.
    pub fn counts(&mut self, key: &str, rank: usize) -> Result<Option<Vec<usize>>> {
        let expected = format_args!("a whole number above 0 for each of {rank} axes");
        self.read(key, expected, |value| per_axis(value, rank, count))
    }

    /// The sizes of a tensor, of which some may be open.
    pub fn sizes(&mut self, key: &str) -> Result<Option<Vec<Option<usize>>>> {
        self.read(key, "a shape", sizes)
    }

    /// The first choice is the default.
    pub fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let Some(name) = self.text(key)? else { return Ok(choices[0].1) };
        let chosen = choices.iter().find(|(own, _)| own.eq_ignore_ascii_case(&name));
        chosen.map(|&(_, choice)| choice).ok_or_else(|| not_computed(key, &name.into()))
    }

    /// Drops the `keys`, which have spaces between them and do not change a prediction.
    pub fn ignore(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| drop(self.0.remove(key)));
    }

    /// Refuses any of the `keys` that is turned on.
    pub fn refuse(&mut self, keys: &str) -> Result<()> {
        keys.split(' ').try_for_each(|key| match self.take(key) {
            Some(value) if value != false && value != 0 => Err(not_computed(key, &value)),
            _ => Ok(()),
        })
    }

    pub fn finish(self) -> Result<()> {
        const FOR_TRAINING: [&str; 3] = ["_initializer", "_regularizer", "_constraint"];
        let matters = |key: &String| !FOR_TRAINING.iter().any(|ending| key.ends_with(ending));
        let Some(key) = self.0.into_keys().find(matters) else { return Ok(()) };
        Err(Refusal::new(
            format!("it has the setting {}, whose meaning is not known", quoted(&key)),
            "if this is a class of your own, build the model from Keras's layers; or export it to \
             ONNX with `model.export(\"model.onnx\", format=\"onnx\")`",
        ))
    }
}

/// The items of a list, or else the value alone.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A list of `rank` items, or one item for all.
pub fn per_axis<T>(
    value: &Value,
    rank: usize,
    item: impl Fn(&Value) -> Option<T>,
) -> Option<Vec<T>> {
    match value.as_array() {
        Some(list) if list.len() == rank => list.iter().map(item).collect(),
        Some(_) => None,
        None => (0..rank).map(|_| item(value)).collect(),
    }
}

/// Within `i32`, so that the product of two cannot overflow.
pub fn int(value: &Value) -> Option<i64> {
    let fits = |number: &f64| number.fract() == 0.0 && number.abs() <= i32::MAX.into();
    value.as_f64().filter(fits).map(|number| number as i64)
}

pub fn natural(value: &Value) -> Option<usize> {
    int(value)?.try_into().ok()
}

fn count(value: &Value) -> Option<usize> {
    natural(value).filter(|&count| count > 0)
}

pub fn sizes(value: &Value) -> Option<Vec<Option<usize>>> {
    let size = |size: &Value| if size.is_null() { Some(None) } else { count(size).map(Some) };
    value.as_array()?.iter().map(size).collect()
}

pub fn lacks(key: &str) -> Refusal {
    invalid(format!("it lacks `{key}`"))
}

pub fn not_computed(key: &str, value: &Value) -> Refusal {
    Refusal::new(
        format!("its `{key}` is {}, which is not supported", shown(value)),
        format!("build the model without this `{key}`"),
    )
}

fn shown(value: &Value) -> String {
    if value.is_object() { "an object".to_owned() } else { printable(&value.to_string()) }
}
