//! Reads an experiment file.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use skx_core::{Baseline, Config, Cut, Error, Mistake, Result, SettingsReader, unknown_name};

use super::command::Home;
use super::configuration::Configuration;
use super::dataset::{Dataset, Protocol, Role, dataset_entries, names_study, read_dataset};
use super::diagnostic::{Diagnostic, into_error, locate};
use super::document::{Document, Shipped, check_distinct};
use super::limits::Limits;
use super::scorer::Scorer;
use super::scores::read_scores;
use super::setting::Setting;
use super::task::{Continuation, Task};
use super::variants::{MAX_VARIANTS, Variant, overridden_sweeps, read_group};
use crate::program::Program;

/// The manifest lists each trial, and this many make one of about 80 MB.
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

/// The keys on which the figures of a benchmark depend.
const RULES: [&str; 9] = ["datasets", "config", "set", "cuts", "tail", "seeds", "samples", "metrics", "baseline"];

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
    pub(crate) metrics: Vec<Scorer>,
    /// The scores that tables show. Empty shows all.
    pub(crate) columns: Vec<String>,
    pub(crate) plot: Option<[String; 2]>,
    pub(crate) datasets: Vec<Dataset>,
    pub(crate) variants: Vec<Variant>,
    /// The variants whose `skip_unless` fails on this machine.
    pub(crate) skipped: Vec<Variant>,
}

impl Experiment {
    /// Opens a shipped experiment by name, or a file, and loads the libraries that it names. `overrides` change its
    /// own keys, or every variant's. The error has a line for each mistake.
    pub fn open(name: &str, overrides: &[Setting], program: &Program) -> Result<Self> {
        let mut document = Document::of_experiment(name, program.shipped)?;
        let (own, for_variants): (Vec<_>, Vec<_>) =
            overrides.iter().cloned().partition(|setting| OWN_KEYS.contains(&&*setting.path[0]));
        // A study knows its own keys.
        let takes_any_key = dataset_entries(&document.value).any(names_study);
        let (for_variants, unknown): (Vec<_>, Vec<_>) =
            for_variants.into_iter().partition(|setting| takes_any_key || Config::KEYS.contains(&&*setting.path[0]));
        own.iter().for_each(|setting| document.overlay(setting));
        let libraries = document.value["plugins"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for (index, library) in libraries.enumerate() {
            let key = ["plugins".into(), index.to_string()];
            let path = document.folder_of(&key).unwrap_or(Path::new("")).join(library);
            (program.load_library)(&path).map_err(|error| error.within(document.place(&key)))?;
        }

        let name = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut experiment, mistakes) = Self::read(name, document, overrides, program.shipped);
        let document = &experiment.document;
        let config = document.value["config"].as_str().unwrap_or("default");
        let config = Setting::new("config", config.into(), document.place(&["config".into()]));
        let located = |mistake: Mistake| {
            let place = document.place(&mistake.path);
            locate(&[Mistake { path: document.as_written(&mistake.path), ..mistake }], |_| place.clone())
        };
        let mut errors: Vec<Diagnostic> = mistakes.into_iter().flat_map(located).collect();
        let known = || OWN_KEYS.iter().chain(Config::KEYS);
        errors.extend(
            unknown
                .iter()
                .map(|setting| Diagnostic::new(&setting.place, unknown_name("key", &setting.path[0], known()))),
        );
        let fewest_trials = experiment.datasets.iter().map(|dataset| experiment.trials_on_one_recording(dataset)).sum();
        experiment.check_trial_count(fewest_trials)?;
        errors.extend(experiment.configure(&config, &for_variants, program.shipped)?);
        experiment.all_at_once(errors).map(|()| experiment)
    }

    /// The file's name, without its folder and ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The variant that the others are compared with.
    pub(crate) fn baseline(&self) -> Option<&str> {
        baseline_among(&self.variants, self.document.value["baseline"].as_str()).map(|variant| &*variant.name)
    }

    pub(crate) fn trials_on_one_recording(&self, dataset: &Dataset) -> usize {
        self.variants.iter().filter(|variant| variant.runs_on(&dataset.name)).count()
            * dataset.seeds.len()
            * dataset.task.cut_names().len()
    }

    pub(crate) fn check_trial_count(&self, count: usize) -> Result<()> {
        if count > MAX_TRIALS {
            return Err(Error::input(
                &self.document.label,
                format!("it has {count} trials or more; the limit is {MAX_TRIALS}"),
            ));
        }
        Ok(())
    }

    /// An error with each of `mistakes` once: those elsewhere first, and then the file's own in their order.
    pub(crate) fn all_at_once(&self, mut mistakes: Vec<Diagnostic>) -> Result<()> {
        mistakes.sort_by_cached_key(|mistake| (mistake.place.source == self.document.label, mistake.clone()));
        mistakes.dedup();
        if mistakes.is_empty() { Ok(()) } else { Err(into_error(mistakes)) }
    }

    /// Reads all but the generators. What is wrong is left out, so that the rest can still be checked.
    fn read(name: String, document: Document, overrides: &[Setting], shipped: Shipped) -> (Self, Vec<Mistake>) {
        let mut reader = SettingsReader::new(document.value.clone());
        reader.require(&["datasets", "variants"]);
        let mut description: String = reader.value("description").unwrap_or_default();
        reader.value::<String>("config");
        reader.value::<Vec<PathBuf>>("plugins");
        reader.value::<Map<String, Value>>("set");
        let usual = Protocol { cuts: vec![Cut::Share(0.5)], tail: None, seeds: (1..=5).collect() };
        let protocol = Protocol::read(&mut reader, &usual);
        let samples = reader.value("samples").map_or(19, NonZeroU16::get).into();
        let pool_cuts = reader.value("pool_cuts").unwrap_or(false);
        let (limits, plot) = (Limits::read(&mut reader), reader.value("plot"));
        let (metrics, columns) =
            read_scores(&mut reader, &document.value, Home::of(&document, &["metrics".into()], shipped));
        let datasets =
            reader.list("datasets", |index, entry| read_dataset(&document, index, entry, &protocol, shipped));
        let entries = dataset_entries(&document.value);
        let dataset_names: Vec<String> =
            entries.map(|entry| entry["name"].as_str().unwrap_or_default().to_owned()).collect();
        if datasets.is_some() {
            check_distinct(&mut reader, "datasets", dataset_names.iter().cloned());
        }
        let variants = read_variants(&mut reader, &document, &dataset_names, shipped);
        let (skipped, variants): (_, Vec<_>) = variants.into_iter().partition(|variant| variant.skipped.is_some());
        check_roles(&mut reader, datasets.as_deref().unwrap_or_default(), &variants);
        let (overrides, datasets) = (overrides.to_vec(), datasets.unwrap_or_default());
        description.extend(departure_from_benchmark(&document, &datasets, &overrides));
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
            skipped,
        };
        (experiment, reader.into_mistakes())
    }

    /// Later layers win: the configuration, the experiment's `set`, the data set's, the variant's, the command line.
    fn configure(&mut self, config: &Setting, overrides: &[Setting], shipped: Shipped) -> Result<Vec<Diagnostic>> {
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
                Diagnostic::new(&clash.place, "the variants set this key, so change it in the experiment file")
            }));
            let config = variant.config.as_ref().unwrap_or(config);
            let base = Configuration::open_from(
                config.value.as_str().unwrap_or_default(),
                document.file_at(&config.place).folder.as_deref(),
                shipped,
            );
            let base = base.or_else(|error| {
                errors.push(Diagnostic::new(&config.place, error));
                Configuration::open("default", shipped)
            })?;
            for (index, dataset_set) in dataset_sets.iter().enumerate() {
                let entry = &document.value["datasets"][index];
                if entry["name"].as_str().is_some_and(|name| !variant.runs_on(name)) {
                    continue;
                }
                let layers = [&shared, dataset_set, &variant.set, &variant.swept, overrides];
                if variant.command.is_some() && (names_study(entry) || !entry["scenario"].is_null()) {
                    let place = document.place(&["datasets".into(), index.to_string()]);
                    let cause = "a command continues a prefix, and cannot run a study or follow a scenario; use `only`";
                    errors.push(Diagnostic::new(&place, format!("variant `{}`: {cause}", variant.name)));
                    continue;
                }
                match self.datasets.iter_mut().find(|dataset| entry["name"] == dataset.name) {
                    Some(dataset) => match dataset.task.resolve(variant, &base, &layers) {
                        Ok(generator) => dataset.generators.push(generator),
                        Err(mistakes) => errors.extend(mistakes),
                    },
                    // The data set has a mistake of its own. A generator's settings can still be checked.
                    None if names_study(entry) => {}
                    None => errors
                        .extend(Continuation::default().resolve(variant, &base, &layers).err().unwrap_or_default()),
                }
            }
        }
        // After a mistake some variants have no generator.
        if errors.is_empty() {
            for dataset in &self.datasets {
                let variants = self.variants.iter().filter(|variant| variant.runs_on(&dataset.name));
                errors
                    .extend(overridden_sweeps(variants.zip(dataset.generators.iter().map(|(generator, _)| generator))));
            }
        }
        Ok(errors)
    }
}

fn read_variants(
    reader: &mut SettingsReader,
    document: &Document,
    datasets: &[String],
    shipped: Shipped,
) -> Vec<Variant> {
    let (baseline, compare): (Option<String>, _) = (reader.value("baseline"), reader.value("compare").unwrap_or(true));
    let mut room = MAX_VARIANTS;
    let home = |index: usize| Home::of(document, &["variants".into(), index.to_string()], shipped);
    let Some(groups) =
        reader.list("variants", |index, entry| Ok(read_group(document, index, entry, home(index), &mut room)))
    else {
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
    if !compare {
        for variant in &mut variants {
            variant.against = None;
        }
    }
    variants
}

/// A sentence on what another file, or the command line, changes in the rules of an experiment with tracks.
fn departure_from_benchmark(document: &Document, datasets: &[Dataset], overrides: &[Setting]) -> Option<String> {
    let benchmark = &datasets.iter().find(|dataset| dataset.track.is_some())?.place.source;
    let is_changed =
        |key: &&str| !document.value[key].is_null() && document.place(&[(*key).into()]).source != *benchmark;
    let mut changed: Vec<&str> = RULES.into_iter().filter(is_changed).collect();
    changed.extend(overrides.iter().map(|setting| &*setting.path[0]).filter(|key| !OWN_KEYS.contains(key)));
    (!changed.is_empty())
        .then(|| format!(" This run changes {}, so its figures are not the benchmark's.", changed.join(", ")))
}

fn check_roles(reader: &mut SettingsReader, datasets: &[Dataset], variants: &[Variant]) {
    let tuning: Vec<&Dataset> = datasets.iter().filter(|dataset| dataset.role == Role::Tune).collect();
    let is_swept_on =
        |dataset: &Dataset| variants.iter().any(|own| !own.levels.is_empty() && own.runs_on(&dataset.name));
    if !tuning.is_empty() && tuning.len() == datasets.len() {
        reader.refuse(&["datasets"], "every data set has role = \"tune\", so none is left to report the winner on");
    }
    if tuning.is_empty() && !datasets.is_empty() && variants.iter().any(|variant| !variant.reported.is_empty()) {
        reader.refuse(&["datasets"], "a variant has `tune`, and no data set has role = \"tune\"");
    }
    if let Some(idle) = tuning.iter().find(|dataset| dataset.track.is_none() && !is_swept_on(dataset)) {
        reader.refuse(&["datasets"], format!("`{}` has role = \"tune\", and no sweep runs on it", idle.name));
    }
}

fn baseline_among<'a>(variants: &'a [Variant], name: Option<&str>) -> Option<&'a Variant> {
    let Some(name) = name else { return variants.first() };
    variants.iter().find(|variant| variant.name == name).or(variants.iter().find(|variant| variant.bare_name == name))
}

/// Variants that their sweep gives no baseline are compared with the named one, or else with the first.
fn assign_baseline(variants: &mut [Variant], baseline: Option<String>) -> Result<(), String> {
    let baseline = match (baseline_among(variants, baseline.as_deref()), baseline) {
        (Some(Variant { name, skipped: Some(cause), .. }), _) => {
            return Err(format!("the others are compared with `{name}`, which is left out since {cause}"));
        }
        (Some(found), _) => found.name.clone(),
        (None, Some(name)) => return Err(unknown_name("variant", &name, variants.iter().map(|variant| &variant.name))),
        (None, None) => return Ok(()),
    };
    for variant in variants.iter_mut().filter(|variant| variant.name != baseline) {
        let contrast = format!("{} vs {baseline}", variant.name);
        variant.against.get_or_insert(Baseline { variant: baseline.clone(), contrast });
    }
    Ok(())
}
