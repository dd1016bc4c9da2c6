//! Samples of what containers used, from CSV or Prometheus.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Error, Notes, Recordings, Resource, Result, Source, SourceRequest, Trace, UsageSample, UsageSeries};

use crate::input::{Input, each_file};
use crate::paths::locate;
use crate::prometheus;
use crate::table::{
    DateOrder, DecimalMark, Dialect, Layout, Remedy, TimeColumn, TimeUnit, is_no_value, name_from_file,
};

const COLUMNS: [&str; 8] = ["time", "namespace", "pod", "container", "image", "cpu", "memory", "disk"];
const IMAGE: usize = 4;
const FIRST_VALUE: usize = 5;

/// Samples of what containers used, in CSV files or saved Prometheus replies.
///
/// A table has the columns time, container, and any of cpu, memory, disk, namespace, pod and image. Only a study can take this source.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UsageFiles {
    /// A relative path is tried beside the experiment file, and then under the data folder.
    pub files: Vec<PathBuf>,
    /// The header of each column that has another name, such as `cpu = "CpuUsage(m)"`.
    pub columns: BTreeMap<String, String>,
    /// `point` or `comma`, where a number such as 1,234 leaves it open.
    pub decimal: Option<DecimalMark>,
    /// `dmy` or `mdy`, where the dates leave it open.
    pub date_order: Option<DateOrder>,
    /// What times that are plain numbers count, if not Unix seconds.
    pub time_unit: Option<TimeUnit>,
}

skx_core::register!(Source, UsageFiles);

/// What [`UsageFiles::read`] found.
#[derive(Debug)]
pub struct UsageReading {
    /// One for each container and image, by name.
    pub series: Vec<UsageSeries>,
    /// Everything that was skipped, assumed or changed.
    pub notes: Vec<String>,
}

type Containers = IndexMap<(String, Option<String>), UsageSeries>;

impl UsageFiles {
    /// Reads the files, each in the format that its first bytes show.
    pub fn read(&self) -> Result<UsageReading> {
        let Self { files, columns, decimal, date_order, time_unit } = self;
        let first = files.first().ok_or(Error::Input("there is no file of usage".into()))?;
        let dialect = Dialect {
            columns,
            ignored: &[],
            wide: &[],
            decimal: *decimal,
            date_order: *date_order,
            time_unit: *time_unit,
            remedy: Remedy::Flags,
        };
        dialect.check(&COLUMNS).map_err(Error::Input)?;
        let (mut notes, mut stems) = (Notes::default(), HashSet::new());
        let (mut containers, mut from_replies) = (Containers::new(), Vec::new());
        each_file(files, |name, input| {
            let mut input = input.into_text()?;
            if input.is_json() {
                prometheus::read_series(name, input, &mut notes).map(|own| from_replies.extend(own))
            } else {
                read_table(dialect, name_from_file(name, &mut stems), input, &mut containers, &mut notes)
            }
        })?;
        // One container may be in a table and in a reply.
        for own in prometheus::usage::of_series(from_replies, &mut notes) {
            let known = containers.entry((own.container.clone(), own.image.clone()));
            let known = known.or_insert_with(|| UsageSeries::new(own.container, own.image));
            known.cpu.extend(own.cpu);
            known.memory.extend(own.memory);
        }
        containers.sort_keys();
        let mut series: Vec<_> = containers.into_values().collect();
        for own in &mut series {
            for samples in [&mut own.cpu, &mut own.memory, &mut own.disk] {
                samples.sort_by(|a, b| a.time.cmp(&b.time).then(b.value.total_cmp(&a.value)));
                let before = samples.len();
                samples.dedup_by_key(|sample| sample.time);
                (samples.len()..before).for_each(|_| {
                    notes.count("samples share their second with another, and the highest is kept", || {
                        own.container.clone()
                    })
                });
            }
        }
        if series.is_empty() {
            return Err(Error::input(first.display(), "there is no sample of a container's CPU or memory"));
        }
        Ok(UsageReading { series, notes: notes.into_lines() })
    }
}

fn read_table(
    dialect: Dialect<'_>,
    stem: &str,
    input: Input<'_>,
    containers: &mut Containers,
    notes: &mut Notes,
) -> Result<(), String> {
    let (table, layout) = Layout::open(input, dialect, COLUMNS, FIRST_VALUE, notes)?;
    let suffixes = [layout.suffix(FIRST_VALUE)?, layout.suffix(FIRST_VALUE + 1)?, layout.suffix(FIRST_VALUE + 2)?];
    // A user may have mapped `container` to the column of pods.
    let [_, namespace, pod, container, ..] = layout.columns;
    let prefixes = [namespace, pod].map(|column| column.filter(|_| column != container));
    let (mut times, mut rows) = (TimeColumn::default(), Vec::new());
    table.each_row(notes, |row, notes| {
        layout.push_time(row, &mut times)?;
        let name = container.map(|column| row.required(column, |name| Ok(name.to_owned()))).transpose()?;
        let image = layout.columns[IMAGE].map(|column| row.text(column)).filter(|image| !image.is_empty());
        let mut parts: Vec<String> = prefixes.iter().flatten().map(|&column| row.text(column)).collect();
        if name.is_some() || pod.is_none() {
            parts.push(name.or(image.clone()).unwrap_or_else(|| stem.to_owned()));
        }
        parts.retain(|part| !part.is_empty());
        let entry = containers.entry((parts.join("/"), image));
        let container = entry.index();
        entry.or_insert_with_key(|(name, image)| UsageSeries::new(name, image.clone()));
        let mut values = [None; 3];
        for (index, resource) in [Resource::Cpu, Resource::Memory, Resource::Memory].into_iter().enumerate() {
            let Some(column) = layout.columns[FIRST_VALUE + index] else { continue };
            let text = row.text(column);
            if text.is_empty() || is_no_value(&text) || text.trim_start_matches(['+', '-']).eq_ignore_ascii_case("inf")
            {
                notes.count("cells are empty, NaN or infinite, and are left out", || row.place());
            } else {
                values[index] =
                    row.optional(column, |text| amount(text, layout.quantity(resource, suffixes[index], text)?))?;
            }
        }
        if values[1].is_some_and(|bytes| 0.0 < bytes && bytes < 1e5) {
            notes.count("rows have under 100 kB of memory, since a bare number is bytes", || row.place());
        }
        rows.push((container, values));
        Ok(())
    })?;
    for (time, (container, values)) in layout.resolve_times(times, notes)?.seconds.into_iter().zip(rows) {
        if time.unsigned_abs() > Trace::MAX_TIME as u64 {
            return Err(format!("the time {time} is out of range; times are in seconds"));
        }
        let UsageSeries { cpu, memory, disk, .. } = &mut containers[container];
        for (samples, value) in [cpu, memory, disk].into_iter().zip(values) {
            samples.extend(value.map(|value| UsageSample { time, value }));
        }
    }
    Ok(())
}

/// Usage is finer than the thousandths that a request is rounded to.
fn amount(text: &str, (number, suffix): (String, String)) -> Result<f64, String> {
    let scale = match suffix.as_str() {
        "" => Some(1.0),
        "m" => Some(1e-3),
        "u" => Some(1e-6),
        "n" => Some(1e-9),
        larger => Resource::Memory.parse(&format!("1{larger}")).ok().map(|bytes| bytes as f64),
    };
    match number.parse::<f64>().ok().zip(scale).map(|(number, scale)| number * scale) {
        Some(value) if value < 0.0 => Err(format!("`{text}` is negative")),
        Some(value) if value < 1e18 => Ok(value + 0.0),
        _ => Err(format!("`{text}` is not an amount, such as 0.25, 250m or 512Mi")),
    }
}

#[typetag::serde(name = "usage")]
impl Source for UsageFiles {
    fn load(&self, request: &SourceRequest) -> Result<Recordings> {
        match locate(&self.files, request) {
            Ok(files) => {
                let series = Self { files: files.clone(), ..self.clone() }.read()?.series;
                Ok(Recordings::Usage { series, is_simulated: false, files })
            }
            Err(missing) => Ok(Recordings::Missing(missing)),
        }
    }
}
