//! A TOML file that remembers where each of its keys is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;
use skx_core::{Error, Result, SettingsReader, read_text, unknown_name};
use toml::de::{DeTable, DeValue};

use super::diagnostic::Place;
use super::setting::{Setting, leaves};

/// About a screen of them.
const MAX_SYNTAX_ERRORS: usize = 30;
/// Hundreds of times the largest shipped experiment, so that only a wrong file reaches it.
const MAX_BYTES: u64 = 1 << 20;
/// The same for its values, each of which keeps its place.
const MAX_VALUES: usize = 20_000;

/// The files that are built into the program, as (name, TOML) pairs.
#[derive(Debug, Clone, Copy)]
pub struct Shipped {
    /// Generator configurations. One must be called `default`.
    pub configs: &'static [(&'static str, &'static str)],
    /// Clusters of nodes.
    pub clusters: &'static [(&'static str, &'static str)],
    /// Scenarios.
    pub scenarios: &'static [(&'static str, &'static str)],
    /// Experiments.
    pub experiments: &'static [(&'static str, &'static str)],
    /// The files that the commands of those experiments run, as (path, text) pairs.
    pub scripts: &'static [(&'static str, &'static str)],
}

pub(crate) struct Document {
    /// The file's path, or a shipped file's name.
    pub label: String,
    /// The folder that relative paths in it start from.
    pub folder: Option<PathBuf>,
    pub value: Value,
    pub text: String,
    /// The keys to each value, and where it was written.
    pub(super) places: BTreeMap<Vec<String>, Place>,
    /// The files that it extends, the farthest first. Their values have moved into its own.
    pub inherited: Vec<Self>,
}

impl Document {
    /// Opens the shipped `what` of this name, or else the file, whose path counts from `folder`.
    pub fn open(name: &str, folder: Option<&Path>, what: &str, shipped: &[(&str, &str)]) -> Result<Self> {
        if let Some((_, text)) = shipped.iter().find(|(known, _)| *known == name) {
            return Self::parse(format!("shipped {what} {name}"), None, text);
        }
        let path = folder.unwrap_or(Path::new("")).join(name);
        if !name.contains(['/', '\\', '.']) && !path.exists() {
            return Err(Error::Input(unknown_name(what, name, shipped.iter().map(|(known, _)| known))));
        }
        let bytes = File::open(&path).and_then(|file| read_text(file, MAX_BYTES));
        let bytes = bytes.map_err(|error| Error::input(path.display(), error))?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Error::input(path.display(), format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?;
        Self::parse(path.display().to_string(), path.parent().map(Path::to_path_buf), text)
    }

    fn parse(label: String, folder: Option<PathBuf>, text: &str) -> Result<Self> {
        let line_starts =
            Vec::from_iter([0].into_iter().chain(text.match_indices('\n').map(|(newline, _)| newline + 1)));
        let position = |offset: usize| {
            let line = line_starts.partition_point(|start| *start <= offset);
            let before = text.get(line_starts[line - 1]..offset).unwrap_or_default();
            Place { source: label.clone(), position: Some((line, before.chars().count() + 1)) }
        };
        let located = |error: &toml::de::Error| {
            format!("{}: {}", position(error.span().map_or(0, |span| span.start)), error.message().trim())
        };
        let (table, mut errors) = DeTable::parse_recoverable(text);
        // One slip often sets off several errors on its line.
        let line =
            |error: &toml::de::Error| error.span().and_then(|span| Some(text.get(..span.start)?.matches('\n').count()));
        errors.truncate(MAX_SYNTAX_ERRORS);
        errors.sort_by_key(line);
        errors.dedup_by_key(|error| line(error));
        if !errors.is_empty() {
            return Err(Error::Input(errors.iter().map(located).collect::<Vec<_>>().join("\n")));
        }
        let value = toml::from_str(text).map_err(|error| Error::Input(located(&error)))?;
        if table.get_ref().is_empty() {
            return Err(Error::input(&label, "the file has no settings"));
        }
        let mut offsets = BTreeMap::new();
        record_offsets(&DeValue::Table(table.into_inner()), &mut Vec::new(), &mut offsets);
        if offsets.len() > MAX_VALUES {
            return Err(Error::input(&label, format!("it has more values than the limit of {MAX_VALUES}")));
        }
        let places = offsets.into_iter().map(|(path, offset)| (path, position(offset))).collect();
        Ok(Self { label, folder, value, text: text.to_owned(), places, inherited: Vec::new() })
    }

    /// Where the value at `path` was written, or else the nearest table around it.
    pub fn place(&self, path: &[String]) -> Place {
        let nearest = (0..=path.len()).rev().find_map(|length| self.places.get(&path[..length]));
        nearest.cloned().unwrap_or_else(|| Place::named(&self.label))
    }

    /// The file that has `place`: one that this extends, or else this.
    pub fn file_at(&self, place: &Place) -> &Self {
        self.inherited.iter().find(|file| file.label == place.source).unwrap_or(self)
    }

    /// Replaces a value with one from the command line.
    pub fn overlay(&mut self, setting: &Setting) {
        setting.insert_into(&mut self.value);
        self.places.retain(|path, _| !path.starts_with(&setting.path));
        self.places.insert(setting.path.clone(), setting.place.clone());
    }

    /// Each value in the table at `path`, however deep, in the order of the file.
    pub fn settings(&self, path: &[&str]) -> Vec<Setting> {
        let root: Vec<String> = path.iter().map(|&key| key.to_owned()).collect();
        let table = self.value.pointer(&path.iter().map(|key| format!("/{key}")).collect::<String>());
        let mut leaves = table.map(leaves).unwrap_or_default();
        leaves.sort_by_cached_key(|(keys, _)| self.place(&[&root[..], keys].concat()));
        let setting = |(keys, value): (Vec<String>, Value)| {
            let path = [&root[..], &keys].concat();
            let later = self.places.range(path.clone()..);
            let places = later
                .map_while(|(known, place)| Some((known.strip_prefix(&path[..])?.to_vec(), place.clone())))
                .collect();
            Setting { places, ..Setting::new(&keys.join("."), value, self.place(&path)) }
        };
        leaves.into_iter().map(setting).collect()
    }
}

pub(crate) fn check_distinct(reader: &mut SettingsReader, key: &str, names: impl Iterator<Item = String>) {
    let mut seen = BTreeSet::new();
    if let Some(twice) = names.into_iter().find(|name| !seen.insert(name.clone())) {
        reader.refuse(&[key], format!("`{twice}` is there twice"));
    } else if seen.is_empty() {
        reader.refuse(&[key], "the list is empty");
    }
}

fn record_offsets(value: &DeValue<'_>, path: &mut Vec<String>, out: &mut BTreeMap<Vec<String>, usize>) {
    let children: Vec<_> = match value {
        DeValue::Table(table) => {
            table.iter().map(|(key, inner)| (key.get_ref().to_string(), key.span().start, inner)).collect()
        }
        DeValue::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item.span().start, item)).collect()
        }
        _ => Vec::new(),
    };
    for (key, offset, inner) in children {
        path.push(key);
        out.insert(path.clone(), offset);
        record_offsets(inner.get_ref(), path, out);
        path.pop();
    }
}
