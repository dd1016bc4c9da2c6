use std::path::Path;

use clap::Subcommand;
use serde_json::json;
use skx_core::{Error, Progress, Result, unknown_name};

use crate::data_sets::{self, DataSet};
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// List and download the public data sets that the experiments use
#[derive(Subcommand)]
pub enum Data {
    /// Show each data set, its terms, and whether it is here
    #[command(after_help = "Example:\n  skx data list")]
    List,
    /// Download data sets into SKX_DATA_DIR, or else the user's cache folder
    #[command(after_help = "Example:\n  skx data fetch dsb flink")]
    Fetch {
        /// dsb, dsb-short, boutique, alibaba or flink
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// Download from this address instead, which is laid out like the data folder
        #[arg(long, value_name = "URL")]
        mirror: Option<String>,
    },
}

impl Data {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let folder = data_sets::folder().ok_or(Error::Input("there is no cache folder; set SKX_DATA_DIR".into()))?;
        let all = data_sets::all()?;
        let mut failures = 0;
        let shown: Vec<&DataSet> = match self {
            Self::List => all.iter().collect(),
            Self::Fetch { names, mirror } => {
                let unknown =
                    |name: &str| Error::Input(unknown_name("data set", name, all.iter().map(|set| &set.name)));
                let find = |name: &String| all.iter().find(|set| set.name == *name).ok_or_else(|| unknown(name));
                let wanted = names.iter().map(find).collect::<Result<Vec<_>>>()?;
                failures = wanted.iter().map(|set| fetch(set, &folder, mirror.as_deref(), terminal)).sum();
                wanted
            }
        };
        let is_here = |set: &DataSet| set.files.iter().all(|file| file.is_in(&folder));
        let sets: Vec<_> =
            shown.iter().map(|set| json!({ "name": set.name, "present": is_here(set), "about": set })).collect();
        terminal.show(&json!({ "folder": folder.display().to_string(), "sets": sets }), || {
            let describe = |set: &&DataSet| {
                let megabytes = set.files.iter().map(|file| file.bytes).sum::<u64>() as f64 / 1e6;
                let (files, state) = (counted(set.files.len(), "file"), if is_here(set) { "here" } else { "not here" });
                format!(
                    "{} ({files}, {megabytes:.1} MB, {state})\n  {}.\n  Credit: {}.\n  Terms: {}.\n\n",
                    set.name, set.description, set.credit, set.terms
                )
            };
            shown.iter().map(describe).chain([format!("The data folder is {}.\n", folder.display())]).collect()
        })?;
        if failures > 0 {
            return Err(Error::Input(format!(
                "{} could not be fetched; any others are kept",
                counted(failures, "file")
            )));
        }
        Ok(Status::Done)
    }
}

/// Gives the number of files that failed.
fn fetch(set: &DataSet, folder: &Path, mirror: Option<&str>, terminal: &Terminal) -> usize {
    terminal.note(format!("the terms of {}: {}", set.name, set.terms));
    terminal.begin(&format!("fetching {}", set.name), set.files.len() as u64);
    let mut failures = 0;
    for file in &set.files {
        if !file.is_in(folder)
            && let Err(error) = file.fetch(folder, mirror)
        {
            terminal.error(&error);
            failures += 1;
        }
        terminal.advance(1);
    }
    failures
}
