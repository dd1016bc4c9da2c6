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
    /// The keys to each value, and its offset in the text.
    offsets: BTreeMap<Vec<String>, usize>,
    line_starts: Vec<usize>,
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
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(newline, _)| newline + 1)).collect();
        let mut document =
            Self { label, folder, value: Value::Null, text: text.to_owned(), offsets: BTreeMap::new(), line_starts };
        let located = |error: &toml::de::Error| {
            format!("{}: {}", document.position(error.span().map_or(0, |span| span.start)), error.message().trim())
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
            return Err(Error::input(&document.label, "the file has no settings"));
        }
        document.value = value;
        record_offsets(&DeValue::Table(table.into_inner()), &mut Vec::new(), &mut document.offsets);
        if document.offsets.len() > MAX_VALUES {
            return Err(Error::input(&document.label, format!("it has more values than the limit of {MAX_VALUES}")));
        }
        Ok(document)
    }

    fn position(&self, offset: usize) -> Place {
        let line = self.line_starts.partition_point(|start| *start <= offset);
        let before = self.text.get(self.line_starts[line - 1]..offset).unwrap_or_default();
        Place { source: self.label.clone(), position: Some((line, before.chars().count() + 1)) }
    }

    /// The offset of the value at `path`, or of the nearest table around it.
    fn offset(&self, path: &[String]) -> Option<usize> {
        (0..=path.len()).rev().find_map(|length| self.offsets.get(&path[..length]).copied())
    }

    /// Where the value at `path` was written.
    pub fn place(&self, path: &[String]) -> Place {
        self.offset(path).map_or(Place::named(&self.label), |offset| self.position(offset))
    }

    /// Each value in the table at `path`, however deep, in the order of the file.
    pub fn settings(&self, path: &[&str]) -> Vec<Setting> {
        let root: Vec<String> = path.iter().map(|&key| key.to_owned()).collect();
        let table = self.value.pointer(&path.iter().map(|key| format!("/{key}")).collect::<String>());
        let mut leaves = table.map(leaves).unwrap_or_default();
        leaves.sort_by_key(|(keys, _)| self.offset(&[&root[..], keys].concat()));
        let setting = |(keys, value): (Vec<String>, Value)| {
            let path = [&root[..], &keys].concat();
            let inside = self
                .offsets
                .range(path.clone()..)
                .map_while(|(known, offset)| Some((known.strip_prefix(&path[..])?, offset)));
            let places = inside.map(|(inner, offset)| (inner.to_vec(), self.position(*offset))).collect();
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
