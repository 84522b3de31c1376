//! A network's parameters as a sequence, in [`Layout::OutIn`].

use core::fmt;
use core::marker::PhantomData;

use serde_core::de::{Error, IgnoredAny, SeqAccess, Visitor};
pub use serde_core::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Layout, Params, ParamsError};

pub fn serialize<S: Serializer>(network: &impl Params, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(network.params(Layout::OutIn))
}

pub fn deserialize<'de, N: Params, D: Deserializer<'de>>(deserializer: D) -> Result<N, D::Error> {
    deserializer.deserialize_seq(List(PhantomData))
}

struct List<N>(PhantomData<N>);

impl<'de, N: Params> Visitor<'de> for List<N> {
    type Value = N;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a list of {} parameters", N::PARAMS)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<N, A::Error> {
        let wrong_length =
            |found| Error::custom(ParamsError::WrongLength { expected: N::PARAMS, found });
        let mut next = |index| match list.next_element::<f32>()? {
            Some(param) if param.is_finite() => Ok(param),
            Some(_) => Err(Error::custom(ParamsError::NotFinite { index })),
            None => Err(wrong_length(index)),
        };
        let mut outcome = Ok(0.0);
        let network = N::from_fn(Layout::OutIn, |index| {
            if outcome.is_ok() {
                outcome = next(index);
            }
            *outcome.as_ref().unwrap_or(&0.0)
        });
        outcome?;
        let mut found = N::PARAMS;
        while list.next_element::<IgnoredAny>()?.is_some() {
            found += 1;
        }
        if found == N::PARAMS { Ok(network) } else { Err(wrong_length(found)) }
    }
}
