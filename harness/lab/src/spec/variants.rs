//! The `[[variants]]` of an experiment, and the sweeps that multiply them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use skx_core::layers::Leaf;
use skx_core::{Baseline, Mistake, SettingsReader, unknown_name};

use super::command::{ExternalCommand, Home, output, read_words};
use super::diagnostic::Diagnostic;
use super::generator::Generator;
use crate::spec::document::Document;
use crate::spec::setting::{Setting, leaves};

/// Sweeps multiply, so a slip can ask for billions. No table of this many could be read.
pub(crate) const MAX_VARIANTS: usize = 10_000;

/// One generator of an experiment.
#[derive(Clone)]
pub(crate) struct Variant {
    pub name: String,
    /// Its name without the swept keys, by which `baseline` may also name it.
    pub bare_name: String,
    /// The program that makes its samples, if that is not skx, with the options of this variant.
    pub command: Option<ExternalCommand>,
    /// Why it is left out on this machine, if it is.
    pub skipped: Option<String>,
    /// Names the configuration that it starts from, if not the experiment's.
    pub config: Option<Setting>,
    /// Whether it is a baseline in place of the pipeline. Its settings are then those of `resampler`.
    pub is_resampler: bool,
    /// The data sets that it runs on, if not all.
    pub only: Option<Vec<String>>,
    pub set: Vec<Setting>,
    pub swept: Vec<Setting>,
    pub against: Option<Baseline>,
    /// What it has of each key that its entry sweeps.
    pub levels: Vec<Level>,
    /// The same without what its entry's `tune` lists. Of the variants that agree in these, the tuning data picks one.
    pub reported: Vec<Level>,
}

/// One value of a swept key.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Level {
    /// Which of the `[[variants]]` sweeps it.
    pub entry: usize,
    /// That entry's name, if it has one.
    pub entry_name: Option<String>,
    pub key: String,
    pub value: String,
    /// Whether the entry's `baseline` names it.
    pub is_baseline: bool,
}

impl Level {
    pub fn is_ordering(&self) -> bool {
        self.key.trim_end_matches(".type").rsplit('.').next() == Some("ordering")
    }
}

impl Variant {
    pub fn runs_on(&self, dataset: &str) -> bool {
        self.only.as_ref().is_none_or(|names| names.iter().any(|name| name == dataset))
    }
}

/// The variants that the entry at `index` stands for, as far as they can be made out, and its mistakes.
/// They are taken from `room`.
pub(crate) fn read_group(
    document: &Document,
    index: usize,
    entry: Value,
    home: Home<'_>,
    room: &mut usize,
) -> (Vec<Variant>, Vec<Mistake>) {
    let has_command = !entry["command"].is_null();
    let mut reader = SettingsReader::new(entry.clone());
    let command = ExternalCommand::read(&mut reader, home);
    for key in ["options", "files", "environment"].into_iter().filter(|key| !has_command && !entry[key].is_null()) {
        reader.refuse(&[key], "only a variant with a `command` has this key");
    }
    let probe = reader.with("skip_unless", read_words).filter(|words| output(words, home.folder).is_none());
    let skipped = probe.map(|words| format!("`{}` fails here", words.join(" ")));
    let own = document.settings(&["variants", &index.to_string()]);
    let under = |key: &'static str| own.iter().filter(move |setting| setting.path[0] == key).cloned();
    let resampler = reader.value::<Value>("resampler");
    let resampler_name = resampler.as_ref().and_then(|resampler| resampler.as_str().or(resampler["type"].as_str()));
    let name = reader.value::<String>("name").or(resampler_name.map(str::to_owned));
    let config = reader.value::<String>("config").and(under("config").next());
    let only: Option<Vec<String>> = reader.value("only");
    let [set, sweep, baseline] = ["set", "sweep", "baseline"].map(|key| {
        let is_table = reader.value::<Map<String, Value>>(key).is_some();
        if is_table { document.settings(&["variants", &index.to_string(), key]) } else { Vec::new() }
    });
    let mut points: Vec<Vec<Setting>> = vec![Vec::new()];
    for axis in &sweep {
        match axis.value.as_array().filter(|values| !values.is_empty()) {
            Some(values) if points.len() * values.len() <= *room => {
                let along = |point: &Vec<Setting>| {
                    let with = |(index, value): (usize, &Value)| {
                        [&point[..], &[axis.narrowed(&[index.to_string()], value.clone())]].concat()
                    };
                    values.iter().enumerate().map(with).collect::<Vec<_>>()
                };
                points = points.iter().flat_map(along).collect();
            }
            Some(_) => {
                reader.refuse(&["sweep"], format!("this makes more variants than the limit of {MAX_VARIANTS}"));
                return (Vec::new(), reader.into_mistakes());
            }
            None => reader.refuse(&["sweep"], format!("`{}` needs a list of values", axis.path.join("."))),
        }
    }
    *room = room.saturating_sub(points.len());
    for fixed in &baseline {
        let is_swept = |axis: &Setting| {
            axis.path == fixed.path && axis.value.as_array().is_some_and(|values| values.contains(&fixed.value))
        };
        if !sweep.iter().any(is_swept) {
            reader
                .refuse(&["baseline"], format!("the sweep does not have `{}` = {}", fixed.path.join("."), fixed.value));
        }
    }
    let tuned = read_tuned(&mut reader, &sweep);
    let is_resampler = resampler.is_some() || sweep.iter().any(|axis| axis.path[0] == "resampler");
    if is_resampler && (config.is_some() || !set.is_empty()) {
        reader.refuse(&["resampler"], "a resampler has no configuration to start from or to set");
    }
    if has_command && (is_resampler || config.is_some()) {
        reader.refuse(&["command"], "a command takes the place of `config` and `resampler`");
    }
    let set: Vec<Setting> = if is_resampler { under("resampler").collect() } else { set };
    if name.is_none() && sweep.is_empty() {
        reader.refuse(&[], "a variant needs a `name` or a `sweep`");
    }
    let join = |labels: Vec<String>| name.iter().cloned().chain(labels).collect::<Vec<_>>().join("/");
    let full_name = |point: &[Setting]| join(labels(point, name.is_some()));
    let variant = |point: Vec<Setting>| {
        let fixed = |own: &Setting| baseline.iter().find(|fixed| fixed.path == own.path);
        let reference: Vec<Setting> = point.iter().map(|own| fixed(own).unwrap_or(own).clone()).collect();
        let differing = |point: &[Setting]| {
            let labelled = point.iter().zip(labels(point, name.is_some()));
            labelled.filter(|(own, _)| fixed(own).is_some()).map(|(_, label)| label).collect::<Vec<_>>().join("/")
        };
        let against = Baseline {
            variant: full_name(&reference),
            contrast: format!("{} vs {}", differing(&point), differing(&reference)),
        };
        let level = |own: &Setting| Level {
            entry: index,
            entry_name: name.clone(),
            key: own.path.join("."),
            value: label(own),
            is_baseline: fixed(own).is_some_and(|fixed| fixed.value == own.value),
        };
        let bare_name = join(point.iter().map(label).collect());
        let command = command.clone().map(|command| with_options(command, set.iter().chain(&point)));
        let reported =
            point.iter().filter_map(|own| without_tuned(own, tuned.as_ref()?)).map(|own| level(&own)).collect();
        let (name, levels) = (full_name(&point), point.iter().map(level).collect());
        let (swept_config, swept): (Vec<_>, _) = point.into_iter().partition(|setting| setting.path == ["config"]);
        Variant {
            against: (against.variant != name).then_some(against),
            name,
            bare_name,
            command,
            skipped: skipped.clone(),
            config: swept_config.into_iter().next().or(config.clone()),
            only: only.clone(),
            is_resampler,
            set: set.clone(),
            swept,
            levels,
            reported,
        }
    };
    (points.into_iter().map(variant).collect(), reader.into_mistakes())
}

/// The paths in `tune`. Each is a swept key, or an option of some swept table.
fn read_tuned(reader: &mut SettingsReader, sweep: &[Setting]) -> Option<Vec<Vec<String>>> {
    let keys: Vec<String> = reader.value("tune")?;
    let options = |axis: &Setting| {
        let tables = axis.value.as_array().into_iter().flatten().filter_map(Value::as_object);
        Vec::from_iter(tables.flat_map(Map::keys).map(|option| format!("{}.{option}", axis.path.join("."))))
    };
    let swept: Vec<String> =
        sweep.iter().flat_map(|axis| [vec![axis.path.join(".")], options(axis)].concat()).collect();
    for key in keys.iter().filter(|key| !swept.contains(key)) {
        reader.refuse(&["tune"], unknown_name("swept key", key, &swept));
    }
    Some(keys.iter().map(|key| key.split('.').map(str::to_owned).collect()).collect())
}

/// `None` if all of it is tuned.
fn without_tuned(setting: &Setting, tuned: &[Vec<String>]) -> Option<Setting> {
    let mut value = setting.value.clone();
    if let Some(table) = value.as_object_mut() {
        table.retain(|option, _| !tuned.contains(&[&setting.path[..], std::slice::from_ref(option)].concat()));
    }
    (!tuned.contains(&setting.path)).then(|| setting.narrowed(&[], value))
}

/// A list of phases wins over the stages' own keys. If a sweep of one of those then makes the same generator twice,
/// the table would show one generator under two names.
pub(crate) fn overridden_sweeps<'a>(resolved: impl Iterator<Item = (&'a Variant, &'a Generator)>) -> Vec<Diagnostic> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    for (variant, generator) in resolved {
        let Generator::Config(config) = generator else { continue };
        for setting in
            variant.swept.iter().filter(|setting| ["expand", "ordering", "contract"].contains(&&*setting.path[0]))
        {
            let key = setting.path.join(".");
            let (own, others): (Vec<&Level>, Vec<&Level>) = variant.levels.iter().partition(|level| level.key == key);
            let entry = own.first().map(|level| level.entry);
            if !seen.insert((entry, key.clone(), others, config.to_string())) {
                let cause = format!("sweeping `{key}` changes nothing here; does every one of `phases` set it?");
                found.push(Diagnostic::new(&setting.place, cause));
            }
        }
    }
    found
}

/// All that a variant with a command sets or sweeps is an option, whether or not its key begins with `options`.
fn with_options<'a>(mut command: ExternalCommand, settings: impl Iterator<Item = &'a Setting>) -> ExternalCommand {
    let mut tree = json!({ "options": command.options });
    for setting in settings {
        let mut leaf = setting.leaf.clone();
        if leaf.path[0] != "options" || (leaf.path.len() == 1 && !leaf.value.is_object()) {
            leaf.path.insert(0, "options".to_owned());
        }
        let inside = leaves(&leaf.value)
            .into_iter()
            .map(|(keys, value)| Leaf { path: [leaf.path.clone(), keys].concat(), value });
        inside.for_each(|leaf| leaf.insert_into(&mut tree));
    }
    command.options = tree["options"].as_object().cloned().unwrap_or_default();
    command
}

/// The parts of a row's name. Numbers get their keys unless there is one number, and a word beside it.
fn labels(point: &[Setting], has_name: bool) -> Vec<String> {
    let is_word = |setting: &Setting| setting.value.is_string() || setting.value.is_object();
    let numbers = point.iter().filter(|setting| !is_word(setting)).count();
    let needs_keys = numbers > 1 || (numbers == point.len() && !has_name);
    let part = |setting: &Setting| {
        if is_word(setting) || !needs_keys {
            return label(setting);
        }
        let is_unique = point.iter().filter(|other| other.path.last() == setting.path.last()).count() == 1;
        let key = &setting.path[if is_unique { setting.path.len() - 1 } else { 0 }..];
        format!("{}={}", key.join("."), label(setting))
    };
    point.iter().map(part).collect()
}

fn label(setting: &Setting) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match &setting.value {
        Value::Object(table) => {
            let options =
                table.iter().filter(|(key, _)| *key != "type").map(|(key, value)| format!("{key}={}", plain(value)));
            table.get("type").map(plain).into_iter().chain(options).collect::<Vec<_>>().join(",")
        }
        other => plain(other),
    }
}
