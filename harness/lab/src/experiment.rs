//! Reads an experiment file.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use skx_core::{
    Amounts, Baseline, Comparison, Config, Cut, Error, Metric, Mistake, NodeSpec, PluginInfo, PluginKind, Resampler,
    Result, SettingsReader, Study, Trace, build_plugin, fixtures, plugins, score_all, unknown_name,
};

use crate::configuration::{Configuration, Setting, insert};
use crate::dataset::{Dataset, Protocol, Resolved, read_dataset};
use crate::document::{Document, Shipped, check_distinct, report};
use crate::program::Program;
use crate::trial::{Generator, Limits};
use crate::variants::{MAX_VARIANTS, Variant, read_group};

const MAX_TRIALS: usize = 1_000_000;

/// The keys of the file that `--set` can change. Any other key is a generator's.
const OWN_KEYS: [&str; 14] = [
    "config",
    "cuts",
    "pool_cuts",
    "tail",
    "seeds",
    "samples",
    "metrics",
    "columns",
    "baseline",
    "compare",
    "plot",
    "plugins",
    "time_limit",
    "memory_limit",
];

/// Data sets, generators and metrics, checked and ready to run.
pub struct Experiment {
    pub(crate) name: String,
    pub(crate) document: Document,
    pub(crate) overrides: Vec<Setting>,
    pub(crate) description: String,
    pub(crate) samples: usize,
    /// Whether a data set has one table, with the mean over its cuts.
    pub(crate) pool_cuts: bool,
    pub(crate) limits: Limits,
    pub(crate) metrics: Vec<Box<dyn Metric>>,
    /// The scores that tables show. Empty shows all.
    pub(crate) columns: Vec<String>,
    pub(crate) plot: Option<[String; 2]>,
    pub(crate) datasets: Vec<Dataset>,
    pub(crate) variants: Vec<Variant>,
}

impl Experiment {
    /// Opens a shipped experiment by name, or a file, and loads the libraries that it names. `overrides` change its
    /// own keys, or every variant's. The error has a line for each mistake.
    pub fn open(name: &str, overrides: &[Setting], program: &Program) -> Result<Self> {
        let mut document = Document::open(name, None, "experiment", program.shipped.experiments)?;
        let (own, for_variants): (Vec<_>, Vec<_>) =
            overrides.iter().cloned().partition(|setting| OWN_KEYS.contains(&&*setting.path[0]));
        // A study knows its own keys.
        let (for_variants, unknown): (Vec<_>, Vec<_>) = for_variants
            .into_iter()
            .partition(|setting| has_study(&document.value) || Config::KEYS.contains(&&*setting.path[0]));
        own.iter().for_each(|setting| insert(&mut document.value, setting));
        let place =
            |document: &Document, path: &[String]| match own.iter().rfind(|setting| path.starts_with(&setting.path)) {
                Some(setting) => setting.place.clone(),
                None => document.place(path),
            };
        let libraries = document.value["plugins"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for (index, library) in libraries.enumerate() {
            let path = document.folder.as_deref().unwrap_or(Path::new("")).join(library);
            (program.load_library)(&path)
                .map_err(|error| error.within(place(&document, &["plugins".into(), index.to_string()])))?;
        }

        let name = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut experiment, mistakes) = Self::read(name, document, overrides);
        let document = &experiment.document;
        let config = document.value["config"].as_str().unwrap_or("default");
        let config = Setting::new("config", config.into(), place(document, &["config".into()]));
        let mut errors = vec![report(&mistakes, |path| place(document, path))];
        let known = || OWN_KEYS.iter().chain(Config::KEYS);
        errors.extend(
            unknown.iter().map(|setting| Error::input(&setting.place, unknown_name("key", &setting.path[0], known()))),
        );
        let fewest_trials = experiment.datasets.iter().map(|dataset| experiment.trials_on_one_recording(dataset)).sum();
        experiment.check_trial_count(fewest_trials)?;
        errors.extend(experiment.configure(&config, &for_variants, program.shipped));
        experiment.all_at_once(&errors).map(|()| experiment)
    }

    /// The file's name, without its folder and ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn trials_on_one_recording(&self, dataset: &Dataset) -> usize {
        let cuts = if dataset.study.is_some() { 1 } else { dataset.protocol.cuts.len() };
        self.variants.iter().filter(|variant| variant.runs_on(&dataset.name)).count()
            * dataset.protocol.seeds.len()
            * cuts
    }

    pub(crate) fn check_trial_count(&self, count: usize) -> Result<()> {
        let too_many =
            || Error::input(&self.document.label, format!("it has {count} trials or more; the limit is {MAX_TRIALS}"));
        (count <= MAX_TRIALS).then_some(()).ok_or_else(too_many)
    }

    /// Joins the lines of `errors`, each once, in the order of the file.
    pub(crate) fn all_at_once(&self, errors: &[Error]) -> Result<()> {
        let position = |line: &str| {
            let mut numbers = line.strip_prefix(&self.document.label)?.split(':').skip(1).map(str::parse::<usize>);
            numbers.next()?.ok().zip(numbers.next()?.ok())
        };
        let texts: Vec<String> = errors.iter().map(Error::to_string).collect();
        let lines: BTreeSet<_> =
            texts.iter().flat_map(|text| text.lines()).map(|line| (position(line), line)).collect();
        let lines: Vec<&str> = lines.into_iter().map(|(_, line)| line).collect();
        if lines.is_empty() { Ok(()) } else { Err(Error::Input(lines.join("\n"))) }
    }

    /// Reads all but the generators. What is wrong is left out, so that the rest can still be checked.
    fn read(name: String, document: Document, overrides: &[Setting]) -> (Self, Vec<Mistake>) {
        let mut reader = SettingsReader::new(document.value.clone());
        reader.require(&["datasets", "variants"]);
        let description = reader.value("description").unwrap_or_default();
        reader.value::<String>("config");
        reader.value::<Vec<PathBuf>>("plugins");
        reader.value::<Map<String, Value>>("set");
        let usual = Protocol { cuts: vec![Cut::Share(0.5)], tail: None, seeds: (1..=5).collect() };
        let protocol = Protocol::read(&mut reader, &usual);
        let samples = reader.value("samples").map_or(16, NonZeroU16::get).into();
        let pool_cuts = reader.value("pool_cuts").unwrap_or(false);
        let (limits, plot) = (Limits::read(&mut reader), reader.value("plot"));
        let (metrics, columns) = read_scores(&mut reader, &document.value);
        let datasets = reader.list("datasets", |index, entry| read_dataset(&document, index, entry, &protocol));
        let entries = document.value["datasets"].as_array().into_iter().flatten();
        let dataset_names: Vec<String> =
            entries.map(|entry| entry["name"].as_str().unwrap_or_default().to_owned()).collect();
        if datasets.is_some() {
            check_distinct(&mut reader, "datasets", dataset_names.iter().cloned());
        }
        let variants = read_variants(&mut reader, &document, &dataset_names);
        let (overrides, datasets) = (overrides.to_vec(), datasets.unwrap_or_default());
        let experiment = Self {
            name,
            document,
            overrides,
            description,
            samples,
            pool_cuts,
            limits,
            metrics,
            columns,
            plot,
            datasets,
            variants,
        };
        (experiment, reader.into_mistakes())
    }

    /// Later layers win: the configuration, the experiment's `set`, the data set's, the variant's, the command line.
    fn configure(&mut self, config: &Setting, overrides: &[Setting], shipped: Shipped) -> Vec<Error> {
        let (document, mut errors) = (&self.document, Vec::new());
        let shared = document.settings(&["set"]);
        let entries = 0..document.value["datasets"].as_array().map_or(0, Vec::len).max(1);
        let dataset_sets: Vec<_> =
            entries.map(|index| document.settings(&["datasets", &index.to_string(), "set"])).collect();
        for variant in &self.variants {
            let defining: Vec<Setting> =
                variant.set.iter().chain(&variant.swept).flat_map(Setting::flattened).collect();
            // The table would show a variant's name over another generator's figures.
            let clashes = overrides
                .iter()
                .flat_map(Setting::flattened)
                .filter(|new| defining.iter().any(|own| own.overlaps(&new.path)));
            errors.extend(clashes.map(|clash| {
                Error::input(&clash.place, "the variants set this key, so change it in the experiment file")
            }));
            let config = variant.config.as_ref().unwrap_or(config);
            let base = Configuration::open_from(
                config.value.as_str().unwrap_or_default(),
                document.folder.as_deref(),
                shipped,
            );
            let base = base.or_else(|error| {
                errors.push(error.within(&config.place));
                Configuration::open("default", shipped)
            });
            for (index, dataset_set) in dataset_sets.iter().enumerate() {
                let (layers, entry) = (
                    [&shared, dataset_set, &variant.set, &variant.swept, overrides],
                    &document.value["datasets"][index],
                );
                // A data set is missing only after a mistake, and then no generator is used.
                let dataset = self.datasets.iter_mut().find(|dataset| entry["name"] == dataset.name);
                let generator = match dataset.as_ref().and_then(|dataset| dataset.study.as_deref()) {
                    _ if entry["name"].as_str().is_some_and(|name| !variant.runs_on(name)) => continue,
                    Some(study) => study_of(study, variant, &layers),
                    None if !entry["study"].is_null() => continue,
                    None if variant.is_resampler => resampler_of(variant),
                    None => base.clone().and_then(|base| pipeline_of(base, &layers)),
                };
                match (generator, dataset) {
                    (Ok(generator), Some(dataset)) => dataset.generators.push(generator),
                    (generator, _) => errors.extend(generator.err()),
                }
            }
        }
        errors
    }
}

fn pipeline_of(base: Configuration, layers: &[&[Setting]]) -> Result<Resolved> {
    let config = layers.iter().copied().fold(base, Configuration::with).resolve()?;
    Ok((Generator::Config(json!(config)), config.plugin_names()))
}

fn resampler_of(variant: &Variant) -> Result<Resolved> {
    let resampler = Configuration::default().with(&variant.set).with(&variant.swept).resolve_with(|settings| {
        let mut reader = SettingsReader::new(settings);
        let resampler = reader.plugin::<dyn Resampler>("resampler");
        reader.finish(|| resampler)
    })?;
    Ok((Generator::Resampler(json!(resampler)), Vec::new()))
}

fn study_of(study: &dyn Study, variant: &Variant, layers: &[&[Setting]]) -> Result<Resolved> {
    if let Some(config) = &variant.config {
        return Err(Error::input(&config.place, "a study has no configuration to start from"));
    }
    let layered = layers.iter().copied().fold(Configuration::default(), Configuration::with);
    let setup = layered.resolve_with(|settings| study.set_up(settings))?;
    Ok((Generator::Study { study: json!(study), settings: setup.settings }, setup.plugins))
}

/// The metrics, and the columns that are picked from their scores.
fn read_scores(reader: &mut SettingsReader, file: &Value) -> (Vec<Box<dyn Metric>>, Vec<String>) {
    let known = || plugins().into_iter().filter(|plugin| plugin.kind == PluginKind::Metric);
    let has_nodes = file["datasets"].as_array().into_iter().flatten().any(|entry| !entry["nodes"].is_null());
    let usable = |plugin: &PluginInfo| {
        let metric = build_plugin::<dyn Metric>(&plugin.name.as_str().into()).ok()?;
        (has_nodes || plugin.library.is_some() || !needs_nodes(&*metric)).then_some(metric)
    };
    let every_metric = || known().filter_map(usable).collect();
    let metrics: Vec<Box<dyn Metric>> =
        reader.list("metrics", |_, metric| build_plugin(&metric)).unwrap_or_else(every_metric);
    let columns: Vec<String> = reader.value("columns").unwrap_or_default();
    if !columns.is_empty() {
        check_distinct(reader, "columns", columns.iter().cloned());
    }
    if file["metrics"].as_array().is_some_and(|written| written.len() > metrics.len()) {
        return (metrics, columns);
    }
    check_distinct(reader, "metrics", metrics.iter().map(|metric| json!(metric).to_string()));
    // A library's code may crash, so it runs only in trials. Its columns, and a study's, are checked after them.
    let is_built_in = |name: &str| known().any(|plugin| plugin.name == name && plugin.library.is_none());
    if !has_study(file) && metrics.iter().all(|metric| is_built_in(metric.typetag_name())) {
        match score_names(&metrics) {
            Err(error) => reader.refuse(&["metrics"], error),
            Ok(names) => {
                let unknown = columns.iter().enumerate().filter(|(_, column)| !names.contains(column));
                unknown.for_each(|(index, column)| {
                    reader.refuse(&["columns", &index.to_string()], unknown_name("score", column, &names))
                });
            }
        }
    }
    (metrics, columns)
}

fn has_study(file: &Value) -> bool {
    file["datasets"].as_array().into_iter().flatten().any(|entry| !entry["study"].is_null())
}

fn still_trace() -> Result<Trace> {
    fixtures::replica_trace(&[("still", &[(0, 1)])], 1)
}

/// Whether its scores change once there is a node.
fn needs_nodes(metric: &dyn Metric) -> bool {
    let (Ok(still), Ok(node)) = (still_trace(), NodeSpec::new("", Amounts { cpu: 1, memory: 1, gpu: 0 })) else {
        return false;
    };
    let (without, nodes) = (Comparison::new(&still, std::slice::from_ref(&still)), [node]);
    let mut with = without;
    with.nodes = &nodes;
    metric.score(&without) != metric.score(&with)
}

/// A metric gives the same names for any comparison.
fn score_names(metrics: &[Box<dyn Metric>]) -> Result<Vec<String>> {
    let still = still_trace()?;
    let scores = score_all(metrics, &Comparison::new(&still, std::slice::from_ref(&still)))?;
    Ok(scores.into_iter().map(|score| score.name).collect())
}

fn read_variants(reader: &mut SettingsReader, document: &Document, datasets: &[String]) -> Vec<Variant> {
    let (baseline, compare): (Option<String>, _) = (reader.value("baseline"), reader.value("compare").unwrap_or(true));
    let mut room = MAX_VARIANTS;
    let Some(groups) = reader.list("variants", |index, entry| Ok(read_group(document, index, entry, &mut room))) else {
        return Vec::new();
    };
    let (mut variants, mut is_whole) = (Vec::new(), true);
    for (index, (group, mut mistakes)) in groups.into_iter().enumerate() {
        is_whole &= mistakes
            .iter()
            .all(|mistake| mistake.path.first().is_some_and(|key| !["name", "sweep", "resampler"].contains(&&**key)));
        let unknown = group
            .iter()
            .take(1)
            .flat_map(|variant| variant.only.iter().flatten())
            .filter(|name| !datasets.contains(name));
        mistakes.extend(unknown.map(|name| Mistake::at(&["only"], unknown_name("data set", name, datasets))));
        reader.note(&["variants", &index.to_string()], mistakes);
        variants.extend(group);
    }
    // After a mistake in one of those keys, the names may not be those that were meant.
    if is_whole {
        check_distinct(reader, "variants", variants.iter().map(|variant| variant.name.clone()));
        assign_baseline(&mut variants, baseline).unwrap_or_else(|cause| reader.refuse(&["baseline"], cause));
    }
    variants.iter_mut().filter(|_| !compare).for_each(|variant| variant.against = None);
    variants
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
