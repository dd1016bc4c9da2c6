use std::path::PathBuf;

use clap::Args;
use skx_core::Result;
use skx_lab::{Manifest, Store};

use super::run::{results_text, tell_of_failures};
use crate::report_folder::ReportFolder;
use crate::status::Status;
use crate::terminal::Terminal;

/// Make a run's tables, figures and report again from its store, with no trial, data or plugin
#[derive(Args)]
#[command(after_help = "Example:\n  skx report runs/nd-vs-metric")]
pub struct Report {
    /// The folder of a finished run
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Print every table, and not only the answer and the ranking
    #[arg(long)]
    full: bool,
}

impl Report {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let manifest = Manifest::read(&self.folder)?;
        let (folder, store) = (ReportFolder::for_run(&self.folder)?, Store::lock(&self.folder)?);
        store.warning().iter().for_each(|warning| terminal.warn(warning));
        let outcome = manifest.outcome(&store)?;
        folder.write_reports(&manifest, &outcome)?;
        terminal.show(&outcome.results, || {
            results_text(&outcome, self.full, &format!("Saved in {}.", self.folder.display()))
        })?;
        Ok(tell_of_failures(&outcome, terminal))
    }
}
