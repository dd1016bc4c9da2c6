//! One setting, which knows where it was written.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::{Map, Value};
use skx_core::layers::Leaf;

use super::diagnostic::Place;

/// One key and its value, such as `expand.depth=2`.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub(crate) leaf: Leaf,
    pub(crate) place: Place,
    /// Where the things inside the value were written, by their keys from it.
    pub(crate) places: Vec<(Vec<String>, Place)>,
}

impl Setting {
    pub(crate) fn new(key: &str, value: Value, place: Place) -> Self {
        let path = key.split('.').map(|part| part.trim().to_owned()).collect();
        Self { leaf: Leaf { path, value }, place, places: Vec::new() }
    }

    /// Its value as a path from the folder of the file that has it. `None` if it was not written in a file.
    pub(crate) fn as_path(&self) -> Option<PathBuf> {
        let folder = self.place.position.and(Path::new(&self.place.source).parent())?;
        Some(folder.join(self.value.as_str()?))
    }

    pub(crate) fn place_of(&self, keys: &[String]) -> Place {
        let around = self.places.iter().filter(|(known, _)| keys.starts_with(known));
        around.max_by_key(|(known, _)| known.len()).map_or(&self.place, |(_, place)| place).clone()
    }

    /// The same key with `value`, which is what stands at `keys` inside its own.
    pub(crate) fn narrowed(&self, keys: &[String], value: Value) -> Self {
        let inside =
            self.places.iter().filter_map(|(known, place)| Some((known.strip_prefix(keys)?.to_vec(), place.clone())));
        Self { leaf: Leaf { path: self.path.clone(), value }, place: self.place_of(keys), places: inside.collect() }
    }

    /// The same as settings of plain values.
    pub(crate) fn flattened(&self) -> impl Iterator<Item = Self> {
        leaves(&self.value).into_iter().map(|(keys, value)| {
            let leaf = Leaf { path: [&self.path[..], &keys].concat(), value: value.clone() };
            Self { leaf: leaf.spelt_out(), ..self.narrowed(&keys, value) }
        })
    }
}

impl std::ops::Deref for Setting {
    type Target = Leaf;

    fn deref(&self) -> &Leaf {
        &self.leaf
    }
}

impl AsRef<Leaf> for Setting {
    fn as_ref(&self) -> &Leaf {
        &self.leaf
    }
}

impl FromStr for Setting {
    type Err = String;

    /// Reads `KEY=VALUE`. The value is TOML, or else plain text.
    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as expand.depth=2")?;
        let as_toml = toml::from_str::<Map<String, Value>>(&format!("value = {value}"))
            .ok()
            .and_then(|mut table| table.remove("value"));
        let value =
            as_toml.or_else(|| value.parse::<f64>().ok().map(Value::from)).unwrap_or_else(|| value.trim().into());
        Ok(Self::new(key, value, Place::named(format!("--set {text}"))))
    }
}

/// The values in a tree of tables, each with the keys that lead to it.
pub(crate) fn leaves(value: &Value) -> Vec<(Vec<String>, Value)> {
    let Value::Object(table) = value else { return vec![(Vec::new(), value.clone())] };
    let under = |(key, inner): (&String, &Value)| {
        leaves(inner).into_iter().map(|(keys, leaf)| ([&[key.clone()][..], &keys].concat(), leaf)).collect::<Vec<_>>()
    };
    table.iter().flat_map(under).collect()
}
