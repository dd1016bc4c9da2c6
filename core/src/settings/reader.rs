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

    /// Reads each item of a list with `read`, which also gets its index. Wrong items are noted and left out.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        read: impl FnMut(usize, Value) -> Result<T, Vec<Mistake>>,
    ) -> Option<Vec<T>> {
        let items = self.with(key, |value| match value {
            Value::Array(items) => Ok(items),
            _ => Err(vec![Mistake::at(&[], "expected a list")]),
        })?;
        Some(self.items(key, items, read))
    }

    /// The same, for a list that has been taken from `key`.
    pub fn items<T>(
        &mut self,
        key: &str,
        items: Vec<Value>,
        mut read: impl FnMut(usize, Value) -> Result<T, Vec<Mistake>>,
    ) -> Vec<T> {
        let mut good = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            match read(index, item) {
                Ok(item) => good.push(item),
                Err(found) => self.note(&[key, &index.to_string()], found),
            }
        }
        good
    }

    /// Notes mistakes that were found in the value at `path`.
    pub fn note(&mut self, path: &[&str], mistakes: Vec<Mistake>) {
        self.mistakes.extend(mistakes.into_iter().map(|inner| path.iter().rfold(inner, |inner, key| inner.under(key))));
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
    pub(crate) fn rest_as_plugin<T: PluginTrait + ?Sized>(&mut self) -> Option<Box<T>>
    where
        Box<T>: DeserializeOwned,
    {
        let like_known = |key: &String| self.known.iter().any(|known| strsim::jaro_winkler(known, key) > 0.85);
        let (misspelt, rest) = std::mem::take(&mut self.unread).into_iter().partition(|(key, _)| like_known(key));
        self.unread = misspelt;
        build_plugin(&Value::Object(rest)).map_err(|mistakes| self.mistakes.extend(mistakes)).ok()
    }

    /// Ends the reading, and gives all mistakes.
    pub fn into_mistakes(mut self) -> Vec<Mistake> {
        self.mistakes.extend(self.unread.keys().map(|key| Mistake::at(&[key], unknown_name("key", key, &self.known))));
        self.mistakes
    }

    /// Ends the reading: gives what `assemble` makes, or all mistakes.
    pub fn finish<T>(self, assemble: impl FnOnce() -> Option<T>) -> Result<T, Vec<Mistake>> {
        let mistakes = self.into_mistakes();
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        assemble().ok_or_else(|| vec![Mistake::at(&[], "a key is missing")])
    }
}
