//! Decodes Kubernetes objects within limits. A byte of input can become dozens in memory, so each object may hold only so
//! many values, and a list ends at its first item that is no object.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use skx_core::Trace;

/// The API server takes objects of up to 1.5 MiB, which have a tenth of this.
const MAX_VALUES: usize = 1_000_000;

/// Any one value, with all that is inside it.
pub struct OneValue;

impl<'de> DeserializeSeed<'de> for OneValue {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        Counted(&mut { MAX_VALUES }).deserialize(input)
    }
}

/// A list of objects. `kubectl` writes an empty one as null.
pub struct ObjectList;

impl<'de> DeserializeSeed<'de> for ObjectList {
    type Value = Vec<Value>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Vec<Value>, D::Error> {
        input.deserialize_any(self)
    }
}

/// For `deserialize_with`.
pub fn object_list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Value>, D::Error> {
    ObjectList.deserialize(input)
}

impl<'de> Visitor<'de> for ObjectList {
    type Value = Vec<Value>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of objects")
    }

    fn visit_unit<E: Error>(self) -> Result<Vec<Value>, E> {
        Ok(Vec::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Value>, A::Error> {
        let mut objects = Vec::new();
        while objects.len() + items.size_hint().unwrap_or(0) <= Trace::MAX_OBJECTS {
            match items.next_element_seed(OneValue)? {
                None => return Ok(objects),
                Some(object) if object.as_object().is_some_and(|fields| !fields.is_empty()) => objects.push(object),
                Some(_) => {
                    return Err(A::Error::custom(format!("item {} of a list of objects is none", objects.len())));
                }
            }
        }
        Err(A::Error::custom(format!("a list has more objects than the limit of {}", Trace::MAX_OBJECTS)))
    }
}

/// With how many values are still allowed.
struct Counted<'a>(&'a mut usize);

impl<'de> DeserializeSeed<'de> for Counted<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        let too_many = || D::Error::custom(format!("an object has more values than the limit of {MAX_VALUES}"));
        *self.0 = self.0.checked_sub(1).ok_or_else(too_many)?;
        input.deserialize_any(self)
    }
}

macro_rules! plain_values {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E: Error>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Counted<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value that JSON has")
    }

    plain_values!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str, visit_string: String);

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(Counted(self.0)).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            fields.insert(key, entries.next_value_seed(Counted(self.0))?);
        }
        Ok(fields.into())
    }
}
