//! The result store: one file for each trial that has ended, named by its key.
//!
//! A file appears whole or not at all, so a run that is killed leaves only finished trials behind.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skx_core::{Error, Result};

use crate::output::{FolderLock, OutputFile, is_temporary};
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
}

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    key: Cow<'a, str>,
    trial: Cow<'a, Record>,
}

pub(crate) fn check_format(path: &Path, found: &str) -> Result<()> {
    if found == FORMAT.to_string() {
        return Ok(());
    }
    Err(Error::input(
        path.display(),
        format!("its format is version {found}, and this skx knows version {FORMAT}; upgrade skx"),
    ))
}

impl Store {
    /// Opens the store of the run in `run_folder`, if it has one, and changes nothing there.
    pub fn read_only(run_folder: &Path) -> Result<Self> {
        let store = Self { folder: run_folder.join("store"), lock: None };
        let format = store.folder.join(FORMAT_FILE);
        match fs::read_to_string(&format) {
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
        let Self { folder, .. } = Self::read_only(run_folder)?;
        let failed = |error: std::io::Error| Error::input(folder.display(), error);
        let lock = FolderLock::new(run_folder)?;
        for place in [&folder, run_folder, &run_folder.join("figures")] {
            names_in(place)
                .filter(|name| is_temporary(name))
                .try_for_each(|name| fs::remove_file(place.join(name)))
                .map_err(failed)?;
        }
        OutputFile::own(folder.join(FORMAT_FILE)).write_text(&format!("{FORMAT}\n"))?;
        Ok(Self { folder, lock: Some(lock) })
    }

    pub(crate) fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.json"))
    }

    /// A file that is damaged, or is another trial's, counts as missing.
    pub(crate) fn get(&self, key: &str) -> Option<Record> {
        let entry: Entry<'_> = serde_json::from_slice(&fs::read(self.path(key)).ok()?).ok()?;
        (entry.key == key).then(|| entry.trial.into_owned())
    }

    pub(crate) fn put(&self, key: &str, record: &Record) -> Result<()> {
        if self.lock.is_none() {
            return Ok(());
        }
        OutputFile::own(self.path(key))
            .write_text(&format!("{}\n", serde_json::json!(Entry { key: key.into(), trial: Cow::Borrowed(record) })))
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

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name().to_string_lossy().into_owned())
}
