//! `manifest.json`: all that is needed to repeat a run, and to make its tables from the store.

use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::{Baseline, Error, Result, read_text};

use crate::digest::{HashedFile, sha256};
use crate::run::store::check_format;
use crate::spec::dataset::Role;
use crate::spec::generator::Generator;
use crate::spec::limits::Limits;
use crate::spec::task::Prior;
use crate::spec::variants::Level;

/// That of a million trials has a third of this.
const MAX_BYTES: u64 = 256 << 20;

/// What one run was.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub(crate) skx_store_format: u32,
    pub(crate) build: Build,
    pub(crate) experiment: Written,
    pub(crate) libraries: Vec<HashedFile>,
    pub(crate) description: String,
    pub(crate) samples: usize,
    pub(crate) limits: Limits,
    pub(crate) metrics: Vec<Value>,
    pub(crate) columns: Vec<String>,
    pub(crate) plot: Option<[String; 2]>,
    /// Whether a data set with scores of its own was skipped, so that a column may be in no table.
    #[serde(rename = "has_skipped_study")]
    pub(crate) lacks_some_scores: bool,
    /// Release 0.1 wrote none of the fields that have a default.
    #[serde(default)]
    pub(crate) baseline: Option<String>,
    pub(crate) tables: Vec<TableEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Build {
    pub version: String,
    pub platform: String,
    /// Of the binary.
    pub sha256: String,
}

/// The experiment as the user gave it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Written {
    pub name: String,
    pub file: String,
    pub text: String,
    /// The name and the text of each experiment that it extends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extends: Vec<(String, String)>,
    pub overrides: Vec<String>,
}

/// A data set at one cut, or at all of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TableEntry {
    pub dataset: String,
    pub simulated: bool,
    pub source: Value,
    pub files: Vec<HashedFile>,
    /// The hash of the one among `files` that holds nodes.
    #[serde(default)]
    pub nodes_file: Option<String>,
    pub cuts: Vec<String>,
    pub tail: Option<String>,
    pub seeds: Vec<u64>,
    /// The data set's own, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Vec<Value>>,
    #[serde(default)]
    pub prior: Prior,
    #[serde(default)]
    pub role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track: Option<String>,
    #[serde(default)]
    pub recordings: Vec<Recording>,
    /// The hash of the prefix and the tail, by recording and then by cut.
    pub inputs: Vec<Vec<String>>,
    pub variants: Vec<VariantEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Recording {
    pub name: String,
    /// Of the whole trace. It is the same in every data set that has this recording.
    pub sha256: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct VariantEntry {
    pub name: String,
    pub against: Option<Baseline>,
    #[serde(default)]
    pub levels: Vec<Level>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reported: Vec<Level>,
    pub generator: Generator,
    /// Their keys, in the order of [`TableEntry::trials`].
    pub trials: Vec<String>,
}

impl TableEntry {
    pub fn cut_names(&self) -> String {
        self.cuts.join(" and ")
    }

    /// A recording that the manifest does not describe is known by its source and its number.
    pub fn recording(&self, index: usize) -> Recording {
        let numbered = || Recording {
            name: index.to_string(),
            sha256: sha256(json!([self.source, index]).to_string().as_bytes()),
        };
        self.recordings.get(index).cloned().unwrap_or_else(numbered)
    }

    /// The recording, the seed and the index of the cut, for each trial of a variant.
    pub fn trials(&self) -> impl Iterator<Item = (usize, u64, usize)> {
        let of_recording = move |recording| {
            self.seeds.iter().flat_map(move |&seed| (0..self.cuts.len()).map(move |cut| (recording, seed, cut)))
        };
        (0..self.inputs.len()).flat_map(of_recording)
    }
}

impl Manifest {
    /// Its name in a run's folder.
    pub const FILE: &str = "manifest.json";
    /// How the file begins.
    pub const SIGNATURE: &str = "{\n  \"skx_store_format\":";

    /// Reads the manifest of the run in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let failed = |cause: &dyn std::fmt::Display| Error::input(path.display(), cause);
        if !path.exists() {
            return Err(failed(&"there is no such file; `skx run` writes it when it ends"));
        }
        let bytes = &File::open(&path).and_then(|file| read_text(file, MAX_BYTES)).map_err(|error| failed(&error))?;
        let damaged = |cause: &dyn std::fmt::Display| {
            failed(&format!("it is damaged ({cause}); `skx run` writes it again, and takes the trials from the store"))
        };
        let tree: Value = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
        let format = tree.get("skx_store_format").ok_or_else(|| failed(&"this is no manifest of skx"))?;
        check_format(&path, &format.to_string())?;
        let manifest: Self = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
        let is_whole = |table: &TableEntry| {
            table
                .variants
                .iter()
                .all(|variant| !variant.trials.is_empty() && variant.trials.len() == table.trials().count())
        };
        match manifest.tables.iter().find(|table| !is_whole(table)) {
            Some(table) => {
                Err(failed(&format!("the trials of `{}` do not match its recordings, seeds and cuts", table.dataset)))
            }
            None => Ok(manifest),
        }
    }

    /// The file's text.
    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self).map_err(|error| Error::input(Self::FILE, error))? + "\n")
    }

    /// One line on the program that ran the trials.
    pub fn describe_build(&self) -> String {
        format!("skx {} on {}", self.build.version, self.build.platform)
    }
}
