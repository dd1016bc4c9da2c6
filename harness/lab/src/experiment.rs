//! Reads an experiment file.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use skx_core::{
    Baseline, Config, Cut, Error, Metric, Mistake, Result, SettingsReader, Source, build_plugin, unknown_name,
};

use crate::configuration::{Configuration, Setting, insert};
use crate::document::{Document, Shipped, report};
use crate::variants::{Variant, read_group};

/// The keys of the file that `--set` can change. Any other key is a generator's.
const OWN_KEYS: [&str; 9] =
    ["config", "cuts", "pool_cuts", "tail", "seeds", "samples", "metrics", "columns", "baseline"];

/// Data sets, generators and metrics, checked and ready to run.
pub struct Experiment {
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) description: String,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) samples: usize,
    /// Whether a data set has one table, with the mean over its cuts.
    pub(crate) pool_cuts: bool,
    pub(crate) metrics: Vec<Box<dyn Metric>>,
    /// The scores that tables show, each with the place where it is named. Empty shows all.
    pub(crate) columns: Vec<(String, String)>,
    pub(crate) datasets: Vec<Dataset>,
    pub(crate) variants: Vec<Variant>,
}

pub(crate) struct Dataset {
    pub name: String,
    pub source: Box<dyn Source>,
    /// Whether the experiment goes on if its files are missing.
    pub optional: bool,
    pub protocol: Protocol,
    set: Vec<Setting>,
    /// One for each variant.
    pub configs: Vec<Arc<Config>>,
}

/// The keys that a data set takes from the experiment unless it has its own.
pub(crate) struct Protocol {
    pub cuts: Vec<Cut>,
    pub tail: Option<Cut>,
    pub seeds: Vec<u64>,
}

impl Protocol {
    fn read(reader: &mut SettingsReader, inherited: &Self) -> Self {
        let cuts: Option<Vec<Cut>> = reader.value("cuts");
        cuts.iter().for_each(|cuts| check_distinct(reader, "cuts", cuts.iter().map(Cut::to_string)));
        let seeds = reader.with("seeds", read_seeds);
        seeds.iter().for_each(|seeds| check_distinct(reader, "seeds", seeds.iter().map(u64::to_string)));
        Self {
            cuts: cuts.unwrap_or_else(|| inherited.cuts.clone()),
            tail: reader.value("tail").or(inherited.tail),
            seeds: seeds.unwrap_or_else(|| inherited.seeds.clone()),
        }
    }
}

impl Experiment {
    /// Opens a shipped experiment by name, or a file. `overrides` change its own keys, or every variant's.
    pub fn open(name: &str, overrides: &[Setting], shipped: Shipped) -> Result<Self> {
        let mut document = Document::open(name, None, "experiment", shipped.experiments)?;
        let (own, generator): (Vec<_>, Vec<_>) =
            overrides.iter().cloned().partition(|setting| OWN_KEYS.contains(&&*setting.path[0]));
        own.iter().for_each(|setting| insert(&mut document.value, setting));
        let place = |path: &[String]| match own.iter().rfind(|setting| path.starts_with(&setting.path)) {
            Some(setting) => setting.place.clone(),
            None => document.place(path),
        };
        let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut experiment, config) =
            Self::read(stem, &document, &place).map_err(|mistakes| report(&mistakes, place))?;
        let shared = document.settings(&["set"]);
        experiment.configure(&config, &shared, &generator, shipped)?;
        Ok(experiment)
    }

    /// The file's name, without its folder and ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives the experiment without its generators, and the configuration that they start from.
    fn read(
        name: String,
        document: &Document,
        place: &dyn Fn(&[String]) -> String,
    ) -> Result<(Self, String), Vec<Mistake>> {
        let mut reader = SettingsReader::new(document.value.clone());
        reader.require(&["datasets", "variants"]);
        let description = reader.value("description").unwrap_or_default();
        let config = reader.value("config").unwrap_or("default".to_owned());
        reader.value::<Map<String, Value>>("set");
        let usual = Protocol { cuts: vec![Cut::Share(0.5)], tail: None, seeds: (1..=5).collect() };
        let protocol = Protocol::read(&mut reader, &usual);
        let samples = reader.value("samples").map_or(16, NonZeroU16::get).into();
        let pool_cuts = reader.value("pool_cuts").unwrap_or(false);
        let metrics = reader.list("metrics", |metric| build_plugin(&metric)).unwrap_or_else(every_metric);
        let columns: Vec<String> = reader.value("columns").unwrap_or_default();
        let columns =
            columns.into_iter().enumerate().map(|(index, name)| (name, place(&["columns".into(), index.to_string()])));
        let baseline: Option<String> = reader.value("baseline");
        let mut index = 0..;
        let datasets =
            reader.list("datasets", |entry| read_dataset(document, index.next().unwrap_or(0), entry, &protocol));
        let mut index = 0..;
        let mut variants = reader
            .list("variants", |entry| read_group(document, index.next().unwrap_or(0), entry))
            .map(|groups| groups.concat());

        if let Some(datasets) = &datasets {
            check_distinct(&mut reader, "datasets", datasets.iter().map(|dataset| dataset.name.clone()));
        }
        check_distinct(&mut reader, "metrics", metrics.iter().map(|metric| serde_json::json!(metric).to_string()));
        if let Some(variants) = &mut variants {
            check_distinct(&mut reader, "variants", variants.iter().map(|variant| variant.name.clone()));
            let names: Vec<&String> = datasets.iter().flatten().map(|dataset| &dataset.name).collect();
            let mut wanted = variants.iter().flat_map(|variant| variant.only.iter().flatten());
            if let Some(unknown) = wanted.find(|name| datasets.is_some() && !names.contains(name)) {
                reader.refuse(&["variants"], unknown_name("data set", unknown, &names));
            }
            if let Err(cause) = assign_baseline(variants, baseline) {
                reader.refuse(&["baseline"], cause);
            }
        }
        let (label, folder, columns) = (document.label.clone(), document.folder.clone(), columns.collect());
        reader.finish(|| {
            let (datasets, variants) = (datasets?, variants?);
            Some((
                Self { name, label, description, folder, samples, pool_cuts, metrics, columns, datasets, variants },
                config,
            ))
        })
    }

    /// Later layers win: the configuration, the experiment's `set`, the data set's, the variant's, the command line.
    fn configure(&mut self, config: &str, shared: &[Setting], overrides: &[Setting], shipped: Shipped) -> Result<()> {
        let mut errors: Vec<String> = Vec::new();
        let mut note = |error: Error| {
            let lines: Vec<String> =
                error.to_string().lines().map(str::to_owned).filter(|line| !errors.contains(line)).collect();
            errors.extend(lines);
        };
        for variant in &self.variants {
            let defining: Vec<Setting> =
                variant.set.iter().chain(&variant.swept).flat_map(Setting::flattened).collect();
            // The table would show a variant's name over another generator's figures.
            for clash in overrides
                .iter()
                .flat_map(Setting::flattened)
                .filter(|new| defining.iter().any(|own| own.overlaps(&new.path)))
            {
                note(Error::input(&clash.place, "the variants set this key, so change it in the experiment file"));
            }
            let name = variant.config.as_deref().unwrap_or(config);
            let base = Configuration::open_from(name, self.folder.as_deref(), shipped)
                .map_err(|error| error.within(&self.label))?;
            for dataset in &mut self.datasets {
                let layers = [shared, &dataset.set, &variant.set, &variant.swept, overrides];
                match layers.into_iter().fold(base.clone(), Configuration::with).resolve() {
                    Ok(config) => dataset.configs.push(Arc::new(config)),
                    Err(error) => note(error),
                }
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Error::Input(errors.join("\n"))) }
    }
}

fn every_metric() -> Vec<Box<dyn Metric>> {
    let metrics = skx_core::plugins().iter().filter(|plugin| plugin.kind == skx_core::PluginKind::Metric);
    metrics.filter_map(|plugin| build_plugin(&plugin.name.clone().into()).ok()).collect()
}

/// A count, which means 1 to that number, or a list.
fn read_seeds(seeds: Value) -> Result<Vec<u64>, Vec<Mistake>> {
    let counted = serde_json::from_value::<NonZeroU16>(seeds.clone()).map(|count| (1..=count.get().into()).collect());
    counted
        .or_else(|_| serde_json::from_value(seeds))
        .map_err(|_| vec![Mistake::at(&[], "expected a count from 1 to 65535, or a list of seeds")])
}

fn read_dataset(
    document: &Document,
    index: usize,
    entry: Value,
    inherited: &Protocol,
) -> Result<Dataset, Vec<Mistake>> {
    let mut reader = SettingsReader::new(entry);
    reader.require(&["name", "source"]);
    let (name, source) = (reader.value("name"), reader.plugin("source"));
    let optional = reader.value("optional").unwrap_or(false);
    let protocol = Protocol::read(&mut reader, inherited);
    reader.value::<Map<String, Value>>("set");
    let set = document.settings(&["datasets", &index.to_string(), "set"]);
    reader.finish(|| Some(Dataset { name: name?, source: source?, optional, protocol, set, configs: Vec::new() }))
}

fn check_distinct(reader: &mut SettingsReader, key: &str, names: impl Iterator<Item = String>) {
    let mut seen = BTreeSet::new();
    if let Some(twice) = names.into_iter().find(|name| !seen.insert(name.clone())) {
        reader.refuse(&[key], format!("`{twice}` is there twice"));
    } else if seen.is_empty() {
        reader.refuse(&[key], "the list is empty");
    }
}

/// Variants that their sweep gives no baseline are compared with the named one, or else with the first.
fn assign_baseline(variants: &mut [Variant], baseline: Option<String>) -> Result<(), String> {
    let Some(baseline) = baseline.or(variants.first().map(|first| first.name.clone())) else { return Ok(()) };
    if variants.iter().all(|variant| variant.name != baseline) {
        return Err(unknown_name("variant", &baseline, variants.iter().map(|variant| &variant.name)));
    }
    for variant in variants.iter_mut().filter(|variant| variant.name != baseline) {
        let contrast = format!("{} vs {baseline}", variant.name);
        variant.against.get_or_insert(Baseline { variant: baseline.clone(), contrast });
    }
    Ok(())
}
