//! Results on stdout; warnings and progress on stderr.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;
use skx_core::{Error, Progress, Result};
use skx_report::printable;

/// `1 trace`, `2 traces`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn pretty_json(data: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(data).map_err(|error| Error::input("writing JSON", error))? + "\n")
}

#[derive(Clone)]
pub struct Terminal {
    json: bool,
    /// Draws only when stderr is a terminal.
    bar: ProgressBar,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::hidden()
            .with_style(style.map_or(ProgressStyle::default_bar(), |style| style.progress_chars("=> ")));
        Self { json, bar }
    }

    /// Prints `data` with `--json`, and otherwise `text`.
    pub fn show(&self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.bar.finish_and_clear();
        let text = if self.json { pretty_json(data)? } else { text() };
        match std::io::stdout().write_all(text.as_bytes()) {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::input("standard output", error)),
            _ => Ok(()),
        }
    }

    pub fn note(&self, message: impl Display) {
        self.tell("note", &message.to_string());
    }

    /// Notes from other threads.
    pub fn log(&self) -> skx_live::Log {
        let terminal = self.clone();
        std::sync::Arc::new(move |message| terminal.note(message))
    }

    pub fn warn(&self, message: impl Display) {
        self.tell("warning", &message.to_string());
    }

    pub fn error(&self, error: &Error) {
        self.bar.finish_and_clear();
        error.to_string().lines().for_each(|line| self.tell("error", line));
    }

    fn tell(&self, level: &str, message: &str) {
        // If stderr is closed, there is nowhere to say so.
        self.bar.suspend(|| _ = writeln!(std::io::stderr(), "{level}: {}", printable(message)));
    }
}

impl Progress for Terminal {
    fn begin(&self, step: &str, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_prefix(step.to_owned());
        self.bar.set_message("");
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(250));
        }
    }

    fn advance(&self, units: u64) {
        self.bar.inc(units);
    }

    fn detail(&self, text: &str) {
        self.bar.set_message(text.to_owned());
    }
}
