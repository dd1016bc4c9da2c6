//! A generator's configuration as layers of settings, each of which knows where it was written.

use std::path::Path;

use serde_json::{Map, Value};
use skx_core::layers::{Leaf, lay_over};
use skx_core::{Config, Error, Mistake, Result};

use super::diagnostic::{Diagnostic, Place, into_error, locate};
use super::document::{Document, Shipped};
use super::migration::migrate;
use super::phases::set_in_phases;
use super::setting::Setting;

/// Far more than anyone writes, so a longer chain is taken for a circle.
pub(super) const MAX_EXTENDS: usize = 16;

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
            Some(Setting { leaf: Leaf { value: Value::String(parent), .. }, .. }) if allowance > 0 => {
                Self::with_parents(parent, document.folder.as_deref(), shipped, allowance - 1)?
            }
            Some(wrong) => {
                return Err(Error::input(&wrong.place, "`extends` must name a configuration, and not in a circle"));
            }
        };
        Ok(base.with(&own))
    }

    /// Adds a layer. If it chooses other statistics, the load that was chosen with the old ones goes too, since it would
    /// take most replicas out of their hands.
    #[must_use]
    pub fn with(mut self, layer: &[Setting]) -> Self {
        let mut layer: Vec<Setting> = layer.iter().flat_map(Setting::flattened).collect();
        migrate(&mut layer, &self.settings);
        let is_new = |new: &&Setting| self.settings.iter().all(|old| old.leaf != new.leaf);
        let source =
            |stage: &str| self.settings.iter().find(|old| old.path == [stage, "type"]).map(|old| &old.place.source);
        if let Some(stats) = layer.iter().filter(is_new).find(|setting| setting.path == ["stats", "type"])
            && layer.iter().all(|setting| setting.path[0] != "load")
            && source("load").is_none_or(|of_load| Some(of_load) == source("stats"))
        {
            layer.push(Setting::new("load.type", "none".into(), stats.place.clone()));
        }
        lay_over(&mut self.settings, layer);
        self
    }

    /// Builds the plugins. The error has a line for each mistake, with the place where it was written.
    pub fn resolve(&self) -> Result<Config> {
        self.resolve_with(Config::from_settings).map_err(into_error)
    }

    pub(crate) fn resolve_with<T>(
        &self,
        read: impl FnOnce(Value) -> Result<T, Vec<Mistake>>,
    ) -> Result<T, Vec<Diagnostic>> {
        let mut tree = Value::Object(Map::new());
        for setting in self.settings.iter().filter(|setting| !setting.is_in_phase()) {
            setting.insert_into(&mut tree);
        }
        let directory = self.settings.iter().rfind(|setting| setting.path == ["actions", "directory"]);
        if let Some(from_file) = directory.filter(|_| tree["actions"]["type"] == "jq").and_then(Setting::as_path) {
            tree["actions"]["directory"] = from_file.to_string_lossy().into();
        }
        let in_phases = self.settings.iter().filter(|setting| setting.is_in_phase());
        set_in_phases(&mut tree, in_phases).map_err(|mistake| vec![mistake])?;
        let place = |path: &[String]| {
            let written = |path: &[String]| self.settings.iter().rfind(|setting| setting.overlaps(path));
            written(path).or(written(&path[..path.len().min(1)])).map_or(Place::named("configuration"), |setting| {
                setting.place_of(path.strip_prefix(&setting.path[..]).unwrap_or_default())
            })
        };
        read(tree).map_err(|mistakes| locate(&mistakes, place))
    }
}
