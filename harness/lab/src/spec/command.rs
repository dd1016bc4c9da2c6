//! A variant or a metric that is a program of the user's, in any language.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skx_core::{Error, Mistake, Result, SettingsReader};

use super::document::Shipped;
use crate::digest::{HashedFile, sha256};

/// What is run. All of it is part of a trial's key.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ExternalCommand {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub options: Map<String, Value>,
    /// The hash of each file that it depends on, by its path from the experiment's folder.
    pub files: BTreeMap<String, String>,
}

/// Where the files of an experiment's commands are.
#[derive(Clone, Copy)]
pub(crate) struct Home<'a> {
    /// A shipped experiment has none.
    pub folder: Option<&'a Path>,
    pub shipped: Shipped,
}

impl Home<'_> {
    /// `None` if there is no such file.
    pub fn hash_of(&self, name: &str) -> Result<Option<String>> {
        match self.folder.map(|folder| folder.join(name)) {
            Some(path) if path.is_file() => Ok(Some(HashedFile::read(&path)?.sha256)),
            Some(_) => Ok(None),
            None => {
                let script = self.shipped.scripts.iter().find(|(known, _)| *known == name);
                Ok(script.map(|(_, text)| sha256(text.as_bytes())))
            }
        }
    }
}

impl ExternalCommand {
    /// Reads the keys `command`, `files` and `options`.
    pub fn read(reader: &mut SettingsReader, home: Home<'_>) -> Option<Self> {
        let command = reader.with("command", read_words);
        let listed: Vec<String> = reader.value("files").unwrap_or_default();
        let (options, mut files) = (reader.value("options").unwrap_or_default(), BTreeMap::new());
        let arguments = command.iter().flatten().map(|word| ("command", word));
        for (key, name) in arguments.chain(listed.iter().map(|name| ("files", name))) {
            match home.hash_of(name) {
                Ok(Some(hash)) => _ = files.insert(name.clone(), hash),
                Ok(None) if key == "command" => {}
                Ok(None) => reader.refuse(&[key], format!("there is no file `{name}` beside the experiment")),
                Err(error) => reader.refuse(&[key], error),
            }
        }
        Some(Self { command: command?, options, files })
    }

    /// Refuses files that are not those of the key, as on another machine, or after an edit during the run.
    pub fn check_files(&self, home: Home<'_>) -> Result<()> {
        for (name, expected) in &self.files {
            if home.hash_of(name)?.as_ref() != Some(expected) {
                return Err(Error::input(name, "it is missing here, or has changed since the run began"));
            }
        }
        Ok(())
    }
}

/// A program and its arguments. No shell splits them.
pub(crate) fn read_words(words: Value) -> Result<Vec<String>, Vec<Mistake>> {
    let words = serde_json::from_value::<Vec<String>>(words).ok().filter(|words| !words.is_empty());
    words.ok_or(vec![Mistake::at(&[], "expected a program and its arguments, such as [\"python3\", \"rival.py\"]")])
}

/// `words`, ready to run in `folder`, which is absolute.
pub(crate) fn process(words: &[String], folder: &Path) -> Command {
    let program = words.first().map_or("", String::as_str);
    let mut process = Command::new(if program.contains('/') { folder.join(program) } else { PathBuf::from(program) });
    process.args(words.iter().skip(1)).current_dir(folder).stdin(Stdio::null());
    process
}

/// Whether `words` run and succeed.
pub(crate) fn succeeds(words: &[String], folder: Option<&Path>) -> bool {
    // A shipped experiment must not import what happens to lie in the current folder.
    let Ok(empty) = tempfile::tempdir() else { return false };
    let folder = std::path::absolute(folder.unwrap_or(empty.path()).join("."));
    let run = |folder: PathBuf| process(words, &folder).stdout(Stdio::null()).stderr(Stdio::null()).status();
    folder.and_then(run).is_ok_and(|status| status.success())
}
