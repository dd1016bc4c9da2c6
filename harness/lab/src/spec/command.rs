//! A variant or a metric that is a program of the user's, in any language.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skx_core::{Error, Mistake, Result, SettingsReader};

use super::document::{Document, Shipped};
use crate::digest::{HashedFile, sha256};

/// What is run. All of it is part of a trial's key.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ExternalCommand {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub options: Map<String, Value>,
    /// The hash of each file that it depends on, by its path from the experiment's folder.
    pub files: BTreeMap<String, String>,
    /// The versions of what it runs on, a line each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub environment: Vec<String>,
    /// Where it runs, if it comes from an experiment that this one extends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited: Option<Inherited>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Inherited {
    Shipped,
    Folder(PathBuf),
}

/// Prints the versions of Python and of its packages. It imports nothing from the current folder.
const PYTHON_VERSIONS: &str = "import sys
sys.path = [folder for folder in sys.path if folder]
from importlib.metadata import distributions
print('python', sys.version.split()[0])
print(*sorted({str(own.metadata['Name']) + ' ' + str(own.version) for own in distributions()}), sep='\\n')";

/// Where the files of an experiment's commands are.
#[derive(Clone, Copy)]
pub(crate) struct Home<'a> {
    /// A shipped experiment has none.
    pub folder: Option<&'a Path>,
    pub shipped: Shipped,
    /// Whether that experiment is one that the running one extends.
    pub is_inherited: bool,
}

impl<'a> Home<'a> {
    /// That of the file which has the value at `path`.
    pub fn of(document: &'a Document, path: &[String], shipped: Shipped) -> Self {
        let file = document.file_at(&document.place(path));
        Self { folder: file.folder.as_deref(), shipped, is_inherited: file.label != document.label }
    }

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
    /// Reads the keys `command`, `files`, `options` and `environment`.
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
        let versions = match (reader.with("environment", read_words), command.as_deref()) {
            (Some(words), _) => output(&words, home.folder).or_else(|| {
                reader.refuse(&["environment"], format!("`{}` fails here", words.join(" ")));
                None
            }),
            // If Python itself fails, the trials will say so.
            (None, Some([program, ..]))
                if program.rsplit('/').next().is_some_and(|name| name.starts_with("python")) =>
            {
                output(&[program.clone(), "-c".into(), PYTHON_VERSIONS.into()], home.folder)
            }
            (None, _) => None,
        };
        let environment = versions.unwrap_or_default().trim().lines().map(str::to_owned).collect();
        let folder = home.folder.and_then(|folder| std::path::absolute(folder.join(".")).ok());
        let inherited = home.is_inherited.then(|| folder.map_or(Inherited::Shipped, Inherited::Folder));
        Some(Self { command: command?, options, files, environment, inherited })
    }

    /// Where it runs, given the folder of the running experiment. `None` stands for the shipped files.
    pub fn folder<'a>(&'a self, of_experiment: Option<&'a Path>) -> Option<&'a Path> {
        match &self.inherited {
            None => of_experiment,
            Some(Inherited::Shipped) => None,
            Some(Inherited::Folder(folder)) => Some(folder),
        }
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

/// What `words` print, if they run and succeed.
pub(crate) fn output(words: &[String], folder: Option<&Path>) -> Option<String> {
    // A shipped experiment must not import what happens to lie in the current folder.
    let empty = tempfile::tempdir().ok()?;
    let folder = std::path::absolute(folder.unwrap_or(empty.path()).join(".")).ok()?;
    let done = process(words, &folder).stderr(Stdio::null()).output().ok()?;
    done.status.success().then(|| String::from_utf8_lossy(&done.stdout).into_owned())
}
