use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Error, Recordings, Result, Source, SourceRequest, Trace, unknown_name};

use crate::input::{each_file, locate};
use crate::table::{DateOrder, DecimalMark, TimeUnit};
use crate::timeline::Timeline;
use crate::{alibaba, changes_csv, prometheus};

/// A format that can be imported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// A row gives a workload's values from its time on.
    #[default]
    Csv,
    /// Saved `query_range` replies.
    Prometheus,
    /// Alibaba's inference services.
    #[serde(rename = "alibaba-gpu-2025")]
    AlibabaGpu2025,
    /// Alibaba's GPU pods.
    #[serde(rename = "alibaba-gpu-2023")]
    AlibabaGpu2023,
    /// Alibaba's microservices, of 2021 and 2022.
    AlibabaMs,
    /// Alibaba's containers and batch tasks.
    #[serde(rename = "alibaba-2018")]
    Alibaba2018,
}

/// Files in another format, which together are one recording.
///
/// It does what `skx import` does, and takes the same options.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Import {
    /// `csv`, `prometheus`, `alibaba-gpu-2025`, `alibaba-gpu-2023`, `alibaba-ms` or `alibaba-2018`.
    pub format: Format,
    /// A relative path is tried beside the experiment file, and then under the data folder.
    pub files: Vec<PathBuf>,
    /// For `csv`: the header of each column that has another name, such as `replicas = "taskmanager"`.
    pub columns: BTreeMap<String, String>,
    /// For `csv`: `point` or `comma`, where a number such as 1,234 leaves it open.
    pub decimal: Option<DecimalMark>,
    /// For `csv`: `dmy` or `mdy`, where the dates leave it open.
    pub date_order: Option<DateOrder>,
    /// For `csv`: what times that are plain numbers count, if not Unix seconds.
    pub time_unit: Option<TimeUnit>,
}

skx_core::register!(Source, Import);

/// An imported trace.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The trace.
    pub trace: Trace,
    /// Everything that was skipped, assumed or changed.
    pub notes: Vec<String>,
}

impl Import {
    /// Reads the files, as streams.
    pub fn read(&self) -> Result<Imported> {
        let (files, mut timeline, mut notes) = (&self.files, Timeline::default(), Notes::default());
        let first = files.first().ok_or(Error::Input("there is no file to import".into()))?;
        if let Some(name) = self.columns.keys().find(|name| !changes_csv::COLUMNS.contains(&name.as_str())) {
            return Err(Error::Input(unknown_name("column", name, changes_csv::COLUMNS)));
        }
        let has_csv_options =
            !self.columns.is_empty() || self.decimal.is_some() || self.date_order.is_some() || self.time_unit.is_some();
        let mut stems = HashSet::new();
        match self.format {
            Format::Csv => each_file(files, |name, input| {
                changes_csv::read(self, name, input, &mut stems, &mut timeline, &mut notes)
                    .map_err(changes_csv::with_remedy)
            }),
            _ if has_csv_options => {
                Err(Error::Input("only the csv format takes options for columns, numbers and times".into()))
            }
            Format::Prometheus => prometheus::read(files, &mut timeline, &mut notes),
            Format::AlibabaGpu2025 => alibaba::gpu_2025::read(files, &mut timeline, &mut notes),
            Format::AlibabaGpu2023 => alibaba::gpu_2023::read(files, &mut timeline, &mut notes),
            Format::AlibabaMs => alibaba::microservices::read(files, &mut timeline, &mut notes),
            Format::Alibaba2018 => alibaba::v2018::read(files, &mut timeline, &mut notes),
        }?;
        let trace = timeline.finish(&mut notes).map_err(|cause| Error::input(first.display(), cause))?;
        Ok(Imported { trace, notes: notes.into_lines() })
    }
}

#[typetag::serde(name = "import")]
impl Source for Import {
    fn load(&self, request: &SourceRequest) -> Result<Recordings> {
        match locate(&self.files, request) {
            Ok(files) => Ok(Recordings::Found {
                traces: vec![Self { files: files.clone(), ..self.clone() }.read()?.trace],
                files,
                warnings: Vec::new(),
            }),
            Err(missing) => Ok(Recordings::Missing(missing)),
        }
    }
}

/// What an import skipped, assumed or changed.
#[derive(Default)]
pub(crate) struct Notes {
    plain: Vec<String>,
    /// How often each thing happened, and where first.
    counted: BTreeMap<&'static str, (usize, String)>,
}

impl Notes {
    pub fn add(&mut self, note: String) {
        if !self.plain.contains(&note) {
            self.plain.push(note);
        }
    }

    pub fn count(&mut self, what: &'static str, place: impl FnOnce() -> String) {
        self.counted.entry(what).or_insert_with(|| (0, place())).0 += 1;
    }

    fn into_lines(self) -> Vec<String> {
        let counted =
            self.counted.into_iter().map(|(what, (count, first))| format!("{what}: {count}, the first being {first}"));
        self.plain.into_iter().chain(counted).collect()
    }
}
