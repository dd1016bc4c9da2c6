//! Reads a tree of settings key by key, and collects every mistake instead of stopping at the first.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::unknown_name;
use crate::registry::{Mistake, PluginTrait, build_plugin};

/// A table that is being read. Keys that nothing asks for are mistakes.
#[derive(Debug)]
pub struct SettingsReader {
    unread: Map<String, Value>,
    known: Vec<&'static str>,
    mistakes: Vec<Mistake>,
}

impl SettingsReader {
    /// Starts to read `settings`, which must be a table.
    pub fn new(settings: Value) -> Self {
        let (unread, mistakes) = match settings {
            Value::Object(table) => (table, Vec::new()),
            other => (Map::new(), vec![Mistake::at(&[], format!("expected a table, found {other}"))]),
        };
        Self { unread, known: Vec::new(), mistakes }
    }

    /// Reads `key` with `read`. Gives `None` if the key is absent or wrong.
    pub fn with<T>(&mut self, key: &'static str, read: impl FnOnce(Value) -> Result<T, Vec<Mistake>>) -> Option<T> {
        self.known.push(key);
        let result = read(self.unread.remove(key)?);
        result.map_err(|mistakes| self.mistakes.extend(mistakes.into_iter().map(|inner| inner.under(key)))).ok()
    }

    /// Reads a plain value.
    pub fn value<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.with(key, |value| serde_json::from_value(value).map_err(|error| vec![Mistake::at(&[], error)]))
    }

    /// Reads a plugin.
    pub fn plugin<T: PluginTrait + ?Sized>(&mut self, key: &'static str) -> Option<Box<T>>
    where
        Box<T>: DeserializeOwned,
    {
        self.with(key, |value| build_plugin(&value))
    }

    /// Reads each item of a list with `read`.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(Value) -> Result<T, Vec<Mistake>>,
    ) -> Option<Vec<T>> {
        self.with(key, |value| {
            let Value::Array(items) = value else { return Err(vec![Mistake::at(&[], "expected a list")]) };
            let (mut good, mut mistakes) = (Vec::new(), Vec::new());
            for (index, item) in items.into_iter().enumerate() {
                match read(item) {
                    Ok(item) => good.push(item),
                    Err(found) => mistakes.extend(found.into_iter().map(|inner| inner.under(&index.to_string()))),
                }
            }
            if mistakes.is_empty() { Ok(good) } else { Err(mistakes) }
        })
    }

    /// Notes a mistake for each of `keys` that is absent. Call it before they are read.
    pub fn require(&mut self, keys: &[&str]) {
        let missing = keys.iter().filter(|key| !self.unread.contains_key(**key));
        self.mistakes.extend(missing.map(|key| Mistake::at(&[key], "this key is needed")));
    }

    /// Notes a mistake that only the caller can see.
    pub fn refuse(&mut self, path: &[&str], cause: impl ToString) {
        self.mistakes.push(Mistake::at(path, cause));
    }

    /// Builds a plugin from all the keys that are still unread.
    pub fn rest_as_plugin<T: PluginTrait + ?Sized>(&mut self) -> Option<Box<T>>
    where
        Box<T>: DeserializeOwned,
    {
        let like_known = |key: &String| self.known.iter().any(|known| strsim::jaro_winkler(known, key) > 0.85);
        let (misspelt, rest) = std::mem::take(&mut self.unread).into_iter().partition(|(key, _)| like_known(key));
        self.unread = misspelt;
        build_plugin(&Value::Object(rest)).map_err(|mistakes| self.mistakes.extend(mistakes)).ok()
    }

    /// Ends the reading: gives what `assemble` makes, or all mistakes.
    pub fn finish<T>(mut self, assemble: impl FnOnce() -> Option<T>) -> Result<T, Vec<Mistake>> {
        self.mistakes.extend(self.unread.keys().map(|key| Mistake::at(&[key], unknown_name("key", key, &self.known))));
        if !self.mistakes.is_empty() {
            return Err(self.mistakes);
        }
        assemble().ok_or_else(|| vec![Mistake::at(&[], "a key is missing")])
    }
}
