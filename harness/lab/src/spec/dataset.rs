//! The `[[datasets]]` of an experiment.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use skx_core::{Cut, Mistake, SettingsReader, Source, Study};

use super::command::Home;
use super::diagnostic::Place;
use super::scenario::WrittenScenario;
use super::scorer::Scorer;
use super::task::{Continuation, Resolved, Task};
use crate::spec::document::{Document, Shipped, check_distinct};

pub(crate) struct Dataset {
    pub name: String,
    /// Of its `source`.
    pub place: Place,
    /// Only a study may do without.
    pub source: Option<Box<dyn Source>>,
    /// What the source's files, one after the other, must hash to.
    pub sha256: Option<String>,
    pub task: Box<dyn Task>,
    pub what_if: Option<WhatIf>,
    /// A shipped cluster, or a file.
    pub nodes: Option<String>,
    /// Whether the experiment goes on if its files are missing.
    pub optional: bool,
    pub role: Role,
    /// The part of the leaderboard that it belongs to.
    pub track: Option<String>,
    pub seeds: Vec<u64>,
    /// In place of the experiment's.
    pub samples: Option<usize>,
    pub metrics: Option<Vec<Scorer>>,
    /// One for each variant that runs on it.
    pub generators: Vec<Resolved>,
}

/// What a data set is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    #[default]
    Test,
    /// It picks the winner of each sweep.
    Tune,
}

/// A scenario, and the runs that truly had it.
pub(crate) struct WhatIf {
    pub scenario: ScenarioEntry,
    pub truth: Box<dyn Source>,
}

pub(crate) enum ScenarioEntry {
    /// A shipped scenario, or a file.
    Named(String),
    Table(Box<WrittenScenario>),
}

fn read_what_if(reader: &mut SettingsReader) -> Option<WhatIf> {
    let scenario = reader.with("scenario", |entry| match entry {
        Value::String(name) => Ok(ScenarioEntry::Named(name)),
        table => WrittenScenario::read(table).map(Box::new).map(ScenarioEntry::Table),
    });
    let truth = reader.plugin("truth");
    Some(WhatIf { scenario: scenario?, truth: truth? })
}

/// The keys that a data set takes from the experiment unless it has its own.
pub(crate) struct Protocol {
    pub cuts: Vec<Cut>,
    pub tail: Option<Cut>,
    pub seeds: Vec<u64>,
}

impl Protocol {
    pub fn read(reader: &mut SettingsReader, inherited: &Self) -> Self {
        let mut is_whole = true;
        let cuts: Option<Vec<Cut>> = reader.list("cuts", |_, cut| {
            serde_json::from_value(cut).map_err(|error| vec![Mistake::at(&[], error)]).inspect_err(|_| is_whole = false)
        });
        if let Some(cuts) = &cuts
            && is_whole
        {
            check_distinct(reader, "cuts", cuts.iter().map(Cut::to_string));
        }
        let seeds = reader.with("seeds", read_seeds);
        if let Some(seeds) = &seeds {
            check_distinct(reader, "seeds", seeds.iter().map(u64::to_string));
        }
        Self {
            cuts: cuts.unwrap_or_else(|| inherited.cuts.clone()),
            tail: reader.value("tail").or(inherited.tail),
            seeds: seeds.unwrap_or_else(|| inherited.seeds.clone()),
        }
    }
}

/// A count, which means 1 to that number, or a list.
fn read_seeds(seeds: Value) -> Result<Vec<u64>, Vec<Mistake>> {
    let counted = serde_json::from_value::<NonZeroU16>(seeds.clone()).map(|count| (1..=count.get().into()).collect());
    counted
        .or_else(|_| serde_json::from_value(seeds))
        .map_err(|_| vec![Mistake::at(&[], "expected a count from 1 to 65535, or a list of seeds")])
}

/// Whether the entry of a data set asks for a study, however much else is wrong with it.
pub(crate) fn names_study(entry: &Value) -> bool {
    !entry["study"].is_null()
}

pub(crate) fn read_dataset(
    document: &Document,
    index: usize,
    mut entry: Value,
    inherited: &Protocol,
    shipped: Shipped,
) -> Result<Dataset, Vec<Mistake>> {
    let home = Home::of(document, &["datasets".into(), index.to_string()], shipped);
    let sha256 = entry.get_mut("source").and_then(Value::as_object_mut).and_then(|source| source.remove("sha256"));
    let mut reader = SettingsReader::new(entry.clone());
    let is_hash = |text: &&str| text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let sha256 = sha256.and_then(|given| {
        let hash = given.as_str().filter(is_hash).map(str::to_ascii_lowercase);
        if hash.is_none() {
            reader.refuse(&["source", "sha256"], "expected 64 hexadecimal digits, as `cat FILES | sha256sum` prints");
        }
        hash
    });
    reader.require(&["name"]);
    if names_study(&entry) {
        for key in ["cuts", "tail", "prior", "scenario", "truth", "samples", "metrics"]
            .into_iter()
            .filter(|key| !entry[key].is_null())
        {
            reader.refuse(&[key], "a study takes its data whole");
        }
    } else {
        reader.require(&["source"]);
    }
    let is_whole = !entry["scenario"].is_null() || !entry["truth"].is_null();
    if is_whole && !names_study(&entry) {
        reader.require(&["scenario", "truth"]);
        for key in ["cuts", "tail"].into_iter().filter(|key| !entry[key].is_null()) {
            reader.refuse(&[key], "with a `scenario`, each recording is learned whole");
        }
    }
    let what_if = read_what_if(&mut reader);
    let (name, source) = (reader.value("name"), reader.plugin("source"));
    let study = reader.plugin::<dyn Study>("study");
    let (nodes, optional) = (reader.value("nodes"), reader.value("optional").unwrap_or(false));
    let Protocol { cuts, tail, seeds } = Protocol::read(&mut reader, inherited);
    let (role, track) = (reader.value("role").unwrap_or_default(), reader.value("track"));
    let prior = reader.value("prior").unwrap_or_default();
    let samples = reader.value("samples").map(|count: NonZeroU16| count.get().into());
    let metrics: Option<Vec<Scorer>> = reader.list("metrics", |_, metric| Scorer::read(&metric, home));
    if let Some(metrics) = metrics.as_ref().filter(|read| entry["metrics"].as_array().map(Vec::len) == Some(read.len()))
    {
        check_distinct(&mut reader, "metrics", metrics.iter().map(|metric| json!(metric).to_string()));
    }
    let task: Box<dyn Task> = match study {
        Some(study) => Box::new(study),
        None => Box::new(Continuation { cuts, tail: tail.filter(|_| !is_whole), prior, is_whole }),
    };
    reader.value::<Map<String, Value>>("set");
    let place = document.place(&["datasets".into(), index.to_string(), "source".into()]);
    reader.finish(|| {
        Some(Dataset {
            name: name?,
            place,
            source,
            sha256,
            task,
            what_if,
            nodes,
            optional,
            role,
            track,
            seeds,
            samples,
            metrics,
            generators: Vec::new(),
        })
    })
}

/// The entries of `[[datasets]]` in an experiment's file.
pub(crate) fn dataset_entries(file: &Value) -> impl Iterator<Item = &Value> {
    file["datasets"].as_array().into_iter().flatten()
}
