use std::path::{Path, PathBuf};

use clap::Args;
use skx_core::{Error, Result};
use skx_lab::{Experiment, Setting};
use skx_report::{MARKDOWN_HEADER, RESULTS_HEADER, records_csv, results_csv, results_markdown, results_terminal};

use crate::output::OutputFile;
use crate::shipped::SHIPPED;
use crate::terminal::Terminal;
use crate::{Status, data_sets};

const TIMINGS_HEADER: &str = "dataset,cut,variant,recording,seed,seconds";

/// Run an experiment, and print its tables
#[derive(Args)]
#[command(after_help = "Data sets are looked for under SKX_DATA_DIR, or else in the user's cache folder.\n\n\
                        Example:\n  skx run nd-vs-metric")]
pub struct Run {
    /// An experiment file, or a shipped one: nd-vs-metric, realism or ablation
    experiment: String,
    /// The folder for results.csv, table.md and timings.csv [default: runs/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Change a key of the experiment, such as seeds=10, or of every variant, such as expand.depth=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Setting>,
}

impl Run {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let experiment = Experiment::open(&self.experiment, &self.set, SHIPPED)?;
        let out = self.out.unwrap_or_else(|| Path::new("runs").join(experiment.name()));
        let claim = |name: &str, header: &str| OutputFile::claim(out.join(name), header.as_bytes(), &[]);
        let files = [
            claim("results.csv", RESULTS_HEADER)?,
            claim("table.md", MARKDOWN_HEADER)?,
            claim("timings.csv", TIMINGS_HEADER)?,
        ];

        let outcome = experiment.run(data_sets::folder().as_deref(), terminal)?;
        let texts =
            [results_csv(&outcome.results)?, results_markdown(&outcome.results), records_csv(&outcome.timings)?];
        files.iter().zip(texts).try_for_each(|(file, text)| file.write_text(&text))?;
        terminal.show(&outcome.results, || {
            format!("{}\nSaved in {}.\n", results_terminal(&outcome.results), out.display())
        })?;

        outcome.warnings.iter().for_each(|warning| terminal.warn(warning));
        if !outcome.skipped.is_empty() {
            terminal.note(how_to_get(&outcome.skipped)?);
        }
        outcome.failures.iter().for_each(|failure| terminal.error(failure));
        Ok(match &outcome.failures[..] {
            [] => Status::Done,
            failures if failures.iter().all(|failure| matches!(failure, Error::Limit(_))) => Status::LimitReached,
            _ => Status::Findings,
        })
    }
}

/// One line on the data sets that were skipped, from their names and missing files.
fn how_to_get(skipped: &[(String, PathBuf)]) -> Result<String> {
    let names: Vec<&str> = skipped.iter().map(|(name, _)| name.as_str()).collect();
    let mut published = data_sets::all()?;
    published.retain(|set| skipped.iter().any(|(_, file)| set.files.iter().any(|own| Path::new(&own.path) == file)));
    let remedy = match published.iter().map(|set| set.name.as_str()).collect::<Vec<_>>().join(" ") {
        sets if sets.is_empty() => format!("put {} under SKX_DATA_DIR", skipped[0].1.display()),
        sets => format!("get the data with `skx data fetch {sets}`, or point SKX_DATA_DIR at it"),
    };
    Ok(format!("skipped {}; {remedy}", names.join(", ")))
}
