//! The result store: one file for each trial that has ended, named by its key.
//!
//! A file appears whole or not at all, so a run that is killed leaves only finished trials behind.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::{Error, Result};

use crate::digest::sha256;
use crate::output::{FolderLock, OutputFile, is_temporary, remove_leftovers};
use crate::run::trial::Record;

/// The version of the store's files and of the manifest.
pub(crate) const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";

/// The `store` folder of a run.
#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    /// Only a store that is locked is written to.
    lock: Option<FolderLock>,
    has_empty_format: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    key: String,
    trial: Value,
    /// Of `trial` as compact JSON. The entries of release 0.1 have none.
    sha256: Option<String>,
}

pub(crate) fn check_format(path: &Path, found: &str) -> Result<()> {
    let cause = match found.parse::<u32>() {
        Ok(FORMAT) => return Ok(()),
        Ok(version) if version > FORMAT => {
            format!("its format is version {found}, and this skx knows version {FORMAT}; upgrade skx")
        }
        _ => format!(
            "it is damaged, since its format is no version of skx's; put {FORMAT} there, or choose another --out"
        ),
    };
    Err(Error::input(path.display(), cause))
}

impl Store {
    /// Opens the store of the run in `run_folder`, if it has one, and changes nothing there.
    pub fn read_only(run_folder: &Path) -> Result<Self> {
        let mut store = Self { folder: run_folder.join("store"), lock: None, has_empty_format: false };
        let format = store.folder.join(FORMAT_FILE);
        match fs::read_to_string(&format) {
            // Each entry has to prove itself anyway.
            Ok(version) if version.trim_matches(['\0', '\r', '\n', ' ']).is_empty() => store.has_empty_format = true,
            Ok(version) => check_format(&format, version.trim())?,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::input(format.display(), error)),
            Err(_) if names_in(&store.folder).all(|name| is_temporary(&name)) => {}
            Err(_) => {
                return Err(Error::input(
                    store.folder.display(),
                    "it has no `format` file, so it is no result store of skx; move it away",
                ));
            }
        }
        Ok(store)
    }

    /// Opens or makes the store, keeps other runs out of the folder, and clears away what a killed one left.
    pub fn lock(run_folder: &Path) -> Result<Self> {
        let store = Self::read_only(run_folder)?;
        let lock = FolderLock::new(run_folder)?;
        remove_leftovers(&store.folder);
        OutputFile::own(store.folder.join(FORMAT_FILE)).write_text(&format!("{FORMAT}\n"))?;
        Ok(Self { lock: Some(lock), ..store })
    }

    /// What was wrong with the store as a whole, if anything.
    pub fn warning(&self) -> Option<String> {
        let remedy = if self.lock.is_some() { "and is written again" } else { "and the next run writes it again" };
        self.has_empty_format
            .then(|| format!("{} was damaged: it was empty, {remedy}", self.folder.join(FORMAT_FILE).display()))
    }

    pub(crate) fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.json"))
    }

    /// A file that is damaged, or is another trial's, counts as missing.
    pub(crate) fn get(&self, key: &str) -> Option<Record> {
        let entry: Entry = serde_json::from_slice(&fs::read(self.path(key)).ok()?).ok()?;
        let is_whole = entry.key == key && entry.sha256.is_none_or(|hash| hash == checksum(&entry.trial));
        is_whole.then(|| serde_json::from_value(entry.trial).ok())?
    }

    pub(crate) fn put(&self, key: &str, record: &Record) -> Result<()> {
        if self.lock.is_none() {
            return Ok(());
        }
        let trial = json!(record);
        let entry = Entry { key: key.to_owned(), sha256: Some(checksum(&trial)), trial };
        OutputFile::own(self.path(key)).write_text(&format!("{}\n", json!(entry)))
    }

    pub(crate) fn keep_only(&self, keys: &HashSet<&str>) -> Result<()> {
        let is_other_key =
            |key: &str| key.len() == 64 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) && !keys.contains(key);
        let mut others = names_in(&self.folder)
            .filter(|name| self.lock.is_some() && name.strip_suffix(".json").is_some_and(is_other_key));
        others
            .try_for_each(|name| fs::remove_file(self.folder.join(name)))
            .map_err(|error| Error::input(self.folder.display(), error))
    }
}

fn checksum(trial: &Value) -> String {
    sha256(trial.to_string().as_bytes())
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name().to_string_lossy().into_owned())
}
