use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use skx_core::{Progress, Result};
use skx_formats::{DateOrder, DecimalMark, Format, TimeUnit, simkube};
use skx_lab::OutputFile;

use super::{by_name, counted};
use crate::Status;
use crate::output::write_trace;
use crate::terminal::Terminal;

/// Make a SimKube trace from CSV, Prometheus or Alibaba files
#[derive(Args)]
#[command(after_help = "docs/formats.md describes each format.\n\n\
                        Example:\n  skx import csv run.csv --column replicas=taskmanager --out run.sktrace")]
pub struct Import {
    /// csv, prometheus, alibaba-gpu-2025, alibaba-gpu-2023, alibaba-ms or alibaba-2018
    #[arg(value_parser = by_name::<Format>)]
    format: Format,
    /// The files, which may be .gz or .tar.gz. Together they make one trace
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The trace to write
    #[arg(long, value_name = "TRACE")]
    out: PathBuf,
    /// Take time, workload, namespace, replicas, cpu, memory or gpu from the column with another header
    #[arg(long, value_name = "NAME=HEADER", value_parser = pair)]
    column: Vec<(String, String)>,
    /// point or comma, where a number such as 1,234 leaves it open
    #[arg(long, value_name = "MARK", value_parser = by_name::<DecimalMark>)]
    decimal: Option<DecimalMark>,
    /// dmy or mdy, where dates such as 01/02/2024 leave it open
    #[arg(long, value_name = "ORDER", value_parser = by_name::<DateOrder>)]
    date_order: Option<DateOrder>,
    /// What times that are plain numbers count: s, ms, us, ns, min, h, d, spreadsheet or yyyymmdd
    #[arg(long, value_name = "UNIT", value_parser = by_name::<TimeUnit>)]
    time_unit: Option<TimeUnit>,
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, header) = text.split_once('=').ok_or("expected NAME=HEADER, such as replicas=taskmanager")?;
    Ok((name.trim().to_lowercase(), header.trim().to_owned()))
}

impl Import {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let file = OutputFile::claim(self.out.clone(), simkube::SIGNATURE, &self.files)?;
        let mut import = skx_formats::Import::default();
        (import.format, import.files, import.columns) = (self.format, self.files, self.column.into_iter().collect());
        (import.decimal, import.date_order, import.time_unit) = (self.decimal, self.date_order, self.time_unit);
        terminal.begin("importing", 1);
        let imported = import.read()?;
        imported.notes.iter().for_each(|note| terminal.note(note));
        let trace = &imported.trace;
        write_trace(&file, trace)?;

        let (objects, workloads) = (trace.catalog().objects().len(), trace.catalog().workloads().count());
        let replicas = |spec: Option<&skx_core::Spec>| spec.map_or(0, |spec| spec.replicas);
        let later = trace
            .transitions()
            .filter(|(_, change)| change.time > trace.start() && trace.catalog().key(change.object).is_workload());
        let replica_changes =
            later.filter(|(before, change)| replicas(*before) != replicas(change.to.as_ref())).count();
        let data = json!({
            "file": self.out.display().to_string(), "duration_seconds": trace.duration(), "objects": objects, "workloads": workloads,
            "changes": trace.later_changes().len(), "replica_changes": replica_changes, "notes": imported.notes,
        });
        terminal.show(&data, || {
            let others = if objects > workloads {
                format!(" and {}", counted(objects - workloads, "other object"))
            } else {
                String::new()
            };
            let (workloads, changes) = (counted(workloads, "workload"), counted(trace.later_changes().len(), "change"));
            format!(
                "Wrote {}: {workloads}{others} over {} s, with {changes}, {replica_changes} of them to replicas.\n",
                self.out.display(),
                trace.duration()
            )
        })?;
        Ok(Status::Done)
    }
}
