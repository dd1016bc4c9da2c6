//! The one error type. Its variants map to the exit statuses of the command line.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::{Deserialize, Serialize};

/// The result of anything in skx that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why some work could not be done.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    /// A file, option or argument is wrong. The text names the place, then the cause.
    #[error("{0}")]
    Input(String),
    /// A budget ran out. The text names the budget and the options that help.
    #[error("{0}")]
    Limit(String),
    /// A plugin failed, or broke a law of its trait. skx adds which one, where it knows.
    #[error("{0}")]
    Plugin(String),
    /// The same, with the plugin's name.
    #[error("{place}plugin `{plugin}`: {cause}")]
    Fault {
        /// Empty, or where it arose, with a colon after it.
        place: String,
        /// The plugin's `type`.
        plugin: String,
        /// What it did.
        cause: String,
    },
}

impl Error {
    /// Bad input at `place`.
    pub fn input(place: impl Display, cause: impl Display) -> Self {
        Self::Input(format!("{place}: {cause}"))
    }

    /// A fault of the plugin called `name`.
    pub fn plugin(name: &str, cause: impl Display) -> Self {
        Self::Fault { place: String::new(), plugin: name.to_owned(), cause: cause.to_string() }
    }

    /// The same error, with the wider place that it arose in put before it.
    #[must_use]
    pub fn within(mut self, place: impl Display) -> Self {
        let (Self::Input(text) | Self::Limit(text) | Self::Plugin(text) | Self::Fault { place: text, .. }) = &mut self;
        *text = format!("{place}: {text}");
        self
    }

    /// Leaves a trait method that has no way to return an error. [`catching`] makes a result of it again.
    pub fn raise(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// Runs `work`, and gives the error that it returns or [raises](Error::raise).
pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(*payload.downcast::<Error>().unwrap_or_else(|other| resume_unwind(other))))
}

/// Says that `given` is no known `what`, with the nearest known name if one is close, and otherwise all of them.
pub fn unknown_name<S: AsRef<str>>(what: &str, given: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: indexmap::IndexSet<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let likeness = |name: &&String| strsim::jaro_winkler(name, given);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) > 0.85 => format!("unknown {what} `{given}`; did you mean `{nearest}`?"),
        Some(_) => format!("unknown {what} `{given}`; the choices are {}", Vec::from_iter(known).join(", ")),
        None => format!("unknown {what} `{given}`; there are none"),
    }
}
