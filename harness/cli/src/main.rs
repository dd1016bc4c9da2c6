//! The `skx` command: it parses, calls and prints.

mod commands;
mod data_sets;
mod output;
mod program;
mod prometheus;
mod report_folder;
mod status;
mod terminal;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use skx_core::Error;
// Nothing names this crate's items; linking it registers its plugins.
use skx_stages as _;

use self::commands::Command;
use self::program::PROGRAM;
use self::status::Status;
use self::terminal::Terminal;

/// Turns one real Kubernetes trace into any number of synthetic ones for SimKube, and measures their realism.
#[derive(Parser)]
#[command(
    version = PROGRAM.version,
    after_help = "Example:\n  skx run nd-vs-metric\n\n\
                  Exit status: 0 done, 1 findings or failed trials, 2 bad input or usage, 3 a limit was reached."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document instead of text
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// Threads, or trials, to run at once [default: all cores]. The output does not depend on it
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    jobs: Option<NonZeroU16>,
    /// Load a plugin library, which runs its code
    #[arg(long = "plugin", global = true, value_name = "LIBRARY", display_order = 100)]
    plugins: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let command = Arguments::command();
    let template = commands::help_template(&command);
    let arguments = Arguments::from_arg_matches(&command.help_template(template).get_matches())
        .unwrap_or_else(|error| error.exit());
    let terminal = Terminal::new(arguments.json);
    let threads = arguments.jobs.map_or(0, |jobs| jobs.get().into());
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .build_global()
        .map_err(|error| Error::input("--jobs", error));
    let ready = pool.and_then(|()| arguments.plugins.iter().try_for_each(|library| (PROGRAM.load_library)(library)));
    let status = ready
        .and_then(|()| arguments.command.run(arguments.jobs, Arguments::command, &terminal))
        .unwrap_or_else(|error| {
            terminal.error(&error);
            if matches!(error, Error::Limit(_)) { Status::LimitReached } else { Status::BadInput }
        });
    ExitCode::from(status as u8)
}
