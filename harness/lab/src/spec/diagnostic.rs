//! Mistakes in what users wrote, each with its place.

use std::fmt::{self, Display};

use skx_core::{Error, Mistake};

/// Where something was written.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// A file, or an argument such as `--set seeds=2`.
    pub source: String,
    /// The line and the column, both from 1.
    pub position: Option<(usize, usize)>,
}

impl Place {
    /// A whole file, or an argument.
    pub fn named(source: impl Into<String>) -> Self {
        Self { source: source.into(), position: None }
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(out, "{}:{line}:{column}", self.source),
            None => out.write_str(&self.source),
        }
    }
}

/// One mistake. They sort in the order of their file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Diagnostic {
    pub place: Place,
    pub cause: String,
}

impl Diagnostic {
    pub fn new(place: &Place, cause: impl ToString) -> Self {
        Self { place: place.clone(), cause: cause.to_string() }
    }
}

/// Gives each mistake the place that `find` has for its keys.
pub(crate) fn locate(mistakes: &[Mistake], find: impl Fn(&[String]) -> Place) -> Vec<Diagnostic> {
    let located = |mistake: &Mistake| match mistake.path.join(".") {
        key if key.is_empty() => Diagnostic::new(&find(&mistake.path), &mistake.cause),
        key => Diagnostic::new(&find(&mistake.path), format!("`{key}`: {}", mistake.cause)),
    };
    mistakes.iter().map(located).collect()
}

/// One error with a line for each.
pub(crate) fn into_error(diagnostics: Vec<Diagnostic>) -> Error {
    let lines: Vec<String> =
        diagnostics.iter().map(|Diagnostic { place, cause }| format!("{place}: {cause}")).collect();
    Error::Input(lines.join("\n"))
}
