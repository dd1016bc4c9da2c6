use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use skx_core::Result;
use skx_formats::simkube::{self, Severity};
use skx_report::printable;

use super::arguments::trace_files;
use super::simulated_cluster::SimulatedCluster;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Check that traces will replay in SimKube. Exits 1 if one has a problem
#[derive(Args)]
#[command(after_help = "Example:\n  skx validate synthetic")]
pub struct Validate {
    /// SimKube traces, or folders of them
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    cluster: SimulatedCluster,
}

impl Validate {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let (mut files, mut lines, mut status) = (Vec::new(), Vec::new(), Status::Done);
        for path in &trace_files(&self.traces)? {
            let (file, findings) =
                (path.display().to_string(), simkube::read_for(&self.cluster.provided, path)?.findings);
            for finding in &findings {
                lines.push(format!("{file}: {}: {finding}", format!("{:?}", finding.severity).to_lowercase()));
            }
            let problems = findings.iter().filter(|finding| finding.severity == Severity::Problem).count();
            if problems > 0 {
                status = Status::Findings;
            }
            lines.push(format!(
                "{file}: {}",
                if problems > 0 { counted(problems, "problem") } else { "no problem found".to_owned() }
            ));
            files.push(json!({ "file": file, "problems": problems, "findings": findings }));
        }
        terminal.show(&json!({ "files": files }), || lines.iter().map(|line| printable(line) + "\n").collect())?;
        Ok(status)
    }
}
