//! One file a command.

mod data;
mod dsb;
mod generate;
mod import;
mod inspect;
mod plugin;
mod run;
mod score;
mod validate;

use std::path::Path;

use clap::Subcommand;
use skx_core::{Result, Trace};
use skx_formats::simkube;

use crate::Status;
use crate::terminal::Terminal;

/// The most traces that one command writes.
const MAX_SAMPLES: i64 = 1_000_000;

#[derive(Subcommand)]
pub enum Command {
    Run(run::Run),
    Generate(generate::Generate),
    Score(score::Score),
    Inspect(inspect::Inspect),
    Validate(validate::Validate),
    Import(import::Import),
    Dsb(dsb::Dsb),
    #[command(subcommand)]
    Data(data::Data),
    #[command(subcommand)]
    Plugin(plugin::Plugin),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        match self {
            Self::Run(command) => command.run(terminal),
            Self::Generate(command) => command.run(terminal),
            Self::Score(command) => command.run(terminal),
            Self::Inspect(command) => command.run(terminal),
            Self::Validate(command) => command.run(terminal),
            Self::Import(command) => command.run(terminal),
            Self::Data(command) => command.run(terminal),
            Self::Dsb(command) => command.run(terminal),
            Self::Plugin(command) => command.run(terminal),
        }
    }
}

/// Reads a trace, and shows its warnings.
fn read_trace(path: &Path, terminal: &Terminal) -> Result<Trace> {
    let reading = simkube::read(path)?;
    reading.warnings().for_each(|finding| terminal.warn(format!("{}: {finding}", path.display())));
    Ok(reading.trace)
}

/// `1 trace`, `2 traces`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Reads a value by the name that it has in TOML files.
fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, String> {
    serde_json::from_value(name.into()).map_err(|error| error.to_string().replace("variant", "name"))
}
