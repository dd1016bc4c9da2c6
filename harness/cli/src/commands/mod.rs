//! One file a command.

mod advise;
mod arguments;
mod completions;
mod data;
mod diagnose;
mod dsb;
mod generate;
mod graph;
mod import;
mod init;
mod inspect;
mod plugin;
mod record;
mod replay;
mod report;
mod run;
mod score;
mod train;
mod validate;
mod webhook;

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use skx_cluster::Workload;
use skx_core::{NodeSpec, Result, Trace};
use skx_formats::simkube;

use self::arguments::ConfigArguments;
use crate::Status;
use crate::program::PROGRAM;
use crate::terminal::Terminal;

/// The status that a shell gives a command that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;
/// The most traces that one command writes.
const MAX_SAMPLES: i64 = 1_000_000;

#[derive(Subcommand)]
pub enum Command {
    Init(init::Init),
    Run(run::Run),
    Report(report::Report),
    Generate(generate::Generate),
    Score(score::Score),
    Graph(graph::Graph),
    Replay(replay::Replay),
    Train(train::Train),
    Inspect(inspect::Inspect),
    Validate(validate::Validate),
    Import(import::Import),
    Dsb(dsb::Dsb),
    Record(record::Record),
    Advise(advise::Advise),
    Webhook(webhook::Webhook),
    #[command(subcommand, after_help = "Example:\n  skx diagnose startup dump.json")]
    Diagnose(diagnose::Diagnose),
    #[command(subcommand, after_help = "Example:\n  skx data fetch dsb")]
    Data(data::Data),
    #[command(subcommand, after_help = "Example:\n  skx plugin show nested-dissection")]
    Plugin(plugin::Plugin),
    Completions(completions::Completions),
    /// Run one trial for `skx run`
    #[command(hide = true)]
    Worker {
        libraries: Vec<PathBuf>,
    },
}

impl Command {
    pub fn run(self, jobs: Option<NonZeroU16>, terminal: &Terminal) -> Result<Status> {
        // These end in their own way at a signal, or write no file.
        if !matches!(self, Self::Record(_) | Self::Webhook(_) | Self::Worker { .. }) {
            skx_live::on_stop_signal(|| skx_lab::abandon_outputs(INTERRUPTED))?;
        }
        match self {
            Self::Run(command) => command.run(jobs.map(|jobs| jobs.get().into()), terminal),
            Self::Report(command) => command.run(terminal),
            Self::Graph(command) => command.run(terminal),
            Self::Generate(command) => command.run(terminal),
            Self::Score(command) => command.run(terminal),
            Self::Replay(command) => command.run(terminal),
            Self::Train(command) => command.run(terminal),
            Self::Inspect(command) => command.run(terminal),
            Self::Validate(command) => command.run(terminal),
            Self::Import(command) => command.run(terminal),
            Self::Data(command) => command.run(terminal),
            Self::Dsb(command) => command.run(terminal),
            Self::Record(command) => command.run(terminal),
            Self::Advise(command) => command.run(terminal),
            Self::Webhook(command) => command.run(terminal),
            Self::Diagnose(command) => command.run(terminal),
            Self::Init(command) => command.run(terminal),
            Self::Completions(command) => command.run(terminal),
            Self::Plugin(command) => command.run(terminal),
            Self::Worker { libraries } => Err(skx_lab::serve(&libraries, &PROGRAM)),
        }
    }
}

/// Reads a trace, and shows its warnings.
fn read_trace(path: &Path, terminal: &Terminal) -> Result<Trace> {
    let reading = simkube::read(path)?;
    reading.warnings().for_each(|finding| terminal.warn(format!("{}: {finding}", path.display())));
    Ok(reading.trace)
}

/// The pods of a trace, and whether it is simulated.
fn read_workload(path: &Path, terminal: &Terminal) -> Result<(Workload, bool)> {
    let trace = read_trace(path, terminal)?;
    let workload = Workload::of_trace(&trace).map_err(|error| error.within(path.display()))?;
    workload.notes.iter().for_each(|note| terminal.note(format!("{}: {note}", path.display())));
    Ok((workload, trace.is_simulated()))
}

fn read_nodes(name: &str, terminal: &Terminal) -> Result<Vec<NodeSpec>> {
    let (nodes, notes) = skx_lab::open_nodes(name, &PROGRAM)?;
    notes.iter().for_each(|note| terminal.note(format!("{name}: {note}")));
    Ok(nodes)
}

/// `1 trace`, `2 traces`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Reads a value by the name that it has in TOML files.
fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, String> {
    serde_json::from_value(name.into()).map_err(|error| error.to_string().replace("variant", "name"))
}
