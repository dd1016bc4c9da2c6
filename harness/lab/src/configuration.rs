//! A generator's configuration as layers of settings, each of which knows where it was written.

use std::path::Path;
use std::str::FromStr;

use serde_json::{Map, Value};
use skx_core::{Config, Error, Mistake, Result};

use crate::document::{Document, Shipped, leaves, report};

const STAGES: [&str; 7] = ["stats", "actions", "ordering", "contract", "walker", "resampler", "placement"];
/// The keys of `contract` that say where to stop, whichever contractor there is.
const STOPS: [&str; 2] = ["fraction", "keep"];
const MAX_EXTENDS: usize = 16;

/// One key and its value, such as `expand.depth=2`.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub(crate) path: Vec<String>,
    pub(crate) value: Value,
    pub(crate) place: String,
    /// Where the things inside the value were written, by their keys from it.
    pub(crate) places: Vec<(Vec<String>, String)>,
}

impl Setting {
    pub(crate) fn new(key: &str, value: Value, place: String) -> Self {
        Self { path: key.split('.').map(|part| part.trim().to_owned()).collect(), value, place, places: Vec::new() }
    }

    fn place_of(&self, keys: &[String]) -> String {
        let around = self.places.iter().filter(|(known, _)| keys.starts_with(known));
        around.max_by_key(|(known, _)| known.len()).map_or(&self.place, |(_, place)| place).clone()
    }

    /// The same key with `value`, which is what stands at `keys` inside its own.
    pub(crate) fn narrowed(&self, keys: &[String], value: Value) -> Self {
        let inside =
            self.places.iter().filter_map(|(known, place)| Some((known.strip_prefix(keys)?.to_vec(), place.clone())));
        Self { path: self.path.clone(), value, place: self.place_of(keys), places: inside.collect() }
    }

    /// The same as settings of plain values. A stage that is given only a name gets it as its `type`.
    pub(crate) fn flattened(&self) -> impl Iterator<Item = Self> {
        leaves(&self.value).into_iter().map(|(keys, value)| {
            let mut path = [&self.path[..], &keys].concat();
            if matches!(&path[..], [stage] if STAGES.contains(&stage.as_str())) {
                path.push("type".to_owned());
            }
            Self { path, ..self.narrowed(&keys, value) }
        })
    }

    pub(crate) fn overlaps(&self, path: &[String]) -> bool {
        self.path.starts_with(path) || path.starts_with(&self.path)
    }

    fn is_stop(&self) -> bool {
        matches!(&self.path[..], [stage, key] if stage == "contract" && STOPS.contains(&key.as_str()))
    }

    fn is_type(&self) -> bool {
        matches!(&self.path[..], [_, key] if key == "type")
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
        Ok(Self::new(key, value, format!("--set {text}")))
    }
}

/// Settings in the order in which they apply.
#[derive(Debug, Clone, Default)]
pub struct Configuration {
    settings: Vec<Setting>,
}

impl Configuration {
    /// Opens a shipped configuration by name, or a file.
    ///
    /// A file may start from another with `extends`. Top-level keys that are still missing come from `default`.
    pub fn open(name: &str, shipped: Shipped) -> Result<Self> {
        Self::open_from(name, None, shipped)
    }

    pub(crate) fn open_from(name: &str, folder: Option<&Path>, shipped: Shipped) -> Result<Self> {
        let own = Self::with_parents(name, folder, shipped, MAX_EXTENDS)?;
        let mut settings = Self::with_parents("default", None, shipped, MAX_EXTENDS)?.settings;
        let names_plugin =
            |stage: &String| own.settings.iter().any(|setting| setting.is_type() && setting.path[0] == *stage);
        settings.retain(|setting| !names_plugin(&setting.path[0]));
        Ok(Self { settings }.with(&own.settings))
    }

    fn with_parents(name: &str, folder: Option<&Path>, shipped: Shipped, allowance: usize) -> Result<Self> {
        let document = Document::open(name, folder, "configuration", shipped.configs)?;
        let (extends, own): (Vec<_>, Vec<_>) =
            document.settings(&[]).into_iter().partition(|setting| setting.path == ["extends"]);
        let base = match extends.first() {
            None => Self::default(),
            Some(Setting { value: Value::String(parent), .. }) if allowance > 0 => {
                Self::with_parents(parent, document.folder.as_deref(), shipped, allowance - 1)?
            }
            Some(wrong) => {
                return Err(Error::input(&wrong.place, "`extends` must name a configuration, and not in a circle"));
            }
        };
        Ok(base.with(&own))
    }

    /// Adds a layer. Another `type` drops the old plugin's options, and `fraction` and `keep` replace each other.
    #[must_use]
    pub fn with(mut self, layer: &[Setting]) -> Self {
        let layer: Vec<Setting> = layer.iter().flat_map(Setting::flattened).collect();
        for new in &layer {
            let is_same = |old: &Setting| old.path == new.path && old.value == new.value;
            let changes_plugin = new.is_type() && !self.settings.iter().any(is_same);
            self.settings.retain(|old| {
                let is_old_option = changes_plugin && old.path[0] == new.path[0] && !old.is_stop();
                !(old.overlaps(&new.path) || is_old_option || (old.is_stop() && new.is_stop()))
            });
        }
        self.settings.extend(layer);
        self
    }

    /// Builds the plugins. The error has a line for each mistake, with the place where it was written.
    pub fn resolve(&self) -> Result<Config> {
        self.resolve_with(Config::from_settings)
    }

    pub(crate) fn resolve_with<T>(&self, read: impl FnOnce(Value) -> Result<T, Vec<Mistake>>) -> Result<T> {
        let mut tree = Value::Object(Map::new());
        self.settings.iter().for_each(|setting| insert(&mut tree, setting));
        let place = |path: &[String]| {
            let written = |path: &[String]| self.settings.iter().rfind(|setting| setting.overlaps(path));
            written(path).or(written(&path[..path.len().min(1)])).map_or("configuration".to_owned(), |setting| {
                setting.place_of(path.strip_prefix(&setting.path[..]).unwrap_or_default())
            })
        };
        read(tree).map_err(|mistakes| report(&mistakes, place))
    }
}

pub(crate) fn insert(tree: &mut Value, setting: &Setting) {
    let slot = setting.path.iter().fold(tree, |table, key| {
        if !table.is_object() {
            *table = Map::new().into();
        }
        &mut table[key]
    });
    *slot = setting.value.clone();
}
