//! `manifest.json`: all that is needed to repeat a run, and to make its tables from the store.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{Baseline, Error, Result, ResultTable, Results, unknown_name};

use crate::comparison::{VariantTrials, compare};
use crate::digest::HashedFile;
use crate::store::{Store, check_format};
use crate::text_file::read_text;
use crate::trial::{Generator, Limits, Record};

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
    pub(crate) has_skipped_study: bool,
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
    pub overrides: Vec<String>,
}

/// A data set at one cut, or at all of them.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TableEntry {
    pub dataset: String,
    pub simulated: bool,
    pub source: Value,
    pub files: Vec<HashedFile>,
    pub cuts: Vec<String>,
    pub tail: Option<String>,
    pub seeds: Vec<u64>,
    /// The hash of the prefix and the tail, by recording and then by cut.
    pub inputs: Vec<Vec<String>>,
    pub variants: Vec<VariantEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct VariantEntry {
    pub name: String,
    pub against: Option<Baseline>,
    pub generator: Generator,
    /// Their keys, in the order of [`TableEntry::trials`].
    pub trials: Vec<String>,
}

impl TableEntry {
    pub fn cut_names(&self) -> String {
        self.cuts.join(" and ")
    }

    fn is_study(&self) -> bool {
        self.variants.iter().any(|variant| matches!(variant.generator, Generator::Study { .. }))
    }

    /// The recording, the seed and the index of the cut, for each trial of a variant.
    pub fn trials(&self) -> impl Iterator<Item = (usize, u64, usize)> {
        let of_recording = move |recording| {
            self.seeds.iter().flat_map(move |&seed| (0..self.cuts.len()).map(move |cut| (recording, seed, cut)))
        };
        (0..self.inputs.len()).flat_map(of_recording)
    }
}

/// What a run gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The figures.
    pub results: Results,
    /// Different on every run.
    pub timings: Vec<Timing>,
    /// The budgets that were reached.
    pub warnings: Vec<String>,
    /// The first error of each variant that failed on a data set.
    pub failures: Vec<Error>,
}

/// What one trial took.
#[derive(Debug, Serialize)]
pub struct Timing {
    dataset: String,
    cut: String,
    variant: String,
    recording: usize,
    seed: u64,
    seconds: f64,
    peak_mebibytes: u64,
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
        let bytes = &read_text(&path, MAX_BYTES)?.into_bytes();
        let tree: Value = serde_json::from_slice(bytes).map_err(|error| failed(&error))?;
        let format = tree.get("skx_store_format").ok_or_else(|| failed(&"this is no manifest of skx"))?;
        check_format(&path, &format.to_string())?;
        let manifest: Self = serde_json::from_slice(bytes).map_err(|error| failed(&error))?;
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

    /// The results, from the store alone.
    pub fn outcome(&self, store: &Store) -> Result<Outcome> {
        let missing = |key: &str| {
            Error::input(store.path(key).display(), "this trial is missing or damaged; `skx run` makes it again")
        };
        self.outcome_from(&|key| store.get(key).ok_or_else(|| missing(key)))
    }

    pub(crate) fn outcome_from(&self, record: &dyn Fn(&str) -> Result<Record>) -> Result<Outcome> {
        let (mut timings, mut cut_short, mut failures, mut trials) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for table in &self.tables {
            let mut variants = Vec::new();
            for variant in &table.variants {
                let cut = if table.is_study() { String::new() } else { format!(" at {}", table.cut_names()) };
                let place = format!("{}{cut}, variant {}", table.dataset, variant.name);
                let own = gather(table, variant, record, &mut timings)?;
                if own.findings.iter().flatten().any(|findings| findings.reached_max_states) {
                    cut_short.push(place.clone());
                }
                failures.extend(own.findings.as_ref().err().map(|error| error.clone().within(&place)));
                variants.push(own);
            }
            trials.push(variants);
        }
        let others = if cut_short.len() > 1 { format!(", and {} more", cut_short.len() - 1) } else { String::new() };
        let warning =
            |first: &String| format!("expansion stopped at expand.max_states, short of its depth: {first}{others}");
        let warnings = cut_short.first().map(warning).into_iter().collect();
        let tables: Vec<_> =
            self.tables.par_iter().zip(trials).map(|(table, variants)| self.tabulate(table, &variants)).collect();
        let (name, description, columns) =
            (self.experiment.name.clone(), self.description.clone(), self.columns_of(&tables)?);
        Ok(Outcome {
            results: Results { name, description, columns, plot: self.plot.clone(), tables },
            timings,
            warnings,
            failures,
        })
    }

    fn tabulate(&self, table: &TableEntry, variants: &[VariantTrials<'_>]) -> ResultTable {
        let (recordings, seeds) = (table.inputs.len(), table.seeds.len());
        ResultTable {
            dataset: table.dataset.clone(),
            simulated: table.simulated,
            cut: table.cut_names(),
            recordings,
            seeds,
            samples: if table.is_study() { 0 } else { self.samples },
            rows: compare(variants, table.cuts.len() * if recordings > 1 { seeds } else { 1 }),
        }
    }

    fn columns_of(&self, tables: &[ResultTable]) -> Result<Vec<String>> {
        let scored = || tables.iter().map(|table| table.rows.iter().find(|row| row.failure.is_none()));
        let mut names: Vec<String> = Vec::new();
        for estimate in scored().flatten().flat_map(|row| &row.estimates) {
            if !names.contains(&estimate.metric) {
                names.push(estimate.metric.clone());
            }
        }
        // Studies have scores of their own, so a column may be that of a table that failed, or was skipped.
        let is_complete = scored().all(|row| row.is_some()) && !self.has_skipped_study;
        let wanted = self
            .columns
            .iter()
            .map(|name| ("columns", name))
            .chain(self.plot.iter().flatten().map(|name| ("plot", name)));
        match wanted.into_iter().find(|(_, name)| is_complete && !names.contains(name)) {
            Some((key, name)) => {
                Err(Error::input(format!("{}: `{key}`", self.experiment.file), unknown_name("score", name, &names)))
            }
            None if self.columns.is_empty() => Ok(names),
            None => Ok(self.columns.clone()),
        }
    }
}

/// A variant's trials, up to the first that failed. A mean of only those that finished would flatter it.
fn gather<'a>(
    table: &TableEntry,
    variant: &'a VariantEntry,
    record: &dyn Fn(&str) -> Result<Record>,
    timings: &mut Vec<Timing>,
) -> Result<VariantTrials<'a>> {
    let (mut all, mut total_seconds) = (Vec::new(), 0.0);
    for (key, (recording, seed, cut)) in variant.trials.iter().zip(table.trials()) {
        let Record { seconds, peak_bytes, outcome } = record(key)?;
        let (dataset, cut) = (table.dataset.clone(), table.cuts[cut].clone());
        timings.push(Timing {
            dataset,
            cut,
            variant: variant.name.clone(),
            recording,
            seed,
            seconds,
            peak_mebibytes: peak_bytes >> 20,
        });
        total_seconds += seconds;
        match outcome {
            Ok(findings) => all.push(findings),
            Err(error) => return Ok(VariantTrials { variant, findings: Err(error), seconds: None }),
        }
    }
    Ok(VariantTrials { variant, seconds: Some(total_seconds / all.len() as f64), findings: Ok(all) })
}
