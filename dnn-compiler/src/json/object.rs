//! An object whose members are taken one by one, so that none can be overlooked.

use std::collections::BTreeMap;

use super::value::{Json, Kind};
use crate::error::Refusal;
use crate::tensors::refusals::damaged;
use crate::text::quoted;

pub struct Object<'a> {
    whole: Json<'a>,
    /// Those that have not been taken.
    members: BTreeMap<String, Json<'a>>,
}

impl<'a> Json<'a> {
    pub fn object(&self) -> Result<Object<'a>, Refusal> {
        if self.kind() != Kind::Object {
            return Err(self.is_not("an object"));
        }
        let (mut members, dot) = (BTreeMap::new(), if self.path.is_empty() { "" } else { "." });
        for (key, text) in self.entries()? {
            let member = Self::new(text, &format!("{}{dot}{key}", self.path));
            if let Some(earlier) = members.insert(key, member) {
                return Err(damaged(format!("it has {earlier} twice")));
            }
        }
        Ok(Object { whole: self.clone(), members })
    }
}

impl<'a> Object<'a> {
    /// Stands for an object that was left out at this place.
    pub fn empty(place: &Json<'a>) -> Self {
        Self { whole: place.clone(), members: BTreeMap::new() }
    }

    /// Looks at a member without taking it. As everywhere, a null is the same as no member.
    pub fn get(&self, key: &str) -> Option<&Json<'a>> {
        self.members.get(key).filter(|member| member.kind() != Kind::Null)
    }

    pub fn take(&mut self, key: &str) -> Option<Json<'a>> {
        self.members.remove(key).filter(|member| member.kind() != Kind::Null)
    }

    pub fn require(&mut self, key: &str) -> Result<Json<'a>, Refusal> {
        self.take(key).ok_or_else(|| damaged(format!("{} lacks {}", self.whole, quoted(key))))
    }

    /// What `read` makes of a member, or else the default.
    pub fn take_or<T>(
        &mut self,
        key: &str,
        default: T,
        read: impl FnOnce(&Json<'a>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.take(key).as_ref().map_or(Ok(default), read)
    }

    /// The members that have not been taken, in the order of their keys.
    pub fn rest(self) -> impl Iterator<Item = (String, Json<'a>)> {
        self.members.into_iter()
    }
}
