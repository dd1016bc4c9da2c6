//! Arguments that several commands take.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use skx_core::{Config, Error, Result, Seconds, UsageSeries};
use skx_formats::{DateOrder, DecimalMark, TimeUnit, UsageFiles};
use skx_lab::{Configuration, Setting};

use crate::output::is_trace;
use crate::program::PROGRAM;
use crate::terminal::Terminal;

/// The most traces that one command writes.
pub const MAX_SAMPLES: i64 = 1_000_000;

#[derive(Args)]
pub struct ConfigArguments {
    /// A configuration file, or a shipped one: default, independent or paper
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    config: String,
    /// Change one key of the configuration, such as expand.depth=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Setting>,
}

impl ConfigArguments {
    pub fn resolve(&self) -> Result<Arc<Config>> {
        Ok(Arc::new(Configuration::open(&self.config, PROGRAM.shipped)?.with(&self.set).resolve()?))
    }

    /// With no load, so that the graphs have the replicas of all workloads.
    pub fn resolve_chain(&self) -> Result<Arc<Config>> {
        let no_load = ["load=none".parse().map_err(Error::Input)?];
        Ok(Arc::new(Configuration::open(&self.config, PROGRAM.shipped)?.with(&no_load).with(&self.set).resolve()?))
    }
}

#[derive(Args)]
pub struct TableArguments {
    /// Take a column of a CSV file from another header, such as cpu=Cores
    #[arg(long, value_name = "NAME=HEADER", value_parser = pair)]
    pub column: Vec<(String, String)>,
    /// point or comma, where a number such as 1,234 leaves it open
    #[arg(long, value_name = "MARK", value_parser = by_name::<DecimalMark>)]
    pub decimal: Option<DecimalMark>,
    /// dmy or mdy, where dates such as 01/02/2024 leave it open
    #[arg(long, value_name = "ORDER", value_parser = by_name::<DateOrder>)]
    pub date_order: Option<DateOrder>,
    /// What times that are plain numbers count: s, ms, us, ns, min, h, d, spreadsheet or yyyymmdd
    #[arg(long, value_name = "UNIT", value_parser = by_name::<TimeUnit>)]
    pub time_unit: Option<TimeUnit>,
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, header) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_lowercase(), header.trim().to_owned()))
}

/// The values of a `flag` by their names, each of which may have only one.
pub fn by_unique_name(flag: &str, pairs: &[(String, String)]) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for (name, value) in pairs {
        if let Some(other) = all.insert(name.clone(), value.clone()).filter(|other| other != value) {
            return Err(Error::input(flag, format!("`{name}` is given as both `{other}` and `{value}`")));
        }
    }
    Ok(all)
}

impl TableArguments {
    /// An error if any is given.
    pub fn refuse(&self, cause: &str) -> Result<()> {
        let given =
            [!self.column.is_empty(), self.decimal.is_some(), self.date_order.is_some(), self.time_unit.is_some()];
        let first =
            ["--column", "--decimal", "--date-order", "--time-unit"].into_iter().zip(given).find(|(_, given)| *given);
        first.map_or(Ok(()), |(flag, _)| Err(Error::input(flag, cause)))
    }

    pub fn read_usage(&self, files: &[PathBuf], terminal: &Terminal) -> Result<Vec<UsageSeries>> {
        let mut usage = UsageFiles::default();
        (usage.files, usage.columns) = (files.to_vec(), by_unique_name("--column", &self.column)?);
        (usage.decimal, usage.date_order, usage.time_unit) = (self.decimal, self.date_order, self.time_unit);
        let reading = usage.read()?;
        reading.notes.iter().for_each(|note| terminal.note(note));
        Ok(reading.series)
    }
}

/// A time that may be 0, or a part of a second.
pub fn any_seconds(text: &str) -> Result<f64, String> {
    let plain = text.strip_suffix('s').unwrap_or(text).parse::<f64>().ok();
    let seconds = plain.or_else(|| Some(humantime::parse_duration(text).ok()?.as_secs_f64()));
    let seconds = seconds.filter(|seconds| (0.0..=Seconds::MAX.0 as f64).contains(seconds));
    seconds.ok_or_else(|| format!("`{text}` is not a time from 0 to ten years, such as 0s, 500ms or 2m"))
}

/// The files, with each folder replaced by its traces.
pub fn trace_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let Ok(entries) = path.read_dir() else {
            files.push(path.clone());
            continue;
        };
        let entries = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
        let mut inside = entries.map_err(|error| Error::input(path.display(), error))?;
        inside.retain(|file| is_trace(file));
        if inside.is_empty() {
            return Err(Error::input(path.display(), "this folder has no .sktrace file"));
        }
        inside.sort();
        files.extend(inside);
    }
    Ok(files)
}

/// Reads a value by the name that it has in TOML files.
pub fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, String> {
    serde_json::from_value(name.into()).map_err(|error| error.to_string().replace("variant", "name"))
}
