use serde::Serialize;

/// How a score stands to its baseline's, by a test at the 5% level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Below it.
    Lower,
    /// Not distinguishable from it.
    WithinNoise,
    /// Above it.
    Higher,
    /// No test can be made.
    NotTested,
}
