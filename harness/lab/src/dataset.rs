//! The `[[datasets]]` of an experiment.

use std::num::NonZeroU16;

use serde_json::{Map, Value};
use skx_core::{Cut, Mistake, PluginKind, SettingsReader, Source, Study};

use crate::document::{Document, check_distinct};
use crate::trial::Generator;

pub(crate) struct Dataset {
    pub name: String,
    /// `file:line:column`.
    pub place: String,
    /// Only a study may do without.
    pub source: Option<Box<dyn Source>>,
    pub study: Option<Box<dyn Study>>,
    /// A shipped cluster, or a file.
    pub nodes: Option<String>,
    /// Whether the experiment goes on if its files are missing.
    pub optional: bool,
    pub protocol: Protocol,
    /// One for each variant that runs on it.
    pub generators: Vec<Resolved>,
}

/// A generator, with the kind and name of each plugin in it.
pub(crate) type Resolved = (Generator, Vec<(PluginKind, &'static str)>);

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
        cuts.iter()
            .filter(|_| is_whole)
            .for_each(|cuts| check_distinct(reader, "cuts", cuts.iter().map(Cut::to_string)));
        let seeds = reader.with("seeds", read_seeds);
        seeds.iter().for_each(|seeds| check_distinct(reader, "seeds", seeds.iter().map(u64::to_string)));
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

pub(crate) fn read_dataset(
    document: &Document,
    index: usize,
    entry: Value,
    inherited: &Protocol,
) -> Result<Dataset, Vec<Mistake>> {
    let is_study = !entry["study"].is_null();
    let mut reader = SettingsReader::new(entry.clone());
    reader.require(if is_study { &["name"] } else { &["name", "source"] });
    for key in ["cuts", "tail"].into_iter().filter(|key| is_study && !entry[key].is_null()) {
        reader.refuse(&[key], "a study takes its data whole");
    }
    let (name, source, study) = (reader.value("name"), reader.plugin("source"), reader.plugin("study"));
    let (nodes, optional) = (reader.value("nodes"), reader.value("optional").unwrap_or(false));
    let protocol = Protocol::read(&mut reader, inherited);
    reader.value::<Map<String, Value>>("set");
    let place = document.place(&["datasets".into(), index.to_string(), "source".into()]);
    reader.finish(|| {
        Some(Dataset { name: name?, place, source, study, nodes, optional, protocol, generators: Vec::new() })
    })
}
