use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use skx_core::{Progress, Result};
use skx_formats::{Format, simkube};
use skx_lab::OutputFile;

use super::arguments::{TableArguments, by_name};
use crate::output::write_trace;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Make a SimKube trace from CSV, Prometheus or Alibaba files
#[derive(Args)]
#[command(after_help = "The columns of `csv` are time, workload, namespace, replicas, cpu, memory and gpu.\n\
                        docs/formats.md describes each format.\n\n\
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
    #[command(flatten)]
    table: TableArguments,
}

impl Import {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let file = OutputFile::claim(self.out.clone(), simkube::SIGNATURE, &self.files)?;
        let mut import = skx_formats::Import::default();
        (import.format, import.files, import.columns) =
            (self.format, self.files, self.table.column.into_iter().collect());
        (import.decimal, import.date_order, import.time_unit) =
            (self.table.decimal, self.table.date_order, self.table.time_unit);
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
