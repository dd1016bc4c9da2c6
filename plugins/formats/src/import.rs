use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Error, Notes, Recordings, Result, Source, SourceRequest, Trace};

use crate::input::{each_file, locate};
use crate::table::{DateOrder, DecimalMark, Dialect, TimeUnit, name_from_file, with_remedy};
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
        let Self { columns, decimal, date_order, time_unit, .. } = self;
        let dialect = Dialect { columns, decimal: *decimal, date_order: *date_order, time_unit: *time_unit };
        dialect.check(&changes_csv::COLUMNS).map_err(Error::Input)?;
        let mut stems = HashSet::new();
        match self.format {
            Format::Csv => each_file(files, |name, input| {
                changes_csv::read(dialect, name_from_file(name, &mut stems), input, &mut timeline, &mut notes)
                    .map_err(with_remedy)
            }),
            _ if !dialect.is_plain() => {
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
