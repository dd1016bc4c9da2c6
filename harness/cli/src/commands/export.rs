use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use skx_core::{Result, Seconds};
use skx_formats::EXPORT_HEADER;
use skx_lab::OutputFile;

use super::arguments::trace_files;
use super::inputs::read_trace;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Write traces as one CSV table, for pandas or a spreadsheet
#[derive(Args)]
#[command(
    after_help = "The columns are trace, time, namespace, workload, kind, replicas, cpu, memory and gpu: Unix seconds, \
                        and cores, bytes and GPUs for one pod. Then come utilization, target, min_replicas, max_replicas \
                        and demand, where a trace has them.\n\n\
                        Example:\n  skx export synthetic --step 1m --out synthetic.csv"
)]
pub struct Export {
    /// SimKube traces, or folders of them
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The table to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Write each workload at every such step, such as 1m [default: a row for each change]
    #[arg(long, value_name = "TIME")]
    step: Option<Seconds>,
}

/// Each file's name without its ending, or its whole path if two would be alike.
fn names(files: &[PathBuf]) -> Vec<String> {
    let stems: Vec<String> =
        files.iter().map(|file| file.file_stem().unwrap_or_default().display().to_string()).collect();
    let are_distinct = HashSet::<&String>::from_iter(&stems).len() == stems.len();
    if are_distinct { stems } else { files.iter().map(|file| file.display().to_string()).collect() }
}

impl Export {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let files = trace_files(&self.traces)?;
        let mut is_simulated = false;
        let (rows, left_out) = OutputFile::claim(self.out.clone(), EXPORT_HEADER.as_bytes(), &files)?.write(|out| {
            let mut export = skx_formats::Export::new(out, self.step)?;
            for (file, name) in files.iter().zip(names(&files)) {
                let trace = read_trace(file, terminal)?;
                is_simulated |= trace.is_simulated();
                export.add(&name, &trace)?;
            }
            Ok((export.rows, export.left_out))
        })?;
        if !left_out.is_empty() {
            terminal.warn(format!(
                "the table has no rows for the pods of these kinds: {}",
                Vec::from_iter(left_out).join(", ")
            ));
        }
        let data = json!({ "file": self.out.display().to_string(), "traces": files.len(), "rows": rows, "simulated": is_simulated });
        terminal.show(&data, || {
            let traces = counted(files.len(), if is_simulated { "simulated trace" } else { "trace" });
            format!("Wrote {} of {traces} to {}.\n", counted(rows as usize, "row"), self.out.display())
        })?;
        Ok(Status::Done)
    }
}
