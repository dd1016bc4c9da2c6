//! What `kubectl get -o json` prints.

use std::fmt;
use std::path::PathBuf;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::input::{Input, each_file};
use crate::objects::{ObjectList, OneValue};

/// The objects in some outputs of `kubectl get -o json`.
pub fn read_objects(files: &[PathBuf]) -> skx_core::Result<Vec<Value>> {
    let mut all = Vec::new();
    each_file(files, |_, input| objects(input).map(|own| all.extend(own)))?;
    Ok(all)
}

/// The outputs of several commands may have been joined in one file.
pub fn objects(input: Input<'_>) -> Result<Vec<Value>, String> {
    let mut all = Vec::new();
    for output in serde_json::Deserializer::from_reader(input.into_text()?).into_iter::<Output>() {
        all.extend(output.map_err(|error| error.to_string())?.0);
    }
    Ok(all)
}

/// The objects of a `List`, of a bare array, or the one object.
struct Output(Vec<Value>);

impl<'de> Deserialize<'de> for Output {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Output {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the output of `kubectl get -o json`")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        ObjectList.visit_seq(items).map(Self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let (mut fields, mut items) = (Map::new(), None);
        while let Some(key) = entries.next_key::<String>()? {
            if key == "items" {
                items = Some(entries.next_value_seed(ObjectList)?);
            } else {
                fields.insert(key, entries.next_value_seed(OneValue)?);
            }
        }
        let alone = || fields.contains_key("metadata").then(|| vec![fields.into()]);
        items.or_else(alone).map(Self).ok_or(A::Error::custom("this is not the output of `kubectl get -o json`"))
    }
}
